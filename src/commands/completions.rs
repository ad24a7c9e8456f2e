//! `bitgym completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;

use crate::cli::{Cli, CompletionsArgs};
use crate::output::Exit;

pub(super) fn run(args: &CompletionsArgs) -> Result<Exit> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "bitgym", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Yes)
}
