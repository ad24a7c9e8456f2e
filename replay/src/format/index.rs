//! Where the segments are: the body of the closing record.

use super::{Fault, PREAMBLE_LEN, RecordHeader};

/// The start of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub offset: u64,
    /// How many episodes lie before it.
    pub episodes: u64,
}

impl Place {
    pub(crate) const START: Self = Self { offset: PREAMBLE_LEN as u64, episodes: 0 };

    pub(crate) fn after(self, body_len: u32, episodes: u32) -> Self {
        Self {
            offset: self.offset + RecordHeader::LEN as u64 + u64::from(body_len),
            episodes: self.episodes.saturating_add(episodes.into()),
        }
    }
}

/// The places of some segments, in order. In a long file it has every 2nd, 4th or 8th, so that its
/// size is bounded, and a reader steps over the few between.
#[derive(Debug, Clone, Default)]
pub(crate) struct Index {
    pub places: Vec<Place>,
    segments: u64,
    /// How often it has been halved.
    halvings: u32,
}

impl Index {
    const MAX_PLACES: usize = 4096;
    const PLACE_LEN: usize = 16;

    pub(crate) fn add(&mut self, place: Place) {
        if self.segments.trailing_zeros() >= self.halvings {
            if self.places.len() == Self::MAX_PLACES {
                self.places = self.places.iter().copied().step_by(2).collect();
                self.halvings += 1;
            }
            self.places.push(place);
        }
        self.segments += 1;
    }

    /// The last place that is not past this episode.
    pub(crate) fn before(&self, episode: u64) -> Option<Place> {
        self.places[..self.places.partition_point(|place| place.episodes <= episode)]
            .last()
            .copied()
    }

    /// Each place, and then their number, by which a reader finds the record from the file's end.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let words = self.places.iter().flat_map(|place| [place.offset, place.episodes]);
        words.flat_map(u64::to_le_bytes).chain((self.places.len() as u32).to_le_bytes()).collect()
    }

    /// The length of a body that ends with these bytes.
    pub(crate) fn body_len(end: [u8; 4]) -> Option<usize> {
        let count = u32::from_le_bytes(end) as usize;
        (count <= Self::MAX_PLACES).then(|| count * Self::PLACE_LEN + end.len())
    }

    pub(crate) fn decode(body: &[u8]) -> Result<Self, Fault> {
        if body.last_chunk().and_then(|&end| Self::body_len(end)) != Some(body.len()) {
            return Err("the index has not the length that it says".into());
        }
        let words = Vec::from_iter(body.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let place = |&[offset, episodes]: &[u64; 2]| Place { offset, episodes };
        Ok(Self { places: words.as_chunks().0.iter().map(place).collect(), ..Self::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_index_stays_small_and_even() {
        let mut index = Index::default();
        (0..20_000).for_each(|i| index.add(Place { offset: 100 * i, episodes: 3 * i }));
        let read = Index::decode(&index.encode()).unwrap();
        assert!(read.places.iter().map(|place| place.offset).eq((0..2500).map(|i| 800 * i)));
        assert_eq!([23, 24].map(|episode| read.before(episode).unwrap().offset), [0, 800]);
    }
}
