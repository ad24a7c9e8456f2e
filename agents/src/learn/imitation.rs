//! Imitation: of demonstrations, and of the solver in the learner's own states (DAgger).
//!
//! Most steps teach nothing, since the learner already plays them well. So a step is kept by what
//! the learner's own move cost: always if it threw the win away, and seldom if it did no harm. A
//! fatal move is then replaced by the solver's, so that the rest of a hard level is seen too.
//!
//! The metrics, promotion and the recording have only what the learner played alone. Whether the
//! solver may play in an episode is settled as it starts, so that its outcome has no part in that.

use bitgym_gym::{Action, Env, Episode, Error, Recorder, Start, Status, Trajectory, VecEnv};
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::Learner;
use super::autograd::{Term, column, masked, of_actions};
use super::buffer::{Buffer, Sample};
use super::rollout::{Actor, sample};
use super::stage::Stage;
use super::stop::Stop;
use super::teacher::{Harm, Plan, lesson};
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::run::demonstrations::Demonstrations;
use crate::{Network, Result, Settings};

/// The most lessons that are taken from a demonstration at a time.
const GLIMPSES: usize = 8;

/// One slot in this many never starts an assisted episode, so that there is always a win rate.
const UNASSISTED: usize = 4;

pub(super) struct Imitation<'a> {
    buffer: Buffer,
    demonstrations: &'a Demonstrations,
}

/// What all pupils share during a rollout.
#[derive(Clone, Copy)]
struct Terms<'a> {
    settings: &'a Settings,
    /// The probability that the solver's move is played, in an assisted episode.
    epsilon: f32,
    /// While the buffer is empty, every step is kept.
    keeps_all: bool,
    stop: Stop,
}

/// One slot of the batch. Plans are made anew in each rollout, so none needs saving.
#[derive(Default)]
struct Pupil {
    plan: Plan,
    /// Where the learner has just left the plan, until the harm is known.
    strayed: Option<Box<dyn Env>>,
    action: Action,
    kept: Vec<Sample>,
    /// The episode as it stood when it was found to be lost, until that is mended.
    lost: Option<Episode>,
}

impl<'a> Imitation<'a> {
    pub(super) fn new(demonstrations: &'a Demonstrations) -> Self {
        Self { buffer: Buffer::default(), demonstrations }
    }

    /// Adds so many random steps of the demonstrations to the buffer.
    fn watch(&mut self, trainer: &mut Trainer<'_>, stage: &Stage, steps: usize) -> Result<()> {
        let Trainer { settings, network, rng, stop, .. } = trainer;
        for _ in (0..steps.div_ceil(GLIMPSES)).take_while(|_| !self.demonstrations.is_empty()) {
            stop.check()?;
            let (mut env, actions) = self.demonstrations.draw(stage.env.task(), rng)?;
            let (encoder, mut left) = (network.encoder(env.task())?, GLIMPSES);
            for (index, &action) in actions.iter().enumerate() {
                let before = (rng.below(actions.len() - index) < left).then(|| env.duplicate());
                left -= usize::from(before.is_some());
                if let Some(before) = before.filter(|_| env.legal_actions().contains(&action)) {
                    let rest = actions[index..].iter().copied();
                    self.buffer
                        .extend([lesson(before, rest, &encoder, settings)?], settings.buffer_size);
                }
                env.step(action)?;
            }
        }
        Ok(())
    }
}

impl Learner for Imitation<'_> {
    fn learn(&mut self, trainer: &mut Trainer<'_>, stage: &mut Stage) -> Result<Vec<Episode>> {
        let (settings, times, epsilon) =
            (trainer.settings, stage.begin(trainer), trainer.epsilon());
        let terms =
            Terms { settings, epsilon, keeps_all: self.buffer.is_empty(), stop: trainer.stop };
        let class = |actor: &Actor| Vec::from_iter(actor.slots.clone().map(|_| Pupil::default()));
        let (mut classes, mut episodes) =
            (Vec::from_iter(stage.actors.iter().map(class)), Vec::new());
        for time in 0..=times {
            let (env, network, is_end) = (stage.env.as_ref(), &trainer.network, time == times);
            let each = stage.actors.par_iter_mut().zip(&mut classes);
            each.try_for_each(|(actor, pupils)| consult(actor, pupils, env, terms, is_end))?;
            mend(stage, classes.iter_mut().flatten(), &mut episodes)?;
            if is_end {
                break;
            }
            terms.stop.check()?;
            begin_episodes(stage, terms)?;
            let (env, each) = (stage.env.as_ref(), stage.actors.par_iter_mut().zip(&mut classes));
            each.try_for_each(|(actor, pupils)| {
                choose(actor, pupils, (env, &stage.is_assisted), network, terms)
            })?;
            step(stage, Vec::from_iter(classes.iter_mut().flatten()), &mut episodes)?;
        }
        let (played, kept) = (
            times * settings.num_envs,
            Vec::from_iter(classes.into_iter().flatten().flat_map(|p| p.kept)),
        );
        trainer.report("charts/kept", kept.len() as f64 / played as f64);
        self.watch(trainer, stage, if settings.corrections { kept.len().max(1) } else { played })?;
        self.buffer.extend(kept, settings.buffer_size);
        self.buffer.teach(trainer, played, |network, samples, outputs| {
            loss(network, samples, outputs, settings)
        })?;
        Ok(episodes)
    }

    fn buffer(&mut self) -> Option<&mut Buffer> {
        Some(&mut self.buffer)
    }

    fn save(&self, archive: &mut Archive) {
        self.buffer.save(archive);
    }

    fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        self.buffer.restore(archive, network)
    }
}

fn chance_to_keep(harm: Harm, Terms { settings, keeps_all, .. }: Terms<'_>) -> f32 {
    match harm {
        _ if keeps_all => 1.0,
        Harm::None => settings.keep_known as f32,
        Harm::Some => settings.keep_known.sqrt() as f32,
        Harm::Fatal => 1.0,
    }
}

/// Settles which of the episodes that start now are assisted.
fn begin_episodes(stage: &mut Stage, terms: Terms<'_>) -> Result<()> {
    let may_assist = terms.settings.corrections && terms.epsilon > 0.0;
    for slot in 0..stage.env.num_envs() {
        if stage.env.episode(slot)?.length == 0 {
            stage.is_assisted[slot] = may_assist && !slot.is_multiple_of(UNASSISTED);
            stage.actions[slot].clear();
        }
    }
    Ok(())
}

/// Counts and records a slot's episode as far as it has got, unless it is assisted.
fn report(stage: &mut Stage, slot: usize, episode: Episode, all: &mut Vec<Episode>) -> Result<()> {
    if stage.is_assisted[slot] || episode.length == 0 {
        return Ok(());
    }
    all.push(episode);
    // The first actions of an episode are missing if it was under way when the run was resumed.
    let (task, actions) = (stage.env.task(), &stage.actions[slot]);
    if let Some(recorder) =
        stage.recorder.as_mut().filter(|_| actions.len() == episode.length as usize)
    {
        let mut env = task.env(episode.seed);
        env.reset(Start::seed(episode.seed).on_level(episode.level))?;
        actions.iter().try_for_each(|&action| env.step(action).map(drop))?;
        let mut trajectory = Trajectory::of(env.as_ref(), actions);
        trajectory.batch_steps = stage.played;
        recorder.record(task, &trajectory).map_err(Error::Recording)?;
    }
    Ok(())
}

/// Gets a plan for each pupil that needs one. At the end of a rollout, only those that strayed do.
fn consult(
    actor: &mut Actor,
    pupils: &mut [Pupil],
    env: &dyn VecEnv,
    terms: Terms<'_>,
    is_end: bool,
) -> Result<()> {
    let (Actor { slots, judge, rng, .. }, settings) = (actor, terms.settings);
    for (slot, pupil) in slots.clone().zip(pupils).filter(|_| settings.corrections) {
        if pupil.strayed.is_none() && (pupil.plan.advice().is_some() || is_end) {
            continue;
        }
        let plan = match pupil.lost {
            Some(_) => Plan::default(),
            None => Plan::new(env.env(slot)?.as_ref(), settings, rng, terms.stop)?,
        };
        let harm = plan.harm_since(&pupil.plan);
        if let Some(before) =
            pupil.strayed.as_ref().filter(|_| rng.unit() < chance_to_keep(harm, terms))
        {
            pupil.kept.push(pupil.plan.lesson(
                before.imagine(rng.next_u64()),
                &judge.encoder,
                settings,
            )?);
        }
        if harm == Harm::Fatal && env.task().spec().winnable {
            pupil.lost = pupil.lost.or(Some(env.episode(slot)?));
        } else {
            (pupil.plan, pupil.strayed, pupil.lost) = (plan, None, None);
        }
    }
    Ok(())
}

/// Plays the solver's move in place of each fatal one. The episode counts as lost, and the rest
/// of it is assisted.
fn mend<'a>(
    stage: &mut Stage,
    pupils: impl Iterator<Item = &'a mut Pupil>,
    episodes: &mut Vec<Episode>,
) -> Result<()> {
    for (slot, pupil) in pupils.enumerate() {
        let Some(mut episode) = pupil.lost.take() else { continue };
        episode.status = Status::Lost;
        report(stage, slot, episode, episodes)?;
        let mut mended = pupil.strayed.take();
        if let Some((env, action)) = mended.as_mut().zip(pupil.plan.advance()) {
            env.step(action)?;
        }
        let mended = mended.filter(|env| !env.episode().status.is_over());
        stage.is_assisted[slot] = mended.is_some();
        match mended {
            Some(env) => stage.env.restore_slot(slot, &env.snapshot())?,
            None => {
                stage.env.reset_slot(slot, Start::next()).map(|()| pupil.plan = Plan::default())?
            }
        }
    }
    Ok(())
}

/// Each pupil draws a move from the network. If it is assisted, it may play the solver's instead.
fn choose(
    actor: &mut Actor,
    pupils: &mut [Pupil],
    (env, is_assisted): (&dyn VecEnv, &[bool]),
    network: &Network,
    terms: Terms<'_>,
) -> Result<()> {
    let (Actor { slots, judge, rng, .. }, Terms { settings, epsilon, .. }) = (actor, terms);
    judge.judge(network, (&env.current(), &Default::default()), slots.clone(), &mut []);
    for ((slot, pupil), (merits, _)) in slots.clone().zip(pupils).zip(judge.verdicts(network)) {
        pupil.action = sample(merits, rng);
        let Some(advice) = pupil.plan.advice() else { continue };
        let harm = if pupil.action == advice { Harm::None } else { Harm::Some };
        if harm == Harm::Some && !(is_assisted[slot] && rng.unit() < epsilon) {
            pupil.strayed = Some(env.env(slot)?);
            continue;
        }
        if rng.unit() < chance_to_keep(harm, terms) {
            pupil.kept.push(pupil.plan.lesson(
                env.env(slot)?.imagine(rng.next_u64()),
                &judge.encoder,
                settings,
            )?);
        }
        pupil.action = advice;
        pupil.plan.advance();
    }
    Ok(())
}

fn step(stage: &mut Stage, mut pupils: Vec<&mut Pupil>, episodes: &mut Vec<Episode>) -> Result<()> {
    let is_winnable = stage.env.task().spec().winnable;
    let actions = Vec::from_iter(pupils.iter().map(|pupil| pupil.action));
    stage.actions.iter_mut().zip(&actions).for_each(|(log, &action)| log.push(action));
    let ended = stage.env.step(&actions)?.episodes().map(|(slot, episode)| (slot, *episode));
    for (slot, episode) in Vec::from_iter(ended) {
        let pupil = &mut pupils[slot];
        if episode.status == Status::Lost && pupil.strayed.is_some() && is_winnable {
            pupil.lost = Some(episode);
        } else {
            (pupil.plan, pupil.strayed) = Default::default();
            report(stage, slot, episode, episodes)?;
        }
    }
    Ok(())
}

fn loss(
    network: &Network,
    samples: &[&Sample],
    outputs: &Tensor,
    settings: &Settings,
) -> Vec<Term> {
    let (logits, values) = masked(outputs, samples.iter().map(|sample| &*sample.state.mask));
    let log_probs =
        of_actions(&logits.log_softmax(1, Kind::Float), samples.iter().map(|sample| sample.action));
    let returns = column(samples.iter().map(|sample| sample.earned / network.about.value_scale));
    let errors = (values - returns.nan_to_num(0.0, None, None)).masked_fill(&returns.isnan(), 0.0);
    vec![
        ("losses/policy_loss", 1.0, -&log_probs),
        (
            "losses/value_loss",
            settings.vf_coef,
            errors.huber_loss(&errors.zeros_like(), tch::Reduction::None, 1.0),
        ),
        ("charts/agreement", 0.0, log_probs.exp()),
    ]
}
