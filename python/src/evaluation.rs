//! Scoring what any player did in an evaluation.

use bitgym_agents::Summary;
use bitgym_gym::{Action, Error, Trajectory};
use pyo3::prelude::*;

use crate::convert::{EpisodeRow, episode_row};
use crate::errors::{Result, invalid};
use crate::recording::Writer;
use crate::task::Task;
use crate::work::{apart, check_cancelled};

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
    apart(py, 0, || {
        let (mut env, mut episodes) = (task.env(0), Vec::new());
        for (number, actions) in (0..).zip(&logs) {
            check_cancelled()?;
            env.reset(task.listed_episode(seed, number).0)?;
            actions.iter().try_for_each(|&action| env.step(action).map(drop))?;
            if let Some(recorder) = &mut recorder {
                let trajectory = Trajectory::of(env.as_ref(), actions);
                recorder.record(task, &trajectory).map_err(Error::Recording)?;
            }
            episodes.push(env.episode());
        }
        let summary = Summary::of(task.spec(), episodes.iter().copied());
        let summary = summary.ok_or_else(|| invalid("there are no episodes to score"))?;
        let split = task.levels_split()?.map_or("mixed".into(), |split| split.to_string());
        let mut summary = serde_json::json!(summary);
        summary["split"] = split.into();
        Ok((summary.to_string(), episodes.iter().map(episode_row).collect()))
    })
}
