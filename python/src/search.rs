//! The solver, its labels, and the generator.

use std::time::Duration;

use bitgym_agents::Label;
use bitgym_gym::{Budget, Rng, first_fresh_seed, prove_seed};
use bitgym_suite::registry;
use pyo3::prelude::*;
use rayon::prelude::*;
use serde_json::json;

use crate::convert::{LevelRow, json, level_row};
use crate::errors::{Result, invalid};
use crate::single::Single;
use crate::task::Task;
use crate::work::{apart, cancel_flag, check_cancelled};

/// Seconds, states and bytes.
type Limits = (Option<f64>, Option<u64>, Option<u64>);

fn budget((seconds, states, memory): Limits) -> Result<Budget> {
    let time = seconds.map(Duration::try_from_secs_f64).transpose().map_err(invalid)?;
    let budget = time.into_iter().fold(Budget::default().cancel_on(cancel_flag()), Budget::time);
    Ok(memory.into_iter().fold(states.into_iter().fold(budget, Budget::states), Budget::memory))
}

#[pyfunction]
pub(crate) fn solve(
    py: Python<'_>,
    single: &Single,
    limits: Limits,
    seed: u64,
    threads: usize,
) -> Result<String> {
    let (env, budget) = (single.env.clone(), budget(limits)?.threads(threads));
    let solution = apart(py, 1, move || Ok(env.solve(&budget, seed)))?;
    Ok(json(json!({
        "result": solution.verdict,
        "actions": solution.actions,
        "states": solution.states,
        "reason": solution.reason,
        "details": solution.details,
    })))
}

#[pyfunction]
pub(crate) fn label(
    py: Python<'_>,
    singles: Vec<PyRef<'_, Single>>,
    limits: Limits,
    seed: u64,
    threads: usize,
) -> Result<String> {
    let (envs, budget) =
        (Vec::from_iter(singles.iter().map(|single| single.env.clone())), budget(limits)?);
    apart(py, threads, move || {
        let labels = envs.par_iter().enumerate().map(|(slot, env)| {
            check_cancelled()?;
            Ok(Label::of(env.as_ref(), &budget, Rng::derive(seed, slot as u64))?)
        });
        labels.collect::<Result<Vec<_>>>().map(json)
    })
}

/// Refuses a game that has no generator, and the options that would not change what it makes.
#[pyfunction]
pub(crate) fn check_generator(game: &str, options: Vec<(String, String)>) -> Result<()> {
    Ok(registry().task(game)?.options(options).refuse_non_generator_options(&[])?)
}

/// The levels that come of candidates `first..end` of those for a user's `seed`, each after the hash
/// of its content.
#[pyfunction]
pub(crate) fn prove_seeds(
    py: Python<'_>,
    task: &Task,
    seed: u64,
    first: u64,
    end: u64,
    threads: usize,
) -> Result<Vec<(u64, LevelRow)>> {
    let game = task.0.to_builder();
    let (generator, split) = game.generator()?;
    apart(py, threads, move || {
        let seeds = (first..end).into_par_iter();
        let seeds = seeds.map(|i| split.seed(first_fresh_seed(seed).wrapping_add(i)));
        let seeds = seeds.take_any_while(|_| check_cancelled().is_ok());
        let proven = seeds.filter_map(|seed| prove_seed(generator.as_ref(), split, seed));
        // A validation level must not be in a test pool.
        let proven = proven.filter(|proven| game.split_of(&proven.level).ok() == Some(split));
        Ok(proven.map(|proven| (proven.content, level_row(&proven.level))).collect())
    })
}
