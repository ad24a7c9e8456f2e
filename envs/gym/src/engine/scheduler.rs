//! Decides whether a job is worth running on several threads, and splits it among them.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::thread_pool::ThreadPool;

/// The shortest jobs that gain from waking the workers, and from workers that are still spinning.
const WORTH_WAKING: Duration = Duration::from_micros(100);
const WORTH_SPLITTING: Duration = Duration::from_micros(5);

/// A job too short to split is timed only after this many runs, since reading the clock costs too.
const UNTIMED_RUNS: u32 = 32;

/// Work on consecutive blocks.
pub(super) trait BlockJob: Send + Sized {
    fn blocks(&self) -> usize;

    /// Splits off the first `blocks`.
    fn split_off(&mut self, blocks: usize) -> Self;

    fn run(self);
}

/// Runs one kind of job, serially or in parallel according to how long it took last time.
#[derive(Default)]
pub(super) struct Scheduler {
    /// An estimate of the job's duration on one thread.
    serial_time: Duration,
    untimed: u32,
}

impl Scheduler {
    pub(super) fn run(&mut self, pool: &mut ThreadPool, job: impl BlockJob) {
        // With few blocks per thread, waiting for the last thread would cancel the gain.
        let splits_well = self.serial_time >= WORTH_SPLITTING && job.blocks() >= 4 * pool.size();
        if self.serial_time >= WORTH_WAKING || splits_well && pool.is_back_to_back() {
            self.serial_time = run_parallel(pool, job);
        } else if let Some(fewer) = self.untimed.checked_sub(1) {
            self.untimed = fewer;
            job.run();
        } else {
            self.serial_time = pool.run_timed(|| job.run());
            self.untimed = if self.serial_time < WORTH_SPLITTING { UNTIMED_RUNS } else { 0 };
        }
    }
}

/// Runs a job on all threads, and returns an estimate of its duration on one.
///
/// Threads take chunks from both ends, so that with two threads each gets the blocks that are still
/// in its cache from the last step. The chunks shrink, so that all threads finish together.
fn run_parallel(pool: &mut ThreadPool, job: impl BlockJob) -> Duration {
    let (blocks, threads, queue) = (job.blocks(), pool.size(), Mutex::new(job));
    let next = |from_the_end: bool| {
        let rest = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (left, chunk) = (rest.blocks(), rest.blocks().div_ceil(4 * threads));
        (left > 0).then(|| match from_the_end {
            true => {
                let front = rest.split_off(left - chunk);
                std::mem::replace(rest, front)
            }
            false => rest.split_off(chunk),
        })
    };
    // Scaling up one thread's working time gives an estimate that excludes waiting.
    let serial_time = Mutex::new(Duration::MAX);
    pool.run(&|thread| {
        let (began, mut done) = (Instant::now(), 0);
        while let Some(chunk) = next(thread % 2 == 1) {
            done += chunk.blocks();
            chunk.run();
        }
        if done > 0 {
            let whole = began.elapsed().mul_f64(blocks as f64 / done as f64);
            let mut serial_time = serial_time.lock().unwrap_or_else(PoisonError::into_inner);
            *serial_time = whole.min(*serial_time);
        }
    });
    serial_time.into_inner().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Counts<'a>(&'a mut [u32]);

    impl BlockJob for Counts<'_> {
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
        for (workers, blocks) in [(1, 1), (1, 2), (1, 257), (2, 5), (4, 100)] {
            let (mut pool, mut counts) = (ThreadPool::new(workers).unwrap(), vec![0; blocks]);
            (0..20).for_each(|_| _ = run_parallel(&mut pool, Counts(&mut counts)));
            assert_eq!(counts, vec![20; blocks]);
        }
    }
}
