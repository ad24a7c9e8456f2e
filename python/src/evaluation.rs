//! The built-in players, and scoring what any player did in an evaluation.

use std::path::PathBuf;

use bitgym_agents::{Evaluation, Network, Summary};
use bitgym_gym::{Action, Error, Policy, RandomPolicy, SolverPolicy, Transcript};
use pyo3::prelude::*;

use crate::batch::Batch;
use crate::convert::{EpisodeRow, episode_row, json};
use crate::errors::{Result, invalid};
use crate::recording::Writer;
use crate::task::Task;

#[pyclass]
pub(crate) struct Player(Box<dyn Policy + Send + Sync>);

#[pymethods]
impl Player {
    /// `name` is as for `bitgym eval --agent`.
    #[new]
    fn new(name: PathBuf, task: &Task) -> Result<Self> {
        let task = &task.0;
        Ok(Self(match name.to_string_lossy().to_lowercase().as_str() {
            "random" => Box::new(RandomPolicy::default()),
            "solver" => Box::new(SolverPolicy::new(Evaluation::solver_budget())),
            "pretrained" => Box::new(Network::pretrained(task.spec().id)?.policy(task)?),
            _ if name.exists() => Box::new(Network::load(&name)?.policy(task)?),
            word => Err(Error::unknown("agent or run", word, ["random", "solver", "pretrained"]))?,
        }))
    }

    fn begin(&mut self, seeds: Vec<u64>) {
        seeds.into_iter().enumerate().for_each(|(slot, seed)| self.0.begin(slot, seed));
    }

    fn act(&mut self, py: Python<'_>, batch: &Batch) -> Result<Vec<Action>> {
        let mut actions = vec![0; batch.envs.num_envs()];
        py.detach(|| self.0.act(batch.envs.as_ref(), &mut actions))?;
        Ok(actions)
    }
}

/// Plays the actions of each listed episode again, and returns the summary and the episodes. So the
/// figures and the recording come from one process, wherever the actions were chosen.
#[pyfunction]
pub(crate) fn score(
    py: Python<'_>,
    task: &Task,
    seed: u64,
    logs: Vec<Vec<Action>>,
    writer: Option<&Writer>,
) -> Result<(String, Vec<EpisodeRow>)> {
    let (task, mut recorder) = (&task.0, writer.map(Writer::recorder).transpose()?);
    py.detach(|| {
        let (mut env, mut episodes) = (task.env(0), Vec::new());
        for (number, actions) in (0..).zip(&logs) {
            env.reset(task.listed_episode(seed, number).0)?;
            actions.iter().try_for_each(|&action| env.step(action).map(drop))?;
            if let Some(recorder) = &mut recorder {
                let transcript = Transcript::of(env.as_ref(), actions);
                recorder.record(task, &transcript).map_err(Error::Recording)?;
            }
            episodes.push(env.episode());
        }
        let summary = Summary::of(task.spec(), episodes.iter().copied());
        let summary = summary.ok_or_else(|| invalid("there are no episodes to score"))?;
        Ok((json(summary), episodes.iter().map(episode_row).collect()))
    })
}
