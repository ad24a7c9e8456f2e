//! A single environment.

use ndarray::{ArrayView1, ArrayView3};
use serde_json::Value;

use crate::scene::Scene;
use crate::{Action, Budget, Result, Rng, Simulator, Snapshot, Solution, Status, Task};

/// Which episode a reset starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Start {
    pub(crate) seed: Option<u64>,
    pub(crate) level: Option<usize>,
}

impl Start {
    /// The episode that follows the current one.
    pub fn next() -> Self {
        Self::default()
    }

    /// The episode with this seed, which also fixes every later one.
    pub fn seed(seed: u64) -> Self {
        Self { seed: Some(seed), level: None }
    }

    /// Plays the level at this index, instead of the one that the seed would select.
    pub fn on_level(self, index: usize) -> Self {
        Self { level: Some(index), ..self }
    }
}

/// An episode's identity, and its statistics so far.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Episode {
    /// The episode's seed. [`Start::seed`] replays it; add [`Start::on_level`] if it was started on
    /// a chosen level.
    pub seed: u64,
    /// The index of its level in the task.
    pub level: usize,
    /// That level's par, where it is known.
    pub par: Option<u32>,
    /// Whether it is still playing, or how it ended.
    pub status: Status,
    /// The steps taken, illegal ones too.
    pub length: u32,
    /// The undiscounted return so far.
    pub total_reward: f64,
    /// Its points, in a game that keeps a score.
    pub score: Option<i64>,
}

impl Episode {
    /// The steps over par, for a win on a level with a par.
    pub fn excess(&self) -> Option<i64> {
        let par = self.par.filter(|_| self.status == Status::Won)?;
        Some(i64::from(self.length) - i64::from(par))
    }
}

/// The result of one step of an [`Env`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Transition {
    /// The reward.
    pub reward: f32,
    /// Whether the episode is still playing, or how it ended.
    pub status: Status,
    /// Whether the action was illegal, and so did nothing but use up a step.
    pub illegal: bool,
}

impl Transition {
    /// Whether the rules have ended the episode.
    pub fn terminated(&self) -> bool {
        self.status.is_terminated()
    }

    /// Whether the time limit has ended it. Never true together with `terminated`.
    pub fn truncated(&self) -> bool {
        self.status == Status::Truncated
    }
}

/// What the player of an [`Env`] sees, as views of buffers that the next call reuses.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Observation<'a> {
    /// Shaped as [`Spaces::planes_shape`](crate::Spaces::planes_shape).
    pub planes: ArrayView3<'a, u8>,
    /// As long as [`Spaces::features_len`](crate::Spaces::features_len).
    pub features: ArrayView1<'a, f32>,
    /// Which actions are legal. All are, once the episode is over.
    pub mask: ArrayView1<'a, bool>,
}

/// One environment, as in Gymnasium, except that an observation is only computed on request. It
/// never resets by itself: once the episode is over, a step changes nothing and has reward 0.
///
/// It comes from [`Task::env`]. A wrapper may implement it too: any method that is added later
/// will have a default.
pub trait Env: Send + Sync {
    /// The game, options and levels.
    fn task(&self) -> &Task;

    /// Starts an episode. It fails only for a level index that does not exist.
    fn reset(&mut self, start: Start) -> Result<()>;

    /// Plays an action, or [`NO_ACTION`](crate::NO_ACTION). Any other that is out of range is an
    /// error, and changes nothing.
    fn step(&mut self, action: Action) -> Result<Transition>;

    /// Plays the actions in turn, up to the first error.
    fn step_all(&mut self, actions: &[Action]) -> Result<()> {
        actions.iter().try_for_each(|&action| self.step(action).map(drop))
    }

    /// As [`step`](Self::step), and also returns the game's events as JSON.
    fn step_with_events(&mut self, action: Action) -> Result<(Transition, Vec<Value>)>;

    /// Computes the observation and the legal-action mask.
    fn observe(&mut self) -> Observation<'_>;

    /// The actions that the mask allows, in order.
    fn legal_actions(&self) -> Vec<Action>;

    /// The current episode.
    fn episode(&self) -> Episode;

    /// What the game looks like now.
    fn scene(&self) -> Scene;

    /// Describes a legal action in words, for a game whose action names are not enough.
    fn explain(&self, action: Action) -> Option<String>;

    /// The state as JSON: in the game's file format, if it has one.
    fn describe(&self) -> Value;

    /// The XXH3 hash of the state's canonical encoding.
    fn state_hash(&self) -> u64;

    /// Runs the game's solver from the current state. Future random events come from `seed`, so the
    /// solver cannot see the real ones. The time limit is ignored.
    fn solve(&self, budget: &Budget, seed: u64) -> Solution;

    /// As [`solve`](Self::solve), but returns only the actions to play before searching again. See
    /// [`Solver::plan`](crate::Solver::plan).
    fn plan(&self, budget: &Budget, seed: u64) -> Vec<Action>;

    /// Lets the solver play, with `budget` for each plan, and returns its actions. It stops at the
    /// end of the episode, after `max_steps`, or when it finds no plan.
    fn play_solver(&mut self, budget: &Budget, max_steps: usize) -> Result<Vec<Action>> {
        let (mut actions, mut plan, mut rng) = (Vec::new(), Vec::new().into_iter(), Rng::new(0));
        while !self.episode().status.is_over() && actions.len() < max_steps {
            if plan.len() == 0 {
                plan = self.plan(budget, rng.next_u64()).into_iter();
            }
            let Some(action) = plan.next() else { break };
            self.step(action)?;
            actions.push(action);
        }
        Ok(actions)
    }

    /// Saves the whole state, including the random state that fixes later episodes.
    fn snapshot(&self) -> Snapshot;

    /// Returns to a snapshot of one environment that had the same game, options and levels.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<()>;

    /// An independent copy. `Box<dyn Env>` is `Clone` through this.
    fn duplicate(&self) -> Box<dyn Env>;

    /// A copy whose future random events come from `seed` (a determinization). A search may step it
    /// without learning the real future.
    fn imagine(&self, seed: u64) -> Box<dyn Env>;

    /// A simulator that starts from this state, and whose future random events come from `seed`.
    /// By default it is that of the task's own environment, restored from a snapshot of this one.
    fn simulator(&self, seed: u64) -> Result<Box<dyn Simulator>> {
        let mut env = self.task().env(0);
        env.restore(&self.snapshot())?;
        env.simulator(seed)
    }
}

impl Clone for Box<dyn Env> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}
