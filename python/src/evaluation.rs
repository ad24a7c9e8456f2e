//! Playing and scoring the episodes of an evaluation, with a built-in agent or a Python policy.

use std::path::PathBuf;

use bitgym_agents::{Agent, EpsilonGreedy, Evaluation, Play, Search};
use bitgym_gym::{Action, Budget, CancelFlag, Error, Policy, Rng, VecEnv};
use numpy::{PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;

use crate::batch::narrow;
use crate::convert::{EpisodeRow, episode_row, slice};
use crate::errors::{Raised, Result};
use crate::recording::Writer;
use crate::single::Single;
use crate::task::Task;
use crate::work::{cancel_flag, interruptible};

/// Python's `EvaluationJob`.
#[derive(FromPyObject)]
pub(crate) struct EvaluationJob<'py> {
    #[pyo3(attribute("native_task"))]
    task: PyRef<'py, Task>,
    episodes: u64,
    seed: u64,
    batch_size: u64,
    beam: Option<usize>,
    states: Option<usize>,
    epsilon: f64,
    /// The solver's budget, if failures are diagnosed.
    solver_states: Option<u64>,
}

/// A [`Play`]: the actions, and the states that a search has expanded.
type PlayRow = (Vec<Action>, Option<u64>);

fn play_rows(plays: Vec<Play>) -> Vec<PlayRow> {
    plays.into_iter().map(|play| (play.actions, play.expansions)).collect()
}

impl EvaluationJob<'_> {
    /// The numbers of the episodes in the batch that starts with `first`.
    fn batch(&self, first: u64) -> std::ops::Range<u64> {
        first..first.saturating_add(self.batch_size).min(self.episodes)
    }

    fn agent(&self, name: PathBuf) -> Result<Agent> {
        let agent = Agent::find(name, &self.task.0)?.epsilon(self.epsilon)?;
        let mut agent =
            Search::of(self.beam, self.states).into_iter().try_fold(agent, Agent::search)?;
        agent.cancel_on(cancel_flag());
        Ok(agent)
    }
}

fn evaluation(task: &bitgym_gym::Task, episodes: u64, seed: u64) -> Evaluation<'_> {
    Evaluation::new(task, episodes).seed(seed).cancel_on(CancelFlag::new(cancel_flag()))
}

/// Fails if the agent called `name`, as for `bitgym eval --agent`, cannot do the job.
#[pyfunction]
pub(crate) fn check_agent(job: EvaluationJob<'_>, name: PathBuf) -> Result<()> {
    job.agent(name).map(drop)
}

/// The play of that agent in each episode of a batch.
#[pyfunction]
pub(crate) fn play_agent(
    job: EvaluationJob<'_>,
    first: u64,
    name: PathBuf,
) -> Result<Vec<PlayRow>> {
    let (task, batch, agent) = (&job.task.0, job.batch(first), job.agent(name)?);
    let EvaluationJob { episodes, seed, .. } = job;
    interruptible(job.task.py(), 1, || {
        Ok(play_rows(evaluation(task, episodes, seed).play(batch, agent)?))
    })
}

/// As [`play_agent`], for a Python function. `begin` gets the policy's seed for each episode first.
/// `function` gets the planes, the features and the masks of all slots, the slots that are still
/// playing, and if it `searches`, a copy of each of those. It returns an action for each of those.
/// Both are called on this thread.
#[pyfunction]
pub(crate) fn play_function(
    job: EvaluationJob<'_>,
    first: u64,
    begin: Bound<'_, PyAny>,
    function: Py<PyAny>,
    searches: bool,
) -> Result<Vec<PlayRow>> {
    let (EvaluationJob { episodes, seed, .. }, task) = (&job, &job.task.0);
    let seeds = Vec::from_iter(job.batch(first).map(|k| task.listed_episode(*seed, k).1));
    begin.call1((&seeds,))?;
    let (batch, mut raised) = (job.batch(first), None);
    let policy = PythonPolicy { function, seeds: searches.then_some(seeds), raised: &mut raised };
    let policy = EpsilonGreedy::new(policy, job.epsilon)?;
    let played = begin.py().detach(|| evaluation(task, *episodes, *seed).play(batch, policy));
    raised.map_or_else(|| Ok(play_rows(played?)), Err)
}

struct PythonPolicy<'a> {
    function: Py<PyAny>,
    /// If the function searches: for each slot, what the seeds of its copies are derived from.
    seeds: Option<Vec<u64>>,
    /// The function's exception, which gym's error cannot carry.
    raised: &'a mut Option<Raised>,
}

impl PythonPolicy<'_> {
    fn call(&self, py: Python<'_>, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        let (now, mut playing, mut copies) = (env.current(), Vec::new(), Vec::new());
        for slot in 0..env.num_envs() {
            let episode = env.episode(slot)?;
            if episode.status.is_over() {
                continue;
            }
            playing.push(slot);
            if let Some(seeds) = &self.seeds {
                let seed = Rng::derive(seeds[slot], episode.length.into());
                copies.push(Single::from(env.env(slot)?.imagine(seed)));
            }
        }
        let (planes, features) = (now.obs.planes.to_pyarray(py), now.obs.features.to_pyarray(py));
        let arguments = (planes, features, now.masks.to_pyarray(py), &playing, copies);
        let chosen = self.function.bind(py).call1(arguments)?;
        let (chosen, mut all) =
            (chosen.extract::<PyReadonlyArray1<'_, i64>>()?, vec![0; actions.len()]);
        playing.iter().zip(slice(&chosen)?).for_each(|(&slot, &action)| all[slot] = action);
        narrow(&all, env.task().spaces().actions - 1, actions)
    }
}

impl Policy for PythonPolicy<'_> {
    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> bitgym_gym::Result<()> {
        Python::attach(|py| self.call(py, env, actions)).map_err(|raised| {
            *self.raised = Some(raised);
            Error::Invalid("the policy raised an exception".into())
        })
    }
}

/// Replays the actions of every episode, and returns the summary as JSON and the episodes. So the
/// results and the recording come from one process, wherever the actions were chosen.
#[pyfunction]
pub(crate) fn score(
    job: EvaluationJob<'_>,
    plays: Vec<PlayRow>,
    writer: Option<&Writer>,
) -> Result<(String, Vec<EpisodeRow>)> {
    let (task, recorder) = (&job.task.0, writer.map(Writer::recorder).transpose()?);
    let EvaluationJob { episodes, seed, solver_states, .. } = job;
    let plays =
        Vec::from_iter(plays.into_iter().map(|(actions, expansions)| Play { actions, expansions }));
    let budget =
        solver_states.map(|states| Budget::default().states(states).cancel_on(cancel_flag()));
    interruptible(job.task.py(), 0, || {
        let mut rows = Vec::new();
        let evaluation = evaluation(task, episodes, seed).on_episode(|e| rows.push(episode_row(e)));
        let evaluation = budget.into_iter().try_fold(evaluation, Evaluation::diagnose)?;
        let summary = recorder.into_iter().fold(evaluation, Evaluation::recorder).score(&plays)?;
        let mut summary = serde_json::json!(summary);
        summary["split"] = task.levels_split()?.map_or("mixed".into(), |s| s.to_string()).into();
        Ok((summary.to_string(), rows))
    })
}
