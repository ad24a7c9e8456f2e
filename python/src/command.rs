//! The `bitgym` command.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Returns the exit code, unless the command ends the process itself.
#[pyfunction]
pub(crate) fn run_command(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| bitgym::run_command(words))
}
