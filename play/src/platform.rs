//! What play needs from the program that it runs in.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use bitgym_gym::{Policy, Registry, Result, Task};

/// Work that should not hold up the screen, such as a search.
pub type BackgroundJob = Box<dyn FnOnce() + Send>;

/// An agent that can take the controls.
pub type Bot = Box<dyn Policy + Send>;

/// The games, the bot, the clocks and the threads of the program that hosts play.
pub trait Platform: Send + Sync {
    /// The games that can be played.
    fn registry(&self) -> &Registry;

    /// A new bot for `task`.
    fn bot(&self, task: &Task) -> Result<Bot>;

    /// The time since some fixed moment. It never goes back.
    fn elapsed(&self) -> Duration;

    /// The date and time, for the daily challenge and for seeds.
    fn system_time(&self) -> SystemTime;

    /// Runs `job` in the background. No job waits for the caller, so a platform without threads
    /// may run it at once.
    fn spawn(&self, job: BackgroundJob);
}

/// The result of a background job, which is empty until the job is done.
pub(crate) type JobResult<T> = Arc<OnceLock<T>>;

pub(crate) fn in_background<T: Send + Sync + 'static>(
    platform: &dyn Platform,
    job: impl FnOnce() -> T + Send + 'static,
) -> JobResult<T> {
    let pending = JobResult::default();
    let result = pending.clone();
    platform.spawn(Box::new(move || _ = result.set(job())));
    pending
}
