//! Breadth-first search over worlds, a layer at a time.
//!
//! A layer is cut into batches. Any thread makes their moves, while the caller stores what the
//! batches before them found. It stores in their order, so the threads change no result.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::thread;

use bitgym_gym::{Action, BudgetTracker, Dir, Solution, Status};

use super::expand::{Batch, Turn};
use super::reach::{Reach, Relaxed};
use super::store::Store;
use super::world::{Positions, World};
use crate::board::Board;
use crate::rules::State;

/// The states of a batch. What they lead to stays in the second-level cache.
const BATCH_STATES: usize = 1024;
/// The batches for each thread between two starts of the helpers.
const BATCHES_A_THREAD: usize = 16;
/// Storing is nearly half of the work and is not shared, so more would only wait.
const MOST_THREADS: usize = 3;

pub(super) enum Ending {
    Won(Vec<Action>),
    /// Every position was visited.
    Exhausted,
    /// There is no win within the limit.
    Limited,
}

pub(super) struct Search<'a, const N: usize> {
    relaxed: &'a Relaxed<'a, N>,
    store: Store<N>,
    /// Those that are not in use.
    batches: Vec<Batch<N>>,
    is_limited: bool,
}

/// Positions that have a winning move, if there were any, or the answer to a spent budget.
type Finding<const N: usize> = Result<Option<Positions<N>>, Box<Solution>>;

impl<'a, const N: usize> Search<'a, N> {
    pub(super) fn new(relaxed: &'a Relaxed<'a, N>) -> Self {
        Self { relaxed, store: Store::default(), batches: Vec::new(), is_limited: false }
    }

    pub(super) fn run(
        &mut self,
        reach: Option<&Reach<N>>,
        meter: &mut BudgetTracker,
    ) -> Result<Ending, Box<Solution>> {
        let start = &self.relaxed.plan.board;
        self.store.begin(Positions { world: World::of(start, 0), cells: start.player });
        self.is_limited = false;
        for moves in 0.. {
            let layer = self.store.close_layer();
            if layer.is_empty() {
                break;
            }
            let turn = Turn { relaxed: self.relaxed, reach, moves: moves + 1 };
            let winner = match meter.threads().min(MOST_THREADS) {
                threads if threads == 1 || layer.len() < BATCH_STATES => {
                    self.alone(layer, &turn, meter)?
                }
                threads => self.together(threads, layer, &turn, meter)?,
            };
            if let Some(winner) = winner {
                return Ok(Ending::Won(self.retrace(winner, moves)));
            }
        }
        Ok(if self.is_limited { Ending::Limited } else { Ending::Exhausted })
    }

    fn alone(
        &mut self,
        mut layer: Range<usize>,
        turn: &Turn<'_, N>,
        meter: &mut BudgetTracker,
    ) -> Finding<N> {
        while let Some(mut batch) = self.take_batch(&mut layer) {
            batch.expand(turn);
            if let winner @ Some(_) = self.keep(batch, turn, meter)? {
                return Ok(winner);
            }
        }
        Ok(None)
    }

    fn together(
        &mut self,
        threads: usize,
        mut layer: Range<usize>,
        turn: &Turn<'_, N>,
        meter: &mut BudgetTracker,
    ) -> Finding<N> {
        let mut expanded = Vec::new();
        while !(layer.is_empty() && expanded.is_empty()) {
            let window = self.window(threads, turn, meter);
            let mut fresh = Vec::from_iter((0..window).map_while(|_| self.take_batch(&mut layer)));
            let helpers = (threads - 1).min(fresh.len());
            let queue = Mutex::new(fresh.iter_mut());
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let work = || std::iter::from_fn(next).for_each(|batch| batch.expand(turn));
            let finding = thread::scope(|scope| {
                // The caller does the work of a helper that cannot be started.
                (0..helpers).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
                let mut kept = expanded.drain(..).map(|b| self.keep(b, turn, meter));
                let finding = kept.find_map(Result::transpose);
                work();
                finding
            });
            if finding.is_some() {
                return finding.transpose();
            }
            expanded = fresh;
        }
        Ok(None)
    }

    fn take_batch(&mut self, layer: &mut Range<usize>) -> Option<Batch<N>> {
        if Range::is_empty(layer) {
            return None;
        }
        let (mut batch, mut states) = (self.batches.pop().unwrap_or_default(), 0);
        batch.sources.clear();
        while states < BATCH_STATES
            && let Some(visit) = layer.next()
        {
            states += self.store.cells(visit).count();
            batch.sources.push(self.store.positions(visit));
        }
        Some(batch)
    }

    /// How many batches to expand while as many are stored. They are not charged for, or the threads
    /// would decide when memory runs out. So they are only taken from what the budget has to spare.
    fn window(&mut self, threads: usize, turn: &Turn<'_, N>, meter: &mut BudgetTracker) -> usize {
        let wanted = threads * BATCHES_A_THREAD;
        // Each state is a source at most, and leads to four more at most. As much again is left for
        // the store to grow.
        let most = 2 * wanted * 5 * BATCH_STATES;
        let bytes = self.bytes_with(0, turn).saturating_add(2 * most * size_of::<Positions<N>>());
        if meter.spend(0, bytes).is_ok() {
            return wanted;
        }
        self.batches.truncate(1);
        1
    }

    fn bytes_with(&self, more: usize, turn: &Turn<'_, N>) -> usize {
        self.store.bytes_with(more).saturating_add(turn.reach.map_or(0, Reach::bytes))
    }

    /// Pays for a batch, and stores what it found.
    fn keep(
        &mut self,
        batch: Batch<N>,
        turn: &Turn<'_, N>,
        meter: &mut BudgetTracker,
    ) -> Finding<N> {
        let bytes = self.bytes_with(batch.found.len(), turn).saturating_add(batch.bytes());
        meter.spend(batch.states, bytes)?;
        if batch.wins {
            return Ok(batch.sources.last().copied());
        }
        self.store.add(&batch.found);
        self.is_limited |= batch.is_limited;
        self.batches.push(batch);
        Ok(None)
    }

    /// The moves of the win that was found from `last`. No links to parents are stored: each
    /// earlier move is found again by playing the real rules from the layer before.
    fn retrace(&self, last: Positions<N>, moves: usize) -> Vec<Action> {
        let Relaxed { grid, plan, .. } = *self.relaxed;
        let play = |world: &World<N>, player, dir| {
            let board = Board { player, ..world.board(self.relaxed) };
            let mut state = State::new(grid, plan, board, world.clock);
            let status = state.allows(dir).then(|| state.advance(grid, dir, &mut ()));
            (status, World::of(&state.board, state.clock.into()))
        };
        let mut tries = last.cells.singles().flat_map(|cell| Dir::ALL.map(|dir| (cell, dir)));
        let winning =
            tries.find(|&(cell, dir)| play(&last.world, cell, dir).0 == Some(Status::Won));
        let (mut cell, dir) = winning.expect("the search follows the rules");
        let (mut world, mut actions) = (last.world, vec![dir as Action]);
        for layer in (0..moves).rev().map(|moves| self.store.layer(moves)) {
            let behind = grid.shifts(cell);
            let leads_here = |visit: usize| {
                let mut tries =
                    Dir::ALL.into_iter().map(|dir| (behind[dir.opposite() as usize], dir));
                tries.find_map(|(from, dir)| {
                    let is_beside = from.meets(self.store.cells(visit));
                    let before = is_beside.then(|| self.store.positions(visit).world)?;
                    let boxes = before.boxes() ^ world.boxes();
                    let leads = (boxes.is_empty() || boxes.meets(cell))
                        && play(&before, from, dir) == (Some(Status::Playing), world);
                    leads.then_some((before, from, dir))
                })
            };
            let step = layer.into_iter().find_map(leads_here);
            let (before, from, dir) = step.expect("every visit came from the layer before");
            (world, cell) = (before, from);
            actions.push(dir as Action);
        }
        actions.reverse();
        actions
    }
}
