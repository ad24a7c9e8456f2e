//! The outcomes of the latest writes, which `/healthz` reports.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::service::problem::{ApiResult, Problem};

/// A nearly full disk may accept a probe but no upload, so a real failure is reported for this
/// long.
const FAILURE_TTL: Duration = Duration::from_secs(60);

/// The time and the result of a probe write.
type Probe = (Instant, ApiResult<()>);

#[derive(Default)]
pub(super) struct Health {
    /// The last probe. The mutex is held while a probe runs.
    pub probe: Arc<tokio::sync::Mutex<Option<Probe>>>,
    /// The last write, if it failed because of the server.
    failure: Mutex<Option<(Instant, Problem)>>,
}

impl Health {
    /// Records the result of a write, and returns it unchanged.
    pub(super) fn observe<T>(&self, outcome: ApiResult<T>) -> ApiResult<T> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        match &outcome {
            Ok(_) => *failure = None,
            Err(problem) if matches!(problem.code, "internal" | "disk_full") => {
                *failure = Some((Instant::now(), problem.clone()));
            }
            Err(_) => {}
        }
        outcome
    }

    pub(super) fn last_write(&self) -> ApiResult<()> {
        match &*self.failure.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((time, problem)) if time.elapsed() < FAILURE_TTL => Err(problem.clone()),
            _ => Ok(()),
        }
    }
}
