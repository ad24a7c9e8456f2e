//! What a network sees of an observation, as sparse inputs.
//!
//! The inputs are, in order: a window of cells for each channel of each plane; in a centred view,
//! the distance to each edge of the board, one-hot; and the features.

use bitgym_gym::ndarray::Axis;
use bitgym_gym::text::printable;
use bitgym_gym::{Layout, ObsKind, Observations, Size, Spaces};
use serde::{Deserialize, Serialize};

use super::inputs::{Input, Inputs};
use crate::{Error, Result};

/// The layout that a network was made for. It is stored in checkpoints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct View {
    /// The width and height of the window: the board's, unless it follows the player.
    window: [usize; 2],
    /// The plane whose one cell is in the middle of the window.
    centre: Option<usize>,
    planes: Vec<PlaneView>,
    features: Vec<FeatureView>,
}

/// Channel `k` of a cell rises from 0 to 1 as its value doubles up to `2^k`. So a flag has one
/// channel, and a timer is told apart finely when it is about to run out.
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
    /// The farthest that one cell can be from another, along an axis.
    pub(crate) const MAX_RADIUS: usize = Size::MAX_SIDE - 1;

    /// Centres on the player, if there is one, and sees at most `radius` cells each way.
    pub(crate) fn new(layout: &Layout, radius: usize) -> Self {
        let (board, centre) = ([layout.size.width, layout.size.height], layout.player_plane);
        let around = |side: usize| 2 * radius.min(side.saturating_sub(1)) + 1;
        let planes = layout.planes.iter().map(|plane| PlaneView {
            name: plane.name.to_owned(),
            channels: u32::from(plane.high).next_power_of_two().ilog2() as u8 + 1,
        });
        let features = layout.features.iter().map(|feature| {
            let bound = feature.low.abs().max(feature.high.abs());
            FeatureView { name: feature.name.to_owned(), scale: squash(bound.clamp(1.0, 1e4)) }
        });
        let window = if centre.is_some() { board.map(around) } else { board };
        Self { window, centre, planes: planes.collect(), features: features.collect() }
    }

    /// Whether a view that came from a file can be used.
    pub(crate) fn is_valid(&self) -> bool {
        self.window.iter().all(|&side| side <= 2 * Self::MAX_RADIUS + 1)
            && self.centre.is_none_or(|plane| plane < self.planes.len())
            && self.features.iter().all(|feature| feature.scale > 0.0)
    }

    /// The number of inputs.
    pub(crate) fn len(&self) -> usize {
        let channels: usize = self.planes.iter().map(|plane| usize::from(plane.channels)).sum();
        let [width, height] = self.window;
        let edges = if self.centre.is_some() { 2 * (width / 2 + height / 2 + 2) } else { 0 };
        channels * width * height + edges + self.features.len()
    }

    /// An encoder for observations from `spaces`, if they hold what this view needs.
    pub(crate) fn encoder(&self, spaces: &Spaces) -> Result<Encoder> {
        let layout = &spaces.layout;
        if spaces.obs != ObsKind::Planes {
            return Err(Error::Invalid("a network takes observations as obs=planes".into()));
        }
        let planes = self.planes.iter().map(|plane| plane.name.as_str());
        same_names("planes", planes, layout.planes.iter().map(|plane| plane.name))?;
        let features = self.features.iter().map(|feature| feature.name.as_str());
        same_names("features", features, layout.features.iter().map(|feature| feature.name))?;
        let (own, board) = (Size::new(self.window[0], self.window[1]), layout.size);
        if self.centre.is_none() && own != board {
            return Err(Error::Invalid(format!("the network takes {own} boards, not {board}")));
        }
        Ok(Encoder {
            view: self.clone(),
            board: [board.width, board.height],
            places: board.cells().map(|cell| [cell.x, cell.y]).collect(),
            levels: std::array::from_fn(|value| (value as f32).log2() + 1.0).into(),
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

/// A [`View`] of boards of one size.
#[derive(Debug, Clone)]
pub(crate) struct Encoder {
    view: View,
    board: [usize; 2],
    /// Each cell's column and row, to spare a division.
    places: Vec<[usize; 2]>,
    /// How many channels each value of a cell fills.
    levels: Box<[f32; 256]>,
}

impl Encoder {
    /// Replaces `out` with the inputs of these slots.
    pub(crate) fn encode(
        &self,
        obs: &Observations<'_>,
        slots: impl IntoIterator<Item = usize>,
        out: &mut Inputs,
    ) {
        out.clear();
        for slot in slots {
            let planes = obs.planes.index_axis(Axis(0), slot).to_slice();
            let features = obs.features.row(slot).to_slice();
            let (planes, features) = planes.zip(features).expect("buffers are in standard layout");
            out.push_with(|out| self.encode_one(planes, features, out));
        }
    }

    fn encode_one(&self, planes: &[u8], features: &[f32], out: &mut Vec<Input>) {
        let mut put = |index: usize, value| out.push(Input { index: index as u32, value });
        let View { window: [width, height], centre, .. } = self.view;
        let plane = |index: usize| &planes[index * self.places.len()..][..self.places.len()];
        let middle = [width / 2, height / 2];
        // A player may be missing from the last observation of an episode.
        let player = centre.map(|index| plane(index).iter().position(|&cell| cell != 0));
        let player = player.map(|cell| cell.map_or([0, 0], |cell| self.places[cell]));
        let anchor = player.unwrap_or(middle);

        let mut first = 0;
        for (index, &PlaneView { channels, .. }) in self.view.planes.iter().enumerate() {
            for_each_nonzero(plane(index), |cell, value| {
                // A cell before the window's start wraps round, and so lies past its end.
                let [x, y] = [0, 1].map(|axis| {
                    (self.places[cell][axis] + middle[axis]).wrapping_sub(anchor[axis])
                });
                if x < width && y < height {
                    let mut level = self.levels[usize::from(value)].min(channels.into());
                    let mut input = first + y * width + x;
                    while level > 0.0 {
                        put(input, level.min(1.0));
                        (input, level) = (input + width * height, level - 1.0);
                    }
                }
            });
            first += usize::from(channels) * width * height;
        }
        // The edge is as solid as a wall, but no plane shows it. One out of sight counts as far.
        if let Some(player) = player {
            for axis in [0, 1] {
                for distance in [player[axis], self.board[axis] - 1 - player[axis]] {
                    put(first + distance.min(middle[axis]), 1.0);
                    first += middle[axis] + 1;
                }
            }
        }
        for (index, (feature, &value)) in self.view.features.iter().zip(features).enumerate() {
            if value != 0.0 {
                put(first + index, squash(value) / feature.scale);
            }
        }
    }
}

/// Visits the cells that are not 0, with their indices. Most are 0, so they go by eight at a time.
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
        for cell in bitgym_gym::Bits([set]).indices() {
            visit(64 * block + cell, cells[cell]);
        }
    }
}
