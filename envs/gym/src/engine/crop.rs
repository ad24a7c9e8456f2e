//! Observations under `crop=R`: the square of cells around the player.
//!
//! The game draws its packed planes of the whole board as usual. A byte shuffle then gives each of
//! 64 cells of the window the byte that has its bit, which is how bits are expanded to bytes anyway.
//! The shuffles depend only on the player's cell, so they are listed in advance.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64};

use super::buffers::ObsRows;
use super::row_canvas::{OVERRUN, safe_in_place};
use crate::isa::Kernel;
use crate::lanes::lane_indices;
use crate::{Cell, Isa, LANES, Layout, ObsKind, Plane, Spaces};

/// The bytes of a bit plane that one shuffle reads.
const SPAN: usize = 16;

/// How to fill a word of the window, which is 64 cells, from a span of a bit plane.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Shuffle {
    /// For each cell: its byte in the span, and its bit there or else 0.
    bytes: [u8; 64],
    bits: [u8; 64],
    /// The cells that are off the board.
    outside: u64,
    start: u8,
}

const EMPTY: Shuffle = Shuffle { bytes: [0; 64], bits: [0; 64], outside: 0, start: 0 };

/// Consecutive planes of the output that each have `depth` bits.
#[derive(Clone, Copy)]
struct Planes {
    count: usize,
    depth: usize,
    is_wall: bool,
}

/// The sizes, which are copied to the loops so that they stay in registers.
#[derive(Clone, Copy)]
struct Shape {
    board_area: usize,
    /// The bytes of one bit plane of the board, of all of them, and of those before the player's.
    board_stride: usize,
    packed_len: usize,
    player_at: usize,
    /// The bytes of one plane of the output, and of all of them.
    stride: usize,
    out_len: usize,
    /// The words of a plane of the window, and the shuffles for each.
    words: usize,
    shuffles: usize,
}

pub(super) struct Crop {
    is_packed: bool,
    shape: Shape,
    planes: Vec<Planes>,
    features: usize,
    /// By the player's cell and then by word. Some are empty, since a fixed number of them spares
    /// mispredicted branches.
    shuffles: Vec<Shuffle>,
}

/// One thread's memory for a block's packed observations of whole boards.
#[derive(Default)]
struct Scratch {
    planes: Vec<u8>,
    features: Vec<f32>,
    row: Vec<u8>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

impl Crop {
    /// `None` unless the spaces have cropped planes.
    pub(super) fn new(spaces: &Spaces) -> Option<Self> {
        let Layout { size: board, planes, features, player_plane, wall_plane, .. } = &spaces.layout;
        let radius = spaces.crop.filter(|_| spaces.obs != ObsKind::Rgb)?;
        let (area, is_packed) = (spaces.size.area(), spaces.obs == ObsKind::Packed);
        let cells = Vec::from_iter(spaces.size.cells());
        let mut shuffles = Vec::new();
        for player in board.cells() {
            let on_board = |cell: &Cell| {
                let [x, y] =
                    [player.x + cell.x, player.y + cell.y].map(|it| it.wrapping_sub(radius));
                (x < board.width && y < board.height).then(|| y * board.width + x)
            };
            shuffles.extend(cells.chunks(64).map(|word| shuffles_of(word.iter().map(on_board))));
        }
        let most = shuffles.iter().map(Vec::len).max()?;
        shuffles.iter_mut().for_each(|own| own.resize(most, EMPTY));

        let kinds = planes.iter().enumerate().flat_map(|(index, plane)| {
            let (count, depth) = if is_packed { (plane.bits(), 1) } else { (1, plane.bits()) };
            (0..count).map(move |bit| (depth, Some(index) == *wall_plane && bit == 0))
        });
        let kinds = Vec::from_iter(kinds);
        let alike = kinds.chunk_by(|one, other| one == other);
        let alike = alike.map(|it| Planes { count: it.len(), depth: it[0].0, is_wall: it[0].1 });
        let (board_stride, stride) =
            (board.area().div_ceil(8), if is_packed { area.div_ceil(8) } else { area });
        let bytes_of = |planes: &[Plane]| planes.iter().map(|it| it.bits() * board_stride).sum();
        let shape = Shape {
            board_area: board.area(),
            board_stride,
            packed_len: bytes_of(planes),
            player_at: bytes_of(&planes[..(*player_plane)?]),
            stride,
            out_len: kinds.len() * stride,
            words: area.div_ceil(64),
            shuffles: most,
        };
        let (planes, features) = (alike.collect(), features.len());
        Some(Self { is_packed, shape, planes, features, shuffles: shuffles.concat() })
    }

    /// Writes the rows of the lanes in `set`. `draw` writes their packed observations of the whole
    /// board.
    pub(super) fn write(
        &self,
        isa: Isa,
        set: u64,
        out: &mut ObsRows<'_>,
        draw: &dyn Fn(&mut ObsRows<'_>),
    ) {
        SCRATCH.with_borrow_mut(|whole| {
            let planes_len = self.shape.packed_len;
            grow(&mut whole.planes, LANES * planes_len + OVERRUN);
            grow(&mut whole.features, LANES * self.features);
            grow(&mut whole.row, planes_len + OVERRUN);
            draw(&mut ObsRows {
                keeps_others: true,
                planes: &mut whole.planes[..LANES * planes_len],
                features: &mut whole.features,
                scratch: &mut whole.row,
                planes_len,
                features_len: self.features,
                scratch_len: 0,
            });
            match self.is_packed {
                true => isa.dispatch(CropKernel::<true> { crop: self, set, whole, out }),
                false => isa.dispatch(CropKernel::<false> { crop: self, set, whole, out }),
            }
        });
    }

    /// Writes the window of one board, and may overrun it. Both slices need room for that.
    #[inline(always)]
    fn cut<S: Simd, const PACKED: bool>(
        &self,
        simd: S,
        shape: Shape,
        packed: &[u8],
        out: &mut [u8],
    ) {
        assert!(packed.len() >= shape.packed_len + OVERRUN && out.len() >= shape.out_len + 64);
        let first = shape.player(packed) * shape.words;
        // The last word runs into the next plane's first, so it has to be written earlier.
        for word in (0..shape.words).rev() {
            let to = word * if PACKED { 8 } else { 64 };
            let shuffles = &self.shuffles[(first + word) * shape.shuffles..][..shape.shuffles];
            let mut cutter = Cutter { simd, shape, planes: &self.planes, packed, out };
            // SAFETY: a span starts within its bit plane and a word within its plane, so neither
            // ends beyond the room that was asserted.
            unsafe {
                cutter.apply::<PACKED, false>(&shuffles[0], to);
                for shuffle in &shuffles[1..] {
                    cutter.apply::<PACKED, true>(shuffle, to);
                }
            }
        }
    }
}

/// The shuffles that fill a word whose cells are these of the board, or `None` off the board.
fn shuffles_of(cells: impl Iterator<Item = Option<usize>>) -> Vec<Shuffle> {
    let (mut all, mut outside) = (Vec::<Shuffle>::new(), 0);
    for (to, from) in cells.enumerate() {
        let Some(from) = from else {
            outside |= 1 << to;
            continue;
        };
        let byte = (from / 8) as u8;
        let mut last = all
            .pop_if(|last| usize::from(byte - last.start) < SPAN)
            .unwrap_or(Shuffle { start: byte, ..EMPTY });
        (last.bytes[to], last.bits[to]) = (byte - last.start, 1 << (from % 8));
        all.push(last);
    }
    all.resize(all.len().max(1), EMPTY);
    all[0].outside = outside;
    all
}

impl Shape {
    /// The player's cell in packed planes, or the first cell if the player is gone.
    #[inline(always)]
    fn player(self, packed: &[u8]) -> usize {
        let (mut player, mut first) = (0, 0);
        while first < self.board_area {
            let bytes = packed[self.player_at + first / 8..].first_chunk();
            let bit =
                bytes.map_or(64, |bytes| u64::from_le_bytes(*bytes).trailing_zeros() as usize);
            // A last word may run into the next plane.
            let is_here = (bit < 64) & (first + bit < self.board_area);
            (player, first) = (select_unpredictable(is_here, first + bit, player), first + 64);
        }
        player
    }
}

struct Cutter<'a, S> {
    simd: S,
    shape: Shape,
    planes: &'a [Planes],
    packed: &'a [u8],
    out: &'a mut [u8],
}

impl<S: Simd> Cutter<'_, S> {
    /// Writes one word of every plane, of which the first is at `to`. It keeps the cells that are set
    /// there already if it `MERGES`.
    ///
    /// # Safety
    /// Each span must lie within `packed`, and each word within `out`. Checking them all would take
    /// longer than the work.
    #[inline(always)]
    unsafe fn apply<const PACKED: bool, const MERGES: bool>(
        &mut self,
        shuffle: &Shuffle,
        mut to: usize,
    ) {
        let (simd, mut from) = (self.simd, usize::from(shuffle.start));
        let bytes = u8x64::load_array_ref(simd, &shuffle.bytes);
        let bits = u8x64::load_array_ref(simd, &shuffle.bits);
        let (zero, one) = (u8x64::splat(simd, 0), u8x64::splat(simd, 1));
        for &Planes { count, depth, is_wall } in self.planes {
            let outside = if is_wall { shuffle.outside } else { 0 };
            let base = mask8x64::from_bitmask(simd, outside).select(one, zero);
            for _ in 0..count {
                let (mut values, mut worth, mut left) = (base, one, depth);
                loop {
                    // SAFETY: the caller's promise.
                    let span = unsafe { self.packed.get_unchecked(from..from + SPAN) };
                    let span = u8x64::block_splat(u8x16::from_slice(simd, span));
                    let is_empty = (span.swizzle_dyn_within_blocks(bytes) & bits).simd_eq(zero);
                    values = is_empty.select(values, values | worth);
                    (from, worth, left) = (from + self.shape.board_stride, worth + worth, left - 1);
                    if left == 0 {
                        break;
                    }
                }
                // SAFETY: the caller's promise.
                let out = unsafe { self.out.get_unchecked_mut(to..to + 64) };
                if PACKED {
                    let before = if MERGES { u64::from_le_bytes(out.as_chunks().0[0]) } else { 0 };
                    out[..8].copy_from_slice(
                        &(before | values.simd_eq(one).to_bitmask()).to_le_bytes(),
                    );
                } else {
                    let before = if MERGES { u8x64::from_slice(simd, out) } else { zero };
                    (before | values).store_slice(out);
                }
                to += self.shape.stride;
            }
        }
    }
}

fn grow<T: Clone + Default>(items: &mut Vec<T>, len: usize) {
    items.resize(len.max(items.len()), T::default());
}

struct CropKernel<'a, 'b, const PACKED: bool> {
    crop: &'a Crop,
    set: u64,
    whole: &'a Scratch,
    out: &'a mut ObsRows<'b>,
}

impl<const PACKED: bool> Kernel for CropKernel<'_, '_, PACKED> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { crop, set, whole, out } = self;
        let (planes_len, features_len) = (out.planes_len, out.features_len);
        let (shape, in_place) = (crop.shape, safe_in_place(set, planes_len));
        for lane in lane_indices(set) {
            let packed = &whole.planes[lane * shape.packed_len..];
            let is_in_place = in_place >> lane & 1 != 0;
            let row =
                if is_in_place { &mut out.planes[lane * planes_len..] } else { &mut *out.scratch };
            crop.cut::<S, PACKED>(simd, shape, packed, row);
            if !is_in_place {
                out.planes[lane * planes_len..][..planes_len]
                    .copy_from_slice(&out.scratch[..planes_len]);
            }
            if features_len > 0 {
                let row = &mut out.features[lane * features_len..][..features_len];
                let (cells, features) = row.split_at_mut(features_len - crop.features);
                cells.iter_mut().zip(&*out.scratch).for_each(|(out, &value)| *out = value.into());
                features.copy_from_slice(&whole.features[lane * crop.features..][..crop.features]);
            }
        }
    }
}
