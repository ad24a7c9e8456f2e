//! A solver's labels for the steps of a shard.

use std::io;

use bitgym_gym::{Action, Env};

/// What a solver knows of the state before a step.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StepLabel {
    winnable: Option<bool>,
    moves_to_win: Option<u32>,
    best_actions: Vec<Action>,
}

impl StepLabel {
    /// Whether a win is still possible, in how many moves, and the actions that start such a win.
    /// `None` is for what is not known.
    pub fn new(
        winnable: Option<bool>,
        moves_to_win: Option<u32>,
        best_actions: Vec<Action>,
    ) -> Self {
        Self { winnable, moves_to_win, best_actions }
    }
}

/// Gives a label for each of a batch of states, in order.
pub trait Labeller: FnMut(&[Box<dyn Env>]) -> bitgym_gym::Result<Vec<StepLabel>> {}

impl<L: FnMut(&[Box<dyn Env>]) -> bitgym_gym::Result<Vec<StepLabel>>> Labeller for L {}

/// The label arrays of a shard. States are queued in `waiting` and labelled in batches.
#[derive(Default)]
pub(super) struct LabelColumns {
    waiting: Vec<Box<dyn Env>>,
    pub winnable: Vec<i8>,
    pub moves_to_win: Vec<i32>,
    pub best_actions: Vec<bool>,
}

impl LabelColumns {
    /// Enough states to keep many cores busy.
    const BATCH: usize = 4096;

    pub(super) fn add(&mut self, env: &dyn Env, labeller: &mut impl Labeller) -> io::Result<()> {
        self.waiting.push(env.duplicate());
        if self.waiting.len() < Self::BATCH { Ok(()) } else { self.flush(labeller) }
    }

    pub(super) fn flush(&mut self, labeller: &mut impl Labeller) -> io::Result<()> {
        let labels = labeller(&self.waiting).map_err(io::Error::other)?;
        if labels.len() != self.waiting.len() {
            let (labels, states) = (labels.len(), self.waiting.len());
            return Err(io::Error::other(format!("got {labels} labels for {states} states")));
        }
        for (env, label) in self.waiting.drain(..).zip(labels) {
            self.winnable.push(label.winnable.map_or(-1, i8::from));
            self.moves_to_win.push(label.moves_to_win.map_or(-1, u32::cast_signed));
            let is_best = |action| label.best_actions.contains(&(action as Action));
            self.best_actions.extend((0..env.task().spaces().actions).map(is_best));
        }
        Ok(())
    }
}
