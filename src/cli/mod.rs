//! Every command and flag.

mod agents;
mod replay;
mod service;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

pub(crate) use self::agents::*;
pub(crate) use self::replay::*;
pub(crate) use self::service::*;

/// Puzzle and arcade games as fast, solvable, exactly replayable RL environments.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  bitgym play lava
  bitgym train lava --minutes 1 --out runs/first
  bitgym eval lava --agent runs/first --record first.bgr
  bitgym replay render first.bgr --out first.gif

Exit codes: 0 yes, 1 no, 2 bad usage or input, 3 not known within the budget."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print results as JSON Lines
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the environments with their options, spaces and built-in levels
    List(List),
    /// Play a list of actions and print each state as JSON
    #[command(after_help = "Example:\n  bitgym trace lava --level 01-run --actions 2,1,down")]
    Trace(Trace),
    /// Find best play
    #[command(after_help = "Example:\n  bitgym solve lava my-level.txt --boards")]
    Solve(Solve),
    /// Validate levels and prove that they can be won
    #[command(after_help = "Example:\n  bitgym check lava my-levels/")]
    Check(Search),
    /// Write new proven levels as files
    #[command(
        after_help = "Example:\n  bitgym generate lava -o difficulty=hard --count 20 --out new/"
    )]
    Generate(Generate),
    /// Prove a shipped pool of levels again, or build one
    #[command(subcommand)]
    Pool(Pool),
    /// Train an agent; Ctrl-C saves and stops
    #[command(after_help = "\
Examples:
  bitgym train lava --minutes 5 --out runs/lava
  bitgym train lava --level my-level.txt --steps 2M --out runs/mine
  bitgym train castle --algo imitation --set curriculum=easy,medium --out runs/castle
  bitgym train --resume runs/lava")]
    Train(Train),
    /// Score an agent, on the test split unless told otherwise
    #[command(after_help = "\
Examples:
  bitgym eval lava -o difficulty=medium --agent solver --episodes 100
  bitgym eval blast -o dealer=blind --agent pretrained --beam 32 --episodes 10")]
    Eval(Eval),
    /// Compare agents over seeds: on test, train, the next difficulty and the drawn levels
    #[command(
        after_help = "Example:\n  bitgym report lava random pretrained runs/lava-* --curves lava.svg"
    )]
    Report(Report),
    /// Measure steps a second, beside the rate of merely filling the same bytes
    #[command(after_help = "Example:\n  bitgym bench lava -o obs=packed --envs 16384 --threads 2")]
    Bench(Bench),
    /// Work with recorded episodes
    #[command(subcommand)]
    Replay(Replay),
    /// Play in the terminal or the browser
    #[command(
        after_help = "Examples:\n  bitgym play\n  bitgym play blast\n  bitgym play lava -o difficulty=medium"
    )]
    Play(Play),
    /// Watch recorded episodes, or an agent as it plays, in the terminal
    #[command(after_help = "\
Examples:
  bitgym watch eval.bgr --status lost
  bitgym watch castle -o difficulty=hard --agent solver")]
    Watch(Watch),
    /// Run the replay service, with its web viewer
    #[command(after_help = "\
Examples:
  bitgym serve
  bitgym serve --host 0.0.0.0 --token-file token.txt --allow-host lab.example")]
    Serve(Serve),
}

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
pub(crate) struct Environment {
    /// An id such as Lava-v0, or a bare name such as lava
    #[arg(value_name = "ENV")]
    pub id: String,
    #[command(flatten)]
    pub options: EnvOptions,
}

#[derive(Args)]
pub(crate) struct Levels {
    /// Play a level file, a folder of them or a named level, and not the pool
    #[arg(long = "level", value_name = "LEVEL")]
    pub places: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Recording {
    /// Record the episodes in this replay file
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Replace what is already where the output goes
    #[arg(long)]
    pub overwrite: bool,
    /// Send the episodes to the replay service at this address
    #[arg(long, value_name = "URL")]
    pub push: Option<String>,
    #[command(flatten)]
    pub token: Token,
    /// What the recording calls the player
    #[arg(long, value_name = "NAME")]
    pub player: Option<String>,
    /// The run that the recorded episodes belong to; by default a trained agent's folder
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
    /// Give the recorded episodes a tag; it can be repeated
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
}

#[derive(Args)]
pub(crate) struct List {
    /// Show only this environment
    pub env: Option<String>,
    #[command(flatten)]
    pub options: EnvOptions,
}

#[derive(Args)]
pub(crate) struct Trace {
    #[command(flatten)]
    pub env: Environment,
    #[command(flatten)]
    pub levels: Levels,
    /// Sets the episode: its level and its chance
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Play the episode that has this seed of its own, as reports give it
    #[arg(long, value_name = "SEED", conflicts_with = "seed")]
    pub episode_seed: Option<u64>,
    /// Action numbers or names, separated by commas or spaces
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    pub actions: String,
}

#[derive(Args)]
pub(crate) struct Search {
    #[command(flatten)]
    pub env: Environment,
    /// Level files, folders of them or named levels
    #[arg(value_name = "FILE", required = true)]
    pub places: Vec<PathBuf>,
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
pub(crate) struct Solve {
    #[command(flatten)]
    pub search: Search,
    /// Draw the board after each move
    #[arg(long)]
    pub boards: bool,
}

#[derive(Args)]
pub(crate) struct Generate {
    #[command(flatten)]
    pub env: Environment,
    /// How many levels
    #[arg(long, value_parser = values::count)]
    pub count: u64,
    /// The folder to write them to
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Sets which levels are made
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The file format, by its ending; by default the game's usual one
    #[arg(long)]
    pub format: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Pool {
    /// Prove every level of a shipped pool again, and compare its par and split
    #[command(
        after_help = "Example:\n  bitgym pool verify lava -o difficulty=medium -o split=test"
    )]
    Verify(Environment),
    /// Prove seeds from 0 upward and write them as a pool file
    Build {
        #[command(flatten)]
        env: Environment,
        /// How many levels
        #[arg(long, value_parser = values::count)]
        count: u64,
        /// The file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Bench {
    #[command(flatten)]
    pub env: Environment,
    #[command(flatten)]
    pub levels: Levels,
    /// How many environments step together; each of a list such as 64,1024 is measured in turn
    #[arg(long, default_value = "1024", value_delimiter = ',')]
    pub envs: Vec<usize>,
    /// How many threads step them
    #[arg(long, default_value_t = 1)]
    pub threads: usize,
    /// How long to measure
    #[arg(long, default_value = "3", value_parser = values::seconds)]
    pub seconds: Duration,
}

#[derive(Args)]
pub(crate) struct Play {
    /// The game; without one, a menu opens
    pub env: Option<String>,
    #[command(flatten)]
    pub options: EnvOptions,
    /// Play in a browser, and not in the terminal
    #[arg(long)]
    pub web: bool,
    /// The port for --web; by default any that is free
    #[arg(long, default_value_t = 0, requires = "web")]
    pub port: u16,
    /// Play the episode that everyone gets today; with --push it enters the day's leaderboard
    #[arg(long, conflicts_with_all = ["pairs", "places", "seed"])]
    pub daily: bool,
    /// The bot that can take the controls: solver, random, pretrained, or the folder of a training run
    #[arg(long, default_value = "solver")]
    pub agent: PathBuf,
    /// The language of Blast; by default the one chosen last, or else the system's
    #[arg(long, ignore_case = true)]
    pub lang: Option<crate::human::Language>,
    #[command(flatten)]
    pub levels: Levels,
    /// Sets the level of a pool that comes first; by default it differs each time
    #[arg(long)]
    pub seed: Option<u64>,
    /// Draw with plain characters, for a terminal without emoji
    #[arg(long)]
    pub plain: bool,
    #[command(flatten)]
    pub recording: Recording,
}
