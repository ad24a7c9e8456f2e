//! Results on stdout, progress on stderr, and the exit code.

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) use bitgym::gym::text::printable_path;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};

/// How a command ends, ordered by severity: of several results, the greatest decides the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Yes,
    Unknown,
    No,
    BadInput,
    /// A signal has ended it early.
    Stopped,
}

impl Exit {
    /// The exit code. For `Stopped` this does not return, but ends the process by its signal.
    pub(crate) fn end(self) -> u8 {
        match self {
            Self::Yes => 0,
            Self::No => 1,
            Self::BadInput => 2,
            Self::Unknown => 3,
            Self::Stopped => crate::signals::exit(),
        }
    }
}

/// Prints each result as a line of JSON with `--json`, and otherwise as text.
pub(crate) struct Output {
    pub json: bool,
    /// Whether each line is an object with the `text`, and with the `result` if there is one.
    pub piped: bool,
}

impl Output {
    /// Refuses --json for a command that has no results.
    pub(crate) fn refuse_json(&self, command: &str) -> anyhow::Result<()> {
        anyhow::ensure!(!self.json, "{command} has no results to print as JSON; leave out --json");
        Ok(())
    }

    /// Prints a result. A closed pipe, as after `head`, is ignored, so that the command still
    /// finishes its files and returns its exit code.
    pub(crate) fn result(&self, json: &Value, text: impl Display) -> io::Result<()> {
        unless_closed(self.item(json, text))
    }

    /// Prints a line of a listing. A closed pipe is an error here, which ends the command early.
    pub(crate) fn item(&self, json: &Value, text: impl Display) -> io::Result<()> {
        match self {
            Self { piped: true, .. } => {
                Self::json(&json!({"result": json, "text": text.to_string()}))
            }
            Self { json: true, .. } => Self::json(json),
            _ => writeln!(io::stdout(), "{text}"),
        }
    }

    /// Prints text that `--json` leaves out.
    pub(crate) fn heading(&self, text: impl Display) -> io::Result<()> {
        if self.json { Ok(()) } else { self.result(&Value::Null, text) }
    }

    /// Reports an item that could not be read. With `--json` it still gets a line, so that lines
    /// match items.
    pub(crate) fn failure(&self, json: &Value, error: impl Display) -> io::Result<Exit> {
        note(format_args!("error: {error}"));
        if self.json {
            unless_closed(Self::json(json))?;
        }
        Ok(Exit::BadInput)
    }

    pub(crate) fn json(json: &Value) -> io::Result<()> {
        io::stdout().write_all(format!("{json}\n").as_bytes())
    }
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

/// A line on stderr. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// A progress bar that shows only on a terminal, and is cleared when it is dropped.
pub(crate) fn progress(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A progress bar that counts `things`.
pub(crate) fn counter(things: &'static str, count: u64) -> ProgressBar {
    progress("{bar:24} {human_pos}/{human_len} {prefix}, {eta} left", count).with_prefix(things)
}

/// A number with its noun, as in `1 level` and `20,000 levels`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// As in `3 episodes, 120 steps`.
pub(crate) fn episodes_and_steps(episodes: u64, steps: u64) -> String {
    format!("{}, {}", count(episodes, "episode"), count(steps, "step"))
}

/// A number in short form, as in `950`, `84.1k` and `31.2M`.
pub(crate) fn rounded(number: f64) -> String {
    match number {
        1e9.. => format!("{:.1}G", number / 1e9),
        1e6.. => format!("{:.1}M", number / 1e6),
        1e3.. => format!("{:.1}k", number / 1e3),
        _ => format!("{number:.0}"),
    }
}

/// The fields of `base`, then those of `more`. Both are objects.
pub(crate) fn merged(mut base: Value, more: impl serde::Serialize) -> Value {
    if let (Some(base), Ok(Value::Object(more))) =
        (base.as_object_mut(), serde_json::to_value(more))
    {
        base.extend(more);
    }
    base
}
