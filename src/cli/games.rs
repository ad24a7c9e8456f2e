//! The commands that look at games and their levels.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::shared::{EnvFlags, EnvOptions, LevelFlags};
use super::values;

#[derive(Args)]
pub(crate) struct ListArgs {
    /// Show only this environment
    pub env: Option<String>,
    #[command(flatten)]
    pub options: EnvOptions,
}

#[derive(Args)]
pub(crate) struct TraceArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    #[command(flatten)]
    pub levels: LevelFlags,
    /// The random seed, which picks the level and any random events
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Play the episode with this episode seed, as recordings list it
    #[arg(long, value_name = "SEED", conflicts_with = "seed")]
    pub episode_seed: Option<u64>,
    /// Action numbers or names, separated by commas or spaces; in Sokoban also LURD
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    pub actions: String,
}

#[derive(Args)]
pub(crate) struct SolverFlags {
    #[command(flatten)]
    pub env: EnvFlags,
    /// Level files, folders of them or named levels
    #[arg(value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
    /// Give up on a level after this long
    #[arg(long, default_value = "60", value_parser = values::seconds)]
    pub seconds: Duration,
    /// Give up on a level that needs more memory than this
    #[arg(long, value_name = "SIZE", default_value = "2GB", value_parser = values::bytes)]
    pub memory: u64,
    /// How many threads may search; by default one a core. The solution does not depend on it
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,
}

#[derive(Args)]
pub(crate) struct ParsArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    #[command(flatten)]
    pub levels: LevelFlags,
    /// Give up on a level after this long
    #[arg(long, default_value = "60", value_parser = values::seconds)]
    pub seconds: Duration,
    /// The memory that all searches may hold together
    #[arg(long, value_name = "SIZE", default_value = "2GB", value_parser = values::bytes)]
    pub memory: u64,
    /// How many levels are solved at once; by default one a core
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,
}

#[derive(Args)]
pub(crate) struct SolveArgs {
    #[command(flatten)]
    pub search: SolverFlags,
    /// Draw the board after each move
    #[arg(long)]
    pub boards: bool,
}

#[derive(Args)]
pub(crate) struct GenerateArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    /// How many levels
    #[arg(long, value_parser = values::count)]
    pub count: u64,
    /// The folder to write them to
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// The random seed
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The file format, as an extension; by default the game's usual one
    #[arg(long)]
    pub format: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum PoolCommand {
    /// Prove every level of a shipped pool again, and compare its par and split
    #[command(
        after_help = "Example:\n  bitgym pool verify lava -o difficulty=medium -o split=test"
    )]
    Verify(EnvFlags),
    /// Prove seeds from 0 upward and write them as a pool file
    #[command(after_help = "Example:\n  bitgym pool build lava --count 1000 --out easy-train.pool")]
    Build {
        #[command(flatten)]
        env: EnvFlags,
        /// How many levels
        #[arg(long, value_parser = values::count)]
        count: u64,
        /// The file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct BenchArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    #[command(flatten)]
    pub levels: LevelFlags,
    /// How many environments step together; each of a list such as 64,1024 is measured in turn
    #[arg(long, default_value = "1024", value_delimiter = ',')]
    pub envs: Vec<usize>,
    /// How many threads step them
    #[arg(long, default_value_t = 1)]
    pub threads: usize,
    /// Time the step that draws no observation
    #[arg(long)]
    pub advance: bool,
    /// How long to measure
    #[arg(long, default_value = "3", value_parser = values::seconds)]
    pub seconds: Duration,
}
