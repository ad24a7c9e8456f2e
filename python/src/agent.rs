//! One of our agents, as a player of environments that Python steps.

use std::path::PathBuf;

use bitgym_agents::{Agent, Search};
use bitgym_gym::{Action, Autoreset, Policy, Rng, Snapshot, VecEnv, VecOptions};
use pyo3::prelude::*;

use crate::errors::Result;
use crate::task::Task;
use crate::work::{cancel_flag, interruptible};

#[pyclass]
pub(crate) struct Player {
    agent: Agent,
    /// A copy of the environments. Between two calls it holds the states that the chosen actions lead to.
    envs: Box<dyn VecEnv>,
}

#[pymethods]
impl Player {
    #[new]
    fn new(
        name: PathBuf,
        task: &Task,
        num_envs: usize,
        beam: Option<usize>,
        states: Option<usize>,
        seed: u64,
    ) -> Result<Self> {
        let agent = Agent::find(name, &task.0)?;
        let mut agent = Search::of(beam, states).into_iter().try_fold(agent, Agent::search)?;
        (0..num_envs).for_each(|slot| agent.begin(slot, Rng::derive(seed, slot as u64)));
        let envs = task.0.vec_env(VecOptions::new(num_envs).autoreset(Autoreset::Disabled))?;
        Ok(Self { agent, envs })
    }

    /// The actions for the environments of a snapshot.
    fn act(&mut self, py: Python<'_>, snapshot: &[u8]) -> Result<Vec<Action>> {
        let (agent, envs) = (&mut self.agent, self.envs.as_mut());
        agent.cancel_on(cancel_flag());
        interruptible(py, 1, || {
            let expected = state_hashes(envs)?;
            envs.restore(&Snapshot::from_bytes(snapshot)?)?;
            let pairs = expected.into_iter().zip(state_hashes(envs)?).enumerate();
            pairs.filter(|(_, (a, b))| a != b).for_each(|(slot, _)| agent.overruled(slot));
            let mut actions = vec![0; envs.num_envs()];
            agent.act(envs, &mut actions)?;
            envs.step(&actions)?;
            Ok(actions)
        })
    }
}

fn state_hashes(envs: &dyn VecEnv) -> Result<Vec<u64>> {
    (0..envs.num_envs()).map(|slot| Ok(envs.env(slot)?.state_hash())).collect()
}
