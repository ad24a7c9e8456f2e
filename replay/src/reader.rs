//! Reading a file, a segment at a time.

use std::borrow::BorrowMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::{iter, thread};

use bitgym_gym::Registry;

use crate::format::{self, Fault, Index, Kind, PREAMBLE_LEN, Place, RecordHeader, Segment};
use crate::{Error, Replay, Result, Summary, Totals, verify};

/// An open replay file. It holds one segment in memory at a time, however long the file is.
///
/// Only what is read is checked, so the episodes before a cut or damage can still be had.
#[derive(Debug)]
pub struct Reader<R = File> {
    source: R,
    /// The length when it was opened. What a running writer adds later is not seen.
    len: u64,
    /// Empty if the file does not end with a sound one.
    index: Index,
    /// The segment that [`episode`](Self::episode) last unpacked, after its first episode's number.
    recent: (u64, Segment),
}

/// A segment that matches its checksum, still packed.
pub(crate) struct Packed {
    pub place: Place,
    pub episodes: u32,
    pub body: Vec<u8>,
}

impl Packed {
    pub(crate) fn unpack(&self) -> Result<(u64, Segment)> {
        let segment = Segment::decode(&self.body, self.episodes as usize);
        Ok((self.place.episodes, segment.map_err(|fault| damaged(self.place, fault))?))
    }

    fn verify(&self, registry: &Registry) -> Result<Totals> {
        let ((first, segment), mut tally) = (self.unpack()?, Totals::default());
        verify::segment(registry, &segment, first)?;
        segment.rows.iter().for_each(|row| tally.add(row));
        Ok(tally)
    }
}

fn damaged(Place { offset, episodes }: Place, reason: impl Into<Fault>) -> Error {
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
    /// As [`open`](Reader::open), for a file from anywhere, such as a [`Cursor`](io::Cursor).
    pub fn new(mut source: R) -> Result<Self> {
        let len = source.seek(SeekFrom::End(0)).map_err(Error::Read)?;
        let mut reader = Self { source, len, index: Index::default(), recent: Default::default() };
        let mut preamble = vec![0; len.min(PREAMBLE_LEN as u64) as usize];
        reader.read(0, &mut preamble)?;
        format::check_preamble(&preamble)?;
        reader.index = reader.find_index().unwrap_or_default();
        Ok(reader)
    }

    /// Counts the episodes. It reads the whole file and checks every checksum, but plays nothing.
    pub fn summary(&mut self) -> Result<Summary> {
        let (summary, end) = self.summary_so_far();
        end.map(|()| summary)
    }

    /// The [`summary`](Self::summary) of what lies before any cut or damage, and that trouble.
    #[doc(hidden)]
    pub fn summary_so_far(&mut self) -> (Summary, Result<()>) {
        let mut summary = Summary::default();
        let end = self.add_to(&mut summary);
        (summary, end)
    }

    /// Adds this file to a summary of several. After an error, what lies before the cut or the
    /// damage has been added.
    pub fn add_to(&mut self, summary: &mut Summary) -> Result<()> {
        summary.bytes += self.len;
        let mut segments = self.segments(Place::START);
        segments.try_for_each(|packed| packed?.unpack().map(|(_, segment)| summary.add(&segment)))
    }

    /// Plays every episode again and counts them, or stops at the first thing that is wrong.
    pub fn verify(&mut self, registry: &Registry) -> Result<Totals> {
        self.verify_on(1, registry)
    }

    /// As [`verify`](Self::verify), with a segment on each of so many threads. The answer does not
    /// depend on their number.
    pub fn verify_on(&mut self, threads: usize, registry: &Registry) -> Result<Totals> {
        let (mut segments, mut tally) = (self.segments(Place::START), Totals::default());
        while let Some(own) = segments.next() {
            let others = segments.by_ref().take(threads.saturating_sub(1));
            thread::scope(|scope| {
                let spawn = |packed: Result<Packed>| {
                    thread::Builder::new().spawn_scoped(scope, || packed?.verify(registry))
                };
                let others =
                    others.map(spawn).collect::<Result<Vec<_>, _>>().map_err(Error::Read)?;
                tally += own?.verify(registry)?;
                for other in others {
                    tally +=
                        other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                }
                Ok(())
            })?;
        }
        Ok(tally)
    }

    /// The episode with this number, from 0. Only its own segment is unpacked.
    pub fn episode(&mut self, number: u64) -> Result<Replay> {
        loop {
            let (first, segment) = &self.recent;
            if let Some(row) = number.checked_sub(*first).and_then(|i| segment.rows.get(i as usize))
            {
                return Ok(segment.replay(row, number));
            }
            let (place, header) = self.locate(number)?;
            self.recent = self.packed(place, &header)?.unpack()?;
        }
    }

    /// Every episode in order. An error is the last item.
    pub fn episodes(&mut self) -> impl Iterator<Item = Result<Replay>> {
        Self::episodes_from(self, 0)
    }

    /// As [`episodes`](Self::episodes), from the one with the number `first` on. The iterator owns
    /// the reader, so those of several files can be chained.
    pub fn into_episodes(self, first: u64) -> impl Iterator<Item = Result<Replay>> {
        Self::episodes_from(self, first)
    }

    pub(crate) fn episodes_from(
        mut reader: impl BorrowMut<Self>,
        number: u64,
    ) -> impl Iterator<Item = Result<Replay>> {
        let start = match number {
            0 => Ok(Place::START),
            _ => reader.borrow_mut().locate(number).map(|(place, _)| place),
        };
        let (segments, mut failed) = match start {
            Ok(place) => (Some(Self::segments_from(reader, place)), None),
            Err(error) => (None, Some(error)),
        };
        let mut segments = segments.into_iter().flatten();
        let (mut first, mut segment, mut next, mut over) = (0, Segment::default(), number, false);
        iter::from_fn(move || {
            while !over {
                if let Some(row) = segment.rows.get((next - first) as usize) {
                    next += 1;
                    return Some(Ok(segment.replay(row, next - 1)));
                }
                match failed.take().map(Err).or_else(|| segments.next())?.and_then(|p| p.unpack()) {
                    Ok(unpacked) => (first, segment) = unpacked,
                    Err(error) => {
                        over = true;
                        return Some(Err(error));
                    }
                }
            }
            None
        })
    }

    /// The index, if the file ends with a sound closing record.
    fn find_index(&mut self) -> Option<Index> {
        let (mut end, mut head) = ([0; 4], [0; RecordHeader::LEN]);
        self.read(self.len - 4, &mut end).ok()?;
        let body_len = Index::body_len(end)?;
        let offset = self.len.checked_sub((RecordHeader::LEN + body_len) as u64)?;
        self.read(offset, &mut head).ok()?;
        let header = RecordHeader::parse(&head).ok().filter(|header| header.kind == Kind::CLOSE)?;
        let place =
            (header.body_len as usize == body_len).then_some(Place { offset, episodes: 0 })?;
        Index::decode(&self.body(place, &header).ok()?).ok()
    }

    /// The segment that holds an episode. An index that is wrong only costs time.
    fn locate(&mut self, number: u64) -> Result<(Place, RecordHeader)> {
        let hint = self.index.before(number).filter(|&place| self.header(place).is_ok());
        let mut place = hint.unwrap_or(Place::START);
        loop {
            let header = self.header(place)?;
            let next = place.after(header.body_len, header.episodes);
            if header.kind == Kind::CLOSE {
                return Err(Error::NoEpisode { episode: number, episodes: place.episodes });
            } else if number < next.episodes {
                return Ok((place, header));
            }
            place = next;
        }
    }

    /// Every segment from `start` on, checking all the bytes on the way and then the index.
    pub(crate) fn segments(&mut self, start: Place) -> impl Iterator<Item = Result<Packed>> {
        Self::segments_from(self, start)
    }

    fn segments_from(
        mut reader: impl BorrowMut<Self>,
        start: Place,
    ) -> impl Iterator<Item = Result<Packed>> {
        let places = &reader.borrow_mut().index.places;
        let before = places.iter().take_while(|place| place.offset < start.offset);
        let (mut next, mut confirmed) =
            (Some(start), if start == Place::START { 0 } else { before.count() });
        iter::from_fn(move || {
            let reader: &mut Self = reader.borrow_mut();
            let found = reader.next_segment(next.take()?, confirmed).transpose()?;
            Some(found.inspect(|Packed { place, episodes, body }| {
                confirmed += usize::from(reader.index.places.get(confirmed) == Some(place));
                next = Some(place.after(body.len() as u32, *episodes));
            }))
        })
    }

    /// The first segment from `place` on, or none if the file closes first. By then all places of
    /// the index must have been `confirmed`.
    fn next_segment(&mut self, mut place: Place, confirmed: usize) -> Result<Option<Packed>> {
        loop {
            let header = self.header(place)?;
            if header.kind == Kind::SEGMENT {
                return self.packed(place, &header).map(Some);
            }
            let (body, next) = (self.body(place, &header)?, place.after(header.body_len, 0));
            if header.kind == Kind::CLOSE {
                let index = Index::decode(&body).map_err(|fault| damaged(place, fault))?;
                return match (next.offset == self.len, index.places.len() == confirmed) {
                    (false, _) => Err(damaged(next, "bytes follow the closing record")),
                    (_, false) => Err(damaged(place, "the index does not match the segments")),
                    _ => Ok(None),
                };
            }
            place = next;
        }
    }

    /// The header at `place`, of a record that the file has all of.
    fn header(&mut self, place: Place) -> Result<RecordHeader> {
        let cut = Error::Cut { offset: self.len, episodes: place.episodes };
        if place.offset.saturating_add(RecordHeader::LEN as u64) > self.len {
            return Err(cut);
        }
        let mut bytes = [0; RecordHeader::LEN];
        self.read(place.offset, &mut bytes)?;
        let header = RecordHeader::parse(&bytes).map_err(|fault| damaged(place, fault))?;
        if header.first != place.episodes {
            return Err(damaged(place, "a segment is missing, repeated or out of order"));
        }
        if place.after(header.body_len, 0).offset > self.len { Err(cut) } else { Ok(header) }
    }

    fn body(&mut self, place: Place, header: &RecordHeader) -> Result<Vec<u8>> {
        let mut body = vec![0; header.body_len as usize];
        self.read(place.offset + RecordHeader::LEN as u64, &mut body)?;
        header.check_body(&body).map_err(|fault| damaged(place, fault))?;
        Ok(body)
    }

    fn packed(&mut self, place: Place, header: &RecordHeader) -> Result<Packed> {
        Ok(Packed { place, episodes: header.episodes, body: self.body(place, header)? })
    }

    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.source.seek(SeekFrom::Start(offset)).map_err(Error::Read)?;
        self.source.read_exact(bytes).map_err(Error::Read)
    }
}
