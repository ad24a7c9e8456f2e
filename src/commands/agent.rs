//! The players that `--agent` names.

use std::path::Path;

use anyhow::{Result, bail};
use bitgym::agents::{Beam, Evaluation, Network, NetworkPolicy, SearchPolicy};
use bitgym::replay::{About, Class};
use bitgym::{Action, Policy, RandomPolicy, SolverPolicy, Task, VecEnv};

use crate::cli::Guidance;
use crate::output::shown;

const PRETRAINED: &str = "pretrained";

/// The network of a run or a checkpoint, or the one that ships for `task`.
pub(super) fn network(name: &Path, task: &Task) -> Result<Network> {
    Ok(match name.as_os_str().eq_ignore_ascii_case(PRETRAINED) {
        true => Network::pretrained(task.spec().id)?,
        false => Network::load(name)?,
    })
}

#[derive(Clone)]
pub(crate) enum Agent {
    Random(RandomPolicy),
    Solver(SolverPolicy),
    Network(Box<NetworkPolicy>),
    Search(Box<SearchPolicy>),
}

impl Agent {
    pub(crate) fn find(name: &Path, task: &Task) -> Result<(Self, About)> {
        let word = name.to_string_lossy().to_lowercase();
        match word.as_str() {
            "random" => Ok((Self::Random(RandomPolicy::default()), About::new("random"))),
            "solver" => {
                let about = About::new("solver").class(Class::Search);
                Ok((Self::Solver(SolverPolicy::new(Evaluation::solver_budget())), about))
            }
            _ if word == PRETRAINED || name.exists() => {
                let network = network(name, task)?;
                let run = if word == PRETRAINED { word } else { super::run_name(name) };
                let about = About::new(network.algo().name()).class(Class::Network).run(run);
                let policy = network.policy(task)?;
                Ok((Self::Network(policy.into()), about.trained_for(network.steps())))
            }
            _ => {
                let near = bitgym::gym::nearest(&word, ["random", "solver", PRETRAINED]);
                let advice =
                    near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                bail!(
                    "the agent `{}` is not random, solver, pretrained or a training run{advice}",
                    shown(name)
                )
            }
        }
    }

    /// As [`find`](Self::find), and a network searches if the flags say so.
    pub(crate) fn searching(name: &Path, task: &Task, search: &Guidance) -> Result<(Self, About)> {
        match Self::guided_if_able(name, task, search)? {
            (Self::Random(_) | Self::Solver(_), _) if search.beam.is_some() => {
                bail!("--beam needs a network to guide it, and `{}` is none", shown(name))
            }
            found => Ok(found),
        }
    }

    /// As [`searching`](Self::searching), but an agent that is no network plays as it is.
    pub(crate) fn guided_if_able(
        name: &Path,
        task: &Task,
        search: &Guidance,
    ) -> Result<(Self, About)> {
        match (Self::find(name, task)?, search.beam) {
            ((Self::Network(policy), about), Some(width)) => {
                let mut beam = Beam::new(width);
                if let Some(most) = search.states {
                    beam = beam.states(most as usize);
                }
                Ok((Self::Search(policy.search(beam)?.into()), about.class(Class::Search)))
            }
            (found, _) => Ok(found),
        }
    }

    fn policy(&mut self) -> &mut dyn Policy {
        match self {
            Self::Random(policy) => policy,
            Self::Solver(policy) => policy,
            Self::Network(policy) => policy.as_mut(),
            Self::Search(policy) => policy.as_mut(),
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
