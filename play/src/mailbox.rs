//! The answers of a background job, on their way to whoever started it.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitgym_gym::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::job::Job;
use crate::platform::Platform;

/// A search takes only a `'static` flag, so flags are used again instead of being leaked.
static SPARE_FLAGS: Mutex<Vec<&'static AtomicBool>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Mailbox {
    answers: Mutex<VecDeque<Result<Value, String>>>,
    is_cancelled: &'static AtomicBool,
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.is_cancelled.store(false, Ordering::Relaxed);
        lock(&SPARE_FLAGS).push(self.is_cancelled);
    }
}

/// Takes the answers of a [`Job`]. Dropping it says that the job has ended.
pub struct Reply(Arc<Mailbox>);

impl Reply {
    /// Passes on an answer, or why the job has failed.
    pub fn send(&self, answer: Result<Value, String>) {
        lock(&self.0.answers).push_back(answer);
    }

    /// A flag that is set once nobody waits for the answers. It is this job's until it ends.
    pub fn cancel_flag(&self) -> &'static AtomicBool {
        self.0.is_cancelled
    }
}

/// A job whose answers are of the type `T`. Dropping it cancels the job.
pub(crate) struct Pending<T>(Arc<Mailbox>, PhantomData<fn() -> T>);

impl<T: DeserializeOwned> Pending<T> {
    pub(crate) fn start(platform: &dyn Platform, job: Job) -> Self {
        let is_cancelled = lock(&SPARE_FLAGS).pop().unwrap_or_else(|| Box::leak(Box::default()));
        let mailbox = Arc::new(Mailbox { answers: Mutex::default(), is_cancelled });
        platform.start(job, Reply(mailbox.clone()));
        Self(mailbox, PhantomData)
    }

    /// The next answer, if it has come. This never waits.
    pub(crate) fn next(&self) -> Option<Result<T>> {
        let answer = lock(&self.0.answers).pop_front()?;
        let read = |answer| serde_json::from_value(answer).map_err(|it| it.to_string());
        Some(answer.and_then(read).map_err(Error::Invalid))
    }

    /// Whether the job has ended, and all its answers have been taken.
    pub(crate) fn is_exhausted(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && lock(&self.0.answers).is_empty()
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }
}

/// The answer of a job that has only one. Once that has come, the job is removed.
pub(crate) fn take_answer<T: DeserializeOwned>(job: &mut Option<Pending<T>>) -> Option<Result<T>> {
    let lost = || Err(Error::Invalid("the search ended without an answer".into()));
    let answer =
        job.as_ref().and_then(|job| job.next().or_else(|| job.is_exhausted().then(lost)))?;
    *job = None;
    Some(answer)
}
