//! `bitgym replay`

mod export;
mod info;
pub(crate) mod inputs;
mod push;
pub(crate) mod recordings;
mod recover;
mod render;
mod results;
mod verify;

use anyhow::Result;

use crate::cli::ReplayCommand;
use crate::output::{Exit, Output};

pub(super) fn run(command: ReplayCommand, out: &Output) -> Result<Exit> {
    match &command {
        ReplayCommand::Info(args) => info::run(args, out),
        ReplayCommand::Verify(args) => verify::run(args, out),
        ReplayCommand::Render(args) => render::run(args, out),
        ReplayCommand::Export(args) => export::run(args, out),
        ReplayCommand::Push(args) => push::run(args, out),
        ReplayCommand::Recover(args) => recover::run(args, out),
    }
}
