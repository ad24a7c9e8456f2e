//! Errors that say which kind of trouble a file has, and where.

use std::io;
use std::path::PathBuf;

use bitgym_gym::text::{printable, printable_path};

use crate::Difference;
use crate::format::VERSION;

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
    /// Some other kind of file.
    #[error("not a bitgym replay file")]
    NotAReplay,
    /// A file from a newer bitgym.
    #[error("the file has format version {version}, and this bitgym reads up to {VERSION}")]
    #[non_exhaustive]
    Newer {
        /// The version of its format.
        version: u32,
    },
    /// A file that ends before its closing record does.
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
    /// A request that is outside a limit, or does not add up.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether this is a verdict against a replay file: it is cut, damaged or plays differently.
    /// Every other error leaves open whether the episodes are true.
    pub fn is_failed_verification(&self) -> bool {
        matches!(self, Self::Cut { .. } | Self::Damaged { .. } | Self::Differs { .. })
    }
}
