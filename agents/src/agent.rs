//! The agents that users ask for by name.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use bitgym_gym::{
    Action, Assessment, CancelFlag, Policy, RandomPolicy, SolverPolicy, Task, VecEnv,
};

use crate::error::printable_path;
use crate::{
    EpsilonGreedy, Error, Evaluation, Network, NetworkPolicy, Result, Search, SearchPolicy,
};

/// Random play, a game's solver, or a network that may guide a search.
#[derive(Debug, Clone)]
pub struct Agent(EpsilonGreedy<AgentKind>);

#[derive(Debug, Clone)]
enum AgentKind {
    Random(RandomPolicy),
    Solver(SolverPolicy),
    Network(Box<NetworkPolicy>),
    Search(Box<SearchPolicy>),
}

impl Agent {
    /// An agent for `task`. `name` is `random`, `solver`, `pretrained`, a run's folder or a
    /// checkpoint. The solver is refused where an option hides part of the state, since it would
    /// see more than the agents that it is compared with.
    pub fn find(name: impl AsRef<Path>, task: &Task) -> Result<Self> {
        let agent = Self::find_privileged(name, task)?;
        if agent.searches() {
            crate::search::check_fully_observed(task, "the solver")?;
        }
        Ok(agent)
    }

    /// As [`find`](Self::find), for a bot that helps a person and is not scored. The solver may
    /// use what the observation hides.
    pub fn find_privileged(name: impl AsRef<Path>, task: &Task) -> Result<Self> {
        let name = name.as_ref();
        let kind = match name.to_string_lossy().to_lowercase().as_str() {
            "random" => AgentKind::Random(RandomPolicy::default()),
            "solver" => AgentKind::Solver(SolverPolicy::new(Evaluation::solver_budget())),
            word if word == Network::PRETRAINED || name.exists() => {
                AgentKind::Network(Network::find(name, task.spec().id)?.policy(task)?.into())
            }
            word => {
                let near =
                    bitgym_gym::closest_name(word, ["random", "solver", Network::PRETRAINED]);
                let advice = near.map(|near| format!("; did you mean `{near}`?"));
                return Err(Error::Invalid(format!(
                    "the agent `{}` is not random, solver, pretrained or a training run{}",
                    printable_path(name),
                    advice.unwrap_or_default()
                )));
            }
        };
        EpsilonGreedy::new(kind, 0.0).map(Self)
    }

    /// Lets its network guide a search.
    pub fn search(mut self, search: impl Into<Search>) -> Result<Self> {
        let AgentKind::Network(policy) = self.0.policy else {
            return Err(Error::Invalid("a search needs a network to guide it".into()));
        };
        self.0.policy = AgentKind::Search(policy.search(search)?.into());
        Ok(self)
    }

    /// Plays a random legal action with this probability, as [`EpsilonGreedy`] does.
    pub fn epsilon(self, epsilon: f64) -> Result<Self> {
        EpsilonGreedy::new(self.0.policy, epsilon).map(Self)
    }

    /// Makes the solver, or a [`search`](Self::search) that was set before this call, fail soon
    /// after another thread sets `flag`.
    pub fn cancel_on(&mut self, flag: &'static AtomicBool) {
        match &mut self.0.policy {
            AgentKind::Solver(policy) => policy.cancel_on(flag),
            AgentKind::Search(policy) => policy.cancel = CancelFlag::new(flag),
            AgentKind::Random(_) | AgentKind::Network(_) => {}
        }
    }

    /// Its network, if it has one.
    pub fn network(&self) -> Option<&Network> {
        match &self.0.policy {
            AgentKind::Random(_) | AgentKind::Solver(_) => None,
            AgentKind::Network(policy) => policy.network.as_deref(),
            AgentKind::Search(policy) => policy.guide.network.as_deref(),
        }
    }

    /// Whether it simulates future moves: it is the solver, or has a search.
    pub fn searches(&self) -> bool {
        matches!(self.0.policy, AgentKind::Solver(_) | AgentKind::Search(_))
    }

    /// `random`, `solver`, or the learner that trained its network.
    pub fn name(&self) -> &'static str {
        let untrained = if self.searches() { "solver" } else { "random" };
        self.network().map_or(untrained, |network| network.algo().name())
    }
}

impl Policy for Agent {
    fn begin(&mut self, slot: usize, seed: u64) {
        self.0.begin(slot, seed);
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> bitgym_gym::Result<()> {
        self.0.act(env, actions)
    }

    fn overruled(&mut self, slot: usize) {
        self.0.overruled(slot);
    }

    fn expansions(&self, slot: usize) -> Option<u64> {
        let AgentKind::Search(policy) = &self.0.policy else { return None };
        policy.expansions(slot)
    }

    fn assessment(&self, slot: usize) -> Option<Assessment> {
        let AgentKind::Network(policy) = &self.0.policy else { return None };
        policy.assessment(slot)
    }
}

impl AgentKind {
    fn policy(&mut self) -> &mut dyn Policy {
        match self {
            Self::Random(policy) => policy,
            Self::Solver(policy) => policy,
            Self::Network(policy) => policy.as_mut(),
            Self::Search(policy) => policy.as_mut(),
        }
    }
}

impl Policy for AgentKind {
    fn begin(&mut self, slot: usize, seed: u64) {
        self.policy().begin(slot, seed);
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> bitgym_gym::Result<()> {
        self.policy().act(env, actions)
    }

    fn overruled(&mut self, slot: usize) {
        self.policy().overruled(slot);
    }
}
