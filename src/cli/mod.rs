//! Every command and flag.

mod agents;
mod games;
mod models;
mod play;
mod replay;
mod service;
mod shared;
#[cfg(test)]
mod tests;
mod values;

use clap::{Args, Parser, Subcommand};

pub(crate) use self::agents::*;
pub(crate) use self::games::*;
pub(crate) use self::models::*;
pub(crate) use self::play::*;
pub(crate) use self::replay::*;
pub(crate) use self::service::*;
pub(crate) use self::shared::*;

/// Puzzle and arcade games as fast, solvable, exactly replayable RL environments.
#[derive(Parser)]
#[command(
    version,
    bin_name = "bitgym",
    max_term_width = 100,
    after_help = "\
Examples:
  bitgym play lava
  bitgym train lava --minutes 1 --out runs/first
  bitgym eval lava --agent runs/first --record first.bgr
  bitgym replay render first.bgr --out first.gif

Exit codes: 0 yes, 1 no, 2 bad usage or input, 3 not known within the budget.
A command that a signal stops early ends by that signal, as in 130 for Ctrl-C."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print results as JSON Lines
    #[arg(long, global = true)]
    pub json: bool,
    /// Talk to the Python package, which wants each result both as JSON and as text
    #[arg(long, global = true, hide = true)]
    pub piped: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the environments with their options, spaces and built-in levels
    #[command(after_help = "Examples:\n  bitgym list\n  bitgym list castle -o view=3")]
    List(ListArgs),
    /// Play a list of actions and print each state as JSON
    #[command(after_help = "Example:\n  bitgym trace lava --level 01-run --actions 2,1,down")]
    Trace(TraceArgs),
    /// Find best play
    #[command(after_help = "Example:\n  bitgym solve lava my-level.txt --boards")]
    Solve(SolveArgs),
    /// Validate levels and prove that they can be won
    #[command(after_help = "Example:\n  bitgym check lava my-levels/")]
    Check(SolverFlags),
    /// Solve many levels in parallel, and keep their pars for every later command
    #[command(
        after_help = "Example:\n  bitgym pars sokoban --dataset boxoban-levels -o split=test"
    )]
    Pars(ParsArgs),
    /// Write new proven levels as files
    #[command(
        after_help = "Example:\n  bitgym generate lava -o difficulty=hard --count 20 --out new/"
    )]
    Generate(GenerateArgs),
    /// Prove a shipped pool of levels again, or build one
    #[command(subcommand)]
    Pool(PoolCommand),
    /// Train an agent; Ctrl-C saves and stops
    #[command(after_help = "\
Examples:
  bitgym train lava --minutes 5 --out runs/lava
  bitgym train lava --level my-level.txt --steps 2M --out runs/mine
  bitgym train castle --algo imitation --set curriculum=easy,medium --out runs/castle
  bitgym train --resume runs/lava")]
    Train(TrainArgs),
    /// Check every network and learner on a GPU against the CPU kernels, and time them
    #[command(after_help = "Example:\n  bitgym check-device --device cuda")]
    CheckDevice(CheckDeviceArgs),
    /// Score an agent, on the test split unless told otherwise
    #[command(after_help = "\
Examples:
  bitgym eval lava -o difficulty=medium --agent solver --episodes 100
  bitgym eval sokoban --agent pretrained --states 2000
  bitgym eval lava -o difficulty=hard --agent pretrained --diagnose
  bitgym eval blast -o dealer=blind --agent pretrained --beam 32 --episodes 10
  bitgym eval lava --model my-model --base-url http://localhost:8000/v1 --replies mine.jsonl")]
    #[command(mut_arg("overwrite", |flag| flag.requires("record")))]
    Eval(EvalArgs),
    /// Print what a language model is asked, or the solver's answers as chats to train on
    #[command(after_help = "\
Examples:
  bitgym prompts castle --format list
  bitgym prompts lava --one-shot --solutions --episodes 10k --json > lava.jsonl")]
    Prompts(PromptsArgs),
    /// Compare agents over seeds: on test, train, the next difficulty and the built-in levels
    #[command(
        after_help = "Example:\n  bitgym report lava random pretrained runs/lava-* --curves lava.svg"
    )]
    Report(ReportArgs),
    /// Measure steps per second, against the rate of only writing the same bytes
    #[command(after_help = "Example:\n  bitgym bench lava -o obs=packed --envs 16384 --threads 2")]
    Bench(BenchArgs),
    /// Work with recorded episodes
    #[command(subcommand)]
    Replay(ReplayCommand),
    /// Play in the terminal or the browser
    #[command(
        after_help = "Examples:\n  bitgym play\n  bitgym play blast\n  bitgym play lava -o difficulty=medium"
    )]
    #[command(mut_arg("overwrite", |flag| flag.requires("record")))]
    #[command(mut_arg("dataset", |flag| flag.hide(true)))]
    Play(PlayArgs),
    /// Watch recorded episodes, or an agent as it plays, in the terminal
    #[command(after_help = "\
Examples:
  bitgym watch eval.bgr --status lost
  bitgym watch castle -o difficulty=hard --agent solver")]
    Watch(WatchArgs),
    /// Run the replay service, with its web viewer
    #[command(after_help = "\
Examples:
  bitgym serve
  bitgym serve --host 0.0.0.0 --token-file token.txt --allow-host lab.example")]
    Serve(ServeArgs),
    /// Print a script that completes bitgym's commands and flags in a shell
    #[command(after_help = "\
Examples:
  bitgym completions bash > ~/.local/share/bash-completion/completions/bitgym
  bitgym completions zsh > ~/.zfunc/_bitgym
  bitgym completions fish > ~/.config/fish/completions/bitgym.fish")]
    Completions(CompletionsArgs),
}

#[derive(Args)]
pub(crate) struct CompletionsArgs {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    pub shell: clap_complete::Shell,
}
