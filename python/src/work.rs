//! Long work, off the interpreter's thread.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::errors::Result;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// Runs `job` on so many `threads`, or on one a core if that is 0. Ctrl-C ends the wait for it,
/// and the job then runs out unheard.
///
/// The threads are its own, since rayon's global ones would be missing in a forked worker.
pub(crate) fn apart<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // Without a handler, rayon answers a panic by aborting the interpreter.
    let pool = ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop).build();
    let pool =
        pool.map_err(|cause| PyRuntimeError::new_err(format!("cannot start a thread: {cause}")))?;
    let (sender, answer) = channel();
    pool.spawn(move || _ = sender.send(job()));
    py.detach(move || {
        loop {
            match answer.recv_timeout(BETWEEN_SIGNAL_CHECKS) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("bitgym failed; stderr says where").into());
                }
            }
        }
    })
}
