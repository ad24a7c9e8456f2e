//! Several panels laid out in one image.

use bitgym_gym::Env;

use super::image::{Image, PixelPair};
use super::panel::{BACKGROUND, Panel};
use crate::{Error, Replay, Result};

const MAX_PIXELS: usize = 1 << 25;

pub(super) struct PanelGrid {
    panel: Panel,
    columns: usize,
    pub image: Image,
}

impl PanelGrid {
    /// Lays out `count` panels, with the number of columns that comes closest to an aspect ratio of
    /// 8:5 and leaves few slots empty.
    pub(super) fn new(panel: Panel, count: usize) -> Result<Self> {
        let (width, height) = panel.extent();
        let extent = |columns: usize| (columns * width, count.div_ceil(columns) * height);
        let cost = |&columns: &usize| {
            let (across, down) = extent(columns);
            (5 * across).max(8 * down) + width * (count.next_multiple_of(columns) - count)
        };
        let columns = if count <= 3 { count } else { (1..=count).min_by_key(cost).unwrap_or(1) };
        match extent(columns) {
            (across, down) if across * down > MAX_PIXELS => Err(Error::Invalid(format!(
                "a picture of {across}x{down} pixels is too large; show fewer, or smaller cells"
            ))),
            (across, down) => {
                Ok(Self { panel, columns, image: Image::new(across, down, BACKGROUND) })
            }
        }
    }

    pub(super) fn extent(&self) -> PixelPair {
        (self.image.width(), self.image.height())
    }

    /// Draws the panel at `slot`, counted row by row.
    pub(super) fn draw(&mut self, slot: usize, replay: &Replay, env: &dyn Env) {
        let (width, height) = self.panel.extent();
        let corner = (slot % self.columns * width, slot / self.columns * height);
        self.image.paste(corner, &self.panel.draw(replay, env));
    }

    pub(super) fn clear(&mut self) {
        self.image.fill((0, 0), self.extent(), BACKGROUND);
    }
}
