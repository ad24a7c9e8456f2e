//! The `bitgym` command.

mod cli;
mod commands;
mod files;
mod native;
mod output;
mod signals;
mod terminal;
mod web;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};
use crate::output::{Exit, Output};

fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    #[cfg(unix)]
    signals::survive_file_size_limit();
    // These commands run until they are stopped, so a signal is no failure.
    let runs_until_stopped =
        matches!(command, Command::Serve(_) | Command::Play(_) | Command::Watch(_));
    let exit = commands::run(command, &Output::new(json)).unwrap_or_else(|error| {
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
    if signals::is_stopped() && !runs_until_stopped { Exit::Stopped } else { exit }.end()
}
