//! The exact round solver, which finds the best way to play a tray in any order and position.
//!
//! It prunes the exhaustive search in three ways. Placements that clear nothing commute, and equal
//! pieces can be swapped, so one order of each is enough. The last piece is only tried at corners
//! where it clears enough lines to matter, which shifts find all at once. The second to last piece
//! is only placed where such a corner remains ([`sieve`]).

mod sieve;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use bitgym_gym::{Action, Isa};

use self::sieve::{Sieve, Threshold};
use crate::board::{Gaps, indices, mask, pairs, quality};
use crate::piece::{LineCounts, Piece};
use crate::state::{Playfield, SLOTS, State};

/// What makes one round better than another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// The most pieces placed, then the most lines, then the highest quality.
    Lines,
    /// The most points, then the most pieces placed, then the highest quality.
    Points,
}

/// One way to play out a tray. A board is 64 bits, and cell `(x, y)` is bit `8 × y + x`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Round {
    /// The placements, as actions.
    pub actions: Vec<Action>,
    /// The number of placements.
    pub placed: u32,
    /// The lines that they clear.
    pub lines: u32,
    /// The points that they score.
    pub points: u64,
    /// The blocks that are left.
    pub board: u64,
    /// The blocks that carry a jewel.
    pub jewels: u64,
    /// The [`quality`] of the board that is left.
    pub quality: u32,
}

/// The game after some placements.
#[derive(Clone, Copy)]
struct RoundNode {
    field: Playfield,
    points: u64,
    lines: u32,
    placed: u32,
    /// The actions so far, one per byte, with the latest in the lowest byte.
    path: u32,
    /// A bit for each slot whose piece is still to place.
    left: u64,
}

impl RoundNode {
    /// The node after a placement. Unless `scored`, it updates only the blocks and the line count.
    #[inline(always)]
    fn after(mut self, slot: usize, piece: &Piece, at: usize, scored: bool) -> Self {
        let lines = self.field.put(piece, at);
        self.lines += lines.count();
        if scored {
            self.points += u64::from(piece.size());
            self.points += if lines.any() { self.field.clear(lines, &mut ()) } else { 0 };
        } else {
            self.field.board &= !lines.cells();
        }
        let path = self.path << 8 | (64 * slot + at) as u32;
        Self { placed: self.placed + 1, path, left: self.left ^ 1 << slot, ..self }
    }

    #[inline(always)]
    fn start(state: &State) -> Self {
        let left = (0..SLOTS).map(|slot| u64::from(state.tray[slot].cells != 0) << slot).sum();
        Self { field: state.field, points: 0, lines: 0, placed: 0, path: 0, left }
    }

    #[inline(always)]
    fn path(&self) -> ActionPath {
        ActionPath { path: self.path, placed: self.placed }
    }

    /// The node must have been reached with scoring on.
    fn round(&self) -> Round {
        let Self { field: Playfield { board, jewels, .. }, points, lines, placed, .. } = *self;
        let actions = self.path().actions().collect();
        Round { actions, placed, lines, points, board, jewels, quality: quality(board) }
    }
}

/// The placements that lead to a node.
#[derive(Clone, Copy)]
struct ActionPath {
    path: u32,
    placed: u32,
}

impl ActionPath {
    fn actions(self) -> impl Iterator<Item = Action> {
        (0..self.placed).rev().map(move |age| Action::from((self.path >> (8 * age)) as u8))
    }

    /// Replays the placements with scoring on.
    fn end(self, state: &State) -> RoundNode {
        self.actions().fold(RoundNode::start(state), |node, action| {
            let (slot, at) = (usize::from(action) / 64, usize::from(action) % 64);
            node.after(slot, &state.tray[slot], at, true)
        })
    }
}

/// Decides which nodes a search keeps, and so which it may prune.
trait Collector {
    /// Whether it needs points or jewels, which cost time to track.
    const SCORES: bool;

    fn visit(&mut self, node: &RoundNode);

    /// The corners at which the last piece might lead to a node that is kept.
    fn worth_trying(&self, node: &RoundNode, piece: &Piece, counts: &LineCounts) -> u64;

    /// What the last two pieces, with these cells, must achieve to be kept. `None` prunes nothing.
    fn threshold(&self, node: &RoundNode, cells: [u64; 2]) -> Option<Threshold>;
}

struct RoundSearch<'a, K> {
    tray: &'a [Piece; SLOTS],
    counts: [LineCounts; SLOTS],
    /// For each slot, a bit for each earlier one that holds the same piece.
    duplicates: [u64; SLOTS],
    collector: K,
    sieve: Sieve,
    nodes: u64,
}

impl<'a, K: Collector> RoundSearch<'a, K> {
    /// Passes every position that the tray can lead to, and that is not pruned, to the collector.
    #[inline(always)]
    fn run(state: &'a State, collector: K) -> Self {
        let tray = &state.tray;
        let slots =
            |holds: &dyn Fn(usize) -> bool| (0..SLOTS).map(|i| u64::from(holds(i)) << i).sum();
        let duplicates = [0, 1, 2].map(|slot| slots(&|i| i < slot && tray[i] == tray[slot]));
        let counts = tray.map(|piece| LineCounts::of(piece.cells));
        let start = RoundNode::start(state);
        let mut search =
            Self { tray, counts, duplicates, collector, sieve: Sieve::new(), nodes: 0 };
        if start.left.count_ones() < 2 {
            search.finish(&start, None);
        } else if start.left.count_ones() == 2 {
            search.place_two(&start, 0);
        } else {
            search.visit(&start);
            for slot in search.slots(&start) {
                for at in indices(tray[slot].fits(start.field.board)) {
                    let next = start.after(slot, &tray[slot], at, K::SCORES);
                    search.place_two(&next, if next.lines == 0 { (1 << slot) - 1 } else { 0 });
                }
            }
        }
        search
    }

    #[inline(always)]
    fn visit(&mut self, node: &RoundNode) {
        self.nodes += 1;
        self.collector.visit(node);
    }

    /// The slots that still hold a piece. Of equal pieces, only the first is listed.
    #[inline(always)]
    fn slots(&self, node: &RoundNode) -> impl Iterator<Item = usize> + use<K> {
        let (duplicates, left) = (self.duplicates, node.left);
        indices(left).map(|slot| slot % SLOTS).filter(move |&slot| duplicates[slot] & left == 0)
    }

    /// Expands a node with two pieces left. If the previous placement cleared nothing, `quiet` has
    /// a bit for each earlier slot. Those slots' non-clearing placements were tried in the other
    /// order.
    #[inline(always)]
    fn place_two(&mut self, node: &RoundNode, quiet: u64) {
        self.visit(node);
        let (board, tray) = (node.field.board, self.tray);
        let gaps = Gaps::of(board);
        for slot in self.slots(node) {
            let (piece, last) = (&tray[slot], (node.left ^ 1 << slot).trailing_zeros() as usize);
            let [clearing, double, _] = self.counts[slot].completes(&gaps);
            let mut corners = piece.fits(board) & (clearing | mask(quiet >> slot & 1 == 0));
            // For a corner or two, the sieve costs more than it saves.
            let sifts = corners.count_ones() > 2
                && !tray[last].is_irregular()
                && self.counts[last].is_usual();
            let threshold = sifts
                .then(|| self.collector.threshold(node, [piece.cells, tray[last].cells]))
                .flatten();
            if let Some(threshold) = threshold {
                let placements = (board, piece.cells, corners & !double);
                let last = (&tray[last], &self.counts[last]);
                corners &= double | self.sieve.sift(placements, last, threshold);
            }
            for at in indices(corners) {
                let known = threshold.and_then(|_| self.sieve.last_corners(at));
                self.finish(&node.after(slot, piece, at, K::SCORES), known);
            }
        }
    }

    /// Expands a node with at most one piece left. `known` is that piece's corners worth trying, if
    /// the sieve has found them.
    #[inline(always)]
    fn finish(&mut self, node: &RoundNode, known: Option<u64>) {
        self.visit(node);
        let slot = node.left.trailing_zeros() as usize;
        let Some(piece) = self.tray.get(slot) else { return };
        let corners = match known {
            Some(corners) => corners,
            None => {
                piece.fits(node.field.board)
                    & self.collector.worth_trying(node, piece, &self.counts[slot])
            }
        };
        for at in indices(corners) {
            self.visit(&node.after(slot, piece, at, K::SCORES));
        }
    }
}

/// Keeps the best node, by points if `POINTS`, else by lines.
struct BestRound<const POINTS: bool> {
    path: ActionPath,
    /// The objective's first two criteria. Quality breaks ties.
    rank: (u64, u32),
    quality: u32,
}

impl<const POINTS: bool> BestRound<POINTS> {
    const NONE: Self = Self { path: ActionPath { path: 0, placed: 0 }, rank: (0, 0), quality: 0 };

    #[inline(always)]
    fn rank(placed: u32, lines: u32, points: u64) -> (u64, u32) {
        if POINTS { (points, placed) } else { (placed.into(), lines) }
    }

    /// How many lines, from 1 to 3, the last placement must clear to rival the best round.
    #[inline(always)]
    fn lines_needed(&self, node: &RoundNode) -> usize {
        if POINTS { 1 } else { self.rank.1.saturating_sub(node.lines).clamp(1, 3) as usize }
    }
}

impl<const POINTS: bool> Collector for BestRound<POINTS> {
    const SCORES: bool = POINTS;

    #[inline(always)]
    fn visit(&mut self, node: &RoundNode) {
        let rank = Self::rank(node.placed, node.lines, node.points);
        if rank >= self.rank {
            let quality = quality(node.field.board);
            if (rank, quality) > (self.rank, self.quality) {
                *self = Self { path: node.path(), rank, quality };
            }
        }
    }

    #[inline(always)]
    fn worth_trying(&self, node: &RoundNode, piece: &Piece, counts: &LineCounts) -> u64 {
        let (board, cells) = (node.field.board, piece.cells);
        let rank = Self::rank(node.placed + 1, node.lines, node.points + u64::from(piece.size()));
        if rank > self.rank {
            return u64::MAX;
        }
        let mut corners = counts.completes(&Gaps::of(board))[self.lines_needed(node) - 1];
        if rank == self.rank
            && let spare @ 1.. = quality(board).saturating_sub(self.quality + least_loss(cells))
        {
            corners |= sieve::tight_corners(board, cells, spare);
        }
        corners
    }

    #[inline(always)]
    fn threshold(&self, node: &RoundNode, [next, last]: [u64; 2]) -> Option<Threshold> {
        let points = node.points + u64::from(next.count_ones() + last.count_ones());
        let rank = Self::rank(node.placed + 2, node.lines, points);
        let quality = if rank == self.rank { self.quality + least_loss(last) } else { u32::MAX };
        (rank <= self.rank).then(|| Threshold { lines: self.lines_needed(node), quality })
    }
}

/// The least quality that a placement costs if it clears nothing: its cells and their own pairs.
#[inline(always)]
fn least_loss(cells: u64) -> u32 {
    128 * cells.count_ones() + pairs(cells)
}

/// The best round, and the number of positions that were looked at.
pub(crate) fn best_round(state: &State, objective: Objective, isa: Isa) -> (Round, u64) {
    #[inline(always)]
    fn run<const POINTS: bool>(state: &State) -> (Round, u64) {
        let search = RoundSearch::run(state, BestRound::<POINTS>::NONE);
        (search.collector.path.end(state).round(), search.nodes)
    }
    match objective {
        Objective::Lines => isa.run(
            #[inline(always)]
            || run::<false>(state),
        ),
        Objective::Points => isa.run(
            #[inline(always)]
            || run::<true>(state),
        ),
    }
}

/// Keeps each board on which a round can end, with the best scoring way to reach it.
struct EndBoards<'a> {
    tray: &'a [Piece; SLOTS],
    nodes: Vec<RoundNode>,
    /// Maps a board, its jewels and the number of pieces placed to an index in `nodes`.
    known: HashMap<(u64, u64, u32), usize>,
}

impl Collector for EndBoards<'_> {
    const SCORES: bool = true;

    fn visit(&mut self, node: &RoundNode) {
        let Playfield { board, jewels, .. } = node.field;
        if indices(node.left).any(|slot| self.tray[slot].fits(board) != 0) {
            return;
        }
        match self.known.entry((board, jewels, node.placed)) {
            Entry::Occupied(known) if self.nodes[*known.get()].points < node.points => {
                self.nodes[*known.get()] = *node;
            }
            Entry::Occupied(_) => {}
            Entry::Vacant(place) => {
                place.insert(self.nodes.len());
                self.nodes.push(*node);
            }
        }
    }

    fn worth_trying(&self, _: &RoundNode, _: &Piece, _: &LineCounts) -> u64 {
        u64::MAX
    }

    fn threshold(&self, _: &RoundNode, _: [u64; 2]) -> Option<Threshold> {
        None
    }
}

pub(crate) fn end_boards(state: &State) -> Vec<Round> {
    let ends = EndBoards { tray: &state.tray, nodes: Vec::new(), known: HashMap::new() };
    RoundSearch::run(state, ends).collector.nodes.iter().map(RoundNode::round).collect()
}
