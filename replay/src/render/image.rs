//! An RGB image, and the blending that the renderer needs.

use std::fmt;
use std::ops::Range;

use bitgym_gym::scene::Color;

/// Red, green and blue.
pub(super) type Rgb = [u8; 3];

/// A position in pixels from the top left, or a width and a height.
pub(super) type PixelPair = (usize, usize);

/// An opaque picture.
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    width: usize,
    height: usize,
    pixels: Vec<Rgb>,
}

impl Image {
    pub(super) fn new(width: usize, height: usize, Color([r, g, b, _]): Color) -> Self {
        let (width, height) = (width.max(1), height.max(1));
        Self { width, height, pixels: [[r, g, b]].repeat(width * height) }
    }

    /// Its width in pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Its height in pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Red, green and blue for each pixel, row by row from the top: `[height, width, 3]`.
    pub fn rgb(&self) -> &[u8] {
        self.pixels.as_flattened()
    }

    /// The bytes of a PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let written = encoder.write_header().and_then(|mut png| {
            png.write_image_data(self.rgb())?;
            png.finish()
        });
        written.expect("an image is never empty, and memory takes every write");
        bytes
    }

    /// The runs of equal pixels, row by row. Boards consist mostly of long runs.
    pub(super) fn runs(&self) -> impl Iterator<Item = (Rgb, usize)> {
        self.pixels.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()))
    }

    pub(super) fn fill(&mut self, (x, y): PixelPair, (width, height): PixelPair, color: Color) {
        let color = premultiplied(color, 255);
        (y..y + height).for_each(|y| self.blend((x, y), std::iter::repeat_n(color, width)));
    }

    /// Copies an image that fits within this one.
    pub(super) fn paste(&mut self, (x, y): PixelPair, other: &Self) {
        for (dy, row) in other.pixels.chunks(other.width).enumerate() {
            self.pixels[(y + dy) * self.width + x..][..other.width].copy_from_slice(row);
        }
    }

    /// Lays premultiplied RGBA pixels over a row, from `(x, y)` to the right, up to the edge.
    pub(super) fn blend(&mut self, (x, y): PixelPair, colors: impl Iterator<Item = [u8; 4]>) {
        if x >= self.width || y >= self.height {
            return;
        }
        let row = &mut self.pixels[y * self.width..][x..self.width];
        for (pixel, [r, g, b, alpha]) in row.iter_mut().zip(colors) {
            let over = |top: u8, below| top.saturating_add(scale(below, 255 - alpha));
            match alpha {
                0 => {}
                255 => *pixel = [r, g, b],
                _ => *pixel = [over(r, pixel[0]), over(g, pixel[1]), over(b, pixel[2])],
            }
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}x{})", self.width, self.height)
    }
}

/// The bounding box of the pixels that differ, as columns and rows. It is at least one pixel, since
/// a frame cannot be empty.
pub(super) fn changed<T: PartialEq>(
    old: &[T],
    new: &[T],
    width: usize,
) -> (Range<usize>, Range<usize>) {
    let mut area: Option<(Range<usize>, Range<usize>)> = None;
    for (y, (new, old)) in new.chunks(width).zip(old.chunks(width)).enumerate() {
        if new == old {
            continue;
        }
        let differs = |&x: &usize| new[x] != old[x];
        let left = (0..width).find(differs).unwrap_or(0);
        let right = (left..width).rfind(differs).unwrap_or(left) + 1;
        let (columns, rows) = area.unwrap_or((left..right, y..y));
        area = Some((columns.start.min(left)..columns.end.max(right), rows.start..y + 1));
    }
    area.unwrap_or((0..1, 0..1))
}

/// `color` with premultiplied alpha, for a pixel that it covers to `coverage / 255`.
pub(super) fn premultiplied(Color([r, g, b, alpha]): Color, coverage: u8) -> [u8; 4] {
    let alpha = scale(alpha, coverage);
    [scale(r, alpha), scale(g, alpha), scale(b, alpha), alpha]
}

fn scale(value: u8, by: u8) -> u8 {
    ((u16::from(value) * u16::from(by) + 127) / 255) as u8
}
