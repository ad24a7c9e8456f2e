//! The index of segment positions, which is the body of the closing record.

use super::frame::{PREAMBLE_LEN, RecordHeader};

/// Where a record starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecordPosition {
    pub offset: u64,
    /// The number of episodes before the record.
    pub episodes: u64,
}

impl RecordPosition {
    pub(crate) const START: Self = Self { offset: PREAMBLE_LEN as u64, episodes: 0 };

    pub(crate) fn after(self, body_len: u32, episodes: u32) -> Self {
        Self {
            offset: self.offset + RecordHeader::LEN as u64 + u64::from(body_len),
            episodes: self.episodes.saturating_add(episodes.into()),
        }
    }
}

/// The positions of segments, in order. To bound its size, the index of a long file keeps only
/// every 2nd, 4th or 8th segment, and a reader skips over the few in between.
#[derive(Debug, Clone, Default)]
pub(crate) struct SegmentIndex {
    pub positions: Vec<RecordPosition>,
    segments: u64,
    /// The index keeps one segment in `2^halvings`.
    halvings: u32,
}

impl SegmentIndex {
    const MAX_POSITIONS: usize = 4096;
    const POSITION_LEN: usize = 16;

    pub(crate) fn add(&mut self, position: RecordPosition) {
        if self.segments.trailing_zeros() >= self.halvings {
            if self.positions.len() == Self::MAX_POSITIONS {
                self.positions = self.positions.iter().copied().step_by(2).collect();
                self.halvings += 1;
            }
            self.positions.push(position);
        }
        self.segments += 1;
    }

    /// The last indexed position at or before this episode.
    pub(crate) fn before(&self, episode: u64) -> Option<RecordPosition> {
        self.positions[..self.positions.partition_point(|position| position.episodes <= episode)]
            .last()
            .copied()
    }

    /// The positions, then their count. The count comes last so that a reader can find the start of
    /// the record from the end of the file.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let words = self.positions.iter().flat_map(|position| [position.offset, position.episodes]);
        words
            .flat_map(u64::to_le_bytes)
            .chain((self.positions.len() as u32).to_le_bytes())
            .collect()
    }

    /// The length of the index, given its last four bytes.
    pub(crate) fn body_len(end: [u8; 4]) -> Option<usize> {
        let count = u32::from_le_bytes(end) as usize;
        (count <= Self::MAX_POSITIONS).then(|| count * Self::POSITION_LEN + end.len())
    }

    pub(crate) fn decode(body: &[u8]) -> Result<Self, String> {
        if body.last_chunk().and_then(|&end| Self::body_len(end)) != Some(body.len()) {
            return Err("the index has not the length that it says".into());
        }
        let words = Vec::from_iter(body.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let position = |&[offset, episodes]: &[u64; 2]| RecordPosition { offset, episodes };
        Ok(Self {
            positions: words.as_chunks().0.iter().map(position).collect(),
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_index_stays_small_and_even() {
        let mut index = SegmentIndex::default();
        (0..20_000).for_each(|i| index.add(RecordPosition { offset: 100 * i, episodes: 3 * i }));
        let read = SegmentIndex::decode(&index.encode()).unwrap();
        assert!(
            read.positions.iter().map(|position| position.offset).eq((0..2500).map(|i| 800 * i))
        );
        assert_eq!([23, 24].map(|episode| read.before(episode).unwrap().offset), [0, 800]);
    }
}
