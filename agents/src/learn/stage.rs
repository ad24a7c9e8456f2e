//! A batch of environments, shared out among actors that play it on a thread each.

use bitgym_gym::{Action, Afterstates, Episode, Rng, Snapshot, Task, VecEnv, VecOptions};
use rayon::prelude::*;

use super::recorder::SharedRecorder;
use super::rollout::{Actor, Rollout};
use super::trainer::Trainer;
use super::{graph, novelty, share};
use crate::archive::Archive;
use crate::network::judge::{Judge, foresee};
use crate::{Algo, Network, Result, Settings};

pub(super) struct Stage {
    pub env: Box<dyn VecEnv>,
    pub actors: Vec<Actor>,
    /// The steps of this batch since it was made.
    pub played: u64,
    /// In imitation, for each slot: whether the solver may play in its episode, and the actions so
    /// far. An assisted episode teaches, but is neither counted nor recorded.
    pub is_assisted: Vec<bool>,
    pub actions: Vec<Vec<Action>>,
    /// Imitation records the episodes that count by itself. For the other learners the batch does.
    pub recorder: Option<SharedRecorder>,
    after: Afterstates,
}

impl Stage {
    pub(super) fn new(
        task: &Task,
        settings: &Settings,
        network: &Network,
        seed: u64,
        mut recorder: Option<SharedRecorder>,
    ) -> Result<Self> {
        let (mut judge, count) =
            (Judge::new(task.isa(), network.encoder(task)?), Trainer::workers(settings));
        judge.room.tower.convolve = Some(graph::convolver(settings.device));
        let actor =
            |index| Actor::new(share(settings.num_envs, index, count), judge.clone(), network);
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

    pub(super) fn save(&self, index: usize, archive: &mut Archive) {
        let memory = Vec::from_iter(self.actors.iter().flat_map(|actor| &actor.memory).copied());
        archive.put_floats(&format!("stages.{index}.memory"), &[memory.len()], &memory);
        archive.put_section(&format!("stages.{index}.counted"), &self.is_assisted);
        archive.put_bytes(&format!("stages.{index}.environments"), self.env.snapshot().to_bytes());
    }

    pub(super) fn restore(&mut self, index: usize, archive: &Archive) -> Result<()> {
        self.env.restore(&Snapshot::from_bytes(
            archive.bytes(&format!("stages.{index}.environments"))?,
        )?)?;
        self.is_assisted = archive.section(&format!("stages.{index}.counted"))?;
        self.is_assisted.resize(self.env.num_envs(), false);
        let len = self.actors.iter().map(|actor| actor.memory.len()).sum();
        let memory = archive.floats(&format!("stages.{index}.memory"), &[len])?;
        self.actors
            .iter_mut()
            .flat_map(|actor| &mut actor.memory)
            .zip(memory)
            .for_each(|(own, saved)| *own = saved);
        Ok(())
    }

    /// Readies the actors for a rollout, counts its steps, and gives those of each environment.
    pub(super) fn begin(&mut self, trainer: &mut Trainer<'_>) -> usize {
        self.actors.iter_mut().for_each(|actor| actor.begin(Rng::new(trainer.rng.next_u64())));
        let (settings, steps) = (trainer.settings, &mut trainer.network.about.steps);
        let left = settings.steps.map_or(u64::MAX, |budget| budget - *steps);
        let times = left.div_ceil(settings.num_envs as u64).min(settings.num_steps as u64);
        *steps += times * settings.num_envs as u64;
        self.played += times * settings.num_envs as u64;
        times as usize
    }

    /// Fills the actors' rollouts, and returns the episodes that ended. `choose` is given the
    /// [merits](Judge::verdicts) of the actions.
    pub(super) fn play(
        &mut self,
        trainer: &mut Trainer<'_>,
        choose: impl Fn(&[f32], &mut Rng) -> Action + Sync,
    ) -> Result<Vec<Episode>> {
        let (times, mut actions, mut episodes) = (self.begin(trainer), Vec::new(), Vec::new());
        let (Self { env, actors, after, .. }, network) = (&mut *self, &trainer.network);
        for _ in 0..times {
            trainer.stop.check()?;
            foresee(network, env.as_ref(), after)?;
            let now = env.current();
            actors.par_iter_mut().for_each(|actor| actor.act(network, (&now, after), &choose));
            actions.clear();
            actors.iter().for_each(|actor| actions.extend_from_slice(actor.chosen()));
            let step = env.step(&actions)?;
            actors.iter_mut().for_each(|actor| actor.observe(network, &step));
            episodes.extend(step.episodes().map(|(_, episode)| episode));
        }
        foresee(network, env.as_ref(), after)?;
        let now = env.current();
        actors.par_iter_mut().for_each(|actor| actor.finish(network, (&now, after)));

        let mut rollouts = Vec::from_iter(actors.iter_mut().map(|actor| &mut actor.rollout));
        let bonus = novelty::add_bonus(&mut rollouts, trainer.settings.novelty_coef as f32);
        trainer.report("charts/novelty_bonus", bonus.into());
        Ok(episodes)
    }

    pub(super) fn rollouts(&self) -> Vec<&Rollout> {
        self.actors.iter().map(|actor| &actor.rollout).collect()
    }
}
