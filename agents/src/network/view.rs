//! How an observation is encoded as a network's sparse inputs.
//!
//! The inputs are, in order: a window of cells for each channel of each plane; in a centred view,
//! the distance to each edge of the board, one-hot and clockwise from the top; whether each plane
//! is empty; and the features. For a tower, every cell of the board follows.

use bitgym_gym::ndarray::Axis;
use bitgym_gym::text::printable;
use bitgym_gym::{Bits, Layout, Observation, Observations, Size};
use serde::{Deserialize, Serialize};

use super::sparse::{Geometry, SparseBatch, SparseInput};
use super::transform::Transform;
use crate::settings::MAX_VIEW_RADIUS;
use crate::{Error, Result};

/// The layout that a network was made for. It is stored in checkpoints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct View {
    /// The width and height of the window: the board's, or a square around the player.
    window: [usize; 2],
    /// The plane whose one cell is in the middle of the window.
    centre: Option<usize>,
    planes: Vec<PlaneView>,
    features: Vec<FeatureView>,
}

/// A plane is a thermometer code on a log scale: channel `k` rises from 0 to 1 as the cell's value
/// doubles up to `2^k`. So a flag has one channel, and a timer is finest when it is about to end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct PlaneView {
    name: String,
    channels: u8,
}

/// The input is `squash(value) / scale`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct FeatureView {
    name: String,
    scale: f32,
}

/// A feature's bounds may be far wider than its usual values, which linear scaling would flatten.
fn squash(value: f32) -> f32 {
    value.abs().min(f32::MAX).ln_1p().copysign(value)
}

impl View {
    /// Centres on the player, if there is one, and sees at most `radius` cells each way.
    pub(crate) fn new(layout: &Layout, radius: usize) -> Self {
        let (board, centre) = ([layout.size.width, layout.size.height], layout.player_plane);
        let around = 2 * radius.min(board[0].max(board[1]).saturating_sub(1)) + 1;
        let planes = layout.planes.iter().map(|plane| PlaneView {
            name: plane.name.to_owned(),
            channels: u32::from(plane.high).next_power_of_two().ilog2() as u8 + 1,
        });
        let features = layout.features.iter().map(|feature| {
            let bound = feature.low.abs().max(feature.high.abs());
            FeatureView { name: feature.name.to_owned(), scale: squash(bound.clamp(1.0, 1e4)) }
        });
        let window = if centre.is_some() { [around; 2] } else { board };
        Self { window, centre, planes: planes.collect(), features: features.collect() }
    }

    /// Whether a view that came from a file can be used.
    pub(crate) fn is_valid(&self) -> bool {
        self.window.iter().all(|&side| side <= 2 * MAX_VIEW_RADIUS + 1)
            && self.centre.is_none_or(|plane| plane < self.planes.len())
            && self.centre.is_none_or(|_| self.window[0] == self.window[1])
            && self.planes.iter().all(|plane| (1..=9).contains(&plane.channels))
            && self.channels() <= usize::from(u16::MAX)
            && self.features.iter().all(|feature| feature.scale > 0.0)
    }

    /// The number of inputs of the first layer.
    pub(crate) fn len(&self) -> usize {
        self.channels() * self.area() + 4 * self.distances() + self.globals()
    }

    /// The number of cells in the window.
    pub(crate) fn area(&self) -> usize {
        self.window[0] * self.window[1]
    }

    pub(crate) fn is_centred(&self) -> bool {
        self.centre.is_some()
    }

    /// How far a centred view sees each way.
    pub(crate) fn radius(&self) -> Option<usize> {
        self.centre.map(|_| self.window[0] / 2)
    }

    /// The number of inputs for each cell.
    pub(crate) fn channels(&self) -> usize {
        self.planes.iter().map(|plane| usize::from(plane.channels)).sum()
    }

    /// The number of inputs, at the end, that belong to no cell: empty planes and features.
    pub(crate) fn globals(&self) -> usize {
        self.planes.len() + self.features.len()
    }

    /// The number of inputs for each edge.
    fn distances(&self) -> usize {
        if self.centre.is_some() { self.window[0] / 2 + 1 } else { 0 }
    }

    /// The index that each input of a centred view has after the transform.
    pub(super) fn permutation(&self, layout: &Layout, transform: Transform) -> Vec<usize> {
        let (side, distances) = (self.window[0], self.distances());
        let planes = layout.planes.iter().enumerate();
        let planes = Vec::from_iter(planes.map(|(i, plane)| transform.sibling(i, plane.bearing)));
        let inputs = |plane: &PlaneView| usize::from(plane.channels) * side * side;
        let mut moved = Vec::new();
        for &plane in &planes {
            let first: usize = self.planes[..plane].iter().map(inputs).sum();
            moved.extend((0..inputs(&self.planes[plane])).map(|input| {
                let [x, y] = transform.cell([input % side, input / side % side], side);
                first + input - input % (side * side) + y * side + x
            }));
        }
        let edge = |i| transform.direction(i / distances) * distances + i % distances;
        let features = layout.features.iter().enumerate();
        let features = features.map(|(i, feature)| transform.sibling(i, feature.bearing));
        for group in [(0..4 * distances).map(edge).collect(), planes, features.collect()] {
            let first = moved.len();
            moved.extend(group.into_iter().map(|input| first + input));
        }
        moved
    }

    /// As [`permutation`](Self::permutation), for the channels of one cell and the global inputs.
    pub(super) fn cell_permutation(&self, layout: &Layout, transform: Transform) -> Vec<usize> {
        let (all, channels) = (self.permutation(layout, transform), self.channels());
        let first = self.len() - self.globals();
        let own = (0..channels).map(|channel| all[channel * self.area()] / self.area());
        own.chain(all[first..].iter().map(|input| input - first + channels)).collect()
    }

    /// An encoder for observations with this layout, if they hold what the view needs.
    pub(crate) fn encoder(&self, layout: &Layout, has_tower: bool) -> Result<ObsEncoder> {
        let planes = self.planes.iter().map(|plane| plane.name.as_str());
        same_names("planes", planes, layout.planes.iter().map(|plane| plane.name))?;
        let features = self.features.iter().map(|feature| feature.name.as_str());
        same_names("features", features, layout.features.iter().map(|feature| feature.name))?;
        let (own, board) = (Size::new(self.window[0], self.window[1]), layout.size);
        if self.centre.is_none() && own != board {
            return Err(Error::Invalid(format!("the network takes {own} boards, not {board}")));
        }
        Ok(ObsEncoder {
            view: self.clone(),
            has_tower,
            board: [board.width, board.height],
            coordinates: board.cells().map(|cell| [cell.x, cell.y]).collect(),
            log_values: std::array::from_fn(|value| (value as f32).log2() + 1.0).into(),
        })
    }
}

fn same_names<'a>(
    what: &str,
    own: impl Iterator<Item = &'a str>,
    given: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let (own, given) = (Vec::from_iter(own).join(", "), Vec::from_iter(given).join(", "));
    if own == given {
        return Ok(());
    }
    let own = printable(&own);
    Err(Error::Invalid(format!("the network takes the {what} [{own}], not [{given}]")))
}

/// Encodes observations for a [`View`], on boards of one size.
#[derive(Debug, Clone)]
pub(crate) struct ObsEncoder {
    view: View,
    has_tower: bool,
    board: [usize; 2],
    /// Each cell's column and row, to spare a division.
    coordinates: Vec<[usize; 2]>,
    /// How many channels each value of a cell fills.
    log_values: Box<[f32; 256]>,
}

impl ObsEncoder {
    /// Replaces `out` with the inputs of these slots.
    pub(crate) fn encode(
        &self,
        obs: &Observations<'_>,
        slots: impl IntoIterator<Item = usize>,
        out: &mut SparseBatch,
    ) {
        out.clear();
        for slot in slots {
            let planes = obs.planes.index_axis(Axis(0), slot).to_slice();
            self.push(planes.zip(obs.features.row(slot).to_slice()), out);
        }
    }

    /// Adds the inputs of a single environment to `out`.
    pub(crate) fn encode_one(&self, obs: &Observation<'_>, out: &mut SparseBatch) {
        self.push(obs.planes.to_slice().zip(obs.features.to_slice()), out);
    }

    pub(crate) fn push(&self, obs: Option<(&[u8], &[f32])>, out: &mut SparseBatch) {
        let (planes, features) = obs.expect("buffers are in standard layout");
        out.push_with(|out| {
            let [x, y] = self.window(planes, features, out);
            let (start, [width, height]) = (out.len(), self.board);
            if self.has_tower {
                self.whole_board(planes, out);
            }
            let (player, inputs) = ((y * width + x) as u16, (out.len() - start) as u32);
            Geometry { width: width as u8, height: height as u8, player, inputs }
        });
    }

    /// Calls `put` with each channel that a cell's value fills, and the input of that channel.
    #[inline(always)]
    fn fill(&self, value: u8, channels: u8, mut put: impl FnMut(usize, f32)) {
        let (mut level, mut channel) =
            (self.log_values[usize::from(value)].min(channels.into()), 0);
        while level > 0.0 {
            put(channel, level.min(1.0));
            (channel, level) = (channel + 1, level - 1.0);
        }
    }

    fn whole_board(&self, planes: &[u8], out: &mut Vec<SparseInput>) {
        let mut first = 0;
        for (cells, plane) in planes.chunks(self.coordinates.len()).zip(&self.view.planes) {
            for_each_nonzero(cells, |cell, value| {
                self.fill(value, plane.channels, |channel, value| {
                    out.push(SparseInput { index: (cell << 16 | (first + channel)) as u32, value });
                });
            });
            first += usize::from(plane.channels);
        }
    }

    /// Appends the first layer's inputs, and returns the cell that the window is centred on.
    fn window(&self, planes: &[u8], features: &[f32], out: &mut Vec<SparseInput>) -> [usize; 2] {
        let mut put = |index: usize, value| out.push(SparseInput { index: index as u32, value });
        let View { window: [width, height], centre, .. } = self.view;
        let plane =
            |index: usize| &planes[index * self.coordinates.len()..][..self.coordinates.len()];
        let middle = [width / 2, height / 2];
        // A player may be missing from the last observation of an episode.
        let player = centre.map(|index| plane(index).iter().position(|&cell| cell != 0));
        let player = player.map(|cell| cell.map_or([0, 0], |cell| self.coordinates[cell]));
        let anchor = player.unwrap_or(middle);

        let mut first = 0;
        for (index, &PlaneView { channels, .. }) in self.view.planes.iter().enumerate() {
            for_each_nonzero(plane(index), |cell, value| {
                // A cell before the window's start wraps round, and so lies past its end.
                let [x, y] = [0, 1].map(|axis| {
                    (self.coordinates[cell][axis] + middle[axis]).wrapping_sub(anchor[axis])
                });
                if x < width && y < height {
                    self.fill(value, channels, |channel, value| {
                        put(first + (channel * height + y) * width + x, value);
                    });
                }
            });
            first += usize::from(channels) * width * height;
        }
        // The edge is as solid as a wall, but no plane shows it. Distances stop at the radius.
        if let Some([x, y]) = player {
            for distance in [y, self.board[0] - 1 - x, self.board[1] - 1 - y, x] {
                put(first + distance.min(middle[0]), 1.0);
                first += self.view.distances();
            }
        }
        // A flag for each empty plane spares learning "no orb is left" from every cell in turn.
        for index in 0..self.view.planes.len() {
            if plane(index).iter().fold(0, |any, cell| any | cell) == 0 {
                put(first, 1.0);
            }
            first += 1;
        }
        for (index, (feature, &value)) in self.view.features.iter().zip(features).enumerate() {
            if value != 0.0 {
                put(first + index, squash(value) / feature.scale);
            }
        }
        anchor
    }
}

/// Visits the non-zero cells with their indices. Most are 0, so eight are tested at a time.
#[inline(always)]
fn for_each_nonzero(cells: &[u8], mut visit: impl FnMut(usize, u8)) {
    const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    for (block, cells) in cells.chunks(64).enumerate() {
        let (words, rest) = cells.as_chunks();
        let mut set = rest.iter().rev().fold(0, |set, &cell| set << 1 | u64::from(cell != 0));
        for word in words.iter().rev().copied().map(u64::from_le_bytes) {
            // The sum carries into a byte's top bit if any lower bit is set. The product then
            // moves the eight top bits into the top byte.
            let tops = (((word & LOW) + LOW) | word) & !LOW;
            set = set << 8 | tops.wrapping_mul(0x0002_0408_1020_4081) >> 56;
        }
        for cell in Bits([set]).indices() {
            visit(64 * block + cell, cells[cell]);
        }
    }
}

#[cfg(test)]
mod tests {
    use bitgym_gym::{Feature, Plane, Rng};

    use super::*;

    fn layout(width: usize, height: usize) -> Layout {
        let planes = [Plane::flag("player"), Plane::counter("timer", 8)];
        Layout::new(Size::new(width, height), planes, [Feature::new("keys", 0.0, 3.0)])
    }

    fn encode(view: &View, layout: &Layout, planes: &[u8], keys: f32) -> Vec<(u32, f32)> {
        let mut all = SparseBatch::default();
        view.encoder(layout, true).unwrap().push(Some((planes, &[keys])), &mut all);
        let inputs = all.get(0).window();
        assert!(inputs.iter().all(|input| (input.index as usize) < view.len()));
        inputs.iter().map(|input| (input.index, input.value)).collect()
    }

    #[test]
    fn a_counter_fills_a_channel_each_time_it_doubles() {
        let (layout, three) = (layout(1, 1), 3f32.log2() - 1.0);
        let active = |timer| encode(&View::new(&layout, 1), &layout, &[0, timer], 0.0);
        // Input 5 says that the first plane is empty.
        assert_eq!(active(1), [(1, 1.0), (5, 1.0)]);
        assert_eq!(active(3)[..2], [(1, 1.0), (2, 1.0)]);
        assert!(active(3).len() == 4 && (active(3)[2].1 - three).abs() < 1e-6);
        assert_eq!(active(8), [(1, 1.0), (2, 1.0), (3, 1.0), (4, 1.0), (5, 1.0)]);
        assert_eq!(active(255), active(8));
    }

    #[test]
    fn a_centred_view_shows_what_is_near_and_where_the_edges_are() {
        let view = View::new(&layout(2, 2).with_player_plane(0), 5);
        #[rustfmt::skip]
        let planes = [
            0, 0, 0, 0, 0,
            0, 0, 1, 0, 0,

            1, 0, 0, 1, 0,
            0, 1, 0, 0, 1,
        ];
        // The window is 3×3, so the five channels take 45 inputs, and each edge two more.
        let (cells, edges) = ([4, 9 + 2, 9 + 3], [45 + 1, 47 + 1, 49, 51 + 1]);
        let expected = cells.into_iter().chain(edges).chain([55]).map(|index| (index, 1.0));
        assert_eq!(encode(&view, &layout(5, 2), &planes, 3.0), Vec::from_iter(expected));
    }

    #[test]
    fn other_planes_are_refused_and_so_is_another_size_without_a_player() {
        let (view, mut other) = (View::new(&layout(2, 2), 5), layout(2, 3));
        let error = |layout: &Layout| view.encoder(layout, false).unwrap_err().to_string();
        assert_eq!(error(&other), "the network takes 2x2 boards, not 2x3");
        other.planes.pop();
        assert_eq!(error(&other), "the network takes the planes [player, timer], not [player]");
    }

    #[test]
    fn the_quick_scan_finds_what_a_plain_one_does() {
        let mut rng = Rng::new(1);
        for len in 0..200 {
            let cell = |_| [0, 0, 1, 128, rng.next_u64() as u8][rng.below(5)];
            let (cells, mut found) = (Vec::from_iter((0..len).map(cell)), Vec::new());
            for_each_nonzero(&cells, |cell, value| found.push((cell, value)));
            assert!(found.into_iter().eq(cells.into_iter().enumerate().filter(|&(_, v)| v != 0)));
        }
    }
}
