//! `bitgym._native`, which the Python package wraps. Nothing here is promised to users.
//!
//! The Python half checks types and ranges, and gives names to what is returned here as tuples and
//! JSON. `bitgym/_native.pyi` declares this module.

// `cargo test --lib` overrides `test = false`, and its program would need libpython to start.
#![cfg(not(test))]

mod agent;
mod batch;
mod command;
mod convert;
mod copies;
mod errors;
mod evaluation;
mod info;
mod network;
mod picture;
mod recording;
mod replays;
mod sampler;
mod search;
mod simulator;
mod single;
mod task;
mod text;
mod work;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        agent::Player,
        batch::Batch,
        command::run_command,
        copies::Copier,
        errors::ReplayError,
        evaluation::{check_agent, play_agent, play_function, score},
        network::{Kernels, Predictor, PyNetwork},
        picture::render,
        recording::{Writer, push},
        replays::{Reader, Replay, first_of, summarize},
        search::{check_generator, check_level, first_levels, label, prove_seeds, solve},
        simulator::Simulator,
        single::Single,
        task::{
            Task, derive_seed, game_id, games, level_from_array, level_planes, level_to_array,
            mutate, parse_level, read_levels, write_level,
        },
        text::Text,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const SOLVER_STATES: u64 = bitgym_gym::Diagnosis::SOLVER_STATES;

    #[pymodule_export]
    const NO_ACTION: u16 = bitgym_gym::NO_ACTION;

    #[pymodule_export]
    const HISTORY: usize = bitgym_text::TextOptions::HISTORY;
}
