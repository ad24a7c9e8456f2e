//! Helper threads for a batch. Handing them work allocates nothing.
//!
//! They sleep between jobs, since a spinning thread would starve a learner. Only while jobs follow
//! each other faster than a thread wakes, which leaves no time for such a learner, do they stay awake.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// About what it takes to wake a thread, and so the longest wait that is spent awake.
const WAKING: Duration = Duration::from_micros(50);

/// It is given the number of its thread. The caller's is 0.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

pub(super) struct Crew {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    /// The process that the helpers live in. A fork has none of them, and may find their lock held.
    process: u32,
    idle_since: Instant,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    posted: Condvar,
    finished: Condvar,
    /// Counts what either is told, so that a thread that is awake need not take the lock to look.
    news: AtomicU64,
}

#[derive(Default)]
struct Board {
    job: Option<Job<'static>>,
    round: u64,
    busy: usize,
    /// Whether the job came on the heels of the one before.
    is_brisk: bool,
    panicked: bool,
    dismissed: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, board: MutexGuard<'_, Board>, waiters: &Condvar) {
        self.news.fetch_add(1, Relaxed);
        drop(board);
        waiters.notify_all();
    }

    /// Waits while `waits` holds. If `briefly`, it stays awake at first, but yields its core.
    fn wait<'a>(
        &'a self,
        mut board: MutexGuard<'a, Board>,
        (signal, briefly): (&Condvar, bool),
        mut waits: impl FnMut(&mut Board) -> bool,
    ) -> MutexGuard<'a, Board> {
        let began = Instant::now();
        while briefly && waits(&mut board) && began.elapsed() < WAKING {
            let news = self.news.load(Relaxed);
            drop(board);
            while self.news.load(Relaxed) == news && began.elapsed() < WAKING {
                std::thread::yield_now();
            }
            board = self.lock();
        }
        signal.wait_while(board, waits).unwrap_or_else(PoisonError::into_inner)
    }

    fn help(&self, number: usize) {
        let mut round = 0;
        loop {
            let board = self.lock();
            let idle = |b: &mut Board| !b.dismissed && (b.job.is_none() || b.round == round);
            let is_brisk = board.is_brisk;
            let mut board = self.wait(board, (&self.posted, is_brisk), idle);
            let Some(job) = board.job else { return };
            round = board.round;
            board.busy += 1;
            drop(board);
            let panicked = catch_unwind(AssertUnwindSafe(|| job(number))).is_err();
            let mut board = self.lock();
            board.busy -= 1;
            board.panicked |= panicked;
            self.tell(board, &self.finished);
        }
    }
}

impl Crew {
    pub(super) fn new(helpers: usize) -> Result<Self> {
        let (process, idle_since) = (process::id(), Instant::now());
        let mut crew = Self { shared: Arc::default(), helpers: Vec::new(), process, idle_since };
        for number in 1..=helpers {
            let shared = crew.shared.clone();
            let helper =
                Builder::new().name("bitgym-env".into()).spawn(move || shared.help(number));
            crew.helpers
                .push(helper.map_err(|e| Error::Invalid(format!("cannot start a thread: {e}")))?);
        }
        Ok(crew)
    }

    /// The number of threads, the caller's included.
    pub(super) fn size(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Whether a job now would come on the heels of the last.
    pub(super) fn is_brisk(&self) -> bool {
        self.idle_since.elapsed() < WAKING
    }

    /// Runs `job` here only, and returns how long it took.
    pub(super) fn run_alone(&mut self, job: impl FnOnce()) -> Duration {
        let began = Instant::now();
        job();
        self.idle_since = Instant::now();
        self.idle_since - began
    }

    /// Runs `job` here, and on each helper that wakes before it has finished here. So the job
    /// should take work from a queue until none is left: a late helper then delays nobody.
    pub(super) fn run(&mut self, job: Job<'_>) {
        if self.process != process::id() {
            let Ok(own) = Self::new(self.helpers.len()) else { return job(0) };
            *self = own;
        }
        // SAFETY: helpers only take the job from the board, under its lock. Before this function
        // returns or unwinds, it removes the job and waits for each helper that took it.
        let erased = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        let mut board = self.shared.lock();
        (board.job, board.round, board.is_brisk) = (Some(erased), board.round + 1, self.is_brisk());
        self.shared.tell(board, &self.shared.posted);
        let own = catch_unwind(AssertUnwindSafe(|| job(0)));

        let mut board = self.shared.lock();
        board.job = None;
        let mut board = self.shared.wait(board, (&self.shared.finished, true), |b| b.busy > 0);
        let panicked = std::mem::take(&mut board.panicked);
        drop(board);
        self.idle_since = Instant::now();
        if let Err(panic) = own {
            std::panic::resume_unwind(panic);
        }
        assert!(!panicked, "a game panicked on a helper thread");
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        if self.process != process::id() {
            return self.helpers.drain(..).for_each(std::mem::forget);
        }
        let mut board = self.shared.lock();
        board.dismissed = true;
        self.shared.tell(board, &self.shared.posted);
        self.helpers.drain(..).for_each(|helper| _ = helper.join());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn every_helper_joins_in_and_a_panic_reaches_the_caller() {
        let (mut crew, all_here) = (Crew::new(3).unwrap(), Barrier::new(4));
        let caller = std::thread::current().id();
        let failing = |_| {
            all_here.wait();
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| crew.run(&failing))).is_err());
        for _ in 0..100 {
            let visits = Mutex::new(0);
            crew.run(&|number| {
                all_here.wait();
                *visits.lock().unwrap() += 1 << number;
            });
            assert_eq!(visits.into_inner().unwrap(), 0b1111);
        }
    }
}
