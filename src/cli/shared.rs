//! The groups of flags that several commands share.

use std::path::PathBuf;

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
pub(crate) struct AgentFlags {
    /// Run a beam search of this width, guided by the network
    #[arg(long, value_name = "WIDTH")]
    pub beam: Option<usize>,
    /// The states that one such search may expand; 64 times the width by default
    #[arg(long, value_parser = values::count, requires = "beam")]
    pub states: Option<u64>,
    /// Play a random legal action with this probability, as in 0.1 or 10%
    #[arg(long, value_name = "P", value_parser = values::probability)]
    pub epsilon: Option<f64>,
}
