//! The start of a file, and the frame around each record.

use crc32c::{crc32c, crc32c_append};

use super::{Fault, Index, Place};
use crate::{Error, Result};

/// The newest version of the format, and the one that is written.
pub(crate) const VERSION: u32 = 1;

/// As in PNG: the high bit and the line ends show a transfer that took the file for text.
const SIGNATURE: [u8; 8] = *b"\x89BGR\r\n\x1a\n";
pub(crate) const PREAMBLE_LEN: usize = 16;

/// Starts every record, so that the next whole one can be found after damage.
pub(crate) const MARKER: [u8; 4] = *b"\xb6REC";
const MAX_BODY: u32 = 8 << 20;

/// Checks the first [`PREAMBLE_LEN`] bytes of a file, or all of a shorter one.
pub(crate) fn check_preamble(bytes: &[u8]) -> Result<()> {
    let signed = !bytes.is_empty() && bytes.iter().zip(SIGNATURE).all(|(&a, b)| a == b);
    if bytes.len() < PREAMBLE_LEN {
        let cut = Error::Cut { offset: bytes.len() as u64, episodes: 0 };
        return Err(if signed { cut } else { Error::NotAReplay });
    }
    // Summed over the true signature, so that it still tells a replay whose signature is damaged.
    let sound = crc32c_append(crc32c(&SIGNATURE), &bytes[8..12]) == u32_at(bytes, 12);
    match (signed, sound, u32_at(bytes, 8)) {
        (true, true, VERSION) => Ok(()),
        (true, true, version) if version > VERSION => Err(Error::Newer { version }),
        (false, false, _) => Err(Error::NotAReplay),
        _ => {
            let reason = "the signature, the version and their checksum disagree".into();
            Err(Error::Damaged { offset: 0, episodes: 0, reason })
        }
    }
}

/// What a record is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kind([u8; 4]);

impl Kind {
    pub(crate) const SEGMENT: Self = Self(*b"SEGM");
    pub(crate) const CLOSE: Self = Self(*b"DONE");
}

/// Makes the parts of a file in order, and keeps its index.
pub(crate) struct Framer {
    next: Place,
    index: Index,
}

impl Framer {
    /// Comes with the first bytes of the file.
    pub(crate) fn start() -> (Self, Vec<u8>) {
        let preamble = sealed(&[&SIGNATURE, &VERSION.to_le_bytes()]);
        (Self { next: Place::START, index: Index::default() }, preamble)
    }

    pub(crate) fn segment(&mut self, episodes: u32, body: &[u8]) -> Vec<u8> {
        let place = self.next;
        self.index.add(place);
        self.next = place.after(body.len() as u32, episodes);
        record(Kind::SEGMENT, place.episodes, episodes, body)
    }

    pub(crate) fn close(&self) -> Vec<u8> {
        record(Kind::CLOSE, self.next.episodes, 0, &self.index.encode())
    }
}

/// A whole record that holds `episodes` episodes, and has `first` before it in the file.
fn record(kind: Kind, first: u64, episodes: u32, body: &[u8]) -> Vec<u8> {
    let mut bytes = sealed(&[
        &MARKER,
        &kind.0,
        &first.to_le_bytes(),
        &episodes.to_le_bytes(),
        &(body.len() as u32).to_le_bytes(),
        &crc32c(body).to_le_bytes(),
    ]);
    bytes.extend_from_slice(body);
    bytes
}

/// The head of a record. It has a checksum of its own, so a reader can trust it to skip the body.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RecordHeader {
    pub kind: Kind,
    pub first: u64,
    pub episodes: u32,
    pub body_len: u32,
    body_checksum: u32,
}

impl RecordHeader {
    pub(crate) const LEN: usize = 32;

    pub(crate) fn parse(bytes: &[u8; Self::LEN]) -> Result<Self, Fault> {
        if !bytes.starts_with(&MARKER) || crc32c(&bytes[..28]) != u32_at(bytes, 28) {
            return Err("a record's header does not match its checksum".into());
        }
        let header = Self {
            kind: Kind(array_at(bytes, 4)),
            first: u64::from_le_bytes(array_at(bytes, 8)),
            episodes: u32_at(bytes, 16),
            body_len: u32_at(bytes, 20),
            body_checksum: u32_at(bytes, 24),
        };
        if header.body_len > MAX_BODY {
            return Err(format!("a record of {} bytes is over the limit", header.body_len));
        }
        // Skipping a record must never hide episodes from verification.
        if (header.kind == Kind::SEGMENT) != (header.episodes > 0) {
            return Err("segments must hold episodes, and other records must not".into());
        }
        Ok(header)
    }

    pub(crate) fn check_body(&self, body: &[u8]) -> Result<(), Fault> {
        if crc32c(body) != self.body_checksum {
            return Err("a record's body does not match its checksum".into());
        }
        Ok(())
    }
}

/// `parts` joined, then their checksum.
fn sealed(parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = parts.concat();
    bytes.extend(crc32c(&bytes).to_le_bytes());
    bytes
}

fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|i| bytes[offset + i])
}

fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(array_at(bytes, offset))
}
