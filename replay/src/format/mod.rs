//! The file format of `docs/replay-format.md`: `frame` is the checksummed records, `index`
//! is where they are, `segment` is the episodes inside one, and `columns` turns those into
//! compressed bytes.

mod columns;
mod frame;
mod index;
mod segment;

pub(crate) use frame::{Framer, Kind, MARKER, PREAMBLE_LEN, RecordHeader, VERSION, check_preamble};
pub(crate) use index::{Index, Place};
#[cfg(feature = "service")]
pub(crate) use segment::STATUSES;
pub(crate) use segment::{Row, Segment};

/// Why some bytes are not valid. The reader adds where they are.
pub(crate) type Fault = String;
