//! Reading a file, a segment at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::iter;
use std::path::Path;

use bitgym_gym::Registry;

use crate::format::{self, Fault, Kind, PREAMBLE_LEN, RecordHeader, Segment};
use crate::{Error, Replay, Result, Summary, Tally, verify};

/// An open replay file. It holds one segment in memory at a time, however long the file is.
///
/// Only what is read is checked, so the episodes before a cut or damage can still be had.
#[derive(Debug)]
pub struct Reader<R = File> {
    source: R,
    /// The length when it was opened. What a running writer adds later is not seen.
    len: u64,
}

/// The start of a record.
#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    /// How many episodes lie before it.
    episodes: u64,
}

impl Place {
    const START: Self = Self { offset: PREAMBLE_LEN as u64, episodes: 0 };

    fn after(self, header: &RecordHeader) -> Self {
        Self {
            offset: self.offset + RecordHeader::LEN as u64 + u64::from(header.body_len),
            episodes: self.episodes + u64::from(header.episodes),
        }
    }

    fn damaged(self, reason: Fault) -> Error {
        Error::Damaged { offset: self.offset, episodes: self.episodes, reason }
    }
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
        let mut reader = Self { source, len };
        let mut preamble = vec![0; len.min(PREAMBLE_LEN as u64) as usize];
        reader.read(0, &mut preamble)?;
        format::check_preamble(&preamble).map(|()| reader)
    }

    /// Counts the episodes. It reads the whole file and checks every checksum, but plays nothing.
    pub fn summary(&mut self) -> Result<Summary> {
        let mut summary = Summary { bytes: self.len, ..Summary::default() };
        for segment in self.segments() {
            summary.add(&segment?.1);
        }
        Ok(summary)
    }

    /// Plays every episode again and counts them, or stops at the first thing that is wrong.
    pub fn verify(&mut self, registry: &Registry) -> Result<Tally> {
        let mut tally = Tally::default();
        for segment in self.segments() {
            let (first, segment) = segment?;
            verify::segment(registry, &segment, first)?;
            segment.rows.iter().for_each(|row| tally.add(row));
        }
        Ok(tally)
    }

    /// The episode with this number, from 0. Only its own segment is unpacked.
    pub fn episode(&mut self, number: u64) -> Result<Replay> {
        let mut place = Place::START;
        loop {
            let header = self.header(place)?;
            if header.kind == Kind::CLOSE {
                return Err(Error::NoEpisode { episode: number, episodes: place.episodes });
            }
            if number < place.after(&header).episodes {
                let segment = self.segment(place, &header)?;
                let row = &segment.rows[(number - place.episodes) as usize];
                return Ok(segment.replay(row, number));
            }
            place = place.after(&header);
        }
    }

    /// Every episode in order. An error is the last item.
    pub fn episodes(&mut self) -> impl Iterator<Item = Result<Replay>> {
        self.segments().flat_map(|segment| {
            let ((first, segment), error) = match segment {
                Ok(segment) => (segment, None),
                Err(error) => (Default::default(), Some(Err(error))),
            };
            let rows = 0..segment.rows.len();
            rows.map(move |i| Ok(segment.replay(&segment.rows[i], first + i as u64))).chain(error)
        })
    }

    /// Every segment with the number of its first episode, checking all the bytes on the way.
    fn segments(&mut self) -> impl Iterator<Item = Result<(u64, Segment)>> {
        let mut next = Some(Place::START);
        iter::from_fn(move || {
            let found = self.next_segment(next.take()?).transpose()?;
            Some(found.map(|(segment, after)| {
                next = Some(after);
                (after.episodes - segment.rows.len() as u64, segment)
            }))
        })
    }

    /// The first segment from `place` on and the place after it, or none if the file closes first.
    fn next_segment(&mut self, mut place: Place) -> Result<Option<(Segment, Place)>> {
        loop {
            let header = self.header(place)?;
            if header.kind == Kind::SEGMENT {
                return Ok(Some((self.segment(place, &header)?, place.after(&header))));
            }
            self.body(place, &header)?;
            place = place.after(&header);
            match header.kind {
                Kind::CLOSE if place.offset == self.len => return Ok(None),
                Kind::CLOSE => return Err(place.damaged("bytes follow the closing record".into())),
                _ => {}
            }
        }
    }

    /// The header at `place`, of a record that the file has all of.
    fn header(&mut self, place: Place) -> Result<RecordHeader> {
        let cut = Error::Cut { offset: self.len, episodes: place.episodes };
        if place.offset + RecordHeader::LEN as u64 > self.len {
            return Err(cut);
        }
        let mut bytes = [0; RecordHeader::LEN];
        self.read(place.offset, &mut bytes)?;
        let header = RecordHeader::parse(&bytes).map_err(|fault| place.damaged(fault))?;
        if header.first != place.episodes {
            return Err(place.damaged("a segment is missing, repeated or out of order".into()));
        }
        if place.after(&header).offset > self.len { Err(cut) } else { Ok(header) }
    }

    fn body(&mut self, place: Place, header: &RecordHeader) -> Result<Vec<u8>> {
        let mut body = vec![0; header.body_len as usize];
        self.read(place.offset + RecordHeader::LEN as u64, &mut body)?;
        header.check_body(&body).map_err(|fault| place.damaged(fault))?;
        Ok(body)
    }

    fn segment(&mut self, place: Place, header: &RecordHeader) -> Result<Segment> {
        let body = self.body(place, header)?;
        Segment::decode(&body, header.episodes as usize).map_err(|fault| place.damaged(fault))
    }

    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.source.seek(SeekFrom::Start(offset)).map_err(Error::Read)?;
        self.source.read_exact(bytes).map_err(Error::Read)
    }
}
