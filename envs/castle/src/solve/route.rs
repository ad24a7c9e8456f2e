//! The order in which to visit keys, doors and prisoners: A* over the places of a [`Survey`].
//!
//! A door takes a step only the first time, so the doors that are open belong to a state. Left at
//! that, a plan with many doors would have a state for each way through it. But an open door saves
//! one step at most, so a state is dropped if another with the same errands done could open the
//! doors that it lacks and still be no later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bitgym_gym::{Bits, BudgetTracker, Solution};
use hashbrown::HashMap;

use super::survey::{FAR, Kind, Survey};
use crate::board::WORDS;
use crate::rules::State;

/// How many comparisons are charged as one state. With hundreds of doors or prisoners they take
/// nearly all the time, which the budget must still bound.
const COMPARISONS: usize = 64;

/// Where a route ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// In the exit, with every prisoner freed.
    Exit,
    /// At the nearest prisoner or new key, or in the exit if no prisoner is left.
    Errand,
}

/// The stops of a shortest route, if there is one, or the answer that the budget ran out.
type Found = Result<Option<Vec<usize>>, Box<Solution>>;

pub(super) fn shortest<const N: usize>(
    survey: &Survey<'_, N>,
    state: &State<N>,
    aim: Aim,
    meter: &mut BudgetTracker,
) -> Found {
    match survey.places.len() {
        ..=64 => Search::<N, 1>::new(survey, aim).run(state, meter),
        _ => Search::<N, WORDS>::new(survey, aim).run(state, meter),
    }
}

/// Where a raid stands, but for its doors. Sets of places take `W` words.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Progress<const W: usize> {
    cell: u16,
    held: u8,
    captives: Bits<W>,
}

#[derive(Clone, Copy)]
struct Node<const W: usize> {
    progress: Progress<W>,
    shut: Bits<W>,
    steps: u32,
    /// The place that it stands on, and the node before it.
    place: u16,
    parent: usize,
    /// The last node before it with the same progress.
    rival: Option<usize>,
}

struct Search<'a, const N: usize, const W: usize> {
    survey: &'a Survey<'a, N>,
    aim: Aim,
    nodes: Vec<Node<W>>,
    /// The last node with each progress.
    latest: HashMap<Progress<W>, usize>,
    /// By the least length of a route through the node; of equals, the one that has come farthest.
    queue: BinaryHeap<(Reverse<u32>, u32, usize)>,
    tours: HashMap<Bits<W>, u32>,
    /// Comparisons that have not been paid for yet.
    work: usize,
}

impl<'a, const N: usize, const W: usize> Search<'a, N, W> {
    fn new(survey: &'a Survey<'a, N>, aim: Aim) -> Self {
        let (nodes, latest, queue, tours) = Default::default();
        Self { survey, aim, nodes, latest, queue, tours, work: 0 }
    }

    fn run(mut self, state: &State<N>, meter: &mut BudgetTracker) -> Found {
        let places = &self.survey.places;
        let among =
            |cells: Bits<N>| (0..places.len()).filter(|&i| cells.has(places[i].index)).collect();
        let cell = self.survey.grid.index(state.player.cell()) as u16;
        let start = Progress { cell, held: state.held, captives: among(state.prisoners) };
        let (shut, steps, place, parent, rival) = (among(state.doors), 0, u16::MAX, 0, None);
        self.offer(Node { progress: start, shut, steps, place, parent, rival });

        // Each container grows by doubling.
        let each = 2 * (size_of::<Node<W>>() + 2 * size_of::<Progress<W>>() + 32);
        while let Some((.., current)) = self.queue.pop() {
            self.work += COMPARISONS + places.len();
            let node = self.nodes[current];
            let Progress { held, captives, .. } = node.progress;
            let ran_errand = (held, captives) != (start.held, start.captives);
            if node.place == 0 || self.aim == Aim::Errand && ran_errand {
                let back = std::iter::successors(Some(current), |&i| Some(self.nodes[i].parent));
                let stops = back.take_while(|&i| i != 0).map(|i| self.nodes[i].place.into());
                return Ok(Some(Vec::from_iter(stops).into_iter().rev().collect()));
            }
            for place in 0..places.len() {
                if let Some(next) = self.visit(&node, place) {
                    self.offer(Node { parent: current, ..next });
                    meter.spend(self.work / COMPARISONS, self.nodes.len() * each)?;
                    self.work %= COMPARISONS;
                }
            }
        }
        Ok(None)
    }

    /// The node after going straight to a place, if that can be done and is of any use.
    fn visit(&self, node: &Node<W>, place: usize) -> Option<Node<W>> {
        let (to, mut next) = (&self.survey.places[place], *node);
        let Progress { cell, held, captives } = &mut next.progress;
        let distance = Some(to.direct[usize::from(*cell)]).filter(|d| (1..FAR).contains(d))?;
        match to.kind {
            Kind::Prisoner if captives.has(place) => captives.remove(place),
            Kind::Key(letter) if *held >> letter & 1 == 0 => *held |= 1 << letter,
            Kind::Door(_) if !next.shut.has(place) => {}
            Kind::Door(letter) if *held >> letter & 1 != 0 => {
                next.shut.remove(place);
                next.steps += 1;
            }
            Kind::Exit if captives.is_empty() => {}
            _ => return None,
        }
        (*cell, next.place) = (to.index as u16, place as u16);
        Some(Node { steps: next.steps + u32::from(distance), ..next })
    }

    fn offer(&mut self, mut node: Node<W>) {
        node.rival = self.latest.get(&node.progress).copied();
        let rivals = std::iter::successors(node.rival, |&i| self.nodes[i].rival);
        let is_as_good =
            |rival: &Node<W>| rival.steps + (rival.shut - node.shut).count() as u32 <= node.steps;
        if rivals.inspect(|_| self.work += W).map(|i| &self.nodes[i]).any(is_as_good) {
            return;
        }
        let least = if self.aim == Aim::Exit { self.least_steps(node.progress) } else { 0 };
        self.latest.insert(node.progress, self.nodes.len());
        self.queue.push((Reverse(node.steps + least), node.steps, self.nodes.len()));
        self.nodes.push(node);
    }

    /// A bound on the rest of the raid, with every door open: it goes by each captive to the exit,
    /// and from the first of them it is a tree that joins them all.
    fn least_steps(&mut self, Progress { cell, captives, .. }: Progress<W>) -> u32 {
        let places = &self.survey.places;
        self.work += captives.count();
        let between = |place: usize, cell: usize| u32::from(places[place].unlocked[cell]);
        let from_here = |place| between(place, cell.into());
        let Some(nearest) = captives.indices().map(from_here).min() else { return from_here(0) };
        let to_exit = |place: usize| between(0, places[place].index);
        let tour = *self.tours.entry(captives).or_insert_with(|| {
            self.work += captives.count().pow(2);
            // Prim's algorithm: each captive, with its distance from the tree so far.
            let mut outside = Vec::from_iter(captives.indices().map(|place| (u32::MAX, place)));
            let (mut length, mut last) = (0, outside.swap_remove(0).1);
            while !outside.is_empty() {
                for (distance, place) in &mut outside {
                    *distance = between(last, places[*place].index).min(*distance);
                }
                let next = (0..outside.len()).min_by_key(|&i| outside[i].0).unwrap_or(0);
                let (distance, place) = outside.swap_remove(next);
                (length, last) = (length + distance, place);
            }
            length + captives.indices().map(to_exit).min().unwrap_or(0)
        });
        captives.indices().map(|p| from_here(p) + to_exit(p)).fold(nearest + tour, u32::max)
    }
}
