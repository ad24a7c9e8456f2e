//! The lattice on which rooms and corridors are dug.
//!
//! A *node* is a cell with two odd coordinates, and a *link* is the cell between two nodes. Digging
//! only along the lattice leaves a wall between any two areas that were not joined.

use bitgym_gym::{Bits, Cell, Dir, Grid, Rng, Size};

pub(super) struct Lattice<const N: usize> {
    pub grid: Grid<N>,
    pub nodes: Bits<N>,
    pub links: Bits<N>,
    /// The outer wall.
    pub rim: Bits<N>,
}

/// A passage whose first and last cells are links.
pub(super) struct Tunnel<const N: usize> {
    pub cells: Bits<N>,
    pub first: Bits<N>,
    pub last: Bits<N>,
}

impl<const N: usize> Lattice<N> {
    /// The width and the height of `size` must be odd.
    pub(super) fn new(size: Size) -> Self {
        let grid = Grid::new(size);
        let inside = grid.rectangle(Cell::new(1, 1), Size::new(size.width - 2, size.height - 2));
        let with_odd = |count| {
            let cells = size.cells().filter(|cell| cell.x % 2 + cell.y % 2 == count);
            inside & cells.map(|cell| grid.index(cell)).collect()
        };
        Self { grid, nodes: with_odd(2), links: with_odd(1), rim: grid.all() - inside }
    }

    /// A random rectangle whose corners are nodes, with sides from 3 to `longest`.
    pub(super) fn room(&self, longest: usize, rng: &mut Rng) -> Bits<N> {
        let Size { width, height } = self.grid.size();
        let [(x, width), (y, height)] = [width, height].map(|side| {
            let length = 1 + 2 * rng.range(1..=longest / 2);
            (1 + 2 * rng.below((side - length) / 2), length)
        });
        self.grid.rectangle(Cell::new(x, y), Size::new(width, height))
    }

    /// The cells of `open` that are at most `steps` from `from`.
    pub(super) fn within(&self, from: Bits<N>, open: Bits<N>, steps: usize) -> Bits<N> {
        (0..steps).fold(from, |near, _| near | self.grid.beside(near) & open)
    }

    /// The cells of `among` that are farthest from `from`, give or take `slack` steps.
    pub(super) fn farthest(
        &self,
        from: Bits<N>,
        open: Bits<N>,
        among: Bits<N>,
        slack: usize,
    ) -> Bits<N> {
        let (mut reached, mut rings) = (from, Vec::new());
        while (among - reached).any() {
            let ring = self.grid.beside(reached) & ((open | among) - reached);
            if ring.is_empty() {
                break;
            }
            rings.push(ring);
            reached |= ring;
        }
        rings.iter().rev().take(slack + 1).fold(Bits::EMPTY, |far, &ring| far | ring & among)
    }

    /// A shortest passage of at most `longest` cells through `rock`, with few bends.
    pub(super) fn tunnel(
        &self,
        [from, to]: [Bits<N>; 2],
        mut rock: Bits<N>,
        longest: usize,
        rng: &mut Rng,
    ) -> Option<Tunnel<N>> {
        let (grid, ends) = (&self.grid, self.grid.beside(to) & self.links);
        let (mut rings, mut ring) = (Vec::new(), grid.beside(from) & self.links & rock);
        while !ring.meets(ends) {
            if ring.is_empty() || rings.len() + 1 >= longest {
                return None;
            }
            rings.push(ring);
            rock -= ring;
            ring = grid.beside(ring) & rock;
        }
        let mut at = (ring & ends).choose(rng)?;
        let (last, mut dir) = (Bits::single(at), Dir::from_index(rng.below(4)));
        let mut cells = last;
        for ring in rings.iter().rev() {
            let mut turns = (0..4).map(|turn| Dir::from_index(dir as usize + turn));
            let step = |dir| Some((grid.neighbour(at, dir).filter(|&to| ring.has(to))?, dir));
            (at, dir) = turns.find_map(step)?;
            cells.insert(at);
        }
        Some(Tunnel { cells, first: Bits::single(at), last })
    }
}
