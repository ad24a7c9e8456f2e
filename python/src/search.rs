//! The solver, its labels, and the generator.

use std::time::Duration;

use bitgym_agents::Label;
use bitgym_gym::{Budget, CancelFlag, Rng, first_fresh_seed, without_duplicates};
use bitgym_suite::registry;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use rayon::prelude::*;
use serde_json::json;

use crate::convert::{LevelRow, json, level, level_row};
use crate::errors::{Result, invalid};
use crate::single::Single;
use crate::task::Task;
use crate::work::{cancel_flag, check_cancelled, interruptible};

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
    let solution = interruptible(py, 1, move || Ok(env.solve(&budget, seed)))?;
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
    interruptible(py, threads, move || {
        let labels = envs.par_iter().enumerate().map(|(slot, env)| {
            check_cancelled()?;
            Ok(Label::of(env.as_ref(), &budget, Rng::derive(seed, slot as u64))?)
        });
        labels.collect::<Result<Vec<_>>>().map(json)
    })
}

/// The result of the game's static check of a level, as JSON.
#[pyfunction]
pub(crate) fn check_level(game: &str, row: LevelRow) -> Result<String> {
    let proof = registry().task(game)?.definition().prove(&level(row)?)?;
    Ok(json(json!({
        "accepted": proof.accepted,
        "rejection": proof.rejection.map(|it| it.to_string()),
        "details": proof.details,
    })))
}

/// Refuses a game that has no generator, and the options that would not change what it makes.
#[pyfunction]
pub(crate) fn check_generator(game: &str, options: Vec<(String, String)>) -> Result<()> {
    Ok(registry().task(game)?.options(options).refuse_non_generator_options(&[])?)
}

/// The levels among candidates `first..end` of a user's `seed`, each with the hash of its content.
#[pyfunction]
pub(crate) fn prove_seeds(
    py: Python<'_>,
    task: &Task,
    seed: u64,
    first: u64,
    end: u64,
    threads: usize,
) -> Result<Vec<(u64, LevelRow)>> {
    let (generator, split) = task.0.to_builder().generator()?;
    let (seed, cancel) = (first_fresh_seed(seed), CancelFlag::new(cancel_flag()));
    interruptible(py, threads, move || {
        let proven = bitgym_gym::prove_seeds(generator.as_ref(), split, seed, first..end, cancel);
        Ok(proven.iter().map(|proven| (proven.content, level_row(&proven.level))).collect())
    })
}

/// The first `count` distinct levels of an endless iterator over what [`prove_seeds`] returned.
#[pyfunction]
pub(crate) fn first_levels(
    task: &Task,
    proven: Bound<'_, PyIterator>,
    count: usize,
) -> Result<Vec<LevelRow>> {
    let ((generator, split), mut raised) = (task.0.to_builder().generator()?, None);
    let proven = proven
        .map_while(|row| row.and_then(|row| row.extract()).map_err(|e| raised = Some(e)).ok());
    let levels = without_duplicates(generator.as_ref(), split, proven).take(count).collect();
    raised.map_or(Ok(levels), |raised| Err(raised.into()))
}
