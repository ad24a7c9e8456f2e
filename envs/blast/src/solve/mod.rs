//! The best way to play out a tray, over every order and position.
//!
//! Three shortcuts spare most of the plain search. Placements that clear nothing can be made in any
//! order, and equal pieces can be swapped, so one order of each is enough. The last piece is not
//! tried corner by corner: shifts give the corners where it clears enough to matter. And the piece
//! before it is only placed where such a corner remains ([`sieve`]).

mod sieve;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use bitgym_gym::{Action, Isa};

use self::sieve::{Bar, Sieve};
use crate::board::{Gaps, indices, mask, pairs, quality};
use crate::piece::{Piece, Profile};
use crate::state::{SLOTS, State, Table};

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
    /// How many there are.
    pub placed: u32,
    /// The lines that they clear.
    pub lines: u32,
    /// The points that they score.
    pub points: u64,
    /// The blocks that are left.
    pub board: u64,
    /// Those of the blocks that carry a jewel.
    pub jewels: u64,
    /// 128 for each empty cell, and 1 for each pair of them that lie side by side.
    pub quality: u32,
}

/// The game after some placements.
#[derive(Clone, Copy)]
struct Node {
    table: Table,
    points: u64,
    lines: u32,
    placed: u32,
    /// The actions so far, a byte each, the latest lowest.
    path: u32,
    /// A bit for each slot whose piece is still to place.
    left: u64,
}

impl Node {
    /// Unless it is `scored`, only the blocks and the lines are kept up.
    #[inline(always)]
    fn after(mut self, slot: usize, piece: &Piece, at: usize, scored: bool) -> Self {
        let lines = self.table.put(piece, at);
        self.lines += lines.count();
        if scored {
            self.points += u64::from(piece.size());
            self.points += if lines.any() { self.table.clear(lines, &mut ()) } else { 0 };
        } else {
            self.table.board &= !lines.cells();
        }
        let path = self.path << 8 | (64 * slot + at) as u32;
        Self { placed: self.placed + 1, path, left: self.left ^ 1 << slot, ..self }
    }

    #[inline(always)]
    fn start(state: &State) -> Self {
        let left = (0..SLOTS).map(|slot| u64::from(state.tray[slot].cells != 0) << slot).sum();
        Self { table: state.table, points: 0, lines: 0, placed: 0, path: 0, left }
    }

    #[inline(always)]
    fn way(&self) -> Way {
        Way { path: self.path, placed: self.placed }
    }

    /// For a node that is scored.
    fn round(&self) -> Round {
        let Self { table: Table { board, jewels, .. }, points, lines, placed, .. } = *self;
        let actions = self.way().actions().collect();
        Round { actions, placed, lines, points, board, jewels, quality: quality(board) }
    }
}

/// The placements that lead to a node.
#[derive(Clone, Copy)]
struct Way {
    path: u32,
    placed: u32,
}

impl Way {
    fn actions(self) -> impl Iterator<Item = Action> {
        (0..self.placed).rev().map(move |age| Action::from((self.path >> (8 * age)) as u8))
    }

    /// Plays it again, with scoring.
    fn end(self, state: &State) -> Node {
        self.actions().fold(Node::start(state), |node, action| {
            let (slot, at) = (usize::from(action) / 64, usize::from(action) % 64);
            node.after(slot, &state.tray[slot], at, true)
        })
    }
}

/// What a search keeps of the nodes that it meets.
trait Keeper {
    /// Whether it reads points or jewels.
    const SCORES: bool;

    fn meet(&mut self, node: &Node);

    /// The corners at which the last piece might give a node worth meeting.
    fn worth_trying(&self, node: &Node, piece: &Piece, profile: &Profile) -> u64;

    /// What two more pieces of these cells must do to be worth trying, if anything.
    fn bar(&self, node: &Node, cells: [u64; 2]) -> Option<Bar>;
}

struct Search<'a, K> {
    tray: &'a [Piece; SLOTS],
    profiles: [Profile; SLOTS],
    /// For each slot, a bit for each earlier one that holds the same piece.
    twins: [u64; SLOTS],
    keeper: K,
    sieve: Sieve,
    nodes: u64,
}

impl<'a, K: Keeper> Search<'a, K> {
    /// Shows the keeper every position that the tray can lead to, unless it is not worth trying.
    #[inline(always)]
    fn run(state: &'a State, keeper: K) -> Self {
        let tray = &state.tray;
        let slots =
            |holds: &dyn Fn(usize) -> bool| (0..SLOTS).map(|i| u64::from(holds(i)) << i).sum();
        let twins = [0, 1, 2].map(|slot| slots(&|i| i < slot && tray[i] == tray[slot]));
        let profiles = tray.map(|piece| Profile::of(piece.cells));
        let start = Node::start(state);
        let mut search = Self { tray, profiles, twins, keeper, sieve: Sieve::new(), nodes: 0 };
        if start.left.count_ones() < 2 {
            search.finish(&start, None);
        } else if start.left.count_ones() == 2 {
            search.place_two(&start, 0);
        } else {
            search.meet(&start);
            for slot in search.slots(&start) {
                for at in indices(tray[slot].fits(start.table.board)) {
                    let next = start.after(slot, &tray[slot], at, K::SCORES);
                    search.place_two(&next, if next.lines == 0 { (1 << slot) - 1 } else { 0 });
                }
            }
        }
        search
    }

    #[inline(always)]
    fn meet(&mut self, node: &Node) {
        self.nodes += 1;
        self.keeper.meet(node);
    }

    /// Those whose piece is still to place, but only the first of equal ones.
    #[inline(always)]
    fn slots(&self, node: &Node) -> impl Iterator<Item = usize> + use<K> {
        let (twins, left) = (self.twins, node.left);
        indices(left).map(|slot| slot % SLOTS).filter(move |&slot| twins[slot] & left == 0)
    }

    /// Goes on from a node with two pieces left. If the placement before cleared nothing, `quiet`
    /// has a bit for each earlier slot: where those clear nothing either, they have been tried first.
    #[inline(always)]
    fn place_two(&mut self, node: &Node, quiet: u64) {
        self.meet(node);
        let (board, tray) = (node.table.board, self.tray);
        let gaps = Gaps::of(board);
        for slot in self.slots(node) {
            let (piece, last) = (&tray[slot], (node.left ^ 1 << slot).trailing_zeros() as usize);
            let [clearing, double, _] = self.profiles[slot].completes(&gaps);
            let mut corners = piece.fits(board) & (clearing | mask(quiet >> slot & 1 == 0));
            // For a corner or two, the sieve costs more than it saves.
            let sifts = corners.count_ones() > 2
                && !tray[last].is_irregular()
                && self.profiles[last].is_usual();
            let bar =
                sifts.then(|| self.keeper.bar(node, [piece.cells, tray[last].cells])).flatten();
            if let Some(bar) = bar {
                let placements = (board, piece.cells, corners & !double);
                let last = (&tray[last], &self.profiles[last]);
                corners &= double | self.sieve.sift(placements, last, bar);
            }
            for at in indices(corners) {
                let known = bar.and_then(|_| self.sieve.last_corners(at));
                self.finish(&node.after(slot, piece, at, K::SCORES), known);
            }
        }
    }

    /// Goes on from a node with at most one piece left, whose corners worth trying may be `known`.
    #[inline(always)]
    fn finish(&mut self, node: &Node, known: Option<u64>) {
        self.meet(node);
        let slot = node.left.trailing_zeros() as usize;
        let Some(piece) = self.tray.get(slot) else { return };
        let corners = match known {
            Some(corners) => corners,
            None => {
                piece.fits(node.table.board)
                    & self.keeper.worth_trying(node, piece, &self.profiles[slot])
            }
        };
        for at in indices(corners) {
            self.meet(&node.after(slot, piece, at, K::SCORES));
        }
    }
}

/// Keeps the best node, by points if `POINTS`, else by lines.
struct Best<const POINTS: bool> {
    way: Way,
    /// What comes before quality.
    rank: (u64, u32),
    quality: u32,
}

impl<const POINTS: bool> Best<POINTS> {
    const NONE: Self = Self { way: Way { path: 0, placed: 0 }, rank: (0, 0), quality: 0 };

    #[inline(always)]
    fn rank(placed: u32, lines: u32, points: u64) -> (u64, u32) {
        if POINTS { (points, placed) } else { (placed.into(), lines) }
    }

    /// The lines, from 1 to 3, that a last placement must clear if it is to matter by clearing.
    #[inline(always)]
    fn lines_needed(&self, node: &Node) -> usize {
        if POINTS { 1 } else { self.rank.1.saturating_sub(node.lines).clamp(1, 3) as usize }
    }
}

impl<const POINTS: bool> Keeper for Best<POINTS> {
    const SCORES: bool = POINTS;

    #[inline(always)]
    fn meet(&mut self, node: &Node) {
        let rank = Self::rank(node.placed, node.lines, node.points);
        if rank >= self.rank {
            let quality = quality(node.table.board);
            if (rank, quality) > (self.rank, self.quality) {
                *self = Self { way: node.way(), rank, quality };
            }
        }
    }

    #[inline(always)]
    fn worth_trying(&self, node: &Node, piece: &Piece, profile: &Profile) -> u64 {
        let (board, cells) = (node.table.board, piece.cells);
        let rank = Self::rank(node.placed + 1, node.lines, node.points + u64::from(piece.size()));
        if rank > self.rank {
            return u64::MAX;
        }
        let mut corners = profile.completes(&Gaps::of(board))[self.lines_needed(node) - 1];
        if rank == self.rank
            && let spare @ 1.. = quality(board).saturating_sub(self.quality + least_loss(cells))
        {
            corners |= sieve::snug(board, cells, spare);
        }
        corners
    }

    #[inline(always)]
    fn bar(&self, node: &Node, [next, last]: [u64; 2]) -> Option<Bar> {
        let points = node.points + u64::from(next.count_ones() + last.count_ones());
        let rank = Self::rank(node.placed + 2, node.lines, points);
        let quality = if rank == self.rank { self.quality + least_loss(last) } else { u32::MAX };
        (rank <= self.rank).then(|| Bar { lines: self.lines_needed(node), quality })
    }
}

/// With no clear, a piece takes from the quality its own cells and the pairs between them.
#[inline(always)]
fn least_loss(cells: u64) -> u32 {
    128 * cells.count_ones() + pairs(cells)
}

/// The best round, and the number of positions that were looked at.
pub(crate) fn best_round(state: &State, objective: Objective, isa: Isa) -> (Round, u64) {
    #[inline(always)]
    fn run<const POINTS: bool>(state: &State) -> (Round, u64) {
        let search = Search::run(state, Best::<POINTS>::NONE);
        (search.keeper.way.end(state).round(), search.nodes)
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

/// Keeps each board on which a round ends, with the way there that scores most.
struct Ends<'a> {
    tray: &'a [Piece; SLOTS],
    nodes: Vec<Node>,
    /// A board, its jewels and the number placed, with its index in `nodes`.
    known: HashMap<(u64, u64, u32), usize>,
}

impl Keeper for Ends<'_> {
    const SCORES: bool = true;

    fn meet(&mut self, node: &Node) {
        let Table { board, jewels, .. } = node.table;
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

    fn worth_trying(&self, _: &Node, _: &Piece, _: &Profile) -> u64 {
        u64::MAX
    }

    fn bar(&self, _: &Node, _: [u64; 2]) -> Option<Bar> {
        None
    }
}

pub(crate) fn end_boards(state: &State) -> Vec<Round> {
    let ends = Ends { tray: &state.tray, nodes: Vec::new(), known: HashMap::new() };
    Search::run(state, ends).keeper.nodes.iter().map(Node::round).collect()
}
