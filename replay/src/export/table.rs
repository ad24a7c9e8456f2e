//! Exporting a table with one row per episode.

use std::io::{self, BufWriter, Write};

use serde_json::Value;

use crate::{Error, Replay, Result};

/// The fields of an [`EpisodeInfo`](crate::EpisodeInfo).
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

/// Writes the [`info`](Replay::info) of each episode, as CSV or as JSON Lines.
pub struct EpisodeTable<W: Write>(TableFormat<W>);

enum TableFormat<W: Write> {
    Csv(Box<csv::Writer<W>>),
    JsonLines(BufWriter<W>),
}

impl<W: Write> EpisodeTable<W> {
    /// CSV with a header, and the columns `more` after the usual ones. Cells go through
    /// [`csv_cell`].
    pub fn csv(out: W, more: &[&str]) -> Result<Self> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(COLUMNS.iter().chain(more)).map_err(failed)?;
        Ok(Self(TableFormat::Csv(Box::new(csv))))
    }

    /// JSON Lines: one object per episode.
    pub fn json_lines(out: W) -> Self {
        Self(TableFormat::JsonLines(BufWriter::new(out)))
    }

    /// Adds an episode's row with `more` fields, in the order of their columns.
    pub fn add(&mut self, replay: &Replay, more: &[(&str, Value)]) -> Result<()> {
        let mut info = serde_json::to_value(replay.info()).map_err(failed)?;
        more.iter().for_each(|(name, value)| info[name] = value.clone());
        let names = COLUMNS.into_iter().chain(more.iter().map(|&(name, _)| name));
        match &mut self.0 {
            TableFormat::Csv(csv) => {
                csv.write_record(names.map(|name| csv_cell(&info[name]))).map_err(failed)
            }
            TableFormat::JsonLines(out) => writeln!(out, "{info}").map_err(failed),
        }
    }

    /// Writes out what is buffered.
    pub fn finish(mut self) -> Result<()> {
        match &mut self.0 {
            TableFormat::Csv(csv) => csv.flush().map_err(failed),
            TableFormat::JsonLines(out) => out.flush().map_err(failed),
        }
    }
}

/// Formats a JSON value as a CSV cell. Lists are joined by `;`, and an object's pairs by spaces.
/// Text that a spreadsheet would run as a formula is prefixed with `'`.
///
/// A spreadsheet that splits on `;` or tabs ignores the quotes around a cell, and starts a new cell
/// after each such separator or line break. So formulas are escaped there too.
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
