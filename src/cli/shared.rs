//! The groups of flags that several commands share.

use std::path::PathBuf;

use bitgym::gym::Diagnosis;
use bitgym::{Budget, Level};
use clap::Args;

use super::service::TokenFlags;
use super::values;

#[derive(Args)]
pub(crate) struct EnvOptions {
    /// Set an option of the environment; `bitgym list` shows them
    #[arg(short = 'o', long = "option", value_name = "KEY=VALUE", value_parser = values::option)]
    pub pairs: Vec<(String, String)>,
}

impl EnvOptions {
    pub(crate) fn sets(&self, name: &str) -> bool {
        self.pairs.iter().any(|(given, _)| given.trim().eq_ignore_ascii_case(name))
    }
}

#[derive(Args)]
pub(crate) struct EnvFlags {
    /// An id such as Lava-v0, or a bare name such as lava
    #[arg(value_name = "ENV")]
    pub id: String,
    #[command(flatten)]
    pub options: EnvOptions,
}

#[derive(Args)]
pub(crate) struct LevelFlags {
    /// Play a level file, a folder of them or a named level, instead of the pool
    #[arg(long = "level", value_name = "LEVEL")]
    pub paths: Vec<PathBuf>,
    /// Play a folder of levels with tiers and splits, such as Boxoban; the options `difficulty` and `split` choose among them
    #[arg(long, value_name = "FOLDER", conflicts_with = "paths")]
    pub dataset: Option<PathBuf>,
    /// The levels that came from Python.
    #[arg(skip)]
    pub piped_levels: Vec<Level>,
}

#[derive(Args)]
pub(crate) struct RecordFlags {
    /// Record the episodes in this replay file
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Replace the output if it exists
    #[arg(long)]
    pub overwrite: bool,
    /// Send the episodes to the replay service at this address
    #[arg(long, value_name = "URL")]
    pub push: Option<String>,
    #[command(flatten)]
    pub token: TokenFlags,
    /// The player's name in the recording
    #[arg(long, value_name = "NAME")]
    pub player: Option<String>,
    /// The run that the recorded episodes belong to; by default a trained agent's folder, as in ppo/seed0
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
    /// Give the recorded episodes a tag; it can be repeated
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
}

#[derive(Args)]
pub(crate) struct DiagnoseFlags {
    /// Ask the solver why each episode that is not won has failed: by a fatal move, or in a circle
    #[arg(long)]
    pub diagnose: bool,
    /// The states that the solver may visit to judge one position; 1M by default
    #[arg(long, value_name = "STATES", value_parser = values::count, requires = "diagnose")]
    pub solver_states: Option<u64>,
}

impl DiagnoseFlags {
    /// The solver's budget, if there is to be a diagnosis.
    pub(crate) fn budget(&self) -> Option<Budget> {
        let states = self.solver_states.unwrap_or(Diagnosis::SOLVER_STATES);
        self.diagnose.then(|| Budget::default().states(states))
    }
}

#[derive(Args)]
pub(crate) struct AgentFlags {
    /// Let the network guide a best-first search that may expand this many states in an episode; with --beam, the states of one beam search, 64 times the width by default
    #[arg(long, value_parser = values::count)]
    pub states: Option<u64>,
    /// Let the network guide a beam search of this width, as a game that cannot be won needs
    #[arg(long, value_name = "WIDTH")]
    pub beam: Option<usize>,
    /// Play a random legal action with this probability, as in 0.1 or 10%
    #[arg(long, value_name = "P", value_parser = values::probability)]
    pub epsilon: Option<f64>,
}
