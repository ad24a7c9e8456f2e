//! A small file for each command, and what they share.

pub(crate) mod agent;
mod bench;
mod completions;
mod courier;
mod eval;
mod generate;
mod hints;
mod list;
mod pool;
pub(crate) mod recording;
pub(crate) mod replay;
mod report;
mod run_folder;
pub(crate) mod serve;
mod solve;
mod trace;
#[cfg(feature = "torch")]
mod train;

use anyhow::Result;
use bitgym::{Rng, TaskBuilder};

use crate::cli::{Command, Environment, Levels};
use crate::output::{Exit, Output};

pub(crate) fn run(command: Command, out: &Output) -> Result<Exit> {
    match command {
        Command::List(args) => list::run(args, out),
        Command::Trace(args) => trace::run(args),
        Command::Solve(args) => solve::solve(args, out),
        Command::Check(args) => solve::check(args, out),
        Command::Generate(args) => generate::run(args, out),
        Command::Pool(args) => pool::run(args, out),
        #[cfg(feature = "torch")]
        Command::Train(args) => train::run(args, out),
        #[cfg(not(feature = "torch"))]
        Command::Train(_) => anyhow::bail!(
            "this bitgym was built without libtorch, which training needs. To get one that trains:\n  \
             in a checkout, run `make build` and use bin/bitgym\n  \
             or set LIBTORCH=$(python3 scripts/libtorch.py) and add `--features torch` to `cargo install`"
        ),
        Command::Eval(args) => eval::run(args, out),
        Command::Report(args) => report::run(args, out),
        Command::Bench(args) => bench::run(args, out),
        Command::Replay(args) => replay::run(args, out),
        Command::Play(args) => crate::play::run(args, out),
        Command::Watch(args) => out.refuse_json("watch").and_then(|()| crate::watch::run(args)),
        Command::Serve(args) => serve::run(args, out),
        Command::Completions(args) => {
            out.refuse_json("completions").and_then(|()| completions::run(&args))
        }
    }
}

/// Slots and generators count upward from a seed, so `--seed 1` and `--seed 2` would share nearly
/// everything if they were used as they are.
pub(crate) fn hashed(seed: u64) -> u64 {
    Rng::derive(seed, 0)
}

/// Whether an option only says which levels are played.
fn chooses_levels(spec: &bitgym::gym::Spec, name: &str) -> bool {
    name == "num_levels" || spec.options.iter().any(|it| it.name == name && it.picks_pool)
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get())
}

impl Environment {
    pub(crate) fn game(&self) -> Result<TaskBuilder> {
        self.game_with(&[])
    }

    /// The game with the command's own `defaults`, and the user's options over them.
    pub(crate) fn game_with(&self, defaults: &[(&str, &str)]) -> Result<TaskBuilder> {
        let game = bitgym::registry().task(&self.id)?.options(defaults.iter().copied());
        Ok(game.options(self.options.pairs.iter().cloned()))
    }
}

impl Levels {
    /// The game on these levels, or as it is if there are none.
    pub(crate) fn apply(&self, game: TaskBuilder) -> Result<TaskBuilder> {
        let read = self.places.iter().map(|place| game.read_levels(place));
        let levels = read.collect::<Result<Vec<_>, _>>()?.concat();
        let game = if levels.is_empty() { game } else { game.levels(levels) };
        game.refuse_unused_pool_options()?;
        Ok(game)
    }
}
