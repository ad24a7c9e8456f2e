//! The commands that train and score agents.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::models::ModelFlags;
use super::shared::{AgentFlags, DiagnoseFlags, EnvFlags, EnvOptions, LevelFlags, RecordFlags};
use super::values;

#[derive(Args)]
pub(crate) struct TrainArgs {
    /// An id such as Lava-v0, or a bare name such as lava
    #[arg(required_unless_present = "resume")]
    pub env: Option<String>,
    #[command(flatten)]
    pub options: EnvOptions,
    #[command(flatten)]
    pub levels: LevelFlags,
    /// Evaluate on these levels during training, in place of the validation split; repeat for more
    #[arg(long, value_name = "PATH")]
    pub validation_level: Vec<PathBuf>,
    /// The learner: ppo (the default), recurrent-ppo, dqn, imitation, expert-iteration or afterstate
    #[arg(long)]
    pub algo: Option<String>,
    /// Where libtorch computes: cpu (the default), cuda, mps, or auto for cuda if it can be used
    #[arg(long)]
    pub device: Option<String>,
    /// A setting, as in network=flood or curriculum=easy,medium; repeat for more
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = values::option)]
    pub settings: Vec<(String, String)>,
    /// For imitation: a replay file of episodes to learn from; repeat for more
    #[arg(long, value_name = "FILE")]
    pub demos: Vec<PathBuf>,
    /// Fine-tune the network of this run or checkpoint, or `pretrained`
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// A TOML file of settings; flags take precedence over it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The random seed
    #[arg(long)]
    pub seed: Option<u64>,
    /// Train for this many steps in all, as in 500000 or 20M
    #[arg(long, value_parser = values::count, conflicts_with = "minutes")]
    pub steps: Option<u64>,
    /// Train for this long in all; five minutes by default
    #[arg(long)]
    pub minutes: Option<f64>,
    /// The folder of the new run
    #[arg(long, value_name = "DIR", required_unless_present = "resume")]
    pub out: Option<PathBuf>,
    /// Resume the run in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["out", "config", "seed", "pairs", "paths", "algo", "demos", "from", "validation_level"])]
    pub resume: Option<PathBuf>,
    /// Record only this share of the episodes, as in 0.01 or 1%; all by default
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    pub sample: Option<f64>,
    #[command(flatten)]
    pub recording: RecordFlags,
}

#[derive(Args)]
pub(crate) struct CheckDeviceArgs {
    /// cuda, mps, or cpu to run there what a GPU would run
    #[arg(long, default_value = "cuda")]
    pub device: String,
    /// How long each of the nine runs trains
    #[arg(long, default_value = "30", value_parser = values::seconds)]
    pub seconds: Duration,
}

#[derive(Args)]
pub(crate) struct EvalArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    #[command(flatten)]
    pub levels: LevelFlags,
    /// Who plays: random, solver, pretrained, or the folder of a training run
    #[arg(long, required_unless_present = "model", conflicts_with_all = ModelFlags::ALL)]
    pub agent: Option<PathBuf>,
    #[command(flatten)]
    pub search: AgentFlags,
    #[command(flatten)]
    pub diagnosis: DiagnoseFlags,
    /// How many episodes; they take the levels in order, and again from the top
    #[arg(long, default_value = "1000", value_parser = values::count)]
    pub episodes: u64,
    /// The random seed
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How many threads play; by default one a core. The result does not depend on it
    #[arg(long)]
    pub threads: Option<usize>,
    #[command(flatten)]
    pub recording: RecordFlags,
    #[command(flatten)]
    pub model: ModelFlags,
}

#[derive(Args)]
pub(crate) struct ReportArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    /// Agents as for `eval`, or recordings of any agent. Runs that differ only in the seed share a row
    #[arg(required = true)]
    pub agents: Vec<PathBuf>,
    /// Play a data set, whose tier the option `difficulty` chooses, instead of the pool
    #[arg(long, value_name = "FOLDER")]
    pub dataset: Option<PathBuf>,
    #[command(flatten)]
    pub search: AgentFlags,
    #[command(flatten)]
    pub diagnosis: DiagnoseFlags,
    /// How many episodes of each split and difficulty; 1000 by default
    #[arg(long, value_parser = values::count)]
    pub episodes: Option<u64>,
    /// The random seed; 0 by default
    #[arg(long)]
    pub seed: Option<u64>,
    /// How many threads play; by default one a core. The result does not depend on it
    #[arg(long)]
    pub threads: Option<usize>,
    /// Write each run's results, options and settings into this CSV file
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "csv")]
    pub overwrite: bool,
    /// Draw the runs' learning curves into this SVG file
    #[arg(long, value_name = "FILE")]
    pub curves: Option<PathBuf>,
    /// Draw them against steps, in place of minutes
    #[arg(long, requires = "curves")]
    pub by_steps: bool,
}
