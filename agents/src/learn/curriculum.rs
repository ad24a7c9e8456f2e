//! The stages of a run, and which of them to play next.

use bitgym_gym::{Episode, Recorder, Rng, Status, Task};
use serde::{Deserialize, Serialize};

use super::recorder::SharedRecorder;
use super::stage::Stage;
use crate::archive::Archive;
use crate::run::Stream;
use crate::{Network, Result, Settings};

/// A win rate counts once it is of this many episodes.
const EXAM: u64 = 300;

pub(super) struct Curriculum {
    stages: Vec<Stage>,
    review_share: f32,
    standing: Standing,
    recorder: Option<SharedRecorder>,
}

#[derive(Default, Serialize, Deserialize)]
struct Standing {
    reached: usize,
    /// Since the last exam.
    episodes: u64,
    wins: u64,
}

impl Curriculum {
    pub(super) fn new(
        tasks: &[Task],
        settings: &Settings,
        network: &Network,
        recorder: Option<Box<dyn Recorder>>,
    ) -> Result<Self> {
        let recorder = recorder.map(SharedRecorder::new);
        let stage = |(index, task)| {
            let seed = Rng::derive(Stream::Episodes.seed(settings), index);
            Stage::new(task, settings, network, seed, recorder.clone())
        };
        let stages = (0..).zip(tasks).map(stage).collect::<Result<_>>()?;
        let review_share = settings.review_share as f32;
        Ok(Self { stages, review_share, standing: Standing::default(), recorder })
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        archive.put_section("curriculum", &self.standing);
        self.stages.iter().enumerate().for_each(|(index, stage)| stage.save(index, archive));
    }

    pub(super) fn restore(&mut self, archive: &Archive) -> Result<()> {
        self.standing = archive.section("curriculum")?;
        let Standing { reached, episodes, wins } = self.standing;
        if reached >= self.stages.len() || episodes.max(wins) >= EXAM {
            return Err(archive.damaged("its curriculum cannot stand where it says"));
        }
        self.stages
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, stage)| stage.restore(index, archive))
    }

    /// The hardest stage so far.
    pub(super) fn reached(&self) -> usize {
        self.standing.reached
    }

    /// That stage, or now and then an earlier one.
    pub(super) fn pick(&mut self, rng: &mut Rng) -> (usize, &mut Stage) {
        let is_review = self.reached() > 0 && rng.unit() < self.review_share;
        let index = if is_review { rng.below(self.reached()) } else { self.reached() };
        if let Some(recorder) = &self.recorder {
            let all = self.stages.iter().map(|stage| stage.played).sum::<u64>();
            recorder.set_other_steps(all - self.stages[index].played);
        }
        (index, &mut self.stages[index])
    }

    /// Counts episodes of the hardest stage, and goes on to the next if enough were won.
    pub(super) fn note(&mut self, episodes: &[Episode], promote_at: f64) {
        let Standing { reached, episodes: count, wins } = &mut self.standing;
        *count += episodes.len() as u64;
        *wins += episodes.iter().filter(|episode| episode.status == Status::Won).count() as u64;
        if *count >= EXAM {
            let has_passed = *wins as f64 >= promote_at * *count as f64;
            *reached += usize::from(has_passed && *reached + 1 < self.stages.len());
            (*count, *wins) = (0, 0);
        }
    }
}
