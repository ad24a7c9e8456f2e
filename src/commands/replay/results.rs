//! The result of a command that works on one file after another.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::inputs::in_file;
use crate::output::{Exit, Output, count, merged, note, printable_path};

/// With one file, its result is printed as it is. With several, their sum is printed, and each
/// file's result goes under the JSON key `files`.
pub(super) struct FileResults<'a> {
    out: &'a Output,
    given: usize,
    lines: Vec<Value>,
    exit: Exit,
}

impl<'a> FileResults<'a> {
    pub(super) fn new(files: &[PathBuf], out: &'a Output) -> Self {
        Self { out, given: files.len(), lines: Vec::new(), exit: Exit::Yes }
    }

    pub(super) fn add(&mut self, file: &Path, line: Value, words: impl Display) -> Result<()> {
        let words = format_args!("{}: {words}", printable_path(file));
        if self.given == 1 {
            return Ok(self.out.result(&line, words)?);
        }
        self.lines.push(merged(json!({"file": file.to_string_lossy()}), line));
        Ok(self.out.heading(words)?)
    }

    /// Reports an error in one file, which does not stop the others.
    pub(super) fn fail(&mut self, file: &Path, error: impl Into<anyhow::Error>, exit: Exit) {
        let (error, name) = (format!("{:#}", in_file(error.into(), file)), file.to_string_lossy());
        note(format_args!("error: {error}"));
        let line = self.lines.pop_if(|line| line["file"] == *name).unwrap_or(json!({"file": name}));
        self.lines.push(merged(line, json!({"error": error})));
        self.raise_exit(exit);
    }

    /// Raises the exit code to at least `exit`.
    pub(super) fn raise_exit(&mut self, exit: Exit) {
        self.exit = self.exit.max(exit);
    }

    pub(super) fn all_succeeded(&self) -> bool {
        self.exit == Exit::Yes
    }

    pub(super) fn sum(&self, field: &str) -> u64 {
        self.lines.iter().filter_map(|line| line[field].as_u64()).fold(0, u64::saturating_add)
    }

    /// `total` and `words` are shown if there are several files.
    pub(super) fn finish(self, total: Value, words: impl Display) -> Result<Exit> {
        if self.given > 1 {
            let words = format_args!("{}: {words}", count(self.given as u64, "file"));
            self.out.result(&merged(total, json!({"files": self.lines})), words)?;
        }
        Ok(self.exit)
    }
}
