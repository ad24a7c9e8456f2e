//! Solvers: their budgets, their results, and the default breadth-first search.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Action, CancelFlag, Encoder, Game, Status};

/// How much a search may spend before it answers [`Verdict::Unknown`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    states: u64,
    time: Option<Duration>,
    memory: u64,
    threads: usize,
    pub(crate) cancel: CancelFlag,
}

impl Default for Budget {
    /// 2 GB of memory, one thread, and no other limit.
    fn default() -> Self {
        Self {
            states: u64::MAX,
            time: None,
            memory: 2_000_000_000,
            threads: 1,
            cancel: CancelFlag::default(),
        }
    }
}

impl Budget {
    /// Limits the states visited. Unlike a time limit, this gives the same answer everywhere.
    pub fn states(self, states: u64) -> Self {
        Self { states, ..self }
    }

    /// Limits the wall-clock time.
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Limits the bytes that the search holds.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Lets a search use up to `threads` threads, the caller's included. The solution does not
    /// depend on the number.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Ends the search soon after another thread or a signal handler sets `flag`. The flag is
    /// `'static` so that a budget stays `Copy`; [`Box::leak`] makes one at run time.
    pub fn cancel_on(self, flag: &'static AtomicBool) -> Self {
        Self { cancel: CancelFlag::new(flag), ..self }
    }

    /// Starts the clock.
    pub fn start(&self) -> BudgetTracker {
        let deadline = self.time.and_then(|time| Instant::now().checked_add(time));
        BudgetTracker { budget: *self, deadline, states: 0, next_check: 0 }
    }
}

/// A [`Budget`] that is being spent.
#[derive(Debug)]
pub struct BudgetTracker {
    budget: Budget,
    deadline: Option<Instant>,
    states: u64,
    next_check: u64,
}

impl BudgetTracker {
    /// The clock and the cancel flag are read once in this many states.
    const CHECK_INTERVAL: u64 = 4096;

    /// Counts `states` more states, and checks that holding `bytes` is allowed. Past any limit it
    /// fails with the [`Verdict::Unknown`] solution that the search should return.
    #[inline]
    pub fn spend(&mut self, states: usize, bytes: usize) -> Result<(), Box<Solution>> {
        self.states += states as u64;
        let reason = if self.states > self.budget.states {
            "the state budget ran out"
        } else if bytes as u64 > self.budget.memory {
            "the memory budget ran out"
        } else if self.states < self.next_check {
            return Ok(());
        } else if self.budget.cancel.is_set() {
            "the search was cancelled"
        } else if self.is_past_deadline() {
            "the time budget ran out"
        } else {
            return Ok(());
        };
        Err(Box::new(Solution::new(Verdict::Unknown, Vec::new(), self.states).because(reason)))
    }

    /// The states counted so far.
    pub fn states(&self) -> u64 {
        self.states
    }

    /// How many threads the search may use.
    pub fn threads(&self) -> usize {
        self.budget.threads
    }

    fn is_past_deadline(&mut self) -> bool {
        self.next_check = self.states + Self::CHECK_INTERVAL;
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// What a search found out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It found best play.
    Solved,
    /// It proved that there is no win.
    Unsolvable,
    /// Its budget ran out, or an incomplete search found nothing.
    Unknown,
}

/// The answer of a search.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// What was found out.
    pub verdict: Verdict,
    /// Best play if solved, else empty.
    pub actions: Vec<Action>,
    /// How many states were visited.
    pub states: u64,
    /// Why there is no solution, in words.
    pub reason: Option<String>,
    /// Figures that only this game's solver has.
    pub details: Map<String, Value>,
    has_par: bool,
}

impl Solution {
    /// An answer with no reason and no details.
    pub fn new(verdict: Verdict, actions: Vec<Action>, states: u64) -> Self {
        Self { verdict, actions, states, reason: None, details: Map::new(), has_par: true }
    }

    /// Adds the reason.
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// Marks the solution's length as not being a par, as on a level that only a timer ends.
    pub fn without_par(self) -> Self {
        Self { has_par: false, ..self }
    }

    /// Adds a figure to the details.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }

    /// The length of best play, if it was found.
    pub fn par(&self) -> Option<u32> {
        (self.verdict == Verdict::Solved && self.has_par).then_some(self.actions.len() as u32)
    }
}

/// Best play for a [`Game`]. The states given have been [reseeded](Game::reseed), and are not over
/// unless the game has no win.
pub trait Solver: Game {
    /// Searches from `state`. The default is a breadth-first search for a shortest win, which suits
    /// small games.
    fn solve(&self, level: &Self::Level, state: &Self::State, budget: &Budget) -> Solution {
        breadth_first(self, level, state, budget)
    }

    /// The actions to play before searching again, or none if there is no plan. A game with random
    /// events returns only the actions that those cannot invalidate.
    fn plan(&self, level: &Self::Level, state: &Self::State, budget: &Budget) -> Vec<Action> {
        self.solve(level, state, budget).actions
    }
}

/// A shortest win by plain breadth-first search, which uses nothing but the rules.
fn breadth_first<G: Game>(
    game: &G,
    level: &G::Level,
    start: &G::State,
    budget: &Budget,
) -> Solution {
    let (mut tracker, mut key) = (budget.start(), Encoder::default());
    let mut seen = HashSet::<Box<[u8]>>::new();
    // Each state, with the index of its parent and the action that led to it.
    let mut nodes: Vec<(G::State, usize, Action)> = vec![(*start, 0, 0)];
    let mut visited = 0;
    while let Some(&(state, ..)) = nodes.get(visited) {
        // Twice the size, since both containers grow by doubling.
        let each = 2 * (size_of_val(&nodes[0]) + size_of::<Box<[u8]>>()) + key.bytes().len();
        if let Err(unknown) = tracker.spend(1, nodes.len() * each) {
            return *unknown;
        }
        for action in 0..G::ACTIONS as Action {
            let mut next = state;
            let outcome = game.step(level, &mut next, action, &mut ());
            if outcome.status == Status::Won {
                let back = std::iter::successors(Some(visited), |&i| Some(nodes[i].1));
                let mut actions = vec![action];
                actions.extend(back.take_while(|&i| i != 0).map(|i| nodes[i].2));
                actions.reverse();
                return Solution::new(Verdict::Solved, actions, tracker.states());
            }
            if outcome.legal && outcome.status == Status::Playing {
                key.clear();
                game.encode(level, &next, &mut key);
                if seen.insert(key.bytes().into()) {
                    nodes.push((next, visited, action));
                }
            }
        }
        visited += 1;
    }
    Solution::new(Verdict::Unsolvable, Vec::new(), tracker.states()).because("no line of play wins")
}
