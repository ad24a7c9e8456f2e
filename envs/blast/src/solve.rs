//! The best way to play out a tray, over every order and position.
//!
//! Two shortcuts spare most of the plain search. Placements that clear nothing can be made in any
//! order, and equal pieces can be swapped, so one order of each is enough. And the last piece is not
//! tried corner by corner: shifts give the corners where it clears enough to matter.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use bitgym_gym::{Action, Isa};

use crate::board::{Gaps, indices, pairs, quality};
use crate::piece::{Piece, Profile};
use crate::rules::{SLOTS, State, Table};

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
    #[inline(always)]
    fn after(mut self, slot: usize, piece: &Piece, at: usize) -> Self {
        let lines = self.table.put(piece, at);
        self.points += u64::from(piece.size());
        if lines.any() {
            self.points += self.table.clear(lines, &mut ());
            self.lines += lines.count();
        }
        let path = self.path << 8 | (64 * slot + at) as u32;
        Self { placed: self.placed + 1, path, left: self.left ^ 1 << slot, ..self }
    }

    fn round(&self) -> Round {
        let Self { table: Table { board, jewels, .. }, points, lines, placed, path, .. } = *self;
        let actions =
            (0..placed).rev().map(|age| Action::from((path >> (8 * age)) as u8)).collect();
        Round { actions, placed, lines, points, board, jewels, quality: quality(board) }
    }
}

/// What a search keeps of the nodes that it meets.
trait Keeper {
    fn meet(&mut self, node: &Node);

    /// The corners at which the last piece might give a node worth meeting.
    fn worth_trying(&self, node: &Node, piece: &Piece, profile: &Profile) -> u64;
}

struct Search<'a, K> {
    tray: &'a [Piece; SLOTS],
    profiles: [Profile; SLOTS],
    /// For each slot, a bit for each earlier one that holds the same piece.
    twins: [u64; SLOTS],
    keeper: K,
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
        let left = slots(&|i| tray[i].cells != 0);
        let start = Node { table: state.table, points: 0, lines: 0, placed: 0, path: 0, left };
        let mut search = Self { tray, profiles, twins, keeper, nodes: 0 };
        // Three levels are spelt out, since recursion could not be compiled for each instruction set.
        search.visit(
            &start,
            0,
            #[inline(always)]
            |search, one, quiet| {
                search.visit(
                    one,
                    quiet,
                    #[inline(always)]
                    |search, two, _| search.visit(two, 0, |_, _, _| {}),
                );
            },
        );
        search
    }

    /// Meets a node and goes on from it. If the placement before cleared nothing, `quiet` has a bit
    /// for each earlier slot: where those clear nothing either, they have been tried first.
    #[inline(always)]
    fn visit(&mut self, node: &Node, quiet: u64, mut deeper: impl FnMut(&mut Self, &Node, u64)) {
        self.nodes += 1;
        self.keeper.meet(node);
        let board = node.table.board;
        if node.left.is_power_of_two() {
            let slot = node.left.trailing_zeros() as usize;
            let piece = &self.tray[slot];
            let corners =
                self.keeper.worth_trying(node, piece, &self.profiles[slot]) & piece.fits(board);
            for at in indices(corners) {
                self.nodes += 1;
                self.keeper.meet(&node.after(slot, piece, at));
            }
            return;
        }
        for slot in indices(node.left) {
            if self.twins[slot] & node.left != 0 {
                continue;
            }
            let piece = &self.tray[slot];
            let mut corners = piece.fits(board);
            if quiet >> slot & 1 != 0 {
                corners &= self.profiles[slot].completes(&Gaps::of(board))[0];
            }
            for at in indices(corners) {
                let next = node.after(slot, piece, at);
                deeper(self, &next, if next.lines == node.lines { (1 << slot) - 1 } else { 0 });
            }
        }
    }
}

/// Keeps the best node, by points if `POINTS`, else by lines.
struct Best<const POINTS: bool> {
    node: Option<Node>,
    /// What comes before quality.
    rank: (u64, u32),
    quality: u32,
}

impl<const POINTS: bool> Best<POINTS> {
    const NONE: Self = Self { node: None, rank: (0, 0), quality: 0 };

    #[inline(always)]
    fn rank(placed: u32, lines: u32, points: u64) -> (u64, u32) {
        if POINTS { (points, placed) } else { (placed.into(), lines) }
    }
}

impl<const POINTS: bool> Keeper for Best<POINTS> {
    #[inline(always)]
    fn meet(&mut self, node: &Node) {
        let rank = Self::rank(node.placed, node.lines, node.points);
        if rank >= self.rank {
            // A board always has an empty cell, so the first node has a quality above 0.
            let quality = quality(node.table.board);
            if (rank, quality) > (self.rank, self.quality) {
                *self = Self { node: Some(*node), rank, quality };
            }
        }
    }

    #[inline(always)]
    fn worth_trying(&self, node: &Node, piece: &Piece, profile: &Profile) -> u64 {
        // With no clear, the piece takes its own cells and at least the pairs between them.
        let board = node.table.board;
        let rank = Self::rank(node.placed + 1, node.lines, node.points + u64::from(piece.size()));
        let loss = || 128 * piece.size() + pairs(piece.cells);
        if rank > self.rank || rank == self.rank && quality(board) > self.quality + loss() {
            return u64::MAX;
        }
        let lines = if POINTS { 1 } else { self.rank.1.saturating_sub(node.lines).clamp(1, 3) };
        profile.completes(&Gaps::of(board))[lines as usize - 1]
    }
}

/// The best round, and the number of positions that were looked at.
pub(crate) fn best_round(state: &State, objective: Objective, isa: Isa) -> (Round, u64) {
    #[inline(always)]
    fn run<const POINTS: bool>(state: &State) -> (Round, u64) {
        let search = Search::run(state, Best::<POINTS>::NONE);
        (search.keeper.node.expect("the start itself is a round").round(), search.nodes)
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
}

pub(crate) fn end_boards(state: &State) -> Vec<Round> {
    let ends = Ends { tray: &state.tray, nodes: Vec::new(), known: HashMap::new() };
    Search::run(state, ends).keeper.nodes.iter().map(Node::round).collect()
}
