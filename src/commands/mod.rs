//! A small file for each command, and what they share.

mod agent;
mod background_push;
mod bench;
#[cfg(feature = "torch")]
mod check_device;
mod command_line;
mod completions;
mod eval;
mod generate;
mod list;
mod model;
mod pars;
#[cfg(feature = "torch")]
mod piped;
mod play;
mod pool;
mod prompts;
mod recording;
mod replay;
mod report;
mod run_folder;
mod serve;
mod setup;
mod solve;
mod trace;
#[cfg(feature = "torch")]
mod train;
mod watch;

use anyhow::Result;

use crate::cli::Command;
use crate::output::{Exit, Output};

pub(crate) fn run(command: Command, out: &Output) -> Result<Exit> {
    match command {
        Command::List(args) => list::run(args, out),
        Command::Trace(args) => trace::run(args),
        Command::Solve(args) => solve::solve(args, out),
        Command::Check(args) => solve::check(args, out),
        Command::Pars(args) => pars::run(args, out),
        Command::Generate(args) => generate::run(args, out),
        Command::Pool(args) => pool::run(args, out),
        #[cfg(feature = "torch")]
        Command::Train(args) => train::run(args, out),
        #[cfg(feature = "torch")]
        Command::CheckDevice(args) => check_device::run(args, out),
        #[cfg(not(feature = "torch"))]
        Command::Train(_) | Command::CheckDevice(_) => anyhow::bail!(
            "this bitgym was built without libtorch, which training needs. To get one that trains:\n  \
             with the Python package, install `bitgym-train` beside it, as the manual's page on installing says\n  \
             in a checkout, run `make build` and use bin/bitgym\n  \
             or set LIBTORCH=$(python3 scripts/libtorch.py) and add `--features torch` to `cargo install`"
        ),
        Command::Eval(args) => eval::run(args, out),
        Command::Prompts(args) => prompts::run(args, out),
        Command::Report(args) => report::run(args, out),
        Command::Bench(args) => bench::run(args, out),
        Command::Replay(args) => replay::run(args, out),
        Command::Play(args) => play::run(args, out),
        Command::Watch(args) => out.refuse_json("watch").and_then(|()| watch::run(args)),
        Command::Serve(args) => serve::run(args, out),
        Command::Completions(args) => {
            out.refuse_json("completions").and_then(|()| completions::run(&args))
        }
    }
}
