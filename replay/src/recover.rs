//! Recovering the intact segments of a truncated or damaged file.

use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde::Serialize;

use crate::format::{self, Framer, MARKER, PREAMBLE_LEN, RecordHeader, RecordKind, Segment};
use crate::{Error, Result, Totals};

/// How many bytes are scanned at a time for the next record marker.
const WINDOW: u64 = 1 << 16;

/// What [`recover`] saved, and what it could not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The episodes of the new file.
    pub saved: Totals,
    /// The episodes that are known to be lost, from gaps in the numbering of the intact records.
    pub missing: u64,
    /// The bytes that belonged to no intact record.
    pub skipped_bytes: u64,
    /// Whether the file ended with its closing record. If not, more episodes may have followed.
    pub closed: bool,
}

/// Copies every intact segment of `source`, including those after damage, into a new file with a
/// new index. Concatenated replay files come out as one.
pub fn recover(source: impl Read + Seek, out: impl Write) -> Result<Recovery> {
    Ok(recover_all([Ok(source)], out)?.remove(0))
}

/// As [`recover`], from several sources into one file. It gives a [`Recovery`] for each.
pub fn recover_all(
    sources: impl IntoIterator<Item = Result<impl Read + Seek>>,
    mut out: impl Write,
) -> Result<Vec<Recovery>> {
    let (mut framer, preamble) = Framer::start();
    out.write_all(&preamble).map_err(Error::Write)?;
    let each = sources.into_iter().map(|source| copy_segments(source?, &mut framer, &mut out));
    let each = each.collect::<Result<_>>()?;
    out.write_all(&framer.close()).and_then(|()| out.flush()).map_err(Error::Write)?;
    Ok(each)
}

fn copy_segments(
    mut source: impl Read + Seek,
    framer: &mut Framer,
    out: &mut impl Write,
) -> Result<Recovery> {
    let len = source.seek(SeekFrom::End(0)).map_err(Error::Read)?;
    let start = format::check_preamble(&read(&mut source, 0..PREAMBLE_LEN as u64)?);
    if let Err(newer @ Error::Newer { .. }) = start {
        return Err(newer);
    }
    let mut recovery = Recovery::default();
    let mut offset = if start.is_ok() { PREAMBLE_LEN as u64 } else { 0 };
    // `expected` is the first episode number that the next record should have. `wasted` counts the
    // bytes read for bodies that then failed their checks.
    let (mut expected, mut wasted) = (0, 0);
    while offset < len {
        let head = read(&mut source, offset..offset + RecordHeader::LEN as u64)?;
        let header = head.first_chunk().and_then(|head| RecordHeader::parse(head).ok());
        let Some(header) = header else {
            if head.get(..PREAMBLE_LEN).is_some_and(|bytes| format::check_preamble(bytes).is_ok()) {
                offset += PREAMBLE_LEN as u64;
                continue;
            }
            let window = read(&mut source, offset + 1..offset + 1 + WINDOW)?;
            let marker = window.array_windows().position(|bytes| *bytes == MARKER);
            let skip = 1 + marker.unwrap_or(window.len().saturating_sub(MARKER.len())) as u64;
            (offset, recovery.skipped_bytes) = (offset + skip, recovery.skipped_bytes + skip);
            continue;
        };
        let body = offset + RecordHeader::LEN as u64;
        let end = len.min(body + u64::from(header.body_len));
        let bytes = read(&mut source, body..end)?;
        let segment = header.check_body(&bytes).and_then(|()| match header.kind {
            RecordKind::SEGMENT => Segment::decode(&bytes, header.episodes as usize),
            _ => Ok(Segment::default()),
        });
        recovery.missing = recovery.missing.saturating_add(header.first.saturating_sub(expected));
        expected = header.first.saturating_add(header.episodes.into());
        recovery.closed = header.kind == RecordKind::CLOSE;
        let Ok(segment) = segment else {
            // Bytes may be missing here, so the next record may start inside this one: scan its
            // body too. That is quadratic on a crafted file, so skip whole bodies once too much is
            // wasted.
            wasted += end - body;
            let next = if wasted > 4 * len { end } else { body };
            recovery.missing = recovery.missing.saturating_add(header.episodes.into());
            (recovery.skipped_bytes, offset) = (recovery.skipped_bytes + next - offset, next);
            continue;
        };
        if header.kind == RecordKind::SEGMENT {
            out.write_all(&framer.segment(header.episodes, &bytes)).map_err(Error::Write)?;
            segment.rows.iter().for_each(|row| recovery.saved.add(row));
        }
        offset = end;
    }
    if matches!(start, Err(Error::NotAReplay)) && recovery.saved.episodes == 0 {
        return Err(Error::NotAReplay);
    }
    Ok(recovery)
}

/// Reads as much of `span` as the file has.
fn read(source: &mut (impl Read + Seek), span: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.seek(SeekFrom::Start(span.start)).map_err(Error::Read)?;
    source.take(span.end - span.start).read_to_end(&mut bytes).map_err(Error::Read)?;
    Ok(bytes)
}
