//! Proximal policy optimisation with action masks, with or without memory.
//!
//! An iteration collects a rollout with the current policy, estimates advantages by GAE, and makes
//! `update_epochs` passes over the rollout, each of `num_minibatches` optimizer steps on the
//! clipped objective.

use tch::Tensor;

use super::batch::Loss;
use super::collector::Collector;
use super::learner::Learner;
use super::module::Outputs;
use super::trainer::Trainer;
use crate::{Result, Settings};

pub(crate) struct Ppo;

impl Learner for Ppo {
    fn name(&self) -> &str {
        "ppo"
    }

    fn iterate(&mut self, trainer: &mut Trainer<'_>, collector: &mut Collector) -> Result<()> {
        let Settings { gamma, gae_lambda, update_epochs, clip_coef, vf_coef, ent_coef, .. } =
            *trainer.settings();
        let rollout = collector.collect(trainer, Outputs::probs)?;

        let advantages = rollout.advantages(gamma, gae_lambda);
        let returns = &advantages + &rollout.values;
        let explained_variance = 1.0 - advantages.var(false) / returns.var(false);
        trainer.log_mean("losses/explained_variance", &explained_variance);
        let advantages = (&advantages - advantages.mean(None)) / (advantages.std(false) + 1e-8);

        let value_scale = trainer.update_value_scale(&returns);
        let objective =
            Objective { clip_coef, vf_coef, ent_coef: trainer.anneal() * ent_coef, value_scale };
        let batch = rollout.batch([&rollout.actions, &rollout.log_probs, &advantages, &returns]);
        for _ in 0..update_epochs {
            for minibatch in trainer.minibatches(&batch) {
                trainer.backward(&minibatch, |outputs, targets| objective.loss(outputs, targets));
                trainer.optimizer_step()?;
            }
        }
        Ok(())
    }
}

struct Objective {
    clip_coef: f64,
    vf_coef: f64,
    ent_coef: f64,
    value_scale: f64,
}

impl Objective {
    fn loss(
        &self,
        outputs: &Outputs,
        [actions, old_log_probs, advantages, returns]: &[Tensor; 4],
    ) -> Loss {
        let log_probs = outputs.log_probs();
        let log_ratio =
            log_probs.gather(1, &actions.unsqueeze(1), false).squeeze_dim(1) - old_log_probs;
        let ratio = log_ratio.exp();
        let clipped = ratio.clamp(1.0 - self.clip_coef, 1.0 + self.clip_coef);

        let policy_loss = -(&ratio * advantages).minimum(&(&clipped * advantages));
        let value_loss = (&outputs.values - returns).square() * (0.5 / self.value_scale.powi(2));
        let entropy = -(outputs.probs() * &log_probs).sum_dim_intlist(1, false, None);

        Loss::new(&policy_loss + self.vf_coef * &value_loss - self.ent_coef * &entropy)
            .log("losses/policy_loss", &policy_loss)
            .log("losses/value_loss", &value_loss)
            .log("losses/entropy", &entropy)
            .log("losses/old_approx_kl", &-&log_ratio)
            .log("losses/approx_kl", &(&ratio - 1.0 - &log_ratio))
            .log("losses/clipfrac", &ratio.ne_tensor(&clipped))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::link::Link;
    use crate::model::ILLEGAL;

    #[test]
    fn a_ratio_that_is_clipped_in_the_direction_of_its_advantage_has_no_gradient() {
        let link = Link::new(tch::Device::Cpu);
        // Two legal actions are equally likely now, beside an illegal one.
        let raw = link.upload(&[0.0, 0.0, ILLEGAL, 3.0]).repeat([4, 1]).set_requires_grad(true);
        let targets = [
            link.upload(&[0i64; 4]),
            link.upload(&[2f32, 2.0, 0.5, 0.5].map(|ratio| (0.5 / ratio).ln())),
            link.upload(&[1f32, -1.0, 1.0, -1.0]),
            link.upload(&[1f32; 4]),
        ];
        let objective =
            Objective { clip_coef: 0.2, vf_coef: 0.25, ent_coef: 0.1, value_scale: 1.0 };
        let loss = objective.loss(&Outputs::new(raw.narrow(1, 0, 3), raw.select(1, 3)), &targets);
        loss.total.sum(None).backward();

        let [value, entropy, clipped] =
            [1, 2, 5].map(|i| link.download::<f32>(&loss.metrics[i].1)[0]);
        assert_eq!((value, clipped), (2.0, 1.0));
        assert!((entropy - 2f32.ln()).abs() < 1e-5);
        let expected = [0f32, 1.0, -0.25, 0.0].map(|grad| [grad, -grad, 0.0, 0.5]);
        assert!(raw.grad().allclose(
            &link.upload(expected.as_flattened()).view([4, 4]),
            0.0,
            1e-5,
            false
        ));
    }
}
