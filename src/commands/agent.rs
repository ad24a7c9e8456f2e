//! The players that `--agent` names.

use std::path::Path;

use anyhow::{Result, bail};
use bitgym::agents::{Network, NetworkPolicy};
use bitgym::replay::{About, Class};
use bitgym::{Action, Budget, Policy, RandomPolicy, SolverPolicy, Task, VecEnv};

use crate::output::shown;

/// What the solver may spend on one plan or par. In states, so that every machine scores alike.
pub(crate) fn solver_budget() -> Budget {
    Budget::default().states(200_000_000)
}

#[derive(Clone)]
pub(crate) enum Agent {
    Random(RandomPolicy),
    Solver(SolverPolicy),
    Network(NetworkPolicy),
}

impl Agent {
    pub(crate) fn find(name: &Path, task: &Task) -> Result<(Self, About)> {
        let word = name.to_string_lossy().to_lowercase();
        match word.as_str() {
            "random" => Ok((Self::Random(RandomPolicy::default()), About::new("random"))),
            "solver" => {
                let about = About::new("solver").class(Class::Search);
                Ok((Self::Solver(SolverPolicy::new(solver_budget())), about))
            }
            _ if name.exists() => {
                let network = Network::load(name)?;
                let about = About::new("ppo").class(Class::Network).run(super::run_name(name));
                Ok((Self::Network(network.policy(task)?), about.trained_for(network.steps())))
            }
            "pretrained" => {
                bail!("no pretrained agent ships for {}; `bitgym train` makes one", task.spec().id)
            }
            _ => {
                let near = bitgym::gym::nearest(&word, ["random", "solver"]);
                let advice =
                    near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                bail!("the agent `{}` is not random, solver or a training run{advice}", shown(name))
            }
        }
    }

    fn policy(&mut self) -> &mut dyn Policy {
        match self {
            Self::Random(policy) => policy,
            Self::Solver(policy) => policy,
            Self::Network(policy) => policy,
        }
    }
}

impl Policy for Agent {
    fn begin(&mut self, slot: usize, seed: u64) {
        self.policy().begin(slot, seed);
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> bitgym::Result<()> {
        self.policy().act(env, actions)
    }
}
