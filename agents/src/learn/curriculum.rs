//! The stages of a run, and which of them to play next.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitgym_gym::{Episode, Recorder, Rng, Status, Task, Transcript};
use serde::{Deserialize, Serialize};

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
    tape: Option<Tape>,
}

#[derive(Default, Serialize, Deserialize)]
struct Standing {
    reached: usize,
    /// Since the last exam.
    episodes: u64,
    wins: u64,
}

/// One recorder for all stages.
#[derive(Clone)]
struct Tape(Arc<Mutex<Reel>>);

struct Reel {
    recorder: Box<dyn Recorder>,
    /// The steps of the stages that are not playing, since a batch counts only its own.
    others: u64,
}

impl Tape {
    fn reel(&self) -> MutexGuard<'_, Reel> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Recorder for Tape {
    fn record(&mut self, task: &Task, transcript: &Transcript<'_>) -> std::io::Result<()> {
        let (mut reel, mut transcript) = (self.reel(), *transcript);
        transcript.batch_steps += reel.others;
        reel.recorder.record(task, &transcript)
    }
}

impl Curriculum {
    pub(super) fn new(tasks: &[Task], settings: &Settings, network: &Network) -> Result<Self> {
        let stage = |(index, task)| {
            Stage::new(task, settings, network, Rng::derive(Stream::Episodes.seed(settings), index))
        };
        let stages = (0..).zip(tasks).map(stage).collect::<Result<_>>()?;
        Ok(Self {
            stages,
            review_share: settings.review_share as f32,
            standing: Standing::default(),
            tape: None,
        })
    }

    pub(super) fn record(&mut self, recorder: Box<dyn Recorder>) {
        let tape = Tape(Arc::new(Mutex::new(Reel { recorder, others: 0 })));
        self.stages
            .iter_mut()
            .for_each(|stage| _ = stage.env.set_recorder(Some(Box::new(tape.clone()))));
        self.tape = Some(tape);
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
        if let Some(tape) = &self.tape {
            tape.reel().others = self.stages.iter().map(|stage| stage.played).sum::<u64>()
                - self.stages[index].played;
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
