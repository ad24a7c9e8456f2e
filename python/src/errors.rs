//! The Python exception for each error.

use std::io;

use bitgym_agents::Error as AgentError;
use bitgym_gym::Error as GymError;
use bitgym_replay::Error as FileError;
use pyo3::exceptions::{PyConnectionError, PyFileExistsError, PyIndexError};
use pyo3::exceptions::{PyPermissionError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    bitgym,
    ReplayError,
    PyValueError,
    "A replay file that is cut, damaged or too new, or an episode that does not play as recorded."
);

/// An exception that `?` can make of the other crates' errors.
pub(crate) struct Raised(PyErr);

pub(crate) type Result<T> = std::result::Result<T, Raised>;

pub(crate) fn invalid(message: impl ToString) -> Raised {
    Raised(PyValueError::new_err(message.to_string()))
}

/// The `OSError` that suits `cause`, with the message of the `error` that holds it.
fn system(cause: &io::Error, error: &impl ToString) -> Raised {
    Raised(io::Error::new(cause.kind(), error.to_string()).into())
}

impl From<Raised> for PyErr {
    fn from(Raised(error): Raised) -> Self {
        error
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<GymError> for Raised {
    fn from(error: GymError) -> Self {
        match &error {
            GymError::Read { cause, .. } | GymError::Recording(cause) => system(cause, &error),
            _ => invalid(error),
        }
    }
}

impl From<AgentError> for Raised {
    fn from(error: AgentError) -> Self {
        match &error {
            AgentError::Io { cause, .. } => system(cause, &error),
            AgentError::Env(GymError::Recording(cause)) => system(cause, &error),
            _ => invalid(error),
        }
    }
}

impl From<FileError> for Raised {
    fn from(error: FileError) -> Self {
        let message = error.to_string();
        Self(match &error {
            FileError::Open { cause, .. } | FileError::Read(cause) | FileError::Write(cause) => {
                return system(cause, &error);
            }
            FileError::Exists(_) => {
                PyFileExistsError::new_err(message + "; pass overwrite=True to replace it")
            }
            FileError::NoEpisode { .. } => PyIndexError::new_err(message),
            FileError::Refused { status: 401 | 403, .. }
            | FileError::Undelivered { status: 401 | 403 | 407, .. } => {
                PyPermissionError::new_err(message)
            }
            FileError::Unreachable(_) | FileError::Undelivered { .. } => {
                PyConnectionError::new_err(message)
            }
            FileError::Invalid(_) => PyValueError::new_err(message),
            _ => ReplayError::new_err(message),
        })
    }
}
