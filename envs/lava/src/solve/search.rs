//! Breadth-first search over world states, one layer at a time.
//!
//! A layer is cut into chunks. Worker threads expand chunks while the calling thread stores the
//! successors of earlier chunks. It stores them in order, so the result does not depend on threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::thread;

use bitgym_gym::{Action, BudgetTracker, Dir, Solution, Status};

use super::expand::{LayerChunk, LayerContext};
use super::visited::VisitedSet;
use super::winnable::{RelaxedGame, WinnableCells};
use super::world::{Positions, WorldState};
use crate::board::Board;
use crate::rules::State;

/// The positions in a chunk: few enough that their successors stay in the L2 cache.
const CHUNK_STATES: usize = 1024;
/// The chunks per thread that are expanded each time the workers are spawned.
const CHUNKS_PER_THREAD: usize = 16;
/// Storing is serial and is nearly half of the work, so more threads would only wait.
const MAX_THREADS: usize = 3;

pub(super) enum SearchOutcome {
    Won(Vec<Action>),
    /// Every position was visited.
    Exhausted,
    /// There is no win within the depth limit.
    Limited,
}

pub(super) struct LayeredSearch<'a, const N: usize> {
    relaxed: &'a RelaxedGame<'a, N>,
    visited: VisitedSet<N>,
    /// Spare chunks, kept for their allocations.
    chunks: Vec<LayerChunk<N>>,
    is_limited: bool,
    pub tracker: BudgetTracker,
}

/// The positions with a winning move, if any. The error is the result to give for a spent budget.
type LayerResult<const N: usize> = Result<Option<Positions<N>>, Box<Solution>>;

impl<'a, const N: usize> LayeredSearch<'a, N> {
    pub(super) fn new(relaxed: &'a RelaxedGame<'a, N>, tracker: BudgetTracker) -> Self {
        let (visited, chunks) = Default::default();
        Self { relaxed, visited, chunks, is_limited: false, tracker }
    }

    pub(super) fn run(
        &mut self,
        winnable: Option<&WinnableCells<N>>,
    ) -> Result<SearchOutcome, Box<Solution>> {
        let start = &self.relaxed.puzzle.board;
        self.visited.begin(Positions { world: WorldState::of(start, 0), cells: start.player });
        self.is_limited = false;
        for moves in 0.. {
            let layer = self.visited.close_layer();
            if layer.is_empty() {
                break;
            }
            let ctx = LayerContext { relaxed: self.relaxed, winnable, moves: moves + 1 };
            let winner = match self.tracker.threads().min(MAX_THREADS) {
                threads if threads == 1 || layer.len() < CHUNK_STATES => {
                    self.expand_serially(layer, &ctx)?
                }
                threads => self.expand_in_parallel(threads, layer, &ctx)?,
            };
            if let Some(winner) = winner {
                return Ok(SearchOutcome::Won(self.backtrack(winner, moves)));
            }
        }
        Ok(if self.is_limited { SearchOutcome::Limited } else { SearchOutcome::Exhausted })
    }

    fn expand_serially(
        &mut self,
        mut layer: Range<usize>,
        ctx: &LayerContext<'_, N>,
    ) -> LayerResult<N> {
        while let Some(mut chunk) = self.take_chunk(&mut layer) {
            chunk.expand(ctx);
            if let winner @ Some(_) = self.store_chunk(chunk, ctx)? {
                return Ok(winner);
            }
        }
        Ok(None)
    }

    fn expand_in_parallel(
        &mut self,
        threads: usize,
        mut layer: Range<usize>,
        ctx: &LayerContext<'_, N>,
    ) -> LayerResult<N> {
        let mut expanded = Vec::new();
        while !(layer.is_empty() && expanded.is_empty()) {
            let window = self.window(threads, ctx);
            let mut fresh = Vec::from_iter((0..window).map_while(|_| self.take_chunk(&mut layer)));
            let workers = (threads - 1).min(fresh.len());
            let queue = Mutex::new(fresh.iter_mut());
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let work = || std::iter::from_fn(next).for_each(|chunk| chunk.expand(ctx));
            let result = thread::scope(|scope| {
                // If a worker cannot be spawned, the calling thread does its share.
                (0..workers).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
                let mut kept = expanded.drain(..).map(|b| self.store_chunk(b, ctx));
                let result = kept.find_map(Result::transpose);
                work();
                result
            });
            if result.is_some() {
                return result.transpose();
            }
            expanded = fresh;
        }
        Ok(None)
    }

    fn take_chunk(&mut self, layer: &mut Range<usize>) -> Option<LayerChunk<N>> {
        if Range::is_empty(layer) {
            return None;
        }
        let (mut chunk, mut states) = (self.chunks.pop().unwrap_or_default(), 0);
        chunk.sources.clear();
        while states < CHUNK_STATES
            && let Some(visit) = layer.next()
        {
            states += self.visited.cells(visit).count();
            chunk.sources.push(self.visited.positions(visit));
        }
        Some(chunk)
    }

    /// How many chunks to expand ahead. Their memory is not charged to the budget, or the thread
    /// count would decide when memory runs out. So they only use what the budget has to spare.
    fn window(&mut self, threads: usize, ctx: &LayerContext<'_, N>) -> usize {
        let wanted = threads * CHUNKS_PER_THREAD;
        // Each position takes one source entry and at most four successors. The same amount again
        // is reserved for the store to grow.
        let max = 2 * wanted * 5 * CHUNK_STATES;
        let bytes = self.bytes_with(0, ctx).saturating_add(2 * max * size_of::<Positions<N>>());
        if self.tracker.spend(0, bytes).is_ok() {
            return wanted;
        }
        self.chunks.truncate(1);
        1
    }

    fn bytes_with(&self, more: usize, ctx: &LayerContext<'_, N>) -> usize {
        let table = ctx.winnable.map_or(0, WinnableCells::bytes);
        self.visited.bytes_with(more).saturating_add(table)
    }

    /// Charges a chunk to the budget, and stores its successors.
    fn store_chunk(&mut self, chunk: LayerChunk<N>, ctx: &LayerContext<'_, N>) -> LayerResult<N> {
        let bytes = self.bytes_with(chunk.found.len(), ctx).saturating_add(chunk.bytes());
        self.tracker.spend(chunk.states, bytes)?;
        if chunk.wins {
            return Ok(chunk.sources.last().copied());
        }
        self.visited.add(&chunk.found);
        self.is_limited |= chunk.is_limited;
        self.chunks.push(chunk);
        Ok(None)
    }

    /// The moves of the win that ends from `last`. No parent links are stored, so each earlier move
    /// is recovered by replaying the real rules from the layer before.
    fn backtrack(&self, last: Positions<N>, moves: usize) -> Vec<Action> {
        let RelaxedGame { grid, puzzle, .. } = *self.relaxed;
        let play = |world: &WorldState<N>, player, dir| {
            let board = Board { player, ..world.board(self.relaxed) };
            let mut state = State::new(grid, puzzle, board, world.clock);
            let status = state.allows(dir).then(|| state.advance(grid, dir, &mut ()));
            (status, WorldState::of(&state.board, state.clock.into()))
        };
        let mut tries = last.cells.singles().flat_map(|cell| Dir::ALL.map(|dir| (cell, dir)));
        let winning =
            tries.find(|&(cell, dir)| play(&last.world, cell, dir).0 == Some(Status::Won));
        let (mut cell, dir) = winning.expect("the search follows the rules");
        let (mut world, mut actions) = (last.world, vec![dir as Action]);
        for layer in (0..moves).rev().map(|moves| self.visited.layer(moves)) {
            let behind = grid.shifts(cell);
            let leads_here = |visit: usize| {
                let mut tries =
                    Dir::ALL.into_iter().map(|dir| (behind[dir.opposite() as usize], dir));
                tries.find_map(|(from, dir)| {
                    let is_beside = from.meets(self.visited.cells(visit));
                    let before = is_beside.then(|| self.visited.positions(visit).world)?;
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
