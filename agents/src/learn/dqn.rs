//! Deep Q-learning with action masks: double, dueling and n-step, with Boltzmann exploration.
//!
//! In these games the best action is often worth only a hundredth more than the next, which is less
//! than the noise of a learned value. A greedy policy then walks into a wall for ever, and finds no
//! reward to correct it. So the network gives the advantages `A` in units of a small temperature
//! `τ`, as logits of the policy `π = softmax(A)` that explores, and with the state's value `V`:
//!
//! ```text
//! Q = V + τ × (A − the mean of A under π)
//! ```
//!
//! With `temperature = 0` it is the usual `Q = V + A − max A`, and the policy is greedy.
//!
//! With memory it trains on whole rollouts of single environments, from the recurrent states that
//! were stored with them, as R2D2 does.

use tch::{Reduction, Tensor};

use super::actor::{Actor, StepEnd};
use super::batch::{Batch, Loss};
use super::buffer::{ReplayBuffer, Sequence, Transition, Transitions};
use super::collector::Collector;
use super::learner::{Learner, LearnerState};
use super::module::Outputs;
use super::target_network::TargetNetwork;
use super::trainer::Trainer;
use crate::{Result, Settings};

/// The factor on the gradient of the advantages. The true one is `temperature`, under which the
/// shared layers would learn nothing but the value.
const ADVANTAGE_GRADIENT: f64 = 0.2;

pub(crate) struct Dqn {
    buffer: ReplayBuffer,
    target: TargetNetwork,
    /// The step at which the target network was last updated.
    target_steps: u64,
}

impl Dqn {
    pub(crate) fn new(trainer: &Trainer<'_>) -> Self {
        Self {
            buffer: ReplayBuffer::default(),
            target: TargetNetwork::new(trainer),
            target_steps: 0,
        }
    }
}

impl Learner for Dqn {
    fn name(&self) -> &str {
        "dqn"
    }

    fn iterate(&mut self, trainer: &mut Trainer<'_>, collector: &mut Collector) -> Result<()> {
        let (settings, epsilon) = (trainer.settings(), trainer.epsilon());
        let temperature = settings.temperature;
        let rollout = collector.collect(trainer, |outputs| match temperature {
            0.0 => outputs.epsilon_greedy(epsilon),
            _ => outputs.probs().lerp(&outputs.uniform(), epsilon),
        })?;
        if temperature > 0.0 {
            trainer.update_value_scale(&(&rollout.rewards + settings.gamma * &rollout.next_values));
        }
        let head = DuelingHead { temperature, value_scale: trainer.value_scale() };
        let sequences = collector.actors().iter().flat_map(|actor| {
            let own =
                |all: &Tensor| all.narrow(1, actor.slots.start as i64, actor.slots.len() as i64);
            let states = rollout.states.as_ref().map(|all| trainer.link.download(&own(all)));
            sequences(actor, &states.unwrap_or_default(), settings)
        });
        let new = (sequences.collect(), rollout.actions.numel());

        self.buffer.train(trainer, new, |trainer, transitions| {
            let Transitions { obs, target_obs, actions, reward_sums, discounts } = transitions;
            // Double DQN: the online network picks the next action, and the target network values it.
            let best = trainer.forward(&target_obs).logits.argmax(1, false);
            let next_values =
                head.q_values(&self.target.forward(&target_obs), &best).view_as(&discounts);
            let batch =
                Batch::new(obs, [actions.clamp_min(0), reward_sums + discounts * next_values]);
            trainer.backward(&batch, |outputs, [actions, targets]| {
                let q_values = head.q_values(outputs, actions);
                let errors = (&q_values - targets) / head.value_scale;
                let loss = errors.huber_loss(&errors.zeros_like(), Reduction::None, 1.0);
                Loss::new(loss.shallow_clone())
                    .log("losses/td_loss", &loss)
                    .log("losses/q_values", &q_values)
            });
        })?;
        if trainer.steps() - self.target_steps >= settings.target_network_frequency {
            self.target.update(trainer);
            self.target_steps = trainer.steps();
        }
        Ok(())
    }

    fn save(&self, state: &mut LearnerState<'_>) {
        self.buffer.save(state);
        self.target.save(state);
        state.archive.put_section("target_steps", &self.target_steps);
    }

    fn restore(&mut self, state: &LearnerState<'_>) -> Result<()> {
        self.target_steps = state.archive.count("target_steps", state.trainer.steps())?;
        self.target.restore(state)?;
        self.buffer.restore(state)
    }
}

struct DuelingHead {
    /// Relative to the value scale.
    temperature: f64,
    value_scale: f64,
}

impl DuelingHead {
    /// The Q-value of one action in each state. Where no action is legal, as in the final
    /// observation of a truncated episode, it is the state's value.
    fn q_values(&self, outputs: &Outputs, actions: &Tensor) -> Tensor {
        let gaps = &outputs.logits - outputs.logits.amax(1, true);
        let chosen = gaps.gather(1, &actions.unsqueeze(1), false).squeeze_dim(1);
        if self.temperature == 0.0 {
            return chosen + &outputs.values;
        }
        let probs = tch::no_grad(|| outputs.probs());
        let advantages = chosen - (probs * gaps).sum_dim_intlist(1, false, None);
        let fixed = advantages.detach();
        let scaled = (advantages - &fixed) * ADVANTAGE_GRADIENT + fixed * self.temperature;
        scaled * self.value_scale + &outputs.values
    }
}

/// An actor's latest rollout, for the buffer. `states` is empty, or has the recurrent state before
/// each of its observations.
fn sequences(actor: &Actor, states: &[f32], settings: &Settings) -> Vec<Sequence> {
    let (len, envs) = (actor.steps.actions.len(), actor.slots.len());
    let transition = |step| n_step_transition(actor, states, step, settings);
    match states.is_empty() {
        true => (0..len).map(|step| Sequence::new(&actor.format, [transition(step)])).collect(),
        false => (0..envs)
            .map(|env| Sequence::new(&actor.format, (env..len).step_by(envs).map(transition)))
            .collect(),
    }
}

/// The transition from step `first` over up to `n_step` steps. It is shorter at the end of an
/// episode or of the rollout.
fn n_step_transition<'a>(
    actor: &'a Actor,
    states: &'a [f32],
    first: usize,
    settings: &Settings,
) -> Transition<'a> {
    let (steps, envs, row_len) = (&actor.steps, actor.slots.len(), actor.format.row_len);
    let (mut reward_sum, mut discount, mut step) = (0.0, 1.0, first);
    let target_obs = loop {
        reward_sum += discount * steps.rewards[step];
        discount *= settings.gamma as f32;
        step += envs;
        match steps.ends[step - envs] {
            StepEnd::Terminated => {
                discount = 0.0;
                break actor.row(step);
            }
            StepEnd::Truncated(index) => break &steps.final_obs[index * row_len..][..row_len],
            StepEnd::Continued if step < steps.ends.len().min(first + settings.n_step * envs) => {}
            StepEnd::Continued => break actor.row(step),
        }
    };
    let size = states.len() / (steps.ends.len() + envs);
    let (action, states) =
        (Some(steps.actions[first]), [first, step].map(|at| &states[at * size..][..size]));
    Transition { obs: actor.row(first), target_obs, action, reward_sum, discount, states }
}
