//! Imitation learning: behaviour cloning of demonstrations, and DAgger with the solver as expert.
//!
//! The learner already plays most states well, so a state enters the replay buffer with a
//! probability that depends on the [`Regret`] of the learner's action there. An action that threw
//! the win away is then replaced by the solver's, so that the rest of a hard level is seen too.
//!
//! An episode in which the solver may act is *assisted*. It is left out of the metrics, promotion
//! and the recording. That is decided when the episode starts, so it does not bias the win rate.

use bitgym_gym::{Action, Budget, CancelFlag, Env, Episode, Error, Recorder, Start, Status};
use bitgym_gym::{Task, Trajectory, VecEnv};
use rayon::prelude::*;
use tch::{Kind, Reduction, Tensor};

use super::autograd::{LossTerm, column, gather_actions, masked_logits_and_values};
use super::buffer::{ReplayBuffer, ReplaySample};
use super::collector::RolloutCollector;
use super::expert::{ExpertPlan, Regret, expert_sample};
use super::learner::Learner;
use super::rollout::{Actor, sample_action};
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::demonstrations::Demonstrations;
use crate::{Network, Result, Settings};

/// The most samples that are taken from a demonstration each time it is drawn.
const SAMPLES_PER_DEMONSTRATION: usize = 8;

/// One slot in this many never starts an assisted episode, so that there is always a win rate.
const UNASSISTED: usize = 4;

pub(crate) struct Imitation<'a> {
    buffer: ReplayBuffer,
    demonstrations: &'a Demonstrations,
    /// What the solver may spend on one plan.
    budget: Budget,
}

/// What stays the same during one rollout of DAgger.
struct Dagger<'a> {
    settings: &'a Settings,
    budget: &'a Budget,
    /// The probability that the solver's action is played, in an assisted episode.
    epsilon: f32,
    /// While the buffer is empty, every state is kept.
    keeps_all: bool,
    stop: CancelFlag,
}

/// One slot of the batch. Plans are made anew in each rollout, so a checkpoint needs none of this.
#[derive(Default)]
struct DaggerSlot {
    plan: ExpertPlan,
    /// The state in which the learner has just deviated from the plan, until the regret is known.
    deviated: Option<Box<dyn Env>>,
    action: Action,
    kept: Vec<ReplaySample>,
    /// The episode as it stood when it was found to be lost, until the action is replaced.
    lost: Option<Episode>,
}

impl<'a> Imitation<'a> {
    pub(crate) fn new(demonstrations: &'a Demonstrations, budget: Budget) -> Self {
        Self { buffer: ReplayBuffer::default(), demonstrations, budget }
    }

    /// Adds about `count` random steps of the demonstrations to the buffer.
    fn add_demonstrated(
        &mut self,
        trainer: &mut Trainer<'_>,
        task: &Task,
        count: usize,
    ) -> Result<()> {
        let Trainer { settings, network, rng, stop, .. } = trainer;
        let draws = count.div_ceil(SAMPLES_PER_DEMONSTRATION);
        for _ in (0..draws).take_while(|_| !self.demonstrations.is_empty()) {
            stop.check()?;
            let (mut env, actions) = self.demonstrations.draw(task, rng)?;
            let (encoder, mut left) = (network.encoder(env.task())?, SAMPLES_PER_DEMONSTRATION);
            for (index, &action) in actions.iter().enumerate() {
                let before = (rng.below(actions.len() - index) < left).then(|| env.duplicate());
                left -= usize::from(before.is_some());
                if let Some(before) = before.filter(|_| env.legal_actions().contains(&action)) {
                    let rest = actions[index..].iter().copied();
                    let sample = expert_sample(before, rest, &encoder, settings)?;
                    self.buffer.extend([sample], settings.buffer_size);
                }
                env.step(action)?;
            }
        }
        Ok(())
    }
}

impl Learner for Imitation<'_> {
    fn iterate(
        &mut self,
        trainer: &mut Trainer<'_>,
        collector: &mut RolloutCollector,
    ) -> Result<Vec<Episode>> {
        let (settings, stop, keeps_all) = (trainer.settings, trainer.stop, self.buffer.is_empty());
        let (num_steps, epsilon) = (collector.begin(trainer), trainer.epsilon());
        let dagger = Dagger { settings, budget: &self.budget, epsilon, keeps_all, stop };
        let (kept, episodes) = dagger.collect(collector, &trainer.network, num_steps)?;

        let played = num_steps * settings.num_envs;
        trainer.log("charts/kept", kept.len() as f64 / played as f64);
        let demonstrated = if settings.corrections { kept.len().max(1) } else { played };
        self.add_demonstrated(trainer, collector.env.task(), demonstrated)?;
        self.buffer.extend(kept, settings.buffer_size);
        self.buffer.train(trainer, played, |network, samples, outputs| {
            loss(network, samples, outputs, settings)
        })?;
        Ok(episodes)
    }

    fn buffer(&mut self) -> Option<&mut ReplayBuffer> {
        Some(&mut self.buffer)
    }

    fn save(&self, archive: &mut Archive) {
        self.buffer.save(archive);
    }

    fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        self.buffer.restore(archive, network)
    }
}

impl Dagger<'_> {
    /// Plays a rollout. Returns the samples to keep, and the unassisted episodes that ended.
    fn collect(
        &self,
        collector: &mut RolloutCollector,
        network: &Network,
        num_steps: usize,
    ) -> Result<(Vec<ReplaySample>, Vec<Episode>)> {
        let new = |actor: &Actor| actor.slots.clone().map(|_| DaggerSlot::default()).collect();
        let mut slots: Vec<Vec<_>> = collector.actors.iter().map(new).collect();
        let mut episodes = Vec::new();
        for time in 0..=num_steps {
            let (env, is_end) = (collector.env.as_ref(), time == num_steps);
            let each = collector.actors.par_iter_mut().zip(&mut slots);
            each.try_for_each(|(actor, slots)| self.replan(actor, slots, env, is_end))?;
            replace_fatal_actions(collector, slots.iter_mut().flatten(), &mut episodes)?;
            if is_end {
                break;
            }
            self.stop.check()?;
            self.begin_episodes(collector)?;
            let RolloutCollector { env, actors, is_assisted, .. } = collector;
            actors.par_iter_mut().zip(&mut slots).try_for_each(|(actor, slots)| {
                self.choose_actions(actor, slots, (env.as_ref(), is_assisted), network)
            })?;
            step(collector, Vec::from_iter(slots.iter_mut().flatten()), &mut episodes)?;
        }
        Ok((slots.into_iter().flatten().flat_map(|slot| slot.kept).collect(), episodes))
    }

    fn keep_probability(&self, regret: Regret) -> f32 {
        match regret {
            _ if self.keeps_all => 1.0,
            Regret::None => self.settings.keep_known as f32,
            Regret::Some => self.settings.keep_known.sqrt() as f32,
            Regret::Fatal => 1.0,
        }
    }

    /// Decides which of the episodes that start now are assisted.
    fn begin_episodes(&self, collector: &mut RolloutCollector) -> Result<()> {
        let may_assist = self.settings.corrections && self.epsilon > 0.0;
        for slot in 0..collector.env.num_envs() {
            if collector.env.episode(slot)?.length == 0 {
                collector.is_assisted[slot] = may_assist && !slot.is_multiple_of(UNASSISTED);
                collector.actions[slot].clear();
            }
        }
        Ok(())
    }

    /// Asks the solver for a new plan in each slot that has deviated from its plan or, except at
    /// the end of the rollout, has used it up. Comparing the two plans gives the regret.
    fn replan(
        &self,
        Actor { slots, inference, rng, .. }: &mut Actor,
        states: &mut [DaggerSlot],
        env: &dyn VecEnv,
        is_end: bool,
    ) -> Result<()> {
        for (slot, state) in slots.clone().zip(states).filter(|_| self.settings.corrections) {
            if state.deviated.is_none() && (state.plan.next_action().is_some() || is_end) {
                continue;
            }
            let plan = match state.lost {
                Some(_) => ExpertPlan::default(),
                None => ExpertPlan::new(env.env(slot)?.as_ref(), self.budget, rng, self.stop)?,
            };
            let regret = plan.regret_since(&state.plan);
            let is_kept = |_: &_| rng.unit() < self.keep_probability(regret);
            if let Some(before) = state.deviated.as_ref().filter(is_kept) {
                let before = before.imagine(rng.next_u64());
                state.kept.push(state.plan.sample(before, &inference.encoder, self.settings)?);
            }
            if regret == Regret::Fatal && env.task().spec().winnable {
                state.lost = state.lost.or(Some(env.episode(slot)?));
            } else {
                (state.plan, state.deviated, state.lost) = (plan, None, None);
            }
        }
        Ok(())
    }

    /// Samples each slot's action from the policy. An assisted slot may take the solver's instead.
    fn choose_actions(
        &self,
        Actor { slots, inference, rng, .. }: &mut Actor,
        states: &mut [DaggerSlot],
        (env, is_assisted): (&dyn VecEnv, &[bool]),
        network: &Network,
    ) -> Result<()> {
        inference.predict(network, (&env.current(), &Default::default()), slots.clone(), &mut []);
        let predictions = inference.predictions(network);
        for ((slot, state), (log_probs, _)) in slots.clone().zip(states).zip(predictions) {
            state.action = sample_action(log_probs, rng);
            let Some(expert_action) = state.plan.next_action() else { continue };
            let regret = if state.action == expert_action { Regret::None } else { Regret::Some };
            if regret == Regret::Some && !(is_assisted[slot] && rng.unit() < self.epsilon) {
                state.deviated = Some(env.env(slot)?);
                continue;
            }
            if rng.unit() < self.keep_probability(regret) {
                let now = env.env(slot)?.imagine(rng.next_u64());
                state.kept.push(state.plan.sample(now, &inference.encoder, self.settings)?);
            }
            state.action = expert_action;
            state.plan.advance();
        }
        Ok(())
    }
}

/// Adds a slot's episode to `episodes` and records it as far as it has got, unless it is assisted.
fn report(
    collector: &mut RolloutCollector,
    slot: usize,
    episode: Episode,
    episodes: &mut Vec<Episode>,
) -> Result<()> {
    if collector.is_assisted[slot] || episode.length == 0 {
        return Ok(());
    }
    episodes.push(episode);
    let (task, actions) = (collector.env.task(), &collector.actions[slot]);
    // The first actions of an episode are missing if it was under way when the run was resumed.
    let is_complete = actions.len() == episode.length as usize;
    if let Some(recorder) = collector.recorder.as_mut().filter(|_| is_complete) {
        let mut env = task.env(episode.seed);
        env.reset(Start::seed(episode.seed).on_level(episode.level))?;
        actions.iter().try_for_each(|&action| env.step(action).map(drop))?;
        let mut trajectory = Trajectory::of(env.as_ref(), actions);
        trajectory.batch_steps = collector.played;
        recorder.record(task, &trajectory).map_err(Error::Recording)?;
    }
    Ok(())
}

/// Rewinds each slot whose action was fatal, and plays the solver's action in its place. The
/// episode counts as lost, and the rest of it is assisted.
fn replace_fatal_actions<'a>(
    collector: &mut RolloutCollector,
    states: impl Iterator<Item = &'a mut DaggerSlot>,
    episodes: &mut Vec<Episode>,
) -> Result<()> {
    for (slot, state) in states.enumerate() {
        let Some(mut episode) = state.lost.take() else { continue };
        episode.status = Status::Lost;
        report(collector, slot, episode, episodes)?;
        let mut corrected = state.deviated.take();
        if let Some((env, action)) = corrected.as_mut().zip(state.plan.advance()) {
            env.step(action)?;
        }
        let corrected = corrected.filter(|env| !env.episode().status.is_over());
        collector.is_assisted[slot] = corrected.is_some();
        if let Some(env) = corrected {
            collector.env.restore_slot(slot, &env.snapshot())?;
        } else {
            collector.env.reset_slot(slot, Start::next())?;
            state.plan = ExpertPlan::default();
        }
    }
    Ok(())
}

fn step(
    collector: &mut RolloutCollector,
    mut states: Vec<&mut DaggerSlot>,
    episodes: &mut Vec<Episode>,
) -> Result<()> {
    let is_winnable = collector.env.task().spec().winnable;
    let actions = Vec::from_iter(states.iter().map(|state| state.action));
    collector.actions.iter_mut().zip(&actions).for_each(|(log, &action)| log.push(action));
    let ended = collector.env.step(&actions)?.episodes().map(|(slot, episode)| (slot, *episode));
    for (slot, episode) in Vec::from_iter(ended) {
        let state = &mut states[slot];
        if episode.status == Status::Lost && state.deviated.is_some() && is_winnable {
            state.lost = Some(episode);
        } else {
            (state.plan, state.deviated) = Default::default();
            report(collector, slot, episode, episodes)?;
        }
    }
    Ok(())
}

/// Cross-entropy with the expert's action, and a Huber loss on the returns that are not NaN.
fn loss(
    network: &Network,
    samples: &[&ReplaySample],
    outputs: &Tensor,
    settings: &Settings,
) -> Vec<LossTerm> {
    let masks = samples.iter().map(|sample| &*sample.state.mask);
    let (logits, values) = masked_logits_and_values(outputs, masks);
    let actions = samples.iter().map(|sample| sample.action);
    let log_probs = gather_actions(&logits.log_softmax(1, Kind::Float), actions);
    let returns = column(samples.iter().map(|s| s.reward_sum / network.metadata.value_scale));
    let errors = (values - returns.nan_to_num(0.0, None, None)).masked_fill(&returns.isnan(), 0.0);
    let value_loss = errors.huber_loss(&errors.zeros_like(), Reduction::None, 1.0);
    vec![
        ("losses/policy_loss", 1.0, -&log_probs),
        ("losses/value_loss", settings.vf_coef, value_loss),
        ("charts/agreement", 0.0, log_probs.exp()),
    ]
}
