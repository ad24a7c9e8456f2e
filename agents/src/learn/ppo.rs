//! Proximal policy optimisation with action masks, plain or recurrent.

use bitgym_gym::Episode;
use tch::{Kind, Tensor};

use super::autograd::{Gradient, Term, column, masked, of_actions};
use super::gae::Sequel;
use super::graph::Context;
use super::rollout::{Rollout, sample};
use super::stage::Stage;
use super::stop::Stop;
use super::trainer::{Trainer, moments};
use super::{Learner, share};
use crate::network::model::Model;
use crate::{Result, Settings};

pub(super) struct Ppo;

/// One actor's rollout, with what each of its steps should teach.
struct Lesson<'a> {
    rollout: &'a Rollout,
    /// How much better than expected it went, and the value's target, both of about unit size.
    advantages: Vec<f32>,
    returns: Vec<f32>,
    /// The steps, shuffled. A network with memory needs them in order, so there it is the
    /// environments.
    order: Vec<usize>,
}

impl Learner for Ppo {
    fn learn(&mut self, trainer: &mut Trainer<'_>, stage: &mut Stage) -> Result<Vec<Episode>> {
        let (settings, episodes) = (trainer.settings, stage.play(trainer, sample)?);
        let mut lessons = estimate(trainer, stage.rollouts());
        // The first actor has the fewest steps, and a run's last rollout may be short.
        let minibatches = settings.num_minibatches.min(lessons[0].order.len());
        let (ent_coef, stop) = (trainer.anneal() * settings.ent_coef, trainer.stop);
        for _ in 0..settings.update_epochs {
            lessons.iter_mut().for_each(|lesson| trainer.rng.shuffle(&mut lesson.order));
            for minibatch in 0..minibatches {
                trainer.descend(|worker, network, gradient| {
                    let lesson = &lessons[worker];
                    let part = &lesson.order[share(lesson.order.len(), minibatch, minibatches)];
                    lesson.teach(part, &network.model, gradient, (settings, ent_coef), stop);
                })?;
            }
        }
        Ok(episodes)
    }
}

fn estimate<'a>(trainer: &mut Trainer<'_>, rollouts: Vec<&'a Rollout>) -> Vec<Lesson<'a>> {
    let has_memory = trainer.network.model.gru.is_some();
    let mut lessons = Vec::from_iter(rollouts.into_iter().map(|rollout| {
        let returns = rollout.returns(trainer.settings);
        let advantages =
            returns.iter().zip(&rollout.values).map(|(got, hoped)| got - hoped).collect();
        let order = (0..if has_memory { rollout.width } else { rollout.len() }).collect();
        Lesson { rollout, advantages, returns, order }
    }));
    let returns = lessons.iter().flat_map(|lesson| &lesson.returns).copied();
    let (mean, deviation) = moments(lessons.iter().flat_map(|lesson| &lesson.advantages).copied());
    trainer.report(
        "losses/explained_variance",
        1.0 - f64::from(deviation / moments(returns.clone()).1).powi(2),
    );
    let scale = trainer.rescale(returns);
    for lesson in &mut lessons {
        lesson.advantages.iter_mut().for_each(|gain| *gain = (*gain - mean) / (deviation + 1e-8));
        lesson.returns.iter_mut().for_each(|target| *target /= scale);
    }
    lessons
}

impl Lesson<'_> {
    /// Adds the gradient of a part of the order.
    fn teach(
        &self,
        part: &[usize],
        model: &Model,
        gradient: &mut Gradient,
        weights: (&Settings, f64),
        stop: Stop,
    ) {
        let (rollout, width) = (self.rollout, model.memory_len());
        let times = if width == 0 { 1 } else { rollout.len() / rollout.width };
        // A GRU takes a few operations for every time, which only pay with many environments each.
        let piece = gradient.piece(model) * if width == 0 { 1 } else { 2 };
        for piece in part.chunks(piece.div_ceil(times)).take_while(|_| !stop.is_set()) {
            let at_time = |time| piece.iter().map(move |first| time * rollout.width + first);
            let steps = Vec::from_iter((0..times).flat_map(at_time));
            let memory = Vec::from_iter(
                piece.iter().flat_map(|env| &rollout.memory[env * width..][..width]).copied(),
            );
            let goes_on = Vec::from_iter(
                steps.iter().map(|&i| f32::from(rollout.sequels[i] == Sequel::Continued)),
            );
            let sights = steps.iter().map(|&step| rollout.inputs.get(step));
            gradient.add(
                model,
                sights,
                Context { memory: &memory, goes_on: &goes_on, trails: &[] },
                |outputs| self.loss(outputs, &steps, weights),
            );
        }
    }

    fn loss(
        &self,
        outputs: &Tensor,
        steps: &[usize],
        (settings, ent_coef): (&Settings, f64),
    ) -> Vec<Term> {
        let (rollout, pick) = (self.rollout, |all: &[f32]| column(steps.iter().map(|&i| all[i])));
        let (logits, values) = masked(outputs, steps.iter().map(|&i| rollout.mask(i)));
        let log_probs = logits.log_softmax(1, Kind::Float);
        let log_ratio = of_actions(&log_probs, steps.iter().map(|&i| rollout.actions[i]))
            - pick(&rollout.merits);
        let (ratio, advantages) = (log_ratio.exp(), pick(&self.advantages));
        let clipped = ratio.clamp(1.0 - settings.clip_coef, 1.0 + settings.clip_coef);
        vec![
            ("losses/policy_loss", 1.0, -(&ratio * &advantages).minimum(&(&clipped * &advantages))),
            ("losses/value_loss", settings.vf_coef, (values - pick(&self.returns)).square() * 0.5),
            ("losses/entropy", -ent_coef, -(log_probs.exp() * &log_probs)),
            ("losses/old_approx_kl", 0.0, -&log_ratio),
            ("losses/approx_kl", 0.0, &ratio - 1.0 - &log_ratio),
            ("losses/clipfrac", 0.0, ratio.ne_tensor(&clipped)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_stops_pulling_once_its_ratio_has_gone_far_enough_its_way() {
        // Two legal actions are equally likely now, beside an illegal one with the best logit.
        let outputs = Tensor::from_slice(&[0f32, 0.0, 9.0, 3.0]).repeat([4, 1]);
        let outputs = outputs.set_requires_grad(true);
        let rollout = Rollout {
            masks: [true, true, false].repeat(4),
            values: vec![0.0; 4],
            actions: vec![0; 4],
            merits: [2f32, 2.0, 0.5, 0.5].map(|ratio| (0.5 / ratio).ln()).into(),
            ..Rollout::default()
        };
        let lesson = Lesson {
            rollout: &rollout,
            advantages: vec![1.0, -1.0, 1.0, -1.0],
            returns: vec![1.0; 4],
            order: Vec::new(),
        };
        let terms = lesson.loss(
            &outputs,
            &[0, 1, 2, 3],
            (&Settings { vf_coef: 0.25, ..Settings::default() }, 0.1),
        );
        let sums = Vec::from_iter(terms.iter().map(|(.., each)| each.sum(Kind::Float)));
        terms
            .iter()
            .zip(&sums)
            .map(|((_, weight, _), sum)| sum * *weight)
            .sum::<Tensor>()
            .backward();

        let [value, entropy, clipped] = [1, 2, 5].map(|term| sums[term].double_value(&[]));
        assert_eq!((value, clipped), (8.0, 4.0));
        assert!((entropy - 4.0 * 2f64.ln()).abs() < 1e-5);
        let expected = [0f32, 1.0, -0.25, 0.0].map(|slope| [slope, -slope, 0.0, 0.5]);
        let expected = Tensor::from_slice(expected.as_flattened()).view([4, 4]);
        assert!(outputs.grad().allclose(&expected, 0.0, 1e-5, false));
    }
}
