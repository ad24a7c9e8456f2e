//! Helper threads for a batch. They sleep between steps, since a spinning thread would starve a
//! learner, and handing them work allocates nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};

use crate::{Error, Result};

type Job<'a> = &'a (dyn Fn() + Sync);

pub(super) struct Crew {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    /// The process that the helpers live in. A fork has none of them, and may find their lock held.
    process: u32,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    posted: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct Board {
    job: Option<Job<'static>>,
    round: u64,
    busy: usize,
    panicked: bool,
    dismissed: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn help(&self) {
        let mut round = 0;
        loop {
            let idle = |b: &mut Board| !b.dismissed && (b.job.is_none() || b.round == round);
            let woken = self.posted.wait_while(self.lock(), idle);
            let mut board = woken.unwrap_or_else(PoisonError::into_inner);
            let Some(job) = board.job else { return };
            round = board.round;
            board.busy += 1;
            drop(board);
            let panicked = catch_unwind(AssertUnwindSafe(job)).is_err();
            let mut board = self.lock();
            board.busy -= 1;
            board.panicked |= panicked;
            self.finished.notify_one();
        }
    }
}

impl Crew {
    pub(super) fn new(helpers: usize) -> Result<Self> {
        let mut crew = Self { shared: Arc::default(), helpers: Vec::new(), process: process::id() };
        for _ in 0..helpers {
            let shared = crew.shared.clone();
            let helper = Builder::new().name("bitgym-env".into()).spawn(move || shared.help());
            crew.helpers
                .push(helper.map_err(|e| Error::Invalid(format!("cannot start a thread: {e}")))?);
        }
        Ok(crew)
    }

    /// The number of threads, the caller's included.
    pub(super) fn size(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Runs `job` here, and on each helper that wakes before it has finished here. So the job
    /// should take work from a queue until none is left: a late helper then delays nobody.
    pub(super) fn run(&mut self, job: Job<'_>) {
        if self.process != process::id() {
            let Ok(own) = Self::new(self.helpers.len()) else { return job() };
            *self = own;
        }
        // SAFETY: helpers only take the job from the board, under its lock. Before this function
        // returns or unwinds, it removes the job and waits for each helper that took it.
        let erased = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        let mut board = self.shared.lock();
        (board.job, board.round) = (Some(erased), board.round + 1);
        drop(board);
        self.shared.posted.notify_all();
        let own = catch_unwind(AssertUnwindSafe(job));

        let mut board = self.shared.lock();
        board.job = None;
        let waited = self.shared.finished.wait_while(board, |board| board.busy > 0);
        let panicked = std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).panicked);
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
        self.shared.lock().dismissed = true;
        self.shared.posted.notify_all();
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
        let failing = || {
            all_here.wait();
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| crew.run(&failing))).is_err());
        for _ in 0..100 {
            let visits = Mutex::new(0);
            crew.run(&|| {
                all_here.wait();
                *visits.lock().unwrap() += 1;
            });
            assert_eq!(visits.into_inner().unwrap(), 4);
        }
    }
}
