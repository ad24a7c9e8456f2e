//! Whether and how the work on a batch's blocks is divided among threads.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::crew::Crew;

/// A shorter job is not worth waking the helpers for, or handing to helpers that stay awake.
const WORTH_WAKING: Duration = Duration::from_micros(100);
const WORTH_HANDING_OVER: Duration = Duration::from_micros(40);

/// A job that is too short to share is timed only once in so many runs, since that too takes time.
const UNTIMED_RUNS: u32 = 32;

/// Work on consecutive blocks.
pub(super) trait Divisible: Send + Sized {
    fn blocks(&self) -> usize;

    /// Splits off the first `blocks`.
    fn split_off(&mut self, blocks: usize) -> Self;

    fn run(self);
}

/// What is known about one kind of job.
#[derive(Default)]
pub(super) struct Pace {
    /// About how long it takes on one thread.
    alone: Duration,
    untimed: u32,
}

impl Pace {
    pub(super) fn run(&mut self, crew: &mut Crew, job: impl Divisible) {
        // With few blocks each, the caller would spend what it gains on waiting for the last.
        let divides = self.alone >= WORTH_HANDING_OVER && job.blocks() >= 4 * crew.size();
        if self.alone >= WORTH_WAKING || divides && crew.is_brisk() {
            self.alone = share(crew, job);
        } else if let Some(fewer) = self.untimed.checked_sub(1) {
            self.untimed = fewer;
            job.run();
        } else {
            self.alone = crew.run_alone(|| job.run());
            self.untimed = if self.alone < WORTH_HANDING_OVER { UNTIMED_RUNS } else { 0 };
        }
    }
}

/// Threads take shares from both ends, so that with two, each meets the blocks that it had last time
/// in its own cache. The shares shrink, so that all finish together. Returns about how long one
/// thread would have taken.
fn share(crew: &mut Crew, job: impl Divisible) -> Duration {
    let (blocks, threads, queue) = (job.blocks(), crew.size(), Mutex::new(job));
    let next = |from_the_end: bool| {
        let rest = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (left, share) = (rest.blocks(), rest.blocks().div_ceil(4 * threads));
        (left > 0).then(|| match from_the_end {
            true => {
                let front = rest.split_off(left - share);
                std::mem::replace(rest, front)
            }
            false => rest.split_off(share),
        })
    };
    // One thread's time on its shares, scaled up to all of them, leaves out any waiting.
    let alone = Mutex::new(Duration::MAX);
    crew.run(&|thread| {
        let (began, mut done) = (Instant::now(), 0);
        while let Some(share) = next(thread % 2 == 1) {
            done += share.blocks();
            share.run();
        }
        if done > 0 {
            let whole = began.elapsed().mul_f64(blocks as f64 / done as f64);
            let mut alone = alone.lock().unwrap_or_else(PoisonError::into_inner);
            *alone = whole.min(*alone);
        }
    });
    alone.into_inner().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Counts<'a>(&'a mut [u32]);

    impl Divisible for Counts<'_> {
        fn blocks(&self) -> usize {
            self.0.len()
        }

        fn split_off(&mut self, blocks: usize) -> Self {
            Self(self.0.split_off_mut(..blocks).unwrap())
        }

        fn run(self) {
            std::thread::sleep(Duration::from_micros(100));
            self.0.iter_mut().for_each(|count| *count += 1);
        }
    }

    #[test]
    fn every_block_is_worked_on_once() {
        for (helpers, blocks) in [(1, 1), (1, 2), (1, 257), (2, 5), (4, 100)] {
            let (mut crew, mut counts) = (Crew::new(helpers).unwrap(), vec![0; blocks]);
            (0..20).for_each(|_| _ = share(&mut crew, Counts(&mut counts)));
            assert_eq!(counts, vec![20; blocks]);
        }
    }
}
