//! Feeds a level sampler with a run's episodes, and passes its choices on to the actors.

use bitgym_gym::{Episode, Rng};
use rayon::prelude::*;

use super::actor::Actor;
use super::link::Link;
use super::rollout::Rollout;
use crate::archive::Archive;
use crate::sampler::{Sampler, ValueSums};
use crate::{Result, Settings};

pub(super) struct LevelReplay {
    pub sampler: Sampler,
    /// The episodes that have ended in this iteration.
    ended: Vec<(Episode, ValueSums)>,
    /// For those of the latest rollout: the step that ended each, in `[time, env]` flattened.
    last_steps: Vec<usize>,
    /// The sums of each environment's episode so far, and as they were when the iteration began.
    open: Vec<ValueSums>,
    saved: Vec<ValueSums>,
}

impl LevelReplay {
    pub(super) fn new(sampler: Sampler, num_envs: usize) -> Self {
        let open = vec![ValueSums::default(); num_envs];
        Self { sampler, ended: Vec::new(), last_steps: Vec::new(), saved: open.clone(), open }
    }

    /// Takes the episodes of a rollout, in the order of their times and then of their environments.
    pub(super) fn add_episodes(&mut self, episodes: &[(usize, usize, Episode)]) {
        self.last_steps =
            episodes.iter().map(|(time, env, _)| time * self.open.len() + env).collect();
        self.ended.extend(episodes.iter().map(|it| (it.2, ValueSums::default())));
    }

    /// Adds that rollout's values and advantages, if the score is estimated from them.
    pub(super) fn add_values(&mut self, rollout: &Rollout, settings: &Settings, link: &Link) {
        if self.sampler.value_score().is_none() {
            return;
        }
        let advantages =
            link.download::<f32>(&rollout.advantages(settings.gamma, settings.gae_lambda));
        let (first, num_envs) = (self.ended.len() - self.last_steps.len(), self.open.len());
        let mut ends = self.last_steps.iter().zip(&mut self.ended[first..]).peekable();
        for (step, value) in link.download::<f32>(&rollout.values).into_iter().enumerate() {
            let sums = &mut self.open[step % num_envs];
            sums.values += value;
            sums.positive_advantages += advantages[step].max(0.0);
            if let Some((_, (_, own))) = ends.next_if(|(last, _)| **last == step) {
                *own = std::mem::take(sums);
            }
        }
    }

    /// Ends an iteration.
    pub(super) fn update(&mut self, actors: &mut [Actor], rng: &mut Rng) -> Result<()> {
        let ended = std::mem::take(&mut self.ended);
        let changes = self.sampler.update(actors[0].env.task(), &ended, rng)?;
        self.saved.clone_from(&self.open);
        actors.par_iter_mut().try_for_each(|actor| changes.apply(actor.env.as_mut()))
    }

    pub(super) fn undo(&mut self) {
        self.ended.clear();
        self.open.clone_from(&self.saved);
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        let sums =
            Vec::from_iter(self.open.iter().flat_map(|it| [it.values, it.positive_advantages]));
        archive.put_floats("sampler.sums", &[self.open.len(), 2], &sums);
        archive.put_bytes("sampler", self.sampler.to_bytes());
    }

    /// The actors must have been restored.
    pub(super) fn restore(&mut self, archive: &Archive, actors: &[Actor]) -> Result<()> {
        let sums = archive.floats("sampler.sums", &[self.open.len(), 2])?;
        let each = sums
            .as_chunks()
            .0
            .iter()
            .map(|&[values, positive_advantages]| ValueSums { values, positive_advantages });
        self.open = each.collect();
        self.saved.clone_from(&self.open);
        let restored = self.sampler.restore(archive.bytes("sampler")?, actors[0].env.task());
        restored.map_err(|error| archive.damaged(error))
    }
}
