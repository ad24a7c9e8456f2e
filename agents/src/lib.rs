//! Networks, learners and evaluation, for any game that `bitgym_gym` can run.
//!
//! A [`Run`] trains a [`Network`] under some [`Settings`] and keeps it in a folder. An
//! [`Evaluation`] scores that, or any other [`Policy`](bitgym_gym::Policy), on a fixed list of
//! episodes. Only `Run::train` needs libtorch, which the feature `torch` links.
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
mod curves;
mod epsilon;
mod error;
mod estimate;
mod evaluate;
mod labels;
#[cfg(feature = "torch")]
mod learn;
mod network;
mod run;
mod search;
mod settings;
mod summary;

pub use agent::Agent;
pub use curves::Curves;
pub use epsilon::EpsilonGreedy;
pub use error::{Error, Result};
pub use estimate::{Estimate, Scores};
pub use evaluate::Evaluation;
pub use labels::Label;
pub use network::{HeadStart, Network, NetworkPolicy};
pub use run::{
    History, Hooks, IfExists, LevelsInfo, Progress, Report, Run, RunInfo, SettingsChange,
};
pub use search::{Beam, SearchPolicy};
pub use settings::{Algo, Architecture, Device, Optimizer, Settings};
pub use summary::Summary;
