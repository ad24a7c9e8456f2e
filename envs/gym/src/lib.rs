//! What bitgym's games share: the traits, batching, level pools, bitboards and scenes.
//!
//! To *use* a game, ask a [`Registry`] for a [`Task`] (a game with its options and levels settled)
//! and make an [`Env`] or a [`VecEnv`] from it.
//!
//! To *add* a game, implement [`Game`] for its rules, [`Solver`] for best play and [`Definition`]
//! for its options and levels. Autoreset, time limits, statistics, seeding, snapshots, threads and
//! recording then come from this crate.

mod afterstates;
mod atomic_file;
mod bits;
mod cancel;
mod canvas;
mod catalog;
mod codec;
mod definition;
pub mod drawing;
mod engine;
mod env;
mod error;
mod game;
mod generate;
mod geometry;
mod grid;
mod guide;
mod isa;
pub mod json;
mod lanes;
mod level;
mod options;
mod policy;
mod pool;
mod proof;
mod registry;
mod rng;
pub mod scene;
mod snapshot;
mod solve;
mod space;
mod split;
mod task;
pub mod text;
mod vec_env;

pub use afterstates::Afterstates;
pub use atomic_file::AtomicFile;
pub use bits::Bits;
pub use cancel::CancelFlag;
pub use canvas::{Canvas, SparsePlanes};
pub use codec::{Decoder, Encoder};
pub use definition::{ActionSymmetry, BuiltinLevel, Definition, ParKind, Setup, Source, Spec};
pub use engine::Rules;
pub use env::{Env, Episode, Observation, Start, Transition};
pub use error::{Error, ParseError, Result, closest_name};
pub use game::{Action, Game, Outcome, Sink, Status};
pub use generate::{Generator, Proven, first_fresh_seed, prove_seed, proven_levels};
pub use geometry::{Cell, Dir, Size};
pub use grid::Grid;
pub use guide::Guide;
pub use isa::Isa;
pub use lanes::{LANES, Lanes, Outcomes, lane_indices, lanes_where};
pub use level::Level;
pub use ndarray;
pub use options::{OptionKind, OptionSpec, Options};
pub use policy::{Policy, RandomPolicy, SolverPolicy};
pub use pool::Pool;
pub use proof::{Proof, Rejection};
pub use registry::Registry;
pub use rng::Rng;
pub use serde_json;
pub use snapshot::Snapshot;
pub use solve::{Budget, BudgetTracker, Solution, Solver, Verdict, breadth_first};
pub use space::{Bearing, Feature, Layout, ObsKind, Plane, Spaces};
pub use split::{Split, content_hash};
pub use task::{Task, TaskBuilder};
pub use vec_env::{Autoreset, Observations, Recorder, Step, Trajectory, VecEnv, VecOptions};
