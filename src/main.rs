//! The `bitgym` command.

mod cli;
mod commands;
mod files;
mod human;
mod output;
mod play;
mod terminal;
mod watch;
mod web;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;
use crate::output::{Exit, Output};

fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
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
    exit.into()
}
