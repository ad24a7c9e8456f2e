//! Breadth-first search over worlds, each with the set of cells where the player can be.

use bitgym_gym::{Action, Bits, Dir, Grid, Meter, Solution, Status};
use hashbrown::HashTable;

use super::reach::{Reach, Relaxed};
use crate::board::{Board, Plan};
use crate::rules::State;

/// A position without its player. Goals, cracked walls and doors follow from walls and clock.
#[derive(Clone, Copy, PartialEq, Eq)]
struct World<const N: usize> {
    /// Walls, boxes, lava and water never share a cell, so three layers tell them apart: see
    /// [`World::of`].
    matter: [Bits<N>; 3],
    orbs: Bits<N>,
    clock: u8,
}

impl<const N: usize> World<N> {
    #[inline(always)]
    fn of(board: &Board<N>, clock: usize) -> Self {
        let matter = [board.walls | board.lava, board.walls | board.water, board.boxes];
        Self { matter, orbs: board.orbs, clock: clock as u8 }
    }

    #[inline(always)]
    fn hash(&self) -> u32 {
        let words = self.matter.iter().chain([&self.orbs]).flat_map(|bits| bits.0);
        let mix = |hash: u64, word: u64| {
            let wide = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            (wide >> 64) as u64 ^ wide as u64
        };
        (words.fold(u64::from(self.clock) << 56 | 1, mix) >> 16) as u32
    }
}

struct Node<const N: usize> {
    world: World<N>,
    /// Every cell where the player has been in this world.
    seen: Bits<N>,
    /// Its latest entry in `Search::visits`.
    visit: u32,
}

/// The cells of a world that are first reached after some number of moves.
#[derive(Clone, Copy)]
struct Visit<const N: usize> {
    node: u32,
    cells: Bits<N>,
}

pub(super) enum Ending {
    Won(Vec<Action>),
    /// Every position was visited.
    Exhausted,
    /// There is no win within the limit.
    Limited,
}

pub(super) struct Search<'a, const N: usize> {
    grid: &'a Grid<N>,
    plan: &'a Plan<N>,
    relaxed: &'a Relaxed<'a, N>,
    nodes: Vec<Node<N>>,
    /// A world's hash and its index in `nodes`. With the hash at hand, growing reads no node.
    table: HashTable<(u32, u32)>,
    visits: Vec<Visit<N>>,
    /// Where the visits after each number of moves start. The last layer is being filled.
    layers: Vec<usize>,
    limited: bool,
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Grows by a quarter and not by doubling, so that a memory budget is mostly used.
#[inline(always)]
fn append<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact((items.len() / 4).max(256));
    }
    items.push(item);
}

impl<'a, const N: usize> Search<'a, N> {
    pub(super) fn new(grid: &'a Grid<N>, plan: &'a Plan<N>, relaxed: &'a Relaxed<'a, N>) -> Self {
        let (nodes, table, visits, layers) = Default::default();
        Self { grid, plan, relaxed, nodes, table, visits, layers, limited: false }
    }

    pub(super) fn run(
        &mut self,
        reach: Option<&Reach<N>>,
        meter: &mut Meter,
    ) -> Result<Ending, Box<Solution>> {
        self.nodes.clear();
        self.table.clear();
        self.visits.clear();
        (self.layers, self.limited) = (vec![0], false);
        self.visit(World::of(&self.plan.board, 0), self.plan.board.player);
        for moves in 0.. {
            let layer = self.layers[moves]..self.visits.len();
            if layer.is_empty() {
                break;
            }
            self.layers.push(layer.end);
            for index in layer {
                let visit = self.visits[index];
                meter.spend(
                    visit.cells.count(),
                    self.bytes().saturating_add(reach.map_or(0, Reach::bytes)),
                )?;
                if self.expand(visit, moves, reach) {
                    return Ok(Ending::Won(self.retrace(visit, moves)));
                }
            }
        }
        Ok(if self.limited { Ending::Limited } else { Ending::Exhausted })
    }

    /// What the search would hold after growing once more.
    #[inline(always)]
    fn bytes(&self) -> usize {
        if self.visits.len() > u32::MAX as usize / 2 {
            return usize::MAX;
        }
        let lists = size_of_val(self.nodes.as_slice()) + size_of_val(self.visits.as_slice());
        let doubling = self.table.len() + 4 * 64 * N > self.table.capacity();
        lists + lists / 4 + self.table.allocation_size() * if doubling { 3 } else { 1 }
    }

    #[inline(always)]
    fn board(&self, world: &World<N>) -> Board<N> {
        let ([hot, wet, boxes], start) = (world.matter, &self.plan.board);
        let walls = hot & wet;
        Board {
            player: Bits::EMPTY,
            goals: start.goals - walls,
            walls,
            cracked: start.cracked - walls,
            boxes,
            lava: hot - walls,
            water: wet - walls,
            orbs: world.orbs,
            doors: self.relaxed.doors_after(world.clock.into()),
        }
    }

    /// Makes every move from every cell of a visit. Returns true if one of them wins.
    #[inline(always)]
    fn expand(&mut self, visit: Visit<N>, moves: usize, reach: Option<&Reach<N>>) -> bool {
        let board = self.board(&self.nodes[visit.node as usize].world);
        let (solid, ahead) = (board.solid(), self.grid.shifts(visit.cells));
        let steps = (ahead[0] | ahead[1] | ahead[2] | ahead[3]) - solid - board.boxes - board.lava;
        let mut won = self.arrive(board, steps - board.orbs, moves + 1, reach);
        for orb in (steps & board.orbs).singles() {
            won |= self.arrive(Board { orbs: board.orbs - orb, ..board }, orb, moves + 1, reach);
        }
        for (ahead, dir) in ahead.into_iter().zip(Dir::ALL) {
            for first in (ahead & board.boxes).singles() {
                let front = board.past_boxes(self.grid, first, dir) - solid;
                if front.any() {
                    let mut pushed = Board { orbs: board.orbs - first, ..board };
                    pushed.push(first, front);
                    won |= self.arrive(pushed, first, moves + 1, reach);
                }
            }
        }
        won
    }

    /// Finishes the `moves`-th move, which has put the player in one of `cells`.
    #[inline]
    fn arrive(
        &mut self,
        mut board: Board<N>,
        cells: Bits<N>,
        moves: usize,
        reach: Option<&Reach<N>>,
    ) -> bool {
        if board.wins_at(cells) {
            return true;
        }
        let in_time =
            reach.map_or(cells, |r| cells & r.cells(moves, self.relaxed.subset(board.orbs)));
        self.limited |= in_time != cells;
        if in_time.any() {
            board.flow(self.grid);
            let alive = in_time - board.lava - board.walls;
            if alive.any() && !board.is_ruined() {
                self.visit(World::of(&board, moves.min(self.relaxed.last_door())), alive);
            }
        }
        false
    }

    /// Adds to the last layer those of `cells` that are new in `world`.
    #[inline(always)]
    fn visit(&mut self, world: World<N>, cells: Bits<N>) {
        let Self { nodes, table, visits, layers, .. } = self;
        let (hash, visit) = (world.hash(), visits.len() as u32);
        let is_it = |&(h, node): &(u32, u32)| h == hash && nodes[node as usize].world == world;
        let Some(&(_, node)) = table.find(spread(hash), is_it) else {
            let node = nodes.len() as u32;
            table.insert_unique(spread(hash), (hash, node), |&(hash, _)| spread(hash));
            append(nodes, Node { world, seen: cells, visit });
            return append(visits, Visit { node, cells });
        };
        let known = &mut nodes[node as usize];
        let cells = cells - known.seen;
        known.seen |= cells;
        if known.visit as usize >= layers[layers.len() - 1] {
            visits[known.visit as usize].cells |= cells;
        } else if cells.any() {
            known.visit = visit;
            append(visits, Visit { node, cells });
        }
    }

    /// The moves of the win that was found from `last`. No links to parents are stored: each
    /// earlier move is found again by playing the real rules from the layer before.
    fn retrace(&self, last: Visit<N>, moves: usize) -> Vec<Action> {
        let play = |node: u32, player, dir| {
            let world = &self.nodes[node as usize].world;
            let board = Board { player, ..self.board(world) };
            let mut state = State::new(self.grid, self.plan, board, world.clock);
            let status = state.allows(dir).then(|| state.advance(self.grid, dir, &mut ()));
            (status, World::of(&state.board, state.clock.into()))
        };
        let mut tries = last.cells.singles().flat_map(|cell| Dir::ALL.map(|dir| (cell, dir)));
        let winning = tries.find(|&(cell, dir)| play(last.node, cell, dir).0 == Some(Status::Won));
        let (mut cell, dir) = winning.expect("the search follows the rules");
        let (mut node, mut actions) = (last.node, vec![dir as Action]);
        for layer in self.layers[..=moves].windows(2).rev() {
            let (world, behind) = (self.nodes[node as usize].world, self.grid.shifts(cell));
            let leads_here = |visit: &Visit<N>| {
                let boxes = || self.nodes[visit.node as usize].world.matter[2] ^ world.matter[2];
                let mut tries = Dir::ALL.into_iter().map(|dir| (behind[dir.back() as usize], dir));
                let found = tries.find(|&(from, dir)| {
                    from.meets(visit.cells)
                        && (boxes().is_empty() || boxes().meets(cell))
                        && play(visit.node, from, dir) == (Some(Status::Playing), world)
                });
                found.map(|(from, dir)| (visit.node, from, dir))
            };
            let step = self.visits[layer[0]..layer[1]].iter().find_map(leads_here);
            let (before, from, dir) = step.expect("every visit came from the layer before");
            (node, cell) = (before, from);
            actions.push(dir as Action);
        }
        actions.reverse();
        actions
    }
}
