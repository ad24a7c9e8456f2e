//! A row for each episode.

use std::io::{self, BufWriter, Write};

use serde_json::Value;

use crate::{Error, Replay, Result};

/// The fields of a [`EpisodeInfo`](crate::EpisodeInfo).
const COLUMNS: [&str; 22] = [
    "episode",
    "env",
    "options",
    "player",
    "class",
    "run",
    "tags",
    "level",
    "par",
    "episode_seed",
    "status",
    "steps",
    "excess",
    "return",
    "score",
    "training_step",
    "time",
    "undo",
    "hints",
    "bot",
    "run_id",
    "training",
];

/// Writes the [`brief`](Replay::brief) of each episode, as CSV or as JSON Lines.
pub struct Table<W: Write>(Form<W>);

enum Form<W: Write> {
    Csv(Box<csv::Writer<W>>),
    JsonLines(BufWriter<W>),
}

impl<W: Write> Table<W> {
    /// CSV with a header. Text that a spreadsheet would run as a formula gets a `'` before it.
    pub fn csv(out: W) -> Result<Self> {
        Self::csv_with(out, &[])
    }

    /// As [`csv`](Self::csv), with `more` columns at the end for [`add_with`](Self::add_with).
    pub fn csv_with(out: W, more: &[&str]) -> Result<Self> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(COLUMNS.iter().chain(more)).map_err(failed)?;
        Ok(Self(Form::Csv(Box::new(csv))))
    }

    /// A JSON object a line.
    pub fn json_lines(out: W) -> Self {
        Self(Form::JsonLines(BufWriter::new(out)))
    }

    /// Adds an episode's row.
    pub fn add(&mut self, replay: &Replay) -> Result<()> {
        self.add_with(replay, &[])
    }

    /// Adds an episode's row with `more` fields, in the order of their columns.
    pub fn add_with(&mut self, replay: &Replay, more: &[(&str, Value)]) -> Result<()> {
        let mut brief = serde_json::to_value(replay.info()).map_err(failed)?;
        more.iter().for_each(|(name, value)| brief[name] = value.clone());
        let names = COLUMNS.into_iter().chain(more.iter().map(|&(name, _)| name));
        match &mut self.0 {
            Form::Csv(csv) => {
                csv.write_record(names.map(|name| csv_cell(&brief[name]))).map_err(failed)
            }
            Form::JsonLines(out) => writeln!(out, "{brief}").map_err(failed),
        }
    }

    /// Writes out what is buffered.
    pub fn finish(mut self) -> Result<()> {
        match &mut self.0 {
            Form::Csv(csv) => csv.flush().map_err(failed),
            Form::JsonLines(out) => out.flush().map_err(failed),
        }
    }
}

/// A JSON value as a cell of a CSV file, which a spreadsheet does not run as a formula. A list is
/// joined by `;`, and the pairs of an object by spaces.
///
/// A spreadsheet that separates by `;` or tabs ignores the quotes around a cell, and starts a new
/// one after each of those and each line break. So a formula gets its `'` in those places too.
pub fn csv_cell(value: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(tags) => Vec::from_iter(tags.iter().map(word)).join(";"),
        Value::Object(options) => {
            Vec::from_iter(options.iter().map(|(key, value)| format!("{key}={}", word(value))))
                .join(" ")
        }
        plain => return plain.to_string(),
    };
    let is_formula = |part: &str| {
        let start =
            part.trim_start_matches(|c: char| c.is_whitespace() || c.is_control() || c == '"');
        start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let parts = text.split_inclusive([';', '\t', '\r', '\n']);
    String::from_iter(parts.flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]))
}

fn failed(cause: impl Into<io::Error>) -> Error {
    Error::Export(cause.into())
}
