//! The neighbours of each cell of a board, and orders in which to visit the cells.

use crate::network::sparse::Geometry;

const NONE: u16 = u16::MAX;

#[derive(Debug, Clone, Default)]
pub(super) struct Neighbours {
    size: [u8; 2],
    /// Clockwise from the top.
    neighbours: Vec<[u16; 4]>,
    /// Row by row, from each corner.
    orders: [Vec<u16>; 4],
}

impl Neighbours {
    /// Rebuilds the tables, if the board's size has changed.
    pub(super) fn fit(&mut self, geometry: Geometry) {
        if self.size == [geometry.width, geometry.height] {
            return;
        }
        self.size = [geometry.width, geometry.height];
        let around = |cell| {
            [[0, -1], [1, 0], [0, 1], [-1, 0]]
                .map(|step| geometry.neighbour(cell, step).map_or(NONE, |c| c as u16))
        };
        self.neighbours = (0..geometry.cells()).map(around).collect();
        let [width, height] = self.size.map(u16::from);
        let along = |i, len, is_back| if is_back { len - 1 - i } else { i };
        self.orders =
            [[false, false], [true, true], [true, false], [false, true]].map(|[left, up]| {
                let cell = |i| along(i / width, height, up) * width + along(i % width, width, left);
                (0..width * height).map(cell).collect()
            });
    }

    pub(super) fn cells(&self) -> usize {
        self.neighbours.len()
    }

    #[inline(always)]
    pub(super) fn get(&self, cell: usize, dir: usize) -> Option<usize> {
        Some(self.neighbours[cell][dir]).filter(|&next| next != NONE).map(usize::from)
    }

    /// Enough passes over the board to follow the longest path, which enters each cell four ways.
    #[inline(always)]
    pub(super) fn sweeps(&self) -> impl Iterator<Item = &[u16]> {
        (0..=4 * self.cells()).map(|sweep| &self.orders[sweep % 4][..])
    }
}
