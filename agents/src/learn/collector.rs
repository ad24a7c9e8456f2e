//! Collecting rollouts from a batch of environments, with one actor on each thread.

use bitgym_gym::{Action, Afterstates, Episode, Rng, Snapshot, Task, VecEnv, VecOptions};
use rayon::prelude::*;

use super::recorder::SharedRecorder;
use super::rollout::{Actor, Rollout};
use super::trainer::Trainer;
use super::{graph, novelty, split_range};
use crate::archive::Archive;
use crate::network::inference::{Inference, list_afterstates};
use crate::{Algo, Network, Result, Settings};

pub(crate) struct RolloutCollector {
    pub env: Box<dyn VecEnv>,
    pub actors: Vec<Actor>,
    /// The environment steps of this batch since it was made.
    pub played: u64,
    /// In imitation, for each slot: whether the solver may act in its episode, and the actions so
    /// far. An assisted episode is learned from, but is neither counted nor recorded.
    pub is_assisted: Vec<bool>,
    pub actions: Vec<Vec<Action>>,
    /// Imitation records its unassisted episodes itself. For the other learners `env` records.
    pub(super) recorder: Option<SharedRecorder>,
    after: Afterstates,
}

impl RolloutCollector {
    pub(super) fn new(
        task: &Task,
        settings: &Settings,
        network: &Network,
        seed: u64,
        mut recorder: Option<SharedRecorder>,
    ) -> Result<Self> {
        let mut inference = Inference::new(task.isa(), network.encoder(task)?);
        let count = Trainer::workers(settings);
        inference.scratch.tower.convolve = Some(graph::convolver(settings.device));
        let actor = |index| {
            Actor::new(split_range(settings.num_envs, index, count), inference.clone(), network)
        };
        let mut env = task.vec_env(VecOptions::new(settings.num_envs).seed(seed))?;
        if let Some(recorder) = recorder.take_if(|_| settings.algo != Algo::Imitation) {
            env.set_recorder(Some(Box::new(recorder)));
        }
        Ok(Self {
            env,
            actors: (0..count).map(actor).collect(),
            played: 0,
            is_assisted: vec![false; settings.num_envs],
            actions: vec![Vec::new(); settings.num_envs],
            recorder,
            after: Afterstates::default(),
        })
    }

    pub(crate) fn save(&self, index: usize, archive: &mut Archive) {
        let gru_state =
            Vec::from_iter(self.actors.iter().flat_map(|actor| &actor.gru_state).copied());
        archive.put_floats(&format!("stages.{index}.memory"), &[gru_state.len()], &gru_state);
        // Stored runs have `is_assisted` under this name.
        archive.put_section(&format!("stages.{index}.counted"), &self.is_assisted);
        archive.put_bytes(&format!("stages.{index}.environments"), self.env.snapshot().to_bytes());
    }

    pub(crate) fn restore(&mut self, index: usize, archive: &Archive) -> Result<()> {
        let snapshot = archive.bytes(&format!("stages.{index}.environments"))?;
        self.env.restore(&Snapshot::from_bytes(snapshot)?)?;
        self.is_assisted = archive.section(&format!("stages.{index}.counted"))?;
        self.is_assisted.resize(self.env.num_envs(), false);
        let len = self.actors.iter().map(|actor| actor.gru_state.len()).sum();
        let gru_state = archive.floats(&format!("stages.{index}.memory"), &[len])?;
        let states = self.actors.iter_mut().flat_map(|actor| &mut actor.gru_state);
        states.zip(gru_state).for_each(|(state, saved)| *state = saved);
        Ok(())
    }

    /// Prepares the actors for a rollout, and adds its steps to the network's count. Returns the
    /// steps for each environment: `num_steps`, or fewer at the end of the budget.
    pub(super) fn begin(&mut self, trainer: &mut Trainer<'_>) -> usize {
        self.actors.iter_mut().for_each(|actor| actor.begin(Rng::new(trainer.rng.next_u64())));
        let (settings, steps) = (trainer.settings, &mut trainer.network.metadata.steps);
        let left = settings.steps.map_or(u64::MAX, |budget| budget - *steps);
        let num_steps = left.div_ceil(settings.num_envs as u64).min(settings.num_steps as u64);
        *steps += num_steps * settings.num_envs as u64;
        self.played += num_steps * settings.num_envs as u64;
        num_steps as usize
    }

    /// Fills the actors' rollouts, and returns the episodes that ended. `choose` picks an action
    /// from its [scores](Inference::predictions).
    pub(super) fn collect(
        &mut self,
        trainer: &mut Trainer<'_>,
        choose: impl Fn(&[f32], &mut Rng) -> Action + Sync,
    ) -> Result<Vec<Episode>> {
        let (num_steps, mut actions, mut episodes) = (self.begin(trainer), Vec::new(), Vec::new());
        let (Self { env, actors, after, .. }, network) = (&mut *self, &trainer.network);
        for _ in 0..num_steps {
            trainer.stop.check()?;
            list_afterstates(network, env.as_ref(), after)?;
            let now = env.current();
            actors.par_iter_mut().for_each(|actor| actor.act(network, (&now, after), &choose));
            actions.clear();
            actors.iter().for_each(|actor| actions.extend_from_slice(actor.chosen()));
            let step = env.step(&actions)?;
            actors.iter_mut().for_each(|actor| actor.store_outcomes(network, &step));
            episodes.extend(step.episodes().map(|(_, episode)| episode));
        }
        list_afterstates(network, env.as_ref(), after)?;
        let now = env.current();
        actors.par_iter_mut().for_each(|actor| actor.finish(network, (&now, after)));

        let mut rollouts = Vec::from_iter(actors.iter_mut().map(|actor| &mut actor.rollout));
        let bonus = novelty::add_bonus(&mut rollouts, trainer.settings.novelty_coef as f32);
        trainer.log("charts/novelty_bonus", bonus.into());
        Ok(episodes)
    }

    pub(super) fn rollouts(&self) -> Vec<&Rollout> {
        self.actors.iter().map(|actor| &actor.rollout).collect()
    }
}
