//! Text, in a font that is built in, so that pictures are the same on every machine.

use std::slice::ChunksExact;

use bitgym_gym::scene::Color;
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::image::{Image, PixelPair, premultiplied};

/// Noto Sans Mono at one size and weight. It has Latin-1, and shows anything else as `?`.
#[derive(Clone, Copy)]
pub(super) struct Font(FontWeight, RasterHeight);

impl Font {
    pub(super) const SMALL: Self = Self(FontWeight::Regular, RasterHeight::Size16);
    pub(super) const TEXT: Self = Self(FontWeight::Regular, RasterHeight::Size20);

    pub(super) const fn bold(self) -> Self {
        Self(FontWeight::Bold, self.1)
    }

    /// The largest bold font in which `text` sits well within a square, or else the smallest.
    pub(super) fn for_label(text: &str, side: usize) -> Self {
        let sizes = [RasterHeight::Size32, RasterHeight::Size24, RasterHeight::Size20];
        let fits = |font: &Self| font.height() <= side * 5 / 6 && font.width(text) <= side * 3 / 4;
        let mut fonts = sizes.into_iter().map(|size| Self(FontWeight::Bold, size));
        fonts.find(fits).unwrap_or(Self::SMALL.bold())
    }

    /// The width of every character.
    pub(super) fn advance(self) -> usize {
        get_raster_width(self.0, self.1)
    }

    pub(super) fn width(self, text: &str) -> usize {
        self.advance() * text.chars().count()
    }

    pub(super) fn height(self) -> usize {
        self.1.val()
    }

    /// Draws `text` with its top left at a point.
    pub(super) fn draw(self, image: &mut Image, (x, y): PixelPair, text: &str, color: Color) {
        for (i, c) in text.chars().enumerate() {
            for (dy, row) in self.rows(c).enumerate() {
                let colors = row.iter().map(|&coverage| premultiplied(color, coverage));
                image.blend((x + i * self.advance(), y + dy), colors);
            }
        }
    }

    /// Draws `text` with its digits centred on a point. Centring the line box would look off, since
    /// it includes room for accents and descenders.
    pub(super) fn draw_centred(
        self,
        image: &mut Image,
        (x, y): PixelPair,
        text: &str,
        color: Color,
    ) {
        let inked = |row: &[u8]| row.iter().any(|&coverage| coverage >= 64);
        let top = self.rows('0').position(inked).unwrap_or(0);
        let bottom = self.rows('0').rposition(inked).map_or(0, |row| row + 1);
        let corner = (x.saturating_sub(self.width(text) / 2), y.saturating_sub((top + bottom) / 2));
        self.draw(image, corner, text, color);
    }

    /// How much of each pixel a character covers, row by row.
    fn rows(self, c: char) -> ChunksExact<'static, u8> {
        let found = [c, '?'].into_iter().find_map(|c| get_raster(c, self.0, self.1));
        found.map_or(&[][..], |glyph| glyph.pixels()).chunks_exact(self.advance())
    }
}
