//! Deep Q-learning with action masks: double, dueling and n-step.
//!
//! The network gives an advantage `A` for each action and a value `V`, and
//! `Q = V + A − max A`, over the legal actions. So `V` is the best `Q`, and it serves where the time
//! limit ends an episode, whose last mask is not known.

use bitgym_gym::{Episode, Isa};
use tch::{Reduction, Tensor};

use super::Learner;
use super::autograd::{Term, column, masked, of_actions};
use super::buffer::{Buffer, Sample, State};
use super::gae::Sequel;
use super::graph;
use super::rollout::{Rollout, mostly_best};
use super::stage::Stage;
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::network::inputs::Inputs;
use crate::network::judge::{best, to_merits};
use crate::network::model::Room;
use crate::{Network, Result, Settings};

pub(super) struct Dqn {
    buffer: Buffer,
    /// The network as it was a while ago, so that targets do not chase themselves.
    target: Network,
}

impl Dqn {
    pub(super) fn new(network: &Network) -> Self {
        Self { buffer: Buffer::default(), target: network.clone() }
    }

    /// What each sample's action is worth. The network picks the next action, and the target
    /// network values it.
    fn targets(
        &self,
        network: &Network,
        samples: &[&Sample],
        isa: Isa,
        settings: &Settings,
    ) -> Tensor {
        let (mut inputs, mut room) = (Inputs::default(), Room::default());
        room.tower.convolve = Some(graph::convolver(settings.device));
        inputs.set(
            samples.iter().map(|s| if s.discount == 0.0 { &s.state } else { &s.next }.sight()),
        );
        let [mut own, mut old] = [network, &self.target]
            .map(|n| n.model.forward(isa, &inputs, &mut [], &mut room).to_vec());
        let actions = network.about.actions;
        let rows = own.chunks_mut(actions + 1).zip(old.chunks_mut(actions + 1));
        column(samples.iter().zip(rows).map(|(sample, (own, old))| {
            let mut worth = old[actions] * self.target.about.value_scale;
            if !sample.next.mask.is_empty() {
                to_merits(network, own, &sample.next.mask);
                to_merits(&self.target, old, &sample.next.mask);
                worth = old[usize::from(best(&own[..actions]))];
            }
            sample.earned + sample.discount * worth
        }))
    }
}

impl Learner for Dqn {
    fn learn(&mut self, trainer: &mut Trainer<'_>, stage: &mut Stage) -> Result<Vec<Episode>> {
        let (settings, epsilon, isa) =
            (trainer.settings, trainer.epsilon(), stage.env.task().isa());
        let episodes = stage.play(trainer, |merits, rng| mostly_best(merits, epsilon, rng))?;
        let mut played = 0;
        for rollout in stage.rollouts() {
            self.buffer.extend(
                (0..rollout.len()).map(|step| sample(rollout, step, settings)),
                settings.buffer_size,
            );
            played += rollout.len();
        }
        self.buffer.teach(trainer, played, |network, samples, outputs| {
            loss(network, samples, outputs, &self.targets(network, samples, isa, settings))
        })?;
        if trainer.network.steps() - self.target.steps() >= settings.target_network_frequency {
            self.target = trainer.network.clone();
        }
        Ok(episodes)
    }

    fn buffer(&mut self) -> Option<&mut Buffer> {
        Some(&mut self.buffer)
    }

    fn save(&self, archive: &mut Archive) {
        self.buffer.save(archive);
        archive.put_section("target_steps", &self.target.steps());
        archive.put_floats("target", &[self.target.model.len()], &self.target.model.parameters);
    }

    fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        self.target.about.steps = archive.count("target_steps", network.steps())?;
        self.target.model.parameters = archive.floats("target", &[self.target.model.len()])?;
        self.buffer.restore(archive, network)
    }
}

/// A step, with the rewards of up to `n_step` from it on. The end of the rollout cuts them short.
fn sample(rollout: &Rollout, first: usize, settings: &Settings) -> Sample {
    let state = |step| State::new(rollout.inputs.get(step), rollout.mask(step));
    let (mut earned, mut discount, mut step) = (0.0, 1.0, first);
    let next = loop {
        earned += discount * rollout.rewards[step];
        discount *= settings.gamma as f32;
        match rollout.sequels[step] {
            Sequel::Continued => step += rollout.width,
            Sequel::Terminated => {
                discount = 0.0;
                break State::default();
            }
            Sequel::Truncated(_) => {
                break State::new(
                    rollout.last_inputs.get(rollout.last_steps.partition_point(|&own| own < step)),
                    &[],
                );
            }
        }
        if step >= rollout.len().min(first + settings.n_step * rollout.width) {
            break state(step);
        }
    };
    Sample {
        state: state(first),
        action: rollout.actions[first],
        earned,
        discount,
        next,
        trail: State::default(),
    }
}

fn loss(network: &Network, samples: &[&Sample], outputs: &Tensor, targets: &Tensor) -> Vec<Term> {
    let (advantages, values) = masked(outputs, samples.iter().map(|sample| &*sample.state.mask));
    let chosen = of_actions(&advantages, samples.iter().map(|sample| sample.action));
    let q_values =
        values * f64::from(network.about.value_scale) + chosen - advantages.amax(1, false);
    vec![
        ("losses/td_loss", 1.0, q_values.smooth_l1_loss(targets, Reduction::None, 1.0)),
        ("losses/q_values", 0.0, q_values),
    ]
}
