//! Scalars as TensorBoard's event records: protocol buffers in TFRecord framing.

use std::time::SystemTime;

use bitgym_gym::Encoder;

/// The keys of fields: the field's number times 8, plus its wire type.
const WALL_TIME: u64 = 1 << 3 | 1;
const STEP: u64 = 2 << 3;
const FILE_VERSION: u64 = 3 << 3 | 2;
const SUMMARY: u64 = 5 << 3 | 2;
const SESSION_LOG: u64 = 7 << 3 | 2;
const STATUS: u8 = 1 << 3;
const VALUE: u64 = 1 << 3 | 2;
const TAG: u64 = 1 << 3 | 2;
const SIMPLE_VALUE: u64 = 2 << 3 | 5;

const START: u8 = 1;

/// The records that a file starts with. They make TensorBoard drop what earlier files say of
/// `first_step` and later. It ignores the first session start of a run, so there are two.
pub(crate) fn heading(first_step: u64) -> Vec<u8> {
    let start = event(first_step, SESSION_LOG, &[STATUS, START]);
    [event(0, FILE_VERSION, b"brain.Event:2"), start.clone(), start].concat()
}

pub(crate) fn scalars<'a>(step: u64, scalars: impl Iterator<Item = (&'a str, f32)>) -> Vec<u8> {
    // `Encoder` writes varints and length-prefixed blocks just as protocol buffers do.
    let mut summary = Encoder::default();
    for (name, scalar) in scalars {
        let mut value = Encoder::default();
        value.number(TAG);
        value.block(name.as_bytes());
        value.number(SIMPLE_VALUE);
        value.raw(&scalar.to_le_bytes());
        summary.number(VALUE);
        summary.block(value.bytes());
    }
    event(step, SUMMARY, summary.bytes())
}

fn event(step: u64, key: u64, content: &[u8]) -> Vec<u8> {
    let mut event = Encoder::default();
    event.number(WALL_TIME);
    event.word(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64().to_bits());
    [STEP, step, key].into_iter().for_each(|number| event.number(number));
    event.block(content);

    let check = |bytes: &[u8]| {
        crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
    };
    let len = (event.bytes().len() as u64).to_le_bytes();
    [&len[..], &check(&len), event.bytes(), &check(event.bytes())].concat()
}
