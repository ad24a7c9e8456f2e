//! Networks, learners and evaluation, for any game that `bitgym_gym` can run.
//!
//! A [`Run`] trains a [`Network`] under some [`Settings`] and keeps it in a folder. An
//! [`Evaluation`] scores that, or any other [`Policy`](bitgym_gym::Policy), on a fixed list of
//! episodes. Only `Run::train` needs libtorch, which the feature `torch` links.
//!
//! Modules depend one way: `settings`, then `model`, `kernels` and `network`, then `search` and
//! `eval`, then `learn`, then `run`. To follow training, start at `learn/ppo.rs`.
//!
//! ```no_run
//! use bitgym_agents::{Evaluation, Network};
//!
//! fn score(task: &bitgym_gym::Task) -> bitgym_agents::Result<Option<f64>> {
//!     let policy = Network::load("runs/lava")?.policy(task)?;
//!     Ok(Evaluation::new(task, 1000).seed(1).run(policy)?.win_rate)
//! }
//! ```

// The writing half of each file format stays beside its reader, though only training calls it.
#![cfg_attr(not(feature = "torch"), allow(dead_code))]

mod agent;
mod archive;
mod demonstrations;
mod epsilon;
mod error;
mod eval;
mod kernels;
#[cfg(feature = "torch")]
pub mod learn;
mod model;
mod network;
mod run;
mod sampler;
mod search;
mod settings;

pub use agent::Agent;
pub use epsilon::EpsilonGreedy;
pub use error::{Error, Result};
pub use eval::estimate::{Estimate, Scores};
pub use eval::{
    evaluation::Evaluation, evaluation::Play, failures::Failures, labels::Label, summary::Summary,
};
pub use network::flat::{FlatNetwork, PlaneBatch};
pub use network::{Network, metadata::HeadStart, policy::NetworkPolicy};
pub use run::hooks::{Hooks, Progress, Report};
pub use run::info::{DatasetInfo, History, LevelsInfo, RunInfo, SettingsChange};
pub use run::{Run, curves::Curves, folder::IfExists};
pub use sampler::{LevelChanges, Sampler, ValueSums};
pub use search::{Search, beam::Beam, best_first::BestFirst, policy::SearchPolicy};
pub use settings::Settings;
pub use settings::choices::{Algo, Architecture, Device, LevelSampler, LevelScore, Optimizer};
