//! The entry of the `bitgym` command, for the binary and for the Python package.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;

use crate::cli::{Cli, Command};
use crate::output::{self, Exit, Output};
use crate::{commands, signals};

/// Runs a command line, whose first word is the program, and returns the exit code. It takes over
/// the process's signals, and may end the process.
pub fn run_command(words: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, json, piped } = Cli::parse_from(words);
    #[cfg(unix)]
    signals::survive_file_size_limit();
    // These commands run until they are stopped, so a signal is no failure.
    let runs_until_stopped =
        matches!(command, Command::Serve(_) | Command::Play(_) | Command::Watch(_));
    let exit = commands::run(command, &Output { json, piped }).unwrap_or_else(|error| {
        // Whoever closed the pipe, as `head` does, has read all that they wanted.
        if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        {
            return Exit::Yes;
        }
        output::note(format_args!("error: {error:#}"));
        match error.downcast_ref() {
            Some(bitgym::Error::Rejected { .. }) => Exit::No,
            _ => Exit::BadInput,
        }
    });
    // Only a Rust program's own exit would do this.
    _ = io::stdout().flush();
    if signals::is_stopped() && !runs_until_stopped { Exit::Stopped } else { exit }.end()
}
