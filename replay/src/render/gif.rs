//! Writing a GIF in which each frame holds only what changed.

use std::time::Duration;

use gif::{DisposalMethod, Encoder, EncodingError, Frame, Repeat};

use super::image::{Image, PixelPair, changed};
use super::palette::Palette;
use crate::{Error, Result};

pub(super) struct Gif {
    encoder: Encoder<Vec<u8>>,
    palette: Palette,
    /// The transparent colour index, which leaves a pixel as it was in the previous frame.
    unchanged: u8,
    width: usize,
    /// What a viewer shows after the frames so far.
    shown: Vec<u8>,
}

impl Gif {
    pub(super) fn new((width, height): PixelPair, palette: Palette) -> Result<Self> {
        let (Ok(columns), Ok(rows)) = (width.try_into(), height.try_into()) else {
            return Err(Error::Invalid(format!("{width}x{height} pixels are too many for a GIF")));
        };
        let table = [palette.colors.as_flattened(), &[0; 3]].concat();
        let mut encoder = Encoder::new(Vec::new(), columns, rows, &table).map_err(failed)?;
        encoder.set_repeat(Repeat::Infinite).map_err(failed)?;
        let unchanged = palette.colors.len() as u8;
        Ok(Self { encoder, palette, unchanged, width, shown: vec![unchanged; width * height] })
    }

    /// Adds a frame, which has the size of the animation.
    pub(super) fn add(&mut self, image: &Image, time: Duration) -> Result<()> {
        let next = self.palette.indices(image);
        let (columns, rows) = changed(&self.shown, &next, self.width);
        let mut patch = Vec::with_capacity(columns.len() * rows.len());
        for y in rows.clone() {
            let span = y * self.width + columns.start..y * self.width + columns.end;
            let pairs = next[span.clone()].iter().zip(&self.shown[span]);
            patch.extend(pairs.map(|(&new, &old)| if new == old { self.unchanged } else { new }));
        }
        self.shown = next;
        let frame = Frame {
            delay: (time.as_millis() / 10) as u16,
            dispose: DisposalMethod::Keep,
            transparent: Some(self.unchanged),
            left: columns.start as u16,
            top: rows.start as u16,
            width: columns.len() as u16,
            height: rows.len() as u16,
            buffer: patch.into(),
            ..Frame::default()
        };
        self.encoder.write_frame(&frame).map_err(failed)
    }

    pub(super) fn finish(self) -> Result<Vec<u8>> {
        self.encoder.into_inner().map_err(failed)
    }
}

fn failed(cause: EncodingError) -> Error {
    Error::Invalid(format!("cannot make the GIF: {cause}"))
}
