//! The worker threads of a batch. Handing them a job allocates nothing.
//!
//! Workers sleep between jobs, since a spinning thread would starve a learner's threads. They spin
//! only while jobs arrive faster than a thread can wake, which means that no learner is running.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Roughly the time to wake a sleeping thread, and so the longest that is worth spinning.
const WAKE_LATENCY: Duration = Duration::from_micros(50);

/// A job gets the index of the thread that runs it. The caller's is 0.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

pub(super) struct ThreadPool {
    shared: Arc<PoolSync>,
    workers: Vec<JoinHandle<()>>,
    /// The process that owns the workers. A forked child has none, and may find the lock held.
    process: u32,
    idle_since: Instant,
}

#[derive(Default)]
struct PoolSync {
    state: Mutex<PoolState>,
    posted: Condvar,
    finished: Condvar,
    /// Incremented on every notification, so that a spinning thread can poll without the lock.
    version: AtomicU64,
}

#[derive(Default)]
struct PoolState {
    job: Option<Job<'static>>,
    /// Counts the jobs, so that a worker runs each at most once.
    generation: u64,
    busy: usize,
    /// Whether the job came within [`WAKE_LATENCY`] of the previous one.
    is_back_to_back: bool,
    panicked: bool,
    shutdown: bool,
}

impl PoolSync {
    fn lock(&self) -> MutexGuard<'_, PoolState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn notify(&self, state: MutexGuard<'_, PoolState>, waiters: &Condvar) {
        self.version.fetch_add(1, Relaxed);
        drop(state);
        waiters.notify_all();
    }

    /// Waits while `condition` holds. With `spin_first`, it polls and yields before it sleeps.
    fn wait<'a>(
        &'a self,
        mut state: MutexGuard<'a, PoolState>,
        signal: &Condvar,
        spin_first: bool,
        mut condition: impl FnMut(&mut PoolState) -> bool,
    ) -> MutexGuard<'a, PoolState> {
        let began = Instant::now();
        while spin_first && condition(&mut state) && began.elapsed() < WAKE_LATENCY {
            let version = self.version.load(Relaxed);
            drop(state);
            while self.version.load(Relaxed) == version && began.elapsed() < WAKE_LATENCY {
                std::thread::yield_now();
            }
            state = self.lock();
        }
        signal.wait_while(state, condition).unwrap_or_else(PoisonError::into_inner)
    }

    fn worker_loop(&self, index: usize) {
        let mut generation = 0;
        loop {
            let state = self.lock();
            let idle =
                |s: &mut PoolState| !s.shutdown && (s.job.is_none() || s.generation == generation);
            let is_back_to_back = state.is_back_to_back;
            let mut state = self.wait(state, &self.posted, is_back_to_back, idle);
            let Some(job) = state.job else { return };
            generation = state.generation;
            state.busy += 1;
            drop(state);
            let panicked = catch_unwind(AssertUnwindSafe(|| job(index))).is_err();
            let mut state = self.lock();
            state.busy -= 1;
            state.panicked |= panicked;
            self.notify(state, &self.finished);
        }
    }
}

impl ThreadPool {
    pub(super) fn new(workers: usize) -> Result<Self> {
        let (process, idle_since) = (process::id(), Instant::now());
        let mut pool = Self { shared: Arc::default(), workers: Vec::new(), process, idle_since };
        for index in 1..=workers {
            let shared = pool.shared.clone();
            let worker =
                Builder::new().name("bitgym-env".into()).spawn(move || shared.worker_loop(index));
            pool.workers
                .push(worker.map_err(|e| Error::Invalid(format!("cannot start a thread: {e}")))?);
        }
        Ok(pool)
    }

    /// The number of threads, the caller's included.
    pub(super) fn size(&self) -> usize {
        self.workers.len() + 1
    }

    /// Whether the last job ended less than [`WAKE_LATENCY`] ago.
    pub(super) fn is_back_to_back(&self) -> bool {
        self.idle_since.elapsed() < WAKE_LATENCY
    }

    /// Runs `job` on the calling thread only, and returns how long it took.
    pub(super) fn run_timed(&mut self, job: impl FnOnce()) -> Duration {
        let began = Instant::now();
        job();
        self.idle_since = Instant::now();
        self.idle_since - began
    }

    /// Runs `job` on the calling thread, and on each worker that wakes before the caller is done.
    /// The job should empty a shared queue of work, so that a late worker delays nobody.
    pub(super) fn run(&mut self, job: Job<'_>) {
        if self.process != process::id() {
            let Ok(own) = Self::new(self.workers.len()) else { return job(0) };
            *self = own;
        }
        // SAFETY: workers only take the job from `PoolState`, under its lock. Before this function
        // returns or unwinds, it removes the job and waits for each worker that took it.
        let erased = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        let mut state = self.shared.lock();
        (state.job, state.is_back_to_back) = (Some(erased), self.is_back_to_back());
        state.generation += 1;
        self.shared.notify(state, &self.shared.posted);
        let own = catch_unwind(AssertUnwindSafe(|| job(0)));

        let mut state = self.shared.lock();
        state.job = None;
        let mut state = self.shared.wait(state, &self.shared.finished, true, |s| s.busy > 0);
        let panicked = std::mem::take(&mut state.panicked);
        drop(state);
        self.idle_since = Instant::now();
        if let Err(panic) = own {
            std::panic::resume_unwind(panic);
        }
        assert!(!panicked, "a game panicked on a worker thread");
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        if self.process != process::id() {
            return self.workers.drain(..).for_each(std::mem::forget);
        }
        let mut state = self.shared.lock();
        state.shutdown = true;
        self.shared.notify(state, &self.shared.posted);
        self.workers.drain(..).for_each(|worker| _ = worker.join());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn every_worker_runs_the_job_and_a_panic_reaches_the_caller() {
        let (mut pool, all_here) = (ThreadPool::new(3).unwrap(), Barrier::new(4));
        let caller = std::thread::current().id();
        let failing = |_| {
            all_here.wait();
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(&failing))).is_err());
        for _ in 0..100 {
            let visits = Mutex::new(0);
            pool.run(&|index| {
                all_here.wait();
                *visits.lock().unwrap() += 1 << index;
            });
            assert_eq!(visits.into_inner().unwrap(), 0b1111);
        }
    }
}
