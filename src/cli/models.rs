//! The flags for language models.

use std::path::PathBuf;
use std::time::Duration;

use bitgym::text::{Format, Mode, TextOptions};
use clap::{Args, value_parser};

use super::shared::{EnvFlags, LevelFlags};
use super::values;

#[derive(Args)]
pub(crate) struct TextFlags {
    /// Ask once for the whole plan, and not turn by turn
    #[arg(long)]
    pub one_shot: bool,
    /// How the board is written; grid by default
    #[arg(long, ignore_case = true, value_parser = values::one_of(&[("grid", Format::Grid), ("list", Format::List)]))]
    pub format: Option<Format>,
    /// How many earlier turns a prompt repeats; 4 by default
    #[arg(long, value_name = "TURNS", conflicts_with = "one_shot")]
    pub history: Option<usize>,
}

impl TextFlags {
    pub(crate) fn options(&self) -> TextOptions {
        let options = TextOptions::new(if self.one_shot { Mode::OneShot } else { Mode::Turns });
        let options = options.format(self.format.unwrap_or_default());
        self.history.into_iter().fold(options, TextOptions::history)
    }
}

#[derive(Args)]
#[command(next_help_heading = "A language model")]
pub(crate) struct ModelFlags {
    /// Let this model play, in place of an --agent. It is the name that its server knows it by
    #[arg(long, value_name = "NAME", requires_all = ["base_url", "replies"])]
    #[arg(conflicts_with_all = ["states", "beam", "epsilon", "threads"])]
    pub model: Option<String>,
    /// The server's OpenAI-compatible address, as in http://localhost:8000/v1
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Keep every reply in this file. The same command goes on from there after an interruption
    #[arg(long, value_name = "FILE")]
    pub replies: Option<PathBuf>,
    #[command(flatten)]
    pub text: TextFlags,
    /// A field of each request, as in temperature=0 or max_tokens=512; repeat for more
    #[arg(long = "param", value_name = "KEY=VALUE", value_parser = values::option)]
    pub params: Vec<(String, String)>,
    /// The environment variable that has the key; OPENAI_API_KEY by default
    #[arg(long, value_name = "NAME")]
    pub api_key_env: Option<String>,
    /// How many requests run at once
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u64).range(1..=1024))]
    pub parallel: u64,
    /// The seconds that one request may take
    #[arg(long, default_value = "600", value_parser = values::seconds)]
    pub timeout: Duration,
    /// How often a request is repeated after a timeout, a rate limit or a server's error
    #[arg(long, default_value_t = 2)]
    pub retries: u32,
}

impl ModelFlags {
    /// The ids of the flags, none of which goes with `--agent`.
    pub(super) const ALL: [&str; 11] = [
        "model",
        "base_url",
        "replies",
        "one_shot",
        "format",
        "history",
        "params",
        "api_key_env",
        "parallel",
        "timeout",
        "retries",
    ];
}

#[derive(Args)]
pub(crate) struct PromptsArgs {
    #[command(flatten)]
    pub env: EnvFlags,
    #[command(flatten)]
    pub levels: LevelFlags,
    #[command(flatten)]
    pub text: TextFlags,
    /// Add the solver's answers, for supervised training; only on the training split
    #[arg(long)]
    pub solutions: bool,
    /// How many episodes; they take the levels in order, and again from the top
    #[arg(long, default_value = "1", value_parser = values::count)]
    pub episodes: u64,
    /// The random seed
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}
