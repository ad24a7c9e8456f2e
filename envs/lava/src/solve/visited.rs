//! The search's visited set, by breadth-first layer.

use std::hint::black_box;
use std::ops::Range;

use bitgym_gym::Bits;

use super::world::{Positions, WorldState};

struct StoredWorld<const N: usize> {
    world: WorldState<N>,
    /// Every cell where the player has been in this world.
    seen: Bits<N>,
    /// The index of this world's latest entry in `VisitedSet::visits`.
    visit: u32,
}

/// The cells of a world that are first reached after some number of moves.
struct Visit<const N: usize> {
    node: u32,
    cells: Bits<N>,
}

/// A world's hash, and its index in `nodes` plus 1. An empty bucket is `(0, 0)`.
type Bucket = (u32, u32);

#[derive(Default)]
pub(super) struct VisitedSet<const N: usize> {
    nodes: Vec<StoredWorld<N>>,
    /// An open-addressing table, at most half full. A library's table would hide which bucket a
    /// hash lands in, and prefetching needs to know that.
    table: Vec<Bucket>,
    visits: Vec<Visit<N>>,
    /// Where each layer starts in `visits`. The last layer is still being filled.
    layers: Vec<usize>,
}

/// Grows by a quarter and not by doubling, so that a memory budget is mostly used.
#[inline(always)]
fn append<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact((items.len() / 4).max(256));
    }
    items.push(item);
}

impl<const N: usize> VisitedSet<N> {
    /// Empties the set, and adds the start position.
    pub(super) fn begin(&mut self, start: Positions<N>) {
        self.nodes.clear();
        self.table.fill((0, 0));
        self.visits.clear();
        self.layers = vec![0];
        self.add(&[(start.world.hash(), start)]);
    }

    /// Closes the layer that was being filled, and returns its visits.
    pub(super) fn close_layer(&mut self) -> Range<usize> {
        self.layers.push(self.visits.len());
        self.layer(self.layers.len() - 2)
    }

    pub(super) fn layer(&self, moves: usize) -> Range<usize> {
        self.layers[moves]..self.layers[moves + 1]
    }

    #[inline(always)]
    pub(super) fn cells(&self, visit: usize) -> Bits<N> {
        self.visits[visit].cells
    }

    #[inline(always)]
    pub(super) fn positions(&self, visit: usize) -> Positions<N> {
        let Visit { node, cells } = self.visits[visit];
        Positions { world: self.nodes[node as usize].world, cells }
    }

    fn table_len_for(&self, more: usize) -> usize {
        (2 * (self.nodes.len() + more)).next_power_of_two().max(self.table.len()).max(256)
    }

    /// The peak memory in bytes while `more` positions are added.
    pub(super) fn bytes_with(&self, more: usize) -> usize {
        if self.visits.len() + more > u32::MAX as usize / 2 {
            return usize::MAX;
        }
        let lists = (self.nodes.len() + more) * size_of::<StoredWorld<N>>()
            + (self.visits.len() + more) * size_of::<Visit<N>>();
        let (now, then) = (self.table.len(), self.table_len_for(more));
        lists + lists / 4 + size_of::<Bucket>() * if then > now { now + then } else { now }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.table.len() as u64) >> 32) as usize
    }

    /// Probes for the first bucket that is empty or whose world passes `matches`.
    #[inline(always)]
    fn find(&self, hash: u32, matches: impl Fn(&StoredWorld<N>) -> bool) -> usize {
        let mut bucket = self.home(hash);
        loop {
            let (own, number) = self.table[bucket];
            if number == 0 || own == hash && matches(&self.nodes[number as usize - 1]) {
                return bucket;
            }
            bucket = (bucket + 1) & (self.table.len() - 1);
        }
    }

    /// Adds the positions that are new to the last layer.
    pub(super) fn add(&mut self, found: &[(u32, Positions<N>)]) {
        let len = self.table_len_for(found.len());
        if len > self.table.len() {
            let old = std::mem::replace(&mut self.table, vec![(0, 0); len]);
            for entry in old.into_iter().filter(|&(_, number)| number != 0) {
                let bucket = self.find(entry.0, |_| false);
                self.table[bucket] = entry;
            }
        }
        for group in found.chunks(32) {
            if len > 1 << 14 {
                self.prefetch(group);
            }
            group.iter().for_each(|(hash, positions)| self.visit(*hash, positions));
        }
    }

    /// Prefetches the buckets and worlds of `found`. The loads have no branch between them, so
    /// their cache misses overlap.
    #[inline(always)]
    fn prefetch(&self, found: &[(u32, Positions<N>)]) {
        let entries = || found.iter().map(|&(hash, _)| (hash, self.table[self.home(hash)]));
        black_box(entries().fold(0, |all, (_, (own, _))| all ^ own));
        let nodes = entries().filter_map(|(hash, (own, number))| {
            self.nodes.get((number.saturating_sub(1) * u32::from(own == hash)) as usize)
        });
        black_box(nodes.fold(0, |all, node| {
            all ^ node.world.boxes().0[0] ^ node.seen.0[0] ^ u64::from(node.visit)
        }));
    }

    #[inline(always)]
    fn visit(&mut self, hash: u32, &Positions { ref world, cells }: &Positions<N>) {
        let bucket = self.find(hash, |node| node.world == *world);
        let Self { nodes, table, visits, layers } = self;
        let visit = visits.len() as u32;
        let Some(node) = table[bucket].1.checked_sub(1) else {
            let node = nodes.len() as u32;
            table[bucket] = (hash, node + 1);
            append(nodes, StoredWorld { world: *world, seen: cells, visit });
            return append(visits, Visit { node, cells });
        };
        let known = &mut nodes[node as usize];
        let cells = cells - known.seen;
        if cells.is_empty() {
            return;
        }
        known.seen |= cells;
        if known.visit as usize >= layers[layers.len() - 1] {
            visits[known.visit as usize].cells |= cells;
        } else {
            known.visit = visit;
            append(visits, Visit { node, cells });
        }
    }
}
