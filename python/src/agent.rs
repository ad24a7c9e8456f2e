//! The built-in players, and random actions mixed into a Python policy's.

use std::path::PathBuf;

use bitgym_agents::{Beam, EpsilonGreedy};
use bitgym_gym::{Action, Policy, VecEnv};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::batch::{Batch, narrow};
use crate::errors::{Result, invalid};
use crate::task::Task;
use crate::work::{apart, cancel_flag};

#[pyclass]
pub(crate) struct Agent(bitgym_agents::Agent);

#[pymethods]
impl Agent {
    /// `name` is as for `bitgym eval --agent`, and `seeds` are the player's own, one a slot.
    #[new]
    fn new(
        name: PathBuf,
        task: &Task,
        beam: Option<usize>,
        epsilon: f64,
        seeds: Vec<u64>,
    ) -> Result<Self> {
        let agent = bitgym_agents::Agent::find(name, &task.0)?.epsilon(epsilon)?;
        let agent = beam.map(Beam::new).into_iter().try_fold(agent, |a, beam| a.search(beam))?;
        Ok(Self(begun(agent.cancel_on(cancel_flag()), seeds)))
    }

    fn act(&mut self, py: Python<'_>, batch: &Batch) -> Result<Vec<Action>> {
        let (searches, mut actions) = (self.0.searches(), vec![0; batch.envs.num_envs()]);
        let mut act = || Ok(self.0.act(batch.envs.as_ref(), &mut actions)?);
        // Without a search, a step is over sooner than a thread can start.
        if searches { apart(py, 1, act) } else { py.detach(&mut act) }?;
        Ok(actions)
    }
}

/// Leaves the actions as a Python policy has chosen them.
struct Chosen;

impl Policy for Chosen {
    fn act(&mut self, _: &dyn VecEnv, _: &mut [Action]) -> bitgym_gym::Result<()> {
        Ok(())
    }
}

#[pyclass]
pub(crate) struct Exploration(EpsilonGreedy<Chosen>);

#[pymethods]
impl Exploration {
    #[new]
    fn new(epsilon: f64, seeds: Vec<u64>) -> Result<Self> {
        Ok(Self(begun(EpsilonGreedy::new(Chosen, epsilon)?, seeds)))
    }

    fn act(&mut self, batch: &Batch, chosen: PyReadonlyArray1<'_, i64>) -> Result<Vec<Action>> {
        let (envs, mut actions) = (batch.envs.as_ref(), vec![0; batch.envs.num_envs()]);
        narrow(
            chosen.as_slice().map_err(invalid)?,
            envs.task().spaces().actions - 1,
            &mut actions,
        )?;
        self.0.act(envs, &mut actions)?;
        Ok(actions)
    }
}

fn begun<P: Policy>(mut policy: P, seeds: Vec<u64>) -> P {
    seeds.into_iter().enumerate().for_each(|(slot, seed)| policy.begin(slot, seed));
    policy
}
