//! A curriculum: a stage for each difficulty, and which stage the next rollout is played on.

use bitgym_gym::{Episode, Recorder, Rng, Status, Task};
use serde::{Deserialize, Serialize};

use super::collector::RolloutCollector;
use super::recorder::SharedRecorder;
use crate::archive::Archive;
use crate::settings::SeedStream;
use crate::{Network, Result, Settings};

/// Promotion is decided each time this many episodes have ended.
const PROMOTION_EPISODES: u64 = 300;

pub(crate) struct Curriculum {
    stages: Vec<RolloutCollector>,
    review_share: f32,
    state: CurriculumState,
    recorder: Option<SharedRecorder>,
}

#[derive(Default, Serialize, Deserialize)]
struct CurriculumState {
    reached: usize,
    /// Since promotion was last decided.
    episodes: u64,
    wins: u64,
}

impl Curriculum {
    pub(crate) fn new(
        tasks: &[Task],
        settings: &Settings,
        network: &Network,
        recorder: Option<Box<dyn Recorder>>,
    ) -> Result<Self> {
        let recorder = recorder.map(SharedRecorder::new);
        let stage = |(index, task)| {
            let seed = Rng::derive(SeedStream::Episodes.seed(settings), index);
            RolloutCollector::new(task, settings, network, seed, recorder.clone())
        };
        let stages = (0..).zip(tasks).map(stage).collect::<Result<_>>()?;
        let review_share = settings.review_share as f32;
        Ok(Self { stages, review_share, state: CurriculumState::default(), recorder })
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        archive.put_section("curriculum", &self.state);
        self.stages.iter().enumerate().for_each(|(index, stage)| stage.save(index, archive));
    }

    pub(crate) fn restore(&mut self, archive: &Archive) -> Result<()> {
        self.state = archive.section("curriculum")?;
        let CurriculumState { reached, episodes, wins } = self.state;
        if reached >= self.stages.len() || episodes.max(wins) >= PROMOTION_EPISODES {
            return Err(archive.damaged("its curriculum cannot stand where it says"));
        }
        let mut stages = self.stages.iter_mut().enumerate();
        stages.try_for_each(|(index, stage)| stage.restore(index, archive))
    }

    /// The hardest stage so far.
    pub(crate) fn reached(&self) -> usize {
        self.state.reached
    }

    /// The stage for the next rollout: the hardest so far or, with the probability `review_share`,
    /// an earlier one.
    pub(crate) fn pick(&mut self, rng: &mut Rng) -> (usize, &mut RolloutCollector) {
        let is_review = self.reached() > 0 && rng.unit() < self.review_share;
        let index = if is_review { rng.below(self.reached()) } else { self.reached() };
        if let Some(recorder) = &self.recorder {
            let all = self.stages.iter().map(|stage| stage.played).sum::<u64>();
            recorder.set_other_steps(all - self.stages[index].played);
        }
        (index, &mut self.stages[index])
    }

    /// Counts episodes of the hardest stage, and promotes to the next if enough were won.
    pub(crate) fn count_episodes(&mut self, episodes: &[Episode], promote_at: f64) {
        let CurriculumState { reached, episodes: count, wins } = &mut self.state;
        *count += episodes.len() as u64;
        *wins += episodes.iter().filter(|episode| episode.status == Status::Won).count() as u64;
        if *count >= PROMOTION_EPISODES {
            let has_passed = *wins as f64 >= promote_at * *count as f64;
            *reached += usize::from(has_passed && *reached + 1 < self.stages.len());
            (*count, *wins) = (0, 0);
        }
    }
}
