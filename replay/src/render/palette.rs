//! Choosing the colours of a GIF.

use hashbrown::HashMap;

use super::image::{Image, Rgb};

/// A GIF has 256 colours, and one of them stands for "as in the frame before".
const MAX_COLORS: usize = 255;

/// For each colour, its highest pixel count in any one frame. Summing over frames would let a long
/// episode crowd out the colours that appear only in its last frame.
#[derive(Default)]
pub(super) struct ColorHistogram(HashMap<Rgb, u64>);

impl ColorHistogram {
    pub(super) fn add(&mut self, image: &Image) {
        let mut counts = HashMap::<Rgb, u64>::new();
        image.runs().for_each(|(color, run)| *counts.entry(color).or_default() += run as u64);
        for (color, count) in counts {
            let max = self.0.entry(color).or_default();
            *max = count.max(*max);
        }
    }

    /// Greedily adds the colour with the largest total error so far. Unlike methods that average
    /// colours, this keeps flat areas exact and leaves the error to antialiased edges.
    pub(super) fn palette(self) -> Palette {
        struct Candidate {
            color: Rgb,
            pixels: u64,
            nearest: u8,
            distance: u64,
        }
        let candidate =
            |(color, pixels)| Candidate { color, pixels, nearest: 0, distance: 1 << 20 };
        let mut candidates: Vec<_> = self.0.into_iter().map(candidate).collect();
        let mut colors = Vec::new();
        while colors.len() < MAX_COLORS {
            // Ties are broken by colour, so that the output does not depend on the hash map's
            // order.
            let errors = candidates.iter().map(|c| (c.pixels * c.distance, c.color));
            let Some((1.., worst)) = errors.max() else { break };
            for candidate in &mut candidates {
                let distance = distance(candidate.color, worst);
                if distance < candidate.distance {
                    (candidate.nearest, candidate.distance) = (colors.len() as u8, distance);
                }
            }
            colors.push(worst);
        }
        Palette { colors, nearest: candidates.iter().map(|c| (c.color, c.nearest)).collect() }
    }
}

/// The squared distance, with perceptual weights. It is below 2^20.
fn distance(a: Rgb, b: Rgb) -> u64 {
    (0..3).map(|i| [3, 4, 2][i] * u64::from(a[i].abs_diff(b[i])).pow(2)).sum()
}

/// Up to 255 colours.
pub(super) struct Palette {
    pub colors: Vec<Rgb>,
    nearest: HashMap<Rgb, u8>,
}

impl Palette {
    /// The palette index of each pixel. The image must have been added to the histogram.
    pub(super) fn indices(&self, image: &Image) -> Vec<u8> {
        let mut indices = Vec::with_capacity(image.width() * image.height());
        for (color, run) in image.runs() {
            indices.resize(indices.len() + run, self.nearest.get(&color).copied().unwrap_or(0));
        }
        indices
    }
}
