//! A lower bound on the pushes that are left: the cheapest assignment of boxes to targets.

use bitgym_gym::{Bits, Grid};

use super::deadlocks::pulled;
use crate::board::Board;

/// The cost of a target that a box cannot reach. No sum of real distances is as large.
const UNREACHABLE: i32 = 1 << 20;

pub(super) struct Matching {
    count: usize,
    /// `[cell][target]`: the pushes that would take a lone box from the one to the other.
    pushes: Vec<i32>,
    /// The Hungarian method's dual variables, and each target's box. Boxes and targets count from 1
    /// here, and target 0 holds the box that is being added.
    box_potentials: Vec<i32>,
    target_potentials: Vec<i32>,
    assigned: Vec<usize>,
    cells: Vec<usize>,
    columns: Vec<Column>,
}

/// A target's place in the search for the shortest augmenting path.
#[derive(Clone, Copy)]
struct Column {
    slack: i32,
    previous: usize,
    is_visited: bool,
}

impl Matching {
    pub(super) fn new<const N: usize>(grid: &Grid<N>, board: &Board<N>) -> Self {
        let (count, floor) = (board.targets.count(), board.floor(grid));
        let mut pushes = vec![UNREACHABLE; grid.size().area() * count];
        for (target, mut newest) in board.targets.singles().enumerate() {
            let (mut seen, mut distance) = (newest, 0);
            while newest.any() {
                newest.indices().for_each(|cell| pushes[cell * count + target] = distance);
                newest = pulled(grid, floor, newest) - seen;
                (seen, distance) = (seen | newest, distance + 1);
            }
        }
        let (box_potentials, target_potentials, assigned, cells, columns) = Default::default();
        Self { count, pushes, box_potentials, target_potentials, assigned, cells, columns }
    }

    /// The bound, or `None` if the boxes cannot all have a target of their own.
    pub(super) fn bound<const N: usize>(&mut self, boxes: Bits<N>) -> Option<u32> {
        self.cells.clear();
        self.cells.extend([0].into_iter().chain(boxes.indices()));
        reset(&mut self.box_potentials, self.count, 0);
        reset(&mut self.target_potentials, self.count, 0);
        reset(&mut self.assigned, self.count, 0);
        for added in 1..=self.count {
            self.assign(added);
            // The potential of target 0 is minus the cost so far.
            if self.target_potentials[0] <= -UNREACHABLE {
                return None;
            }
        }
        Some(self.target_potentials[0].unsigned_abs())
    }

    /// Gives one more box a target, along the cheapest chain of reassignments.
    fn assign(&mut self, added: usize) {
        let Self { count, box_potentials, target_potentials, assigned, columns, .. } = self;
        reset(columns, *count, Column { slack: i32::MAX, previous: 0, is_visited: false });
        assigned[0] = added;
        let mut target = 0;
        while assigned[target] != 0 {
            columns[target].is_visited = true;
            let (own, mut least, mut nearest) = (assigned[target], i32::MAX, 0);
            let costs = &self.pushes[self.cells[own] * *count..][..*count];
            for (other, column) in columns.iter_mut().enumerate().filter(|(_, it)| !it.is_visited) {
                let slack = costs[other - 1] - box_potentials[own] - target_potentials[other];
                if slack < column.slack {
                    (column.slack, column.previous) = (slack, target);
                }
                if column.slack < least {
                    (least, nearest) = (column.slack, other);
                }
            }
            for (other, column) in columns.iter_mut().enumerate() {
                if column.is_visited {
                    box_potentials[assigned[other]] += least;
                    target_potentials[other] -= least;
                } else {
                    column.slack -= least;
                }
            }
            target = nearest;
        }
        while target != 0 {
            let previous = columns[target].previous;
            (assigned[target], target) = (assigned[previous], previous);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.pushes[..])
    }
}

/// Fills a list with an entry for 0, and one for each of `count` boxes or targets.
fn reset<T: Clone>(list: &mut Vec<T>, count: usize, value: T) {
    list.clear();
    list.resize(count + 1, value);
}
