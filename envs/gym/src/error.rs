//! Errors that name their cause and their place.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Rejection;
use crate::text::{printable, printable_path};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. A refused call changes no environment.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name that is not one of the valid ones.
    #[error("unknown {what} `{}`{}", printable(.name), advice(.name, .known))]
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
        /// What the system said.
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

/// The one of `known` that `name` is most likely a slip for, if any is close.
pub fn closest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(100).collect::<String>().to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let within = name.len() >= 3 && (candidate.contains(&name) || name.contains(&candidate));
        let bonus = if within { 0.5 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&name, &candidate) + bonus
    };
    let scored = known.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0)).map(|best| best.1)
}

fn advice(name: &str, known: &[String]) -> String {
    match closest_name(name, known.iter().map(String::as_str)) {
        Some(near) => format!("; did you mean `{near}`?"),
        None if known.is_empty() => String::new(),
        None if known.len() == 1 => format!("; did you mean `{}`?", known[0]),
        None => format!("; expected one of: {}", known.join(", ")),
    }
}

/// A fault in a text file, with the line that holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParseError {
    message: String,
    file: Option<String>,
    place: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Place {
    line: usize,
    column: usize,
    excerpt: String,
    caret: usize,
}

impl ParseError {
    /// How much of a long line is shown before the fault, and in all.
    const LEAD: usize = 70;
    const SHOWN: usize = 100;

    /// A fault of the file as a whole.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), file: None, place: None }
    }

    /// A fault at `part`, which is a slice of `text`.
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
        let place = Place {
            line: before.matches('\n').count() + 1,
            column: column + 1,
            excerpt: shown.map(|c| if c.is_control() { ' ' } else { c }).collect(),
            caret: column - skipped,
        };
        Self { place: Some(place), ..Self::new(message) }
    }

    /// Names the file that the text came from.
    pub fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line and column, both from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.place.as_ref().map(|place| (place.line, place.column))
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
        match &self.place {
            Some(Place { excerpt, caret, .. }) => write!(f, "\n  | {excerpt}\n  | {:caret$}^", ""),
            None => Ok(()),
        }
    }
}

impl std::error::Error for ParseError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_gets_the_nearest_name_and_nonsense_gets_the_list() {
        let message = |name| Error::unknown("list", name, ["walls", "portal_orbs"]).to_string();
        assert_eq!(message("wals"), "unknown list `wals`; did you mean `walls`?");
        assert_eq!(message("ORBS"), "unknown list `ORBS`; did you mean `portal_orbs`?");
        assert_eq!(message("zzz"), "unknown list `zzz`; expected one of: walls, portal_orbs");
    }

    #[test]
    fn the_caret_stands_under_the_fault_and_escapes_stay_text() {
        let text = "ab\né\u{1b}d\n";
        let error = ParseError::at(text, &text[6..], "bad \u{1b}").in_file("f.txt");
        assert_eq!(error.to_string(), "f.txt:2:3: bad \\u{1b}\n  | é d\n  |   ^");
    }
}
