//! A solver that is exact in moves: A* over pushes.
//!
//! A node is the position right after a push, and an edge is a shortest walk followed by a push. The
//! [matching bound](matching) changes by at most 1 with a push, so it is consistent, and the first
//! win that leaves the queue is a shortest one. Positions with a [stuck box](deadlocks) are dropped.

mod deadlocks;
mod matching;

use std::iter::successors;

use bitgym_gym::{Action, Bits, Budget, BudgetTracker, Dir, Grid, Solution, Verdict};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

pub(crate) use self::deadlocks::Deadlocks;
use self::matching::Matching;
use crate::board::Board;

const NO_PARENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    /// An index into [`Search::arrangements`].
    arrangement: u32,
    parent: u32,
    moves: u32,
    player: u16,
}

struct Search<'a, const N: usize> {
    grid: &'a Grid<N>,
    floor: Bits<N>,
    deadlocks: Deadlocks<'a, N>,
    matching: Matching,
    tracker: BudgetTracker,
    /// Each arrangement of the boxes with its bound. Several nodes share one.
    arrangements: Vec<(Bits<N>, u32)>,
    /// The index of each arrangement that was met, or `None` if it cannot be won.
    indices: HashMap<Bits<N>, Option<u32>>,
    nodes: Vec<Node>,
    /// The fewest moves that are known to lead to each arrangement and cell of the player.
    best: HashMap<(u32, u16), u32>,
    /// The open nodes, by their moves plus their bound.
    queue: Vec<Vec<u32>>,
    max_moves: usize,
}

/// A shortest win of at most `max_moves` moves.
pub(crate) fn shortest_win<const N: usize>(
    grid: &Grid<N>,
    board: &Board<N>,
    max_moves: usize,
    budget: &Budget,
) -> Solution {
    let mut search = Search {
        grid,
        floor: board.floor(grid),
        deadlocks: Deadlocks::new(grid, board),
        matching: Matching::new(grid, board),
        tracker: budget.start(),
        arrangements: Vec::new(),
        indices: HashMap::new(),
        nodes: Vec::new(),
        best: HashMap::new(),
        queue: Vec::new(),
        max_moves,
    };
    search.run(board).unwrap_or_else(|unknown| *unknown)
}

impl<const N: usize> Search<'_, N> {
    fn run(&mut self, start: &Board<N>) -> Result<Solution, Box<Solution>> {
        self.open(start.boxes, start.player, NO_PARENT, 0)?;
        let mut estimate = 0;
        while let Some(bucket) = self.queue.get_mut(estimate) {
            // The newest node of a bucket tends to be the deepest, and so the nearest to a win.
            let Some(index) = bucket.pop() else {
                estimate += 1;
                continue;
            };
            let Node { arrangement, moves, player, .. } = self.nodes[index as usize];
            let (boxes, bound) = self.arrangements[arrangement as usize];
            if bound == 0 {
                let (actions, pushes) = self.actions_to(index);
                let solution = Solution::new(Verdict::Solved, actions, self.tracker.states());
                return Ok(solution.with("pushes", pushes));
            }
            if self.best[&(arrangement, player)] == moves {
                self.tracker.spend(1, self.bytes())?;
                self.expand(index, boxes, Bits::single(player.into()), moves)?;
            }
        }
        let reason = match self.grid.cells(self.deadlocks.stuck(start.boxes)).next() {
            Some(cell) => format!("the box at {cell} can never reach a target"),
            None if self.arrangements.is_empty() => "the boxes cannot each reach a target".into(),
            None => "no sequence of pushes wins".into(),
        };
        Ok(Solution::new(Verdict::Unsolvable, Vec::new(), self.tracker.states()).because(reason))
    }

    /// Opens the position after each push that the player can walk to.
    fn expand(
        &mut self,
        parent: u32,
        boxes: Bits<N>,
        player: Bits<N>,
        mut moves: u32,
    ) -> Result<(), Box<Solution>> {
        let (grid, free) = (self.grid, self.floor - boxes);
        let before_free = grid.shifts(free & self.deadlocks.live);
        let (mut newest, mut unseen) = (player, free - player);
        while newest.any() {
            let ahead = grid.shifts(newest);
            moves += 1;
            for (index, dir) in Dir::ALL.into_iter().enumerate() {
                for pushed in (ahead[index] & boxes & before_free[index ^ 2]).singles() {
                    self.open(boxes ^ pushed ^ grid.shift(pushed, dir), pushed, parent, moves)?;
                }
            }
            newest = Bits::union(ahead) & unseen;
            unseen -= newest;
        }
        Ok(())
    }

    fn open(
        &mut self,
        boxes: Bits<N>,
        player: Bits<N>,
        parent: u32,
        moves: u32,
    ) -> Result<(), Box<Solution>> {
        let Some(arrangement) = self.arrangement(boxes)? else { return Ok(()) };
        let estimate = (moves + self.arrangements[arrangement as usize].1) as usize;
        let player = player.indices().next().unwrap_or_default() as u16;
        let best = self.best.entry((arrangement, player)).or_insert(u32::MAX);
        if moves < *best && estimate <= self.max_moves {
            *best = moves;
            self.queue.resize_with(self.queue.len().max(estimate + 1), Vec::new);
            self.queue[estimate].push(self.nodes.len() as u32);
            self.nodes.push(Node { arrangement, parent, moves, player });
        }
        Ok(())
    }

    fn arrangement(&mut self, boxes: Bits<N>) -> Result<Option<u32>, Box<Solution>> {
        let entry = match self.indices.entry(boxes) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(entry) => entry,
        };
        let is_free = self.deadlocks.stuck(boxes).is_empty();
        let bound = is_free.then(|| self.matching.bound(boxes)).flatten();
        let index = *entry.insert(bound.map(|_| self.arrangements.len() as u32));
        self.arrangements.extend(bound.map(|bound| (boxes, bound)));
        // A matching of many boxes takes as long as many states, and must not outlast a time limit.
        self.tracker.spend(boxes.count().pow(2) / 64, 0)?;
        Ok(index)
    }

    /// The actions from the start to a node, and how many of them are pushes.
    fn actions_to(&self, last: u32) -> (Vec<Action>, usize) {
        let back = successors(Some(self.nodes[last as usize]), |node| {
            self.nodes.get(node.parent as usize).copied()
        });
        let (path, grid, mut actions) = (Vec::from_iter(back), self.grid, Vec::new());
        for (after, before) in path.iter().zip(&path[1..]) {
            let [boxes, earlier] =
                [after, before].map(|node| self.arrangements[node.arrangement as usize].0);
            let mut cell = Bits::single(after.player.into());
            let push = direction(grid, cell, boxes - earlier);
            actions.push(push as Action);
            cell = grid.shift(cell, push.opposite());

            // The cells within 0, 1, 2, ... moves of where the walk begins.
            let grow = |near: &Bits<N>| Some(*near | grid.beside(*near) & (self.floor - earlier));
            let within = successors(Some(Bits::single(before.player.into())), grow);
            let within = Vec::from_iter(within.take_while(|near| !near.meets(cell)));
            for &near in within.iter().rev() {
                let back = direction(grid, cell, near);
                actions.push(back.opposite() as Action);
                cell = grid.shift(cell, back);
            }
        }
        actions.reverse();
        (actions, path.len() - 1)
    }

    /// Twice what the containers hold, since they grow by doubling.
    fn bytes(&self) -> usize {
        let each_node = size_of::<Node>() + size_of::<u32>() + size_of::<((u32, u16), u32)>();
        let each_arrangement = 2 * size_of::<(Bits<N>, Option<u32>)>();
        2 * (self.nodes.len() * each_node + self.indices.len() * each_arrangement)
            + self.matching.bytes()
    }
}

/// A direction that leads from `cell` into `cells`, which must be beside it.
fn direction<const N: usize>(grid: &Grid<N>, cell: Bits<N>, cells: Bits<N>) -> Dir {
    let leads_there = |&dir: &Dir| grid.shift(cell, dir).meets(cells);
    Dir::ALL.into_iter().find(leads_there).expect("the cells are neighbours")
}
