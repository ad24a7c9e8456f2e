//! Why training, loading or evaluation was refused.

use std::fmt;
use std::path::{Path, PathBuf};

use bitgym_gym::ParseError;
use bitgym_gym::text::printable;
pub(crate) use bitgym_gym::text::printable_path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An environment refused a call, or its recorder failed.
    #[error(transparent)]
    Env(#[from] bitgym_gym::Error),
    /// A settings file that cannot be understood.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// A value that is outside its limits, or a network that does not suit a task.
    #[error("{0}")]
    Invalid(String),
    /// A setting that would have no effect on a run.
    #[error("the setting `{name}` has no effect on this run: it is for {requirement}")]
    #[non_exhaustive]
    UnusedSetting {
        /// The setting.
        name: String,
        /// The runs that it has an effect on.
        requirement: &'static str,
    },
    /// A file or folder that the system would not read or write.
    #[error("cannot {verb} {}: {cause}", printable_path(.path))]
    #[non_exhaustive]
    Io {
        /// What was tried, such as "read".
        verb: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file of a run that could not be written. The message names it.
    #[error(transparent)]
    Write(std::io::Error),
    /// A file that is not what it should be, or has changed since it was written.
    #[error("{} is damaged, or is not a bitgym checkpoint: {}", printable_path(.path), printable(.cause))]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file in a later format than this version reads.
    #[error("{} has format version {version}, so it needs a newer bitgym", printable_path(.path))]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format version.
        version: u64,
    },
    /// A folder that holds a run, where a new one was to start.
    #[error("{} already holds a run: resume it, overwrite it or choose another folder", printable_path(.0))]
    RunExists(PathBuf),
    /// A file that a new run would replace, in a folder that holds no run to resume.
    #[error("{} exists already: overwrite it or choose another folder", printable_path(.0))]
    FileExists(PathBuf),
    /// A folder that another run is using right now.
    #[error("{} is in use by another training run", printable_path(.0))]
    RunInUse(PathBuf),
    /// The loss or its gradient stopped being finite.
    #[error("the loss is not finite at step {steps}; the checkpoint of step {saved} is kept")]
    #[non_exhaustive]
    Diverged {
        /// The steps played by then.
        steps: u64,
        /// The steps of the last good checkpoint.
        saved: u64,
    },
    /// Training could not go on, as when its recording cannot be written, and the run was saved.
    #[error("{cause}; the run is saved at step {saved}")]
    #[non_exhaustive]
    Interrupted {
        /// What went wrong.
        cause: Box<Error>,
        /// The steps of the checkpoint.
        saved: u64,
    },
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io(verb: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { verb, path: path.to_owned(), cause }
    }

    pub(crate) fn damaged(path: &Path, cause: impl fmt::Display) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn no_thread(cause: impl fmt::Display) -> Self {
        Self::Invalid(format!("cannot start a thread: {cause}"))
    }
}
