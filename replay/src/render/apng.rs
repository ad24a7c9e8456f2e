//! Writing an animated PNG, in full colour. Each frame holds only the area that changed.

use std::time::Duration;

use png::{ColorType, Compression, Encoder, EncodingError, Writer};

use super::image::{Image, PixelPair, Rgb, changed};
use crate::{Error, Result};

pub(super) struct Apng<'a> {
    png: Writer<&'a mut Vec<u8>>,
    shown: Vec<Rgb>,
}

impl<'a> Apng<'a> {
    pub(super) fn new(
        out: &'a mut Vec<u8>,
        (width, height): PixelPair,
        frames: usize,
    ) -> Result<Self> {
        let mut encoder = Encoder::new(out, width as u32, height as u32);
        encoder.set_color(ColorType::Rgb);
        encoder.set_compression(Compression::Balanced);
        encoder.set_animated(frames as u32, 0).map_err(failed)?;
        Ok(Self { png: encoder.write_header().map_err(failed)?, shown: Vec::new() })
    }

    pub(super) fn add(&mut self, image: &Image, time: Duration) -> Result<()> {
        let (next, width) = (image.rgb().as_chunks().0, image.width());
        let (columns, rows) = match self.shown.len() {
            0 => (0..width, 0..image.height()),
            _ => changed(&self.shown, next, width),
        };
        let patch = rows.clone().flat_map(|y| next[y * width..][columns.clone()].as_flattened());
        next.clone_into(&mut self.shown);
        let png = &mut self.png;
        // The encoder checks the new size against the old position, so the position is reset first.
        png.reset_frame_position()
            .and_then(|()| png.set_frame_dimension(columns.len() as u32, rows.len() as u32))
            .and_then(|()| png.set_frame_position(columns.start as u32, rows.start as u32))
            .and_then(|()| png.set_frame_delay(time.as_millis() as u16, 1000))
            .and_then(|()| png.write_image_data(&Vec::from_iter(patch.copied())))
            .map_err(failed)
    }

    pub(super) fn finish(self) -> Result<()> {
        self.png.finish().map_err(failed)
    }
}

fn failed(cause: EncodingError) -> Error {
    Error::Invalid(format!("cannot make the APNG: {cause}"))
}
