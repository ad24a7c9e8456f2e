//! Puzzle and arcade games as reinforcement learning environments: fast in batches, with every
//! level proven winnable and every episode exactly replayable.
//!
//! ```
//! use bitgym::{Rng, VecOptions};
//!
//! let task = bitgym::registry().task("Lava-v0")?.option("difficulty", "medium").build()?;
//! let mut envs = task.vec_env(VecOptions::new(256).seed(1))?;
//! let (mut rng, mut actions) = (Rng::new(0), vec![0; 256]);
//! for _ in 0..100 {
//!     envs.sample_legal(&mut rng, &mut actions)?;
//!     let step = envs.step(&actions)?;
//!     assert_eq!(step.obs.planes.shape(), [256, 10, 10, 12]);
//!     for (slot, episode) in step.episodes() {
//!         println!("slot {slot}: {} after {} steps", episode.status, episode.length);
//!     }
//! }
//! # Ok::<(), bitgym::Error>(())
//! ```
//!
//! Start at [`registry`], [`Task`], [`VecEnv`] and [`Env`]. [`agents`] trains and evaluates agents,
//! [`replay`] records, verifies and draws episodes, [`text`] lets language models play, and
//! [`play`] runs a person's game. [`gym`] has the rest of the environments' API, and all that it takes to write a game.

// The commands use the library by its public names, as any program would.
extern crate self as bitgym;

#[cfg(feature = "service")]
mod cli;
#[cfg(feature = "service")]
mod commands;
#[cfg(feature = "service")]
mod entry;
#[cfg(feature = "service")]
mod files;
#[cfg(feature = "service")]
mod native;
#[cfg(feature = "service")]
mod output;
#[cfg(feature = "service")]
mod signals;
#[cfg(feature = "service")]
mod terminal;
#[cfg(feature = "service")]
mod web;

pub use bitgym_agents as agents;
pub use bitgym_blast as blast;
pub use bitgym_gym as gym;
pub use bitgym_gym::{
    Action, Afterstates, Autoreset, Budget, Env, Episode, Error, Level, Observation, Observations,
    Policy, RandomPolicy, Registry, Result, Rng, Snapshot, Solution, SolverPolicy, Spaces, Start,
    Status, Step, Task, TaskBuilder, Transition, VecEnv, VecOptions, Verdict, ndarray,
};
pub use bitgym_play as play;
pub use bitgym_replay as replay;
pub use bitgym_suite::registry;
pub use bitgym_text as text;
#[cfg(feature = "service")]
#[doc(hidden)]
pub use entry::run_command;

/// Runs the code in the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/environments.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../docs/evaluation.md")]
struct EvaluationManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/language-models.md")]
struct LanguageModelManual;
