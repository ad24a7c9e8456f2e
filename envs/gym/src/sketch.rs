//! The parts of a block's observations that are worked out for all its lanes at once.

use arrayvec::ArrayVec;

use crate::{LANES, Layout};

/// What [`Lanes::sketch`](crate::Lanes::sketch) draws on: single cells and features, each for every
/// lane. The closures that it takes are called in loops that vectorise if they have no branch.
pub struct Sketch<'a> {
    layout: &'a Layout,
    is_packed: bool,
    /// The bytes of a lane's planes.
    row: u32,
    pub(crate) marks: ArrayVec<Marks, { Sketch::MAX_MARKS }>,
    pub(crate) features: ArrayVec<[f32; LANES], { Sketch::MAX_FEATURES }>,
}

/// For each lane, a byte of the block's planes and the bits to set in it. The byte is in that lane's row.
#[repr(align(64))]
pub(crate) struct Marks {
    pub offsets: [u32; LANES],
    pub bits: [u32; LANES],
}

impl<'a> Sketch<'a> {
    /// The most calls of [`mark`](Self::mark).
    pub const MAX_MARKS: usize = 48;
    /// The most calls of [`feature`](Self::feature).
    pub const MAX_FEATURES: usize = 32;

    #[inline(always)]
    pub(crate) fn new(layout: &'a Layout, is_packed: bool, row: usize) -> Self {
        Self {
            layout,
            is_packed,
            row: row as u32,
            marks: ArrayVec::new(),
            features: ArrayVec::new(),
        }
    }

    /// Sets up to one cell in each lane. `mark` gives whether it is set, its plane, and the cell's
    /// bit number. The plane counts from `first`, and it and those between must be flags.
    #[inline(always)]
    pub fn mark(&mut self, first: usize, mark: impl Fn(usize) -> (bool, u32, u32)) {
        let (area, row) = (self.layout.size.area() as u32, self.row);
        let mut marks = Marks { offsets: [0; LANES], bits: [0; LANES] };
        let (first, stride, shift) = match self.is_packed {
            true => (
                self.layout.planes[..first].iter().map(|it| it.bits()).sum(),
                area.next_multiple_of(8),
                3,
            ),
            false => (first, area, 0),
        };
        for lane in 0..LANES {
            let (is_set, plane, cell) = mark(lane);
            let at = (first as u32).wrapping_add(plane).wrapping_mul(stride).wrapping_add(cell);
            marks.offsets[lane] = lane as u32 * row + (at >> shift).min(row - 1);
            marks.bits[lane] = u32::from(is_set) << (at & ((1 << shift) - 1));
        }
        self.marks.push(marks);
    }

    /// Sets the next feature of each lane.
    #[inline(always)]
    pub fn feature(&mut self, value: impl Fn(usize) -> f32) {
        let mut values = [0.0; LANES];
        for (lane, place) in values.iter_mut().enumerate() {
            *place = value(lane);
        }
        self.features.push(values);
    }
}
