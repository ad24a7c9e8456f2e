//! What the database stores about one verified episode.

use bitgym_gym::Status;

use crate::Assists;
use crate::format::SegmentRow;

/// An episode, with indices into its upload's setups and levels.
pub(crate) struct VerifiedEpisode {
    pub setup: usize,
    pub level: usize,
    pub seed: u64,
    pub help: Assists,
    pub metrics: EpisodeMetrics,
    /// Set if the episode is part of a test.
    pub test: Option<TestEpisode>,
}

/// The values of an episode that the database sums and sorts by.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EpisodeMetrics {
    pub status: Status,
    pub steps: i64,
    pub total_reward: f64,
    pub score: Option<i64>,
    pub excess: Option<i64>,
    pub time: i64,
    pub training_step: Option<i64>,
}

impl EpisodeMetrics {
    pub(super) fn new(row: &SegmentRow, par: Option<u32>) -> Self {
        let (ending, steps) = (row.ending, row.actions.len() as i64);
        Self {
            status: ending.status,
            steps,
            total_reward: ending.total_reward,
            score: ending.score,
            excess: par.filter(|_| ending.status == Status::Won).map(|par| steps - i64::from(par)),
            time: row.time as i64,
            training_step: row.training_step.map(|step| step.min(1 << 53) as i64),
        }
    }

    /// The score, or the return in a game without one. `sort=score` sorts by this.
    pub(crate) fn merit(&self) -> f64 {
        self.score.map_or(self.total_reward, |score| score as f64)
    }
}

/// A recorded episode that belongs to a test. The table `tries` stores these.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TestEpisode {
    /// The episode's index in the test.
    pub number: usize,
    /// A hash of the actions and the assists, which identifies copies of the episode.
    pub digest: i64,
}
