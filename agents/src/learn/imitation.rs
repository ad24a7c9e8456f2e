//! Imitation: of demonstrations, and of the solver in the learner's own states (DAgger).
//!
//! Most steps teach nothing, since the learner already plays them well. So a step is kept by what
//! the learner's own move cost: always if it threw the win away, and seldom if it did no harm. A
//! fatal move is then replaced by the solver's, so that the rest of a hard level is seen too.

use bitgym_gym::{Action, Env, Episode, Start, Status, VecEnv};
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::Learner;
use super::autograd::{Term, column, masked, of_actions};
use super::buffer::{Buffer, Sample};
use super::rollout::{Actor, sample};
use super::stage::Stage;
use super::teacher::{Harm, Plan, lesson};
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::run::demonstrations::Demonstrations;
use crate::{Network, Result, Settings};

/// The most lessons that are taken from a demonstration at a time.
const GLIMPSES: usize = 8;

pub(super) struct Imitation<'a> {
    buffer: Buffer,
    demonstrations: &'a Demonstrations,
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
        let Trainer { settings, network, rng, .. } = trainer;
        for _ in (0..steps.div_ceil(GLIMPSES)).take_while(|_| !self.demonstrations.is_empty()) {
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
        let class = |actor: &Actor| Vec::from_iter(actor.slots.clone().map(|_| Pupil::default()));
        let (mut classes, mut episodes) =
            (Vec::from_iter(stage.actors.iter().map(class)), Vec::new());
        for time in 0..=times {
            let (env, network, is_end) = (stage.env.as_ref(), &trainer.network, time == times);
            let each = stage.actors.par_iter_mut().zip(&mut classes);
            each.try_for_each(|(actor, pupils)| consult(actor, pupils, env, settings, is_end))?;
            mend(stage, classes.iter_mut().flatten(), &mut episodes)?;
            if is_end {
                break;
            }
            let (env, each) = (stage.env.as_ref(), stage.actors.par_iter_mut().zip(&mut classes));
            each.try_for_each(|(actor, pupils)| {
                choose(actor, pupils, env, network, (settings, epsilon))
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
        });
        Ok(episodes)
    }

    fn save(&self, archive: &mut Archive) {
        self.buffer.save(archive);
    }

    fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        self.buffer.restore(archive, network)
    }
}

fn chance_to_keep(harm: Harm, settings: &Settings) -> f32 {
    match harm {
        Harm::None => settings.keep_known as f32,
        Harm::Some => settings.keep_known.sqrt() as f32,
        Harm::Fatal => 1.0,
    }
}

/// Gets a plan for each pupil that needs one. At the end of a rollout, only those that strayed do.
fn consult(
    actor: &mut Actor,
    pupils: &mut [Pupil],
    env: &dyn VecEnv,
    settings: &Settings,
    is_end: bool,
) -> Result<()> {
    let Actor { slots, judge, rng, .. } = actor;
    for (slot, pupil) in slots.clone().zip(pupils).filter(|_| settings.corrections) {
        if pupil.strayed.is_none() && (pupil.plan.advice().is_some() || is_end) {
            continue;
        }
        let plan = match pupil.lost {
            Some(_) => Plan::default(),
            None => Plan::new(env.env(slot)?.as_ref(), settings, rng)?,
        };
        let harm = plan.harm_since(&pupil.plan);
        if let Some(before) =
            pupil.strayed.as_ref().filter(|_| rng.unit() < chance_to_keep(harm, settings))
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

/// Plays the solver's move in place of each fatal one. The episode counts as lost, once.
fn mend<'a>(
    stage: &mut Stage,
    pupils: impl Iterator<Item = &'a mut Pupil>,
    episodes: &mut Vec<Episode>,
) -> Result<()> {
    for (slot, pupil) in pupils.enumerate() {
        let Some(mut episode) = pupil.lost.take() else { continue };
        episode.status = Status::Lost;
        episodes.extend((!stage.is_counted[slot]).then_some(episode));
        let mut mended = pupil.strayed.take();
        if let Some((env, action)) = mended.as_mut().zip(pupil.plan.advance()) {
            env.step(action)?;
        }
        let mended = mended.filter(|env| !env.episode().status.is_over());
        stage.is_counted[slot] = mended.is_some();
        match mended {
            Some(env) => stage.env.restore_slot(slot, &env.snapshot())?,
            None => {
                stage.env.reset_slot(slot, Start::next()).map(|()| pupil.plan = Plan::default())?
            }
        }
    }
    Ok(())
}

/// Each pupil draws a move from the network, and with chance `epsilon` plays the solver's instead.
fn choose(
    actor: &mut Actor,
    pupils: &mut [Pupil],
    env: &dyn VecEnv,
    network: &Network,
    (settings, epsilon): (&Settings, f32),
) -> Result<()> {
    let Actor { slots, judge, rng, .. } = actor;
    judge.judge(network, (&env.current(), &Default::default()), slots.clone(), &mut []);
    for ((slot, pupil), (merits, _)) in slots.clone().zip(pupils).zip(judge.verdicts(network)) {
        pupil.action = sample(merits, rng);
        let Some(advice) = pupil.plan.advice() else { continue };
        let harm = if pupil.action == advice { Harm::None } else { Harm::Some };
        if harm == Harm::Some && rng.unit() >= epsilon {
            pupil.strayed = Some(env.env(slot)?);
            continue;
        }
        if rng.unit() < chance_to_keep(harm, settings) {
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
    for (slot, episode) in
        stage.env.step(&Vec::from_iter(pupils.iter().map(|p| p.action)))?.episodes()
    {
        let pupil = &mut pupils[slot];
        if episode.status == Status::Lost && pupil.strayed.is_some() && is_winnable {
            pupil.lost = Some(*episode);
        } else {
            (pupil.plan, pupil.strayed) = Default::default();
            episodes.extend((!std::mem::take(&mut stage.is_counted[slot])).then_some(*episode));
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
