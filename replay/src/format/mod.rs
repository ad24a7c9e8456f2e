//! The file format, as `docs/replay-format.md` specifies it. `frame` has the checksummed records,
//! `index` their positions, `segment` the episodes inside one record, `replies` a language model's
//! words in it, and `columns` the compression.
//!
//! The decoders fail with a plain `String`. The reader adds the position, and makes it an `Error`.

mod columns;
mod frame;
mod index;
pub(crate) mod replies;
mod segment;
mod zstd;

pub(crate) use frame::{MARKER, PREAMBLE_LEN, RecordHeader, RecordKind, check_preamble};
pub(crate) use index::{RecordPosition, SegmentIndex};
#[cfg(feature = "service")]
pub(crate) use segment::STATUSES;
pub(crate) use segment::{Segment, SegmentRow};

/// Encodes the records of a new file in order, and builds its index.
pub(crate) struct Framer {
    next: RecordPosition,
    index: SegmentIndex,
}

impl Framer {
    /// Also returns the file's preamble.
    pub(crate) fn start() -> (Self, Vec<u8>) {
        (Self { next: RecordPosition::START, index: SegmentIndex::default() }, frame::preamble())
    }

    pub(crate) fn segment(&mut self, episodes: u32, body: &[u8]) -> Vec<u8> {
        let position = self.next;
        self.index.add(position);
        self.next = position.after(body.len() as u32, episodes);
        frame::record(RecordKind::SEGMENT, position.episodes, episodes, body)
    }

    pub(crate) fn close(&self) -> Vec<u8> {
        frame::record(RecordKind::CLOSE, self.next.episodes, 0, &self.index.encode())
    }
}
