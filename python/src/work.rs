//! Running long jobs on other threads, so that Ctrl-C can cancel them.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use bitgym_gym::CancelFlag;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::Result;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

thread_local! {
    static CANCEL: Cell<&'static AtomicBool> = Cell::new(Box::leak(Box::default()));
}

/// The flag that cancels the work which this thread starts next, or which it is doing.
pub(crate) fn cancel_flag() -> &'static AtomicBool {
    CANCEL.get()
}

/// Fails if the work that this thread is doing has been cancelled.
pub(crate) fn check_cancelled() -> bitgym_gym::Result<()> {
    CancelFlag::new(cancel_flag()).check()
}

/// Runs `job` on so many `threads`, or on one a core if that is 0. If a signal's handler raises an
/// exception, the [`cancel_flag`] is set, and the exception follows once the job has ended.
pub(crate) fn interruptible<T: Send>(
    py: Python<'_>,
    threads: usize,
    job: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let (pool, (sender, answer)) = (thread_pool(threads)?, channel());
    py.detach(move || {
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(job()));
            wait(&answer)
        })
    })
}

/// As [`interruptible`], for a job that may be blocked on the network, so that its end is not
/// waited for.
pub(crate) fn detached<T: Send + 'static>(
    py: Python<'_>,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (pool, (sender, answer)) = (thread_pool(1)?, channel());
    pool.spawn(move || _ = sender.send(job()));
    py.detach(move || wait(&answer))
}

/// Each job has its own, since rayon's global threads would be missing in a forked worker.
fn thread_pool(threads: usize) -> PyResult<ThreadPool> {
    let flag = cancel_flag();
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    // Without a handler, rayon answers a panic by aborting the interpreter.
    let pool = builder.start_handler(move |_| CANCEL.set(flag)).panic_handler(drop).build();
    pool.map_err(|cause| PyRuntimeError::new_err(format!("cannot start a thread: {cause}")))
}

fn wait<T>(answer: &Receiver<Result<T>>) -> Result<T> {
    let flag = cancel_flag();
    loop {
        match answer.recv_timeout(BETWEEN_SIGNAL_CHECKS) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("bitgym failed; stderr says where").into());
            }
        }
        if let Err(raised) = Python::attach(|py| py.check_signals()) {
            flag.store(true, Ordering::Relaxed);
            // The job keeps the old flag, so later work needs a new one.
            CANCEL.set(Box::leak(Box::default()));
            return Err(raised.into());
        }
    }
}
