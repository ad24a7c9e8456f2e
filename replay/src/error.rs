//! The crate's errors.

use std::io;
use std::path::PathBuf;

use bitgym_gym::text::{printable, printable_path};
use bitgym_gym::{Action, Status};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Every message is safe to print in a terminal. Episodes count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that cannot be opened or created.
    #[error("cannot open {}: {cause}", printable_path(.path))]
    #[non_exhaustive]
    Open {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file that a new recording would overwrite.
    #[error("{} exists already", printable_path(.0))]
    Exists(PathBuf),
    /// Reading failed.
    #[error("cannot read the replay file: {0}")]
    Read(io::Error),
    /// Writing failed, and the recording has stopped. The segments before it stay readable.
    #[error("cannot write the replay file: {0}")]
    Write(io::Error),
    /// An export could not be written.
    #[error("cannot write the export: {0}")]
    Export(io::Error),
    /// A file that does not start with the replay signature.
    #[error("not a bitgym replay file")]
    NotAReplay,
    /// A file from a newer bitgym.
    #[error("the file has format version {version}, and this bitgym reads up to {supported}")]
    #[non_exhaustive]
    Newer {
        /// The version of its format.
        version: u32,
        /// The newest version that this bitgym reads.
        supported: u32,
    },
    /// A truncated file: its closing record is missing or incomplete.
    #[error("cut short at byte {offset} (whole episodes before the cut: {episodes})")]
    #[non_exhaustive]
    Cut {
        /// The length of the file.
        offset: u64,
        /// How many episodes can still be read.
        episodes: u64,
    },
    /// A file whose bytes are not as they were written.
    #[error(
        "damaged from byte {offset}: {} (episodes before the damage: {episodes})",
        printable(.reason)
    )]
    #[non_exhaustive]
    Damaged {
        /// Where the damaged record starts.
        offset: u64,
        /// How many episodes lie before it.
        episodes: u64,
        /// What is wrong with it.
        reason: String,
    },
    /// An episode whose game, options or level the registry does not accept.
    #[error("episode {episode} cannot be played here: {cause}")]
    #[non_exhaustive]
    Unplayable {
        /// Its number.
        episode: u64,
        /// What the registry or the game said.
        cause: bitgym_gym::Error,
    },
    /// An episode that does not end as the file says.
    #[error("episode {episode} differs when played again: {difference}")]
    #[non_exhaustive]
    Differs {
        /// Its number.
        episode: u64,
        /// The first thing that differs.
        difference: Difference,
    },
    /// An episode number past the last one.
    #[error("no episode {episode}: {}", match .episodes.checked_sub(1) {
        Some(last) => format!("episodes are 0 to {last}"),
        None => "the file has none".into(),
    })]
    #[non_exhaustive]
    NoEpisode {
        /// The number that was asked for.
        episode: u64,
        /// How many there are.
        episodes: u64,
    },
    /// A service that gives no answer, is busy or cannot store anything. A later try may work.
    #[error("{0}")]
    Unreachable(String),
    /// An upload that a proxy or another server has turned away, so that no service has seen it.
    #[error("{reason}")]
    #[non_exhaustive]
    Undelivered {
        /// The HTTP status.
        status: u16,
        /// The address, and what the answer means.
        reason: String,
    },
    /// A service that will not take an upload.
    #[error("refused by the service at {reason}")]
    #[non_exhaustive]
    Refused {
        /// The HTTP status.
        status: u16,
        /// Its address, and what it said.
        reason: String,
    },
    /// An argument that is invalid or over a limit.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the file itself failed verification: it is truncated, damaged or plays differently.
    /// After any other error it is unknown whether the episodes are valid.
    pub fn is_failed_verification(&self) -> bool {
        matches!(self, Self::Cut { .. } | Self::Damaged { .. } | Self::Differs { .. })
    }
}

/// How an episode that was played again differs from its record.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Difference {
    /// An action that the game does not have. Steps count from 1.
    #[error("step {step} has action {action}, which is out of range")]
    Action { step: usize, action: Action },
    /// The episode is over with actions left.
    #[error("it is {status} at step {step} of the {steps} recorded")]
    EndsEarly { step: usize, steps: usize, status: Status },
    /// Another outcome.
    #[error("its status is {played}, recorded as {recorded}")]
    Status { recorded: Status, played: Status },
    /// Another score.
    #[error("its score is {}, recorded as {}", score_text(.played), score_text(.recorded))]
    Score { recorded: Option<i64>, played: Option<i64> },
    /// Another sum of rewards.
    #[error("its return is {played:?}, recorded as {recorded:?}")]
    Return { recorded: f64, played: f64 },
    /// Another final state.
    #[error("its final state has the hash {played:016x}, recorded as {recorded:016x}")]
    State { recorded: u64, played: u64 },
}

fn score_text(score: &Option<i64>) -> String {
    score.map_or("none".into(), |score| score.to_string())
}
