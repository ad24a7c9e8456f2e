//! The command with which people play.

use std::path::PathBuf;

use bitgym::play::Language;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::shared::{EnvOptions, LevelFlags, RecordFlags};

#[derive(Args)]
pub(crate) struct PlayArgs {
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
    #[arg(long, conflicts_with_all = ["pairs", "paths", "seed"])]
    pub daily: bool,
    /// The bot that can take the controls: solver, random, pretrained, or the folder of a training run
    #[arg(long, default_value = "solver")]
    pub agent: PathBuf,
    /// The language; by default the one chosen last, or else the system's
    #[arg(long, ignore_case = true, value_parser = language())]
    pub lang: Option<Language>,
    #[command(flatten)]
    pub levels: LevelFlags,
    /// Sets the level of a pool that comes first; by default it differs each time
    #[arg(long)]
    pub seed: Option<u64>,
    /// Draw with plain characters, for a terminal without emoji
    #[arg(long, conflicts_with = "web")]
    pub plain: bool,
    #[command(flatten)]
    pub recording: RecordFlags,
}

fn language() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(Language::CODES)
        .try_map(|code| Language::from_locale(&code).ok_or("unknown language"))
}
