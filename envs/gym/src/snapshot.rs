//! Saved states of one environment or of a batch.

use std::ops::Range;

use crate::codec::FileFormat;
use crate::{Decoder, Encoder, Result};

const FORMAT: FileFormat = FileFormat { name: "snapshot", magic: b"BGSN", version: 1 };

/// The state of one or more environments, with their random generators.
///
/// It can be restored on any machine, into environments with the same game, options and levels.
/// Only `obs` and `size` may differ, since they do not affect play.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    /// The game and the options that affect play.
    pub(crate) task: String,
    /// The encoded state of each environment.
    pub(crate) slots: Vec<Vec<u8>>,
}

impl Snapshot {
    /// How many environments it holds.
    pub fn num_envs(&self) -> usize {
        self.slots.len()
    }

    /// The snapshot of one of its environments.
    pub fn slot(&self, slot: usize) -> Option<Self> {
        self.slots(slot..slot.checked_add(1)?)
    }

    /// The snapshot of some of its environments.
    pub fn slots(&self, slots: Range<usize>) -> Option<Self> {
        Some(Self { task: self.task.clone(), slots: self.slots.get(slots)?.to_vec() })
    }

    /// Its environments followed by those of `other`, if both have the same game and options.
    pub fn join(mut self, other: Self) -> Option<Self> {
        self.slots.extend(other.slots);
        (self.task == other.task).then_some(self)
    }

    /// The stored form: `BGSN`, the version (1), the game and options as a
    /// [block](Encoder::block), the number of environments, a block for each, and the XXH3 hash of
    /// all that.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Encoder::with_header(FORMAT);
        out.block(self.task.as_bytes());
        out.number(self.slots.len() as u64);
        self.slots.iter().for_each(|slot| out.block(slot));
        out.finish_with_checksum()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::open_checked(FORMAT, bytes)?;
        let task = String::from_utf8_lossy(input.block()?).into_owned();
        let slots =
            (0..input.count()?).map(|_| Ok(input.block()?.to_vec())).collect::<Result<_>>()?;
        input.finish().map(|()| Self { task, slots })
    }
}
