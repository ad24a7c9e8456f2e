//! The preamble of a file, and the checksummed header that frames each record.

use crc32c::{crc32c, crc32c_append};

use crate::{Error, Result};

/// The newest version of the format, and the one that is written.
const VERSION: u32 = 1;

/// As in PNG, the high bit and the line endings reveal a transfer that treated the file as text.
const SIGNATURE: [u8; 8] = *b"\x89BGR\r\n\x1a\n";
pub(crate) const PREAMBLE_LEN: usize = 16;

/// Every record starts with this, so that recovery can find the next record after damage.
pub(crate) const MARKER: [u8; 4] = *b"\xb6REC";
const MAX_BODY: u32 = 8 << 20;

pub(super) fn preamble() -> Vec<u8> {
    with_checksum(&[&SIGNATURE, &VERSION.to_le_bytes()])
}

/// Checks the first [`PREAMBLE_LEN`] bytes of a file, or all of a shorter one.
pub(crate) fn check_preamble(bytes: &[u8]) -> Result<()> {
    let has_signature = !bytes.is_empty() && bytes.iter().zip(SIGNATURE).all(|(&a, b)| a == b);
    if bytes.len() < PREAMBLE_LEN {
        let cut = Error::Cut { offset: bytes.len() as u64, episodes: 0 };
        return Err(if has_signature { cut } else { Error::NotAReplay });
    }
    // The checksum uses the expected signature, so a replay file is still recognised when its own
    // signature is damaged.
    let checksum_matches = crc32c_append(crc32c(&SIGNATURE), &bytes[8..12]) == u32_at(bytes, 12);
    match (has_signature, checksum_matches, u32_at(bytes, 8)) {
        (true, true, VERSION) => Ok(()),
        (true, true, version) if version > VERSION => {
            Err(Error::Newer { version, supported: VERSION })
        }
        (false, false, _) => Err(Error::NotAReplay),
        _ => {
            let reason = "the signature, the version and their checksum disagree".into();
            Err(Error::Damaged { offset: 0, episodes: 0, reason })
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecordKind([u8; 4]);

impl RecordKind {
    pub(crate) const SEGMENT: Self = Self(*b"SEGM");
    pub(crate) const CLOSE: Self = Self(*b"DONE");
}

/// Encodes a record that holds `episodes` episodes, of which the first has the number `first`.
pub(super) fn record(kind: RecordKind, first: u64, episodes: u32, body: &[u8]) -> Vec<u8> {
    let mut bytes = with_checksum(&[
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

/// A header has its own checksum, so a reader can trust its length and skip the body.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RecordHeader {
    pub kind: RecordKind,
    pub first: u64,
    pub episodes: u32,
    pub body_len: u32,
    body_checksum: u32,
}

impl RecordHeader {
    pub(crate) const LEN: usize = 32;

    pub(crate) fn parse(bytes: &[u8; Self::LEN]) -> Result<Self, String> {
        if !bytes.starts_with(&MARKER) || crc32c(&bytes[..28]) != u32_at(bytes, 28) {
            return Err("a record's header does not match its checksum".into());
        }
        let header = Self {
            kind: RecordKind(array_at(bytes, 4)),
            first: u64::from_le_bytes(array_at(bytes, 8)),
            episodes: u32_at(bytes, 16),
            body_len: u32_at(bytes, 20),
            body_checksum: u32_at(bytes, 24),
        };
        if header.body_len > MAX_BODY {
            return Err(format!("a record of {} bytes is over the limit", header.body_len));
        }
        // Skipping a record must never hide episodes from verification.
        if (header.kind == RecordKind::SEGMENT) != (header.episodes > 0) {
            return Err("segments must hold episodes, and other records must not".into());
        }
        Ok(header)
    }

    pub(crate) fn check_body(&self, body: &[u8]) -> Result<(), String> {
        if crc32c(body) != self.body_checksum {
            return Err("a record's body does not match its checksum".into());
        }
        Ok(())
    }
}

/// Concatenates `parts` and appends their checksum.
fn with_checksum(parts: &[&[u8]]) -> Vec<u8> {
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
