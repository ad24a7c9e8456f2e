//! A* over the landmarks, which finds the order in which to visit keys, doors and prisoners.
//!
//! Opening a door costs a step, so the open doors are part of a search state, and a plan with many
//! doors would have a state for each way through them. Dominance pruning avoids that: a state is
//! dropped if another with the same keys and prisoners could open its missing doors and be no
//! later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bitgym_gym::{Bits, BudgetTracker, Solution};
use hashbrown::HashMap;

use super::maps::{DistanceMaps, LandmarkKind, UNREACHABLE};
use crate::board::WORDS;
use crate::rules::State;

/// How many comparisons are charged as one state. With hundreds of doors or prisoners they take
/// nearly all the time, which the budget must still bound.
const COMPARISONS: usize = 64;

/// Where a route ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RouteGoal {
    /// In the exit, with every prisoner freed.
    Exit,
    /// At the nearest prisoner or new key, or in the exit if no prisoner is left.
    NextPickup,
}

/// The landmarks of a shortest route, if any. The error is the result to give for a spent budget.
type RouteResult = Result<Option<Vec<usize>>, Box<Solution>>;

pub(super) fn shortest<const N: usize>(
    maps: &DistanceMaps<'_, N>,
    state: &State<N>,
    goal: RouteGoal,
    tracker: &mut BudgetTracker,
) -> RouteResult {
    match maps.landmarks.len() {
        ..=64 => RouteSearch::<N, 1>::new(maps, goal).run(state, tracker),
        _ => RouteSearch::<N, WORDS>::new(maps, goal).run(state, tracker),
    }
}

/// A search state without its doors. A set of landmarks takes `W` words.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RouteState<const W: usize> {
    cell: u16,
    held: u8,
    prisoners: Bits<W>,
}

#[derive(Clone, Copy)]
struct RouteNode<const W: usize> {
    progress: RouteState<W>,
    shut: Bits<W>,
    steps: u32,
    /// The landmark that the player stands on, and the parent node.
    landmark: u16,
    parent: usize,
    /// The previous node with the same progress, which makes a linked list for dominance checks.
    previous: Option<usize>,
}

struct RouteSearch<'a, const N: usize, const W: usize> {
    maps: &'a DistanceMaps<'a, N>,
    goal: RouteGoal,
    nodes: Vec<RouteNode<W>>,
    /// The last node with each progress.
    latest: HashMap<RouteState<W>, usize>,
    /// The open list, ordered by f = g + h. Ties go to the node with the highest g.
    queue: BinaryHeap<(Reverse<u32>, u32, usize)>,
    tours: HashMap<Bits<W>, u32>,
    /// Comparisons that have not been charged to the budget yet.
    work: usize,
}

impl<'a, const N: usize, const W: usize> RouteSearch<'a, N, W> {
    fn new(maps: &'a DistanceMaps<'a, N>, goal: RouteGoal) -> Self {
        let (nodes, latest, queue, tours) = Default::default();
        Self { maps, goal, nodes, latest, queue, tours, work: 0 }
    }

    fn run(mut self, state: &State<N>, tracker: &mut BudgetTracker) -> RouteResult {
        let landmarks = &self.maps.landmarks;
        let among = |cells: Bits<N>| {
            (0..landmarks.len()).filter(|&i| cells.has(landmarks[i].index)).collect()
        };
        let cell = self.maps.grid.index(state.player.cell()) as u16;
        let start = RouteState { cell, held: state.held, prisoners: among(state.prisoners) };
        let (shut, steps, landmark, parent, previous) = (among(state.doors), 0, u16::MAX, 0, None);
        self.push(RouteNode { progress: start, shut, steps, landmark, parent, previous });

        // Each container grows by doubling.
        let each = 2 * (size_of::<RouteNode<W>>() + 2 * size_of::<RouteState<W>>() + 32);
        while let Some((.., current)) = self.queue.pop() {
            self.work += COMPARISONS + landmarks.len();
            let node = self.nodes[current];
            let RouteState { held, prisoners, .. } = node.progress;
            let picked_up = (held, prisoners) != (start.held, start.prisoners);
            if node.landmark == 0 || self.goal == RouteGoal::NextPickup && picked_up {
                let back = std::iter::successors(Some(current), |&i| Some(self.nodes[i].parent));
                let stops = back.take_while(|&i| i != 0).map(|i| self.nodes[i].landmark.into());
                return Ok(Some(Vec::from_iter(stops).into_iter().rev().collect()));
            }
            for landmark in 0..landmarks.len() {
                if let Some(next) = self.visit(&node, landmark) {
                    self.push(RouteNode { parent: current, ..next });
                    tracker.spend(self.work / COMPARISONS, self.nodes.len() * each)?;
                    self.work %= COMPARISONS;
                }
            }
        }
        Ok(None)
    }

    /// The node after walking straight to a landmark, if that is possible and useful.
    fn visit(&self, node: &RouteNode<W>, landmark: usize) -> Option<RouteNode<W>> {
        let (to, mut next) = (&self.maps.landmarks[landmark], *node);
        let RouteState { cell, held, prisoners } = &mut next.progress;
        let distance =
            Some(to.direct[usize::from(*cell)]).filter(|d| (1..UNREACHABLE).contains(d))?;
        match to.kind {
            LandmarkKind::Prisoner if prisoners.has(landmark) => prisoners.remove(landmark),
            LandmarkKind::Key(letter) if *held >> letter & 1 == 0 => *held |= 1 << letter,
            LandmarkKind::Door(_) if !next.shut.has(landmark) => {}
            LandmarkKind::Door(letter) if *held >> letter & 1 != 0 => {
                next.shut.remove(landmark);
                next.steps += 1;
            }
            LandmarkKind::Exit if prisoners.is_empty() => {}
            _ => return None,
        }
        (*cell, next.landmark) = (to.index as u16, landmark as u16);
        Some(RouteNode { steps: next.steps + u32::from(distance), ..next })
    }

    fn push(&mut self, mut node: RouteNode<W>) {
        node.previous = self.latest.get(&node.progress).copied();
        let candidates = std::iter::successors(node.previous, |&i| self.nodes[i].previous);
        let is_as_good = |previous: &RouteNode<W>| {
            previous.steps + (previous.shut - node.shut).count() as u32 <= node.steps
        };
        if candidates.inspect(|_| self.work += W).map(|i| &self.nodes[i]).any(is_as_good) {
            return;
        }
        let least = if self.goal == RouteGoal::Exit { self.heuristic(node.progress) } else { 0 };
        self.latest.insert(node.progress, self.nodes.len());
        self.queue.push((Reverse(node.steps + least), node.steps, self.nodes.len()));
        self.nodes.push(node);
    }

    /// A lower bound on the remaining steps, with every door open. It is the larger of the longest
    /// detour by one prisoner, and of a minimum spanning tree of the prisoners plus its two ends.
    fn heuristic(&mut self, RouteState { cell, prisoners, .. }: RouteState<W>) -> u32 {
        let landmarks = &self.maps.landmarks;
        self.work += prisoners.count();
        let between = |landmark: usize, cell: usize| u32::from(landmarks[landmark].unlocked[cell]);
        let from_here = |landmark| between(landmark, cell.into());
        let Some(nearest) = prisoners.indices().map(from_here).min() else { return from_here(0) };
        let to_exit = |landmark: usize| between(0, landmarks[landmark].index);
        let tour = *self.tours.entry(prisoners).or_insert_with(|| {
            self.work += prisoners.count().pow(2);
            // Prim's algorithm. `outside` has each prisoner with its distance from the tree so far.
            let mut outside =
                Vec::from_iter(prisoners.indices().map(|landmark| (u32::MAX, landmark)));
            let (mut length, mut last) = (0, outside.swap_remove(0).1);
            while !outside.is_empty() {
                for (distance, landmark) in &mut outside {
                    *distance = between(last, landmarks[*landmark].index).min(*distance);
                }
                let next = (0..outside.len()).min_by_key(|&i| outside[i].0).unwrap_or(0);
                let (distance, landmark) = outside.swap_remove(next);
                (length, last) = (length + distance, landmark);
            }
            length + prisoners.indices().map(to_exit).min().unwrap_or(0)
        });
        prisoners.indices().map(|p| from_here(p) + to_exit(p)).fold(nearest + tour, u32::max)
    }
}
