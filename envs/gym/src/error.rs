//! Errors, with their cause and their location.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Cell;
use crate::printable::{printable, printable_path};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. A refused call changes no environment.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name that is not one of the valid ones.
    #[error("unknown {what} `{}`{}", printable(.name), suggestion(.name, .known))]
    #[non_exhaustive]
    Unknown {
        /// What the name should have named, such as "option".
        what: String,
        /// The name as given.
        name: String,
        /// The valid names.
        known: Vec<String>,
    },
    /// An action outside the action space.
    #[error("action {action}{} is out of range: actions are 0 to {}",
        .slot.map(|slot| format!(" for slot {slot}")).unwrap_or_default(), .actions - 1)]
    #[non_exhaustive]
    Action {
        /// The slot that it was meant for, in a batch.
        slot: Option<usize>,
        /// The action as given.
        action: usize,
        /// How many actions there are.
        actions: usize,
    },
    /// A batch whose length is not the number of environments.
    #[error("got {got} {what} for {expected} environments")]
    #[non_exhaustive]
    Length {
        /// What the batch held, such as "actions".
        what: &'static str,
        /// Its length.
        got: usize,
        /// The number of environments.
        expected: usize,
    },
    /// A value that is outside its limits or does not go with the others.
    #[error("{0}")]
    Invalid(String),
    /// A text file that cannot be understood.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// A level that could be read, but that its game's prover rejects.
    #[error("level `{}` is rejected: {rejection}", printable(.level))]
    #[non_exhaustive]
    Rejected {
        /// The level's name.
        level: String,
        /// Why.
        rejection: Box<Rejection>,
    },
    /// Binary data (a snapshot, a pool, an encoded level) that cannot be decoded.
    #[error("damaged data: {0}")]
    Damaged(String),
    /// A file or folder that cannot be read.
    #[error("cannot read {}: {cause}", printable_path(.path))]
    #[non_exhaustive]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// The error from the operating system.
        cause: std::io::Error,
    },
    /// The recorder failed. Unlike with every other error, the step was taken.
    #[error("cannot record: {0}")]
    Recording(std::io::Error),
}

impl Error {
    /// An error for a `name` that is none of `known`. Its message suggests the nearest one.
    pub fn unknown<S: ToString>(
        what: impl Into<String>,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let known = known.into_iter().map(|name| name.to_string()).collect();
        Self::Unknown { what: what.into(), name: name.to_owned(), known }
    }

    /// An error for a level that is rejected. The task that asked for it fills in its name.
    pub fn rejected(rejection: Rejection) -> Self {
        Self::Rejected { level: String::new(), rejection: Box::new(rejection) }
    }

    pub(crate) fn in_level(self, name: &str) -> Self {
        match self {
            Self::Rejected { rejection, .. } => Self::Rejected { level: name.into(), rejection },
            error => Self::Invalid(format!("level `{}`: {error}", printable(name))),
        }
    }

    pub(crate) fn read(path: &Path, cause: std::io::Error) -> Self {
        Self::Read { path: path.to_owned(), cause }
    }
}

/// The name in `known` that `name` is most likely a typo for, if any is close.
pub fn closest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(100).collect::<String>().to_lowercase();
    let similarity = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let within = name.len() >= 3 && (candidate.contains(&name) || name.contains(&candidate));
        let bonus = if within { 0.5 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&name, &candidate) + bonus
    };
    let scored = known.into_iter().map(|candidate| (similarity(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0)).map(|best| best.1)
}

fn suggestion(name: &str, known: &[String]) -> String {
    match closest_name(name, known.iter().map(String::as_str)) {
        Some(near) => format!("; did you mean `{near}`?"),
        None if known.is_empty() => String::new(),
        None if known.len() == 1 => format!("; did you mean `{}`?", known[0]),
        None => format!("; expected one of: {}", known.join(", ")),
    }
}

/// An error in a text file, with the line where it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParseError {
    message: String,
    file: Option<String>,
    location: Option<Box<Location>>,
    is_unsupported: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Location {
    line: usize,
    column: usize,
    excerpt: String,
    caret: usize,
}

impl ParseError {
    /// The most characters of a line that are shown before the error, and in all.
    const LEAD: usize = 70;
    const SHOWN: usize = 100;

    /// An error in the file as a whole.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), file: None, location: None, is_unsupported: false }
    }

    /// An error at `part`, which must be a slice of `text`. Its address gives the line and column.
    pub fn at(text: &str, part: &str, message: impl fmt::Display) -> Self {
        let offset = (part.as_ptr() as usize).wrapping_sub(text.as_ptr() as usize);
        let Some((before, after)) = text.split_at_checked(offset) else {
            return Self::new(message);
        };
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.lines().next().unwrap_or_default();
        let column = left.chars().count();
        let skipped = column.saturating_sub(Self::LEAD);
        let shown = left.chars().chain(right.chars()).skip(skipped).take(Self::SHOWN);
        let location = Location {
            line: before.matches('\n').count() + 1,
            column: column + 1,
            excerpt: shown.map(|c| if c.is_control() { ' ' } else { c }).collect(),
            caret: column - skipped,
        };
        Self { location: Some(location.into()), ..Self::new(message) }
    }

    /// Counts `lines` more lines before the error, for a text that is a part of a file.
    pub fn after_lines(mut self, lines: usize) -> Self {
        self.location.iter_mut().for_each(|location| location.line += lines);
        self
    }

    /// Says that the level is written correctly, but is not one that bitgym can play, such as one
    /// that is too large. The other levels of its file are then used without it.
    pub fn unsupported(self) -> Self {
        Self { is_unsupported: true, ..self }
    }

    /// Whether it is [`unsupported`](Self::unsupported).
    pub fn is_unsupported(&self) -> bool {
        self.is_unsupported
    }

    pub(crate) fn in_level(self, name: &str) -> Self {
        Self { message: format!("level `{name}`: {}", self.message), ..self }
    }

    /// Names the file that the text came from.
    pub fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    /// The message, without the location.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line and column, both from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.location.as_ref().map(|location| (location.line, location.column))
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_deref().map(printable), self.position()) {
            (Some(file), Some((line, column))) => write!(f, "{file}:{line}:{column}: ")?,
            (None, Some((line, column))) => write!(f, "line {line}, column {column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, None) => {}
        }
        f.write_str(&printable(&self.message))?;
        match self.location.as_deref() {
            Some(Location { excerpt, caret, .. }) => {
                write!(f, "\n  | {excerpt}\n  | {:caret$}^", "")
            }
            None => Ok(()),
        }
    }
}

impl std::error::Error for ParseError {}

/// Why a level that parses is not playable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rejection {
    /// The cause, in words.
    pub reason: String,
    /// The cells that the player cannot get to.
    pub cut_off: Vec<Cell>,
    /// The board, and beside it a copy with `!` in those cells.
    pub map: String,
}

impl Rejection {
    /// A rejection with a map. `board` has a line for each row and a character for each cell.
    pub fn new(reason: impl Into<String>, board: &str, cut_off: Vec<Cell>) -> Self {
        let line = |(y, row): (usize, &str)| {
            let mark = |(x, symbol)| if cut_off.contains(&Cell::new(x, y)) { '!' } else { symbol };
            let marked: String = row.chars().enumerate().map(mark).collect();
            if cut_off.is_empty() { format!("{row}\n") } else { format!("{row}   {marked}\n") }
        };
        let map = board.lines().enumerate().map(line).collect();
        Self { reason: reason.into(), cut_off, map }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.map.lines().try_for_each(|line| write!(f, "\n  {line}"))?;
        if self.cut_off.is_empty() { Ok(()) } else { f.write_str("\n  ! marks what is cut off") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_gets_the_nearest_name_and_nonsense_gets_the_list() {
        let message = |name| Error::unknown("list", name, ["walls", "portal_orbs"]).to_string();
        assert_eq!(message("wals"), "unknown list `wals`; did you mean `walls`?");
        assert_eq!(message("ORBS"), "unknown list `ORBS`; did you mean `portal_orbs`?");
        assert_eq!(message("zzz"), "unknown list `zzz`; expected one of: walls, portal_orbs");
    }

    #[test]
    fn the_caret_is_under_the_error_and_control_characters_are_escaped() {
        let text = "ab\né\u{1b}d\n";
        let error = ParseError::at(text, &text[6..], "bad \u{1b}").in_file("f.txt");
        assert_eq!(error.to_string(), "f.txt:2:3: bad \\u{1b}\n  | é d\n  |   ^");
    }
}
