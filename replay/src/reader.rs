//! Reading a file, a segment at a time.

use std::borrow::BorrowMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::{iter, thread};

use bitgym_gym::Registry;

use crate::format::{
    self, PREAMBLE_LEN, RecordHeader, RecordKind, RecordPosition, Segment, SegmentIndex,
};
use crate::{Error, Replay, Result, Summary, Totals, verify};

/// An open replay file. It holds one segment in memory at a time, however long the file is.
///
/// Only the bytes that are read get checked, so the episodes before a truncation or damage stay
/// readable.
#[derive(Debug)]
pub struct Reader<R = File> {
    source: R,
    /// The file's length when it was opened. Anything that a running writer appends later is
    /// ignored.
    len: u64,
    /// Empty if the file does not end with a valid index.
    index: SegmentIndex,
    /// The segment that [`episode`](Self::episode) decoded last, with the number of its first
    /// episode.
    cached: (u64, Segment),
}

/// A segment that has passed its checksum and is still compressed.
pub(crate) struct PackedSegment {
    pub position: RecordPosition,
    pub episodes: u32,
    pub body: Vec<u8>,
}

impl PackedSegment {
    /// Returns the number of the segment's first episode, and the decoded segment.
    pub(crate) fn unpack(&self) -> Result<(u64, Segment)> {
        let segment = Segment::decode(&self.body, self.episodes as usize);
        Ok((self.position.episodes, segment.map_err(|fault| damaged(self.position, fault))?))
    }

    fn verify(&self, registry: &Registry) -> Result<Totals> {
        let ((first, segment), mut totals) = (self.unpack()?, Totals::default());
        verify::segment(registry, &segment, first)?;
        segment.rows.iter().for_each(|row| totals.add(row));
        Ok(totals)
    }
}

fn damaged(
    RecordPosition { offset, episodes }: RecordPosition,
    reason: impl Into<String>,
) -> Error {
    Error::Damaged { offset, episodes, reason: reason.into() }
}

impl Reader {
    /// Opens a file, and checks that it is a replay file in a version that can be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let failed = |cause| Error::Open { path: path.as_ref().into(), cause };
        if path.as_ref().is_dir() {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        }
        Self::new(File::open(&path).map_err(failed)?)
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Like [`open`](Reader::open), for any seekable source, such as a [`Cursor`](io::Cursor).
    pub fn new(mut source: R) -> Result<Self> {
        let len = source.seek(SeekFrom::End(0)).map_err(Error::Read)?;
        let mut reader =
            Self { source, len, index: SegmentIndex::default(), cached: Default::default() };
        let mut preamble = vec![0; len.min(PREAMBLE_LEN as u64) as usize];
        reader.read(0, &mut preamble)?;
        format::check_preamble(&preamble)?;
        reader.index = reader.find_index().unwrap_or_default();
        Ok(reader)
    }

    /// Counts the episodes. It reads the whole file and checks every checksum, but plays nothing.
    pub fn summary(&mut self) -> Result<Summary> {
        let mut summary = Summary::default();
        self.add_to(&mut summary).map(|()| summary)
    }

    /// Adds this file to a summary of several files. On an error, the episodes before the
    /// truncation or the damage have still been added.
    pub fn add_to(&mut self, summary: &mut Summary) -> Result<()> {
        summary.bytes += self.len;
        let mut segments = self.segments(RecordPosition::START);
        segments.try_for_each(|packed| packed?.unpack().map(|(_, segment)| summary.add(&segment)))
    }

    /// Re-simulates every episode and returns their totals, or the first error.
    pub fn verify(&mut self, registry: &Registry) -> Result<Totals> {
        self.verify_on(1, registry)
    }

    /// Like [`verify`](Self::verify), on `threads` threads that each take one segment at a time.
    /// The result does not depend on their number.
    pub fn verify_on(&mut self, threads: usize, registry: &Registry) -> Result<Totals> {
        let (mut segments, mut totals) = (self.segments(RecordPosition::START), Totals::default());
        while let Some(first_segment) = segments.next() {
            let others = segments.by_ref().take(threads.saturating_sub(1));
            thread::scope(|scope| {
                let spawn = |packed: Result<PackedSegment>| {
                    thread::Builder::new().spawn_scoped(scope, || packed?.verify(registry))
                };
                let others =
                    others.map(spawn).collect::<Result<Vec<_>, _>>().map_err(Error::Read)?;
                totals += first_segment?.verify(registry)?;
                for other in others {
                    totals +=
                        other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                }
                Ok(())
            })?;
        }
        Ok(totals)
    }

    /// The episode with this number, from 0. Only its own segment is unpacked.
    pub fn episode(&mut self, number: u64) -> Result<Replay> {
        loop {
            let (first, segment) = &self.cached;
            if let Some(row) = number.checked_sub(*first).and_then(|i| segment.rows.get(i as usize))
            {
                return Ok(segment.replay(row, number));
            }
            let (position, header) = self.locate(number)?;
            self.cached = self.packed(position, &header)?.unpack()?;
        }
    }

    /// Every episode in order. An error is the last item.
    pub fn episodes(&mut self) -> impl Iterator<Item = Result<Replay>> {
        Self::episodes_from(self, 0)
    }

    /// Like [`episodes`](Self::episodes), starting at episode `first`. The iterator owns the
    /// reader, so the iterators of several files can be chained.
    pub fn into_episodes(self, first: u64) -> impl Iterator<Item = Result<Replay>> {
        Self::episodes_from(self, first)
    }

    pub(crate) fn episodes_from(
        mut reader: impl BorrowMut<Self>,
        number: u64,
    ) -> impl Iterator<Item = Result<Replay>> {
        let start = match number {
            0 => Ok(RecordPosition::START),
            _ => reader.borrow_mut().locate(number).map(|(position, _)| position),
        };
        let (segments, mut failed) = match start {
            Ok(position) => (Some(Self::segments_from(reader, position)), None),
            Err(error) => (None, Some(error)),
        };
        let mut segments = segments.into_iter().flatten();
        let (mut first, mut segment, mut next, mut has_failed) =
            (0, Segment::default(), number, false);
        iter::from_fn(move || {
            while !has_failed {
                if let Some(row) = segment.rows.get((next - first) as usize) {
                    next += 1;
                    return Some(Ok(segment.replay(row, next - 1)));
                }
                match failed.take().map(Err).or_else(|| segments.next())?.and_then(|p| p.unpack()) {
                    Ok(unpacked) => (first, segment) = unpacked,
                    Err(error) => {
                        has_failed = true;
                        return Some(Err(error));
                    }
                }
            }
            None
        })
    }

    /// The index, if the file ends with a valid closing record.
    fn find_index(&mut self) -> Option<SegmentIndex> {
        let (mut end, mut head) = ([0; 4], [0; RecordHeader::LEN]);
        self.read(self.len - 4, &mut end).ok()?;
        let body_len = SegmentIndex::body_len(end)?;
        let offset = self.len.checked_sub((RecordHeader::LEN + body_len) as u64)?;
        self.read(offset, &mut head).ok()?;
        let header =
            RecordHeader::parse(&head).ok().filter(|header| header.kind == RecordKind::CLOSE)?;
        let position = (header.body_len as usize == body_len)
            .then_some(RecordPosition { offset, episodes: 0 })?;
        SegmentIndex::decode(&self.body(position, &header).ok()?).ok()
    }

    /// Finds the segment that holds episode `number`. The index is only a hint: if it is wrong, the
    /// search starts from the beginning of the file.
    fn locate(&mut self, number: u64) -> Result<(RecordPosition, RecordHeader)> {
        let hint = self.index.before(number).filter(|&position| self.header(position).is_ok());
        let mut position = hint.unwrap_or(RecordPosition::START);
        loop {
            let header = self.header(position)?;
            let next = position.after(header.body_len, header.episodes);
            if header.kind == RecordKind::CLOSE {
                return Err(Error::NoEpisode { episode: number, episodes: position.episodes });
            } else if number < next.episodes {
                return Ok((position, header));
            }
            position = next;
        }
    }

    /// Iterates over the segments from `start` on. It checks every checksum, and at the end checks
    /// the index against the segments that it saw.
    pub(crate) fn segments(
        &mut self,
        start: RecordPosition,
    ) -> impl Iterator<Item = Result<PackedSegment>> {
        Self::segments_from(self, start)
    }

    fn segments_from(
        mut reader: impl BorrowMut<Self>,
        start: RecordPosition,
    ) -> impl Iterator<Item = Result<PackedSegment>> {
        let positions = &reader.borrow_mut().index.positions;
        let before = positions.iter().take_while(|position| position.offset < start.offset);
        let (mut next, mut confirmed) =
            (Some(start), if start == RecordPosition::START { 0 } else { before.count() });
        iter::from_fn(move || {
            let reader: &mut Self = reader.borrow_mut();
            let found = reader.next_segment(next.take()?, confirmed).transpose()?;
            Some(found.inspect(|PackedSegment { position, episodes, body }| {
                confirmed += usize::from(reader.index.positions.get(confirmed) == Some(position));
                next = Some(position.after(body.len() as u32, *episodes));
            }))
        })
    }

    /// The first segment from `position` on, or `None` at the closing record. `confirmed` counts
    /// the index entries that matched a segment so far, which by the end must be all of them.
    fn next_segment(
        &mut self,
        mut position: RecordPosition,
        confirmed: usize,
    ) -> Result<Option<PackedSegment>> {
        loop {
            let header = self.header(position)?;
            if header.kind == RecordKind::SEGMENT {
                return self.packed(position, &header).map(Some);
            }
            let (body, next) = (self.body(position, &header)?, position.after(header.body_len, 0));
            if header.kind == RecordKind::CLOSE {
                let index =
                    SegmentIndex::decode(&body).map_err(|fault| damaged(position, fault))?;
                return match (next.offset == self.len, index.positions.len() == confirmed) {
                    (false, _) => Err(damaged(next, "bytes follow the closing record")),
                    (_, false) => Err(damaged(position, "the index does not match the segments")),
                    _ => Ok(None),
                };
            }
            position = next;
        }
    }

    /// Reads the header at `position`, and checks that the file holds the whole record.
    fn header(&mut self, position: RecordPosition) -> Result<RecordHeader> {
        let cut = Error::Cut { offset: self.len, episodes: position.episodes };
        if position.offset.saturating_add(RecordHeader::LEN as u64) > self.len {
            return Err(cut);
        }
        let mut bytes = [0; RecordHeader::LEN];
        self.read(position.offset, &mut bytes)?;
        let header = RecordHeader::parse(&bytes).map_err(|fault| damaged(position, fault))?;
        if header.first != position.episodes {
            return Err(damaged(position, "a segment is missing, repeated or out of order"));
        }
        if position.after(header.body_len, 0).offset > self.len { Err(cut) } else { Ok(header) }
    }

    fn body(&mut self, position: RecordPosition, header: &RecordHeader) -> Result<Vec<u8>> {
        let mut body = vec![0; header.body_len as usize];
        self.read(position.offset + RecordHeader::LEN as u64, &mut body)?;
        header.check_body(&body).map_err(|fault| damaged(position, fault))?;
        Ok(body)
    }

    fn packed(&mut self, position: RecordPosition, header: &RecordHeader) -> Result<PackedSegment> {
        Ok(PackedSegment {
            position,
            episodes: header.episodes,
            body: self.body(position, header)?,
        })
    }

    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.source.seek(SeekFrom::Start(offset)).map_err(Error::Read)?;
        self.source.read_exact(bytes).map_err(Error::Read)
    }
}
