//! What bitgym's games share: the traits, batching, level pools, bitboards and scenes.
//!
//! To *use* a game, ask a [`Registry`] for a [`Task`] (a game with chosen options and levels) and
//! make an [`Env`] or a [`VecEnv`] from it.
//!
//! To *add* a game, implement [`Game`] for its rules, [`Solver`] for best play and [`Definition`]
//! for its options and levels. Autoreset, time limits, statistics, seeding, snapshots, threads and
//! recording then come from this crate; `src/engine/mod.rs` walks through a step. To make the game
//! faster, implement [`Lanes`] as well.
//!
//! A *slot* is one environment of a batch. A level's *par* is the length of best play, as far as it
//! is known ([`ParKind`]). A *pool* is a list of generated levels that a solver has won.

mod afterstates;
mod array_form;
mod atomic_file;
mod bits;
mod builder;
mod cancel;
mod canvas;
mod catalog;
mod codec;
mod collection;
mod daily;
mod dataset;
mod definition;
mod diagnosis;
pub mod drawing;
mod engine;
mod env;
mod error;
mod factory;
mod game;
mod generate;
mod geometry;
mod grid;
mod guide;
mod isa;
pub mod json;
mod lanes;
mod level;
mod level_set;
mod level_source;
mod options;
mod palette;
mod par_cache;
mod playback;
mod policy;
mod pool;
mod printable;
mod proof;
mod registry;
mod rng;
pub mod scene;
mod simulator;
mod sketch;
mod snapshot;
mod solve;
mod space;
mod split;
mod task;
pub mod text;
mod text_guide;
mod vec_env;

pub use afterstates::Afterstates;
pub use array_form::{ArrayForm, Edit, LevelArray};
pub use atomic_file::AtomicFile;
pub use bits::{Bits, board_words};
pub use builder::TaskBuilder;
pub use cancel::CancelFlag;
pub use canvas::{Canvas, SparsePlanes};
pub use codec::{Decoder, Encoder};
pub use collection::{LevelEntry, Notation};
pub use daily::Daily;
pub use dataset::Dataset;
pub use definition::{ActionSymmetry, BuiltinLevel, Definition, ParKind, Setup, Source, Spec};
pub use diagnosis::{Cause, Diagnosis, Mistake};
pub use engine::prefetch;
pub use env::{Env, Episode, Observation, Start, Transition};
pub use error::{Error, ParseError, Rejection, Result, closest_name};
pub use factory::Rules;
pub use game::{Action, Game, NO_ACTION, Outcome, Sink, Status};
pub use generate::{Generator, Proven, first_fresh_seed, prove_seed};
pub use geometry::{Cell, Dir, Size};
pub use grid::Grid;
pub use guide::{ARROW_KEYS, Animation, Clock, Control, Guide, Trigger};
pub use isa::Isa;
pub use lanes::{LANES, Lanes, Outcomes, lane_indices, lanes_where};
pub use level::Level;
pub use level_source::PRIVATE_LEVELS;
pub use ndarray;
pub use options::{OptionKind, OptionSpec, Options};
pub use palette::{Brush, LevelNumber, Palette};
pub use par_cache::ParCache;
pub use playback::Playback;
pub use policy::{Assessment, Policy, RandomPolicy, SolverPolicy};
pub use pool::{Pool, prove_seeds, proven_levels, without_duplicates};
pub use proof::Proof;
pub use registry::Registry;
pub use rng::Rng;
pub use serde_json;
pub use simulator::Simulator;
pub use sketch::Sketch;
pub use snapshot::Snapshot;
pub use solve::{Budget, BudgetTracker, Solution, Solver, Verdict};
pub use space::{Bearing, Feature, Layout, ObsKind, Observations, Plane, Spaces};
pub use split::{Split, content_hash};
pub use task::Task;
pub use text_guide::{Symbol, TextGuide};
pub use vec_env::{Advance, Autoreset, Recorder, Reply, Step, Trajectory, VecEnv, VecOptions};
