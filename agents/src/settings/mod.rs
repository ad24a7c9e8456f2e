//! The settings of a training run.

mod choices;
mod limits;
mod text;
mod usage;
mod whole;

use serde::{Deserialize, Serialize};

pub use choices::{Algo, Architecture, Device, Optimizer};

use crate::Network;

/// What decides a training run, besides its game. The names are CleanRL's where it has them. A
/// setting that has no effect on a run must be left at its default.
///
/// Start from [`of`](Self::of) or a file. A run checks the values when it is created.
/// Deserialising needs every field, since only the readers of TOML know each learner's defaults.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    // Runs store these, so a new field needs a `serde(default)` that keeps old runs as they were.
    /// The learner.
    pub algo: Algo,
    /// Sets all chance: the first weights, the episodes and the sampling.
    #[serde(deserialize_with = "whole::number")]
    pub seed: u64,
    /// Train for this many steps, rounded up to a multiple of `num_envs`.
    #[serde(default, deserialize_with = "whole::optional")]
    pub steps: Option<u64>,
    /// Train for this long. With neither this nor `steps`, a run takes five minutes.
    pub minutes: Option<f64>,
    /// Threads that share the work. The weights depend on it, but not on the number of cores.
    #[serde(deserialize_with = "whole::number")]
    pub threads: usize,
    /// Where libtorch computes.
    pub device: Device,
    /// The time between checkpoints.
    pub checkpoint_seconds: f64,
    /// The steps between checkpoints that are kept under a name of their own. 0 keeps none.
    #[serde(default, deserialize_with = "whole::number")]
    pub keep_every: u64,
    /// The episodes that each evaluation during training plays on the validation levels, and on
    /// the training levels. 0 turns evaluation off.
    #[serde(default, deserialize_with = "whole::number")]
    pub eval_episodes: u64,
    /// The steps between those evaluations. With 0 there are up to 20 in a run, and fewer if they
    /// would play more than a fifth as many steps as training does.
    #[serde(default, deserialize_with = "whole::number")]
    pub eval_every: u64,

    /// Values of the option `difficulty` to train on in turn, the easiest first.
    pub curriculum: Vec<String>,
    /// The win rate at which the next difficulty begins.
    pub promote_at: f64,
    /// The share of rollouts that go back to an earlier difficulty.
    pub review_share: f64,

    /// The kind of network.
    pub network: Architecture,
    /// The widths of the hidden layers, which are multiples of 8.
    #[serde(deserialize_with = "whole::list")]
    pub hidden: Vec<usize>,
    /// The most cells that the first layer sees each way from the player, in a game that has one.
    #[serde(deserialize_with = "whole::number")]
    pub view_radius: usize,
    /// The numbers that a tower keeps for each cell, a multiple of 16.
    #[serde(deserialize_with = "whole::number")]
    pub channels: usize,
    /// The depth of a tower.
    #[serde(deserialize_with = "whole::number")]
    pub blocks: usize,
    /// Whether weights are shared among the eight ways to turn and mirror the board, in a game
    /// that is the same in all of them.
    pub symmetric: bool,

    /// Environments that step together.
    #[serde(deserialize_with = "whole::number")]
    pub num_envs: usize,
    /// Steps of each environment in a rollout.
    #[serde(deserialize_with = "whole::number")]
    pub num_steps: usize,
    /// What turns gradients into steps.
    pub optimizer: Optimizer,
    /// Its step size.
    pub learning_rate: f64,
    /// The gradient steps over which the step size rises from 0.
    #[serde(default, deserialize_with = "whole::number")]
    pub warmup_updates: u64,
    /// Whether `learning_rate` and `ent_coef` fall linearly to 0 over the run.
    pub anneal: bool,
    /// A longer gradient is shortened to this.
    pub max_grad_norm: f64,
    /// The discount.
    pub gamma: f64,
    /// The bonus for a move that no other step of the rollout made. It is only paid while
    /// rewards are rare.
    pub novelty_coef: f64,

    /// PPO and afterstates: gradient steps in each pass over a rollout.
    #[serde(deserialize_with = "whole::number")]
    pub num_minibatches: usize,
    /// PPO and afterstates: passes over each rollout.
    #[serde(deserialize_with = "whole::number")]
    pub update_epochs: usize,
    /// PPO and afterstates: how far targets trust real rewards (1) over the value estimate (0).
    pub gae_lambda: f64,
    /// PPO: how far an action's probability ratio may leave 1 before it gains nothing more.
    pub clip_coef: f64,
    /// PPO: the weight of the entropy bonus.
    pub ent_coef: f64,
    /// PPO and imitation: the weight of the value loss.
    pub vf_coef: f64,

    /// All but PPO: the first chance that a move is not the learner's own, but random or, in
    /// imitation, the solver's.
    pub start_e: f64,
    /// That chance once it has fallen.
    pub end_e: f64,
    /// The share of the run over which it falls.
    pub exploration_fraction: f64,

    /// DQN and imitation: how many of the latest steps are kept to learn from.
    #[serde(deserialize_with = "whole::number")]
    pub buffer_size: usize,
    /// DQN and imitation: the kept steps in one gradient step.
    #[serde(deserialize_with = "whole::number")]
    pub batch_size: usize,
    /// DQN and imitation: the kept steps that are learned from, for each step played.
    pub replay_ratio: f64,
    /// DQN: the rewards that a target sums before it trusts the target network.
    #[serde(deserialize_with = "whole::number")]
    pub n_step: usize,
    /// DQN: the steps played between copies to the target network.
    #[serde(deserialize_with = "whole::number")]
    pub target_network_frequency: u64,
    /// Imitation: whether the solver labels the learner's own states. Without it, only
    /// demonstrations are learned from.
    pub corrections: bool,
    /// Imitation: the states that the solver may visit for one plan.
    #[serde(deserialize_with = "whole::number")]
    pub solver_states: u64,
    /// Imitation: the chance that a step is kept although the learner's own move did no harm.
    pub keep_known: f64,
    /// Imitation with a flood: the weight, for each cell, of foretelling what will pass through it.
    pub trail_coef: f64,
}

impl Default for Settings {
    /// Those of PPO.
    fn default() -> Self {
        Self {
            algo: Algo::Ppo,
            seed: 0,
            steps: None,
            minutes: None,
            threads: 2,
            device: Device::Cpu,
            checkpoint_seconds: 30.0,
            keep_every: 0,
            eval_episodes: 256,
            eval_every: 0,
            curriculum: Vec::new(),
            promote_at: 0.7,
            review_share: 0.2,
            network: Architecture::Auto,
            hidden: vec![128, 128],
            view_radius: 7,
            channels: 32,
            blocks: 4,
            symmetric: true,
            num_envs: 512,
            num_steps: 32,
            optimizer: Optimizer::Adam,
            learning_rate: 0.003,
            warmup_updates: 0,
            anneal: true,
            max_grad_norm: 0.5,
            gamma: 0.97,
            novelty_coef: 0.05,
            num_minibatches: 8,
            update_epochs: 1,
            gae_lambda: 0.9,
            clip_coef: 0.2,
            ent_coef: 0.05,
            vf_coef: 1.0,
            start_e: 1.0,
            end_e: 0.0,
            exploration_fraction: 0.1,
            buffer_size: 50_000,
            batch_size: 256,
            replay_ratio: 1.0,
            n_step: 3,
            target_network_frequency: 10_000,
            corrections: true,
            solver_states: 200_000,
            keep_known: 0.1,
            trail_coef: 0.05,
        }
    }
}

impl Settings {
    const DEFAULT_MINUTES: f64 = 5.0;

    /// The defaults of a learner.
    pub fn of(algo: Algo) -> Self {
        let ppo = Self { algo, ..Self::default() };
        match algo {
            Algo::Ppo | Algo::RecurrentPpo => ppo,
            Algo::Dqn => Self {
                num_envs: 256,
                num_steps: 16,
                learning_rate: 0.001,
                end_e: 0.05,
                batch_size: 512,
                ..ppo
            },
            Algo::Imitation => Self {
                view_radius: 2,
                num_envs: 64,
                batch_size: 128,
                replay_ratio: 0.75,
                optimizer: Optimizer::Muon,
                learning_rate: 0.01,
                exploration_fraction: 0.02,
                ..ppo
            },
            Algo::Afterstate => Self {
                hidden: vec![256, 32],
                num_envs: 64,
                learning_rate: 0.001,
                update_epochs: 2,
                gae_lambda: 0.6,
                start_e: 0.1,
                ..ppo
            },
        }
    }

    /// The defaults of a learner that starts from the weights of `network`: its layers and its
    /// discount, a smaller learning rate that warms up, and less exploration.
    pub fn fine_tuning(algo: Algo, network: &Network) -> Self {
        let (usual, about) = (Self::of(algo), &network.about);
        let (channels, blocks) = about.tower.map_or((usual.channels, usual.blocks), |t| t.size());
        // The checkpoint has the discount as an `f32`, and this gives the digits that were typed.
        let gamma = about.gamma.to_string().parse().ok().filter(|&gamma| gamma > 0.0);
        Self {
            network: about.architecture(),
            hidden: about.hidden.clone(),
            view_radius: about.view.radius().map_or(usual.view_radius, |radius| radius.max(1)),
            channels,
            blocks,
            symmetric: about.symmetric,
            gamma: gamma.unwrap_or(usual.gamma),
            learning_rate: match algo {
                Algo::Ppo | Algo::RecurrentPpo => 1e-4,
                Algo::Imitation => 3e-4,
                Algo::Dqn | Algo::Afterstate => 3e-5,
            },
            ent_coef: 0.005,
            warmup_updates: 100,
            start_e: usual.end_e,
            ..usual
        }
    }

    /// Sets the seed.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains for this many steps, in place of any other budget.
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Self { steps: Some(steps), minutes: None, ..self }
    }

    /// Trains for this long, in place of any other budget.
    #[must_use]
    pub fn with_minutes(self, minutes: f64) -> Self {
        Self { steps: None, minutes: Some(minutes), ..self }
    }

    /// The share of the budget that so many steps and seconds have spent.
    pub(crate) fn spent(&self, steps: u64, seconds: f64) -> f64 {
        match self.steps {
            Some(budget) => steps as f64 / budget as f64,
            None => seconds / (60.0 * self.minutes.unwrap_or(Self::DEFAULT_MINUTES)),
        }
    }

    /// Spells out the default budget, so that a saved run shows it.
    pub(crate) fn with_a_budget(self) -> Self {
        match (self.steps, self.minutes) {
            (None, None) => self.with_minutes(Self::DEFAULT_MINUTES),
            _ => self,
        }
    }
}
