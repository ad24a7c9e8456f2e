//! Saved states of one environment or of a batch.

use std::ops::Range;
use std::sync::Arc;

use crate::codec::FileFormat;
use crate::{Decoder, Encoder, Result};

const FORMAT: FileFormat = FileFormat { name: "snapshot", magic: b"BGSN", version: 2 };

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
    /// The levels that were added or replaced, and the weights. It is empty if there are none.
    pub(crate) changes: Arc<[u8]>,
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
        let slots = self.slots.get(slots)?.to_vec();
        Some(Self { task: self.task.clone(), slots, changes: self.changes.clone() })
    }

    /// Its environments followed by those of `other`, if both have the same game, options and
    /// changes to their levels.
    pub fn join(mut self, other: Self) -> Option<Self> {
        self.slots.extend(other.slots);
        (self.task == other.task && self.changes == other.changes).then_some(self)
    }

    /// The stored form: `BGSN`, the version, the game and options as a
    /// [block](Encoder::block), the number of environments, a block for each, and the XXH3 hash of
    /// all that. Version 2 has one more block before the hash, with the changes to the levels. A
    /// snapshot without any is written as version 1.
    pub fn to_bytes(&self) -> Vec<u8> {
        let version = if self.changes.is_empty() { 1 } else { FORMAT.version };
        let mut out = Encoder::with_header(FileFormat { version, ..FORMAT });
        out.block(self.task.as_bytes());
        out.number(self.slots.len() as u64);
        self.slots.iter().for_each(|slot| out.block(slot));
        if version > 1 {
            out.block(&self.changes);
        }
        out.finish_with_checksum()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::open_checked(FORMAT, bytes)?;
        let task = String::from_utf8_lossy(input.block()?).into_owned();
        let slots =
            (0..input.count()?).map(|_| Ok(input.block()?.to_vec())).collect::<Result<_>>()?;
        let changes =
            if bytes[FORMAT.magic.len()] > 1 { input.block()?.into() } else { Arc::default() };
        input.finish().map(|()| Self { task, slots, changes })
    }
}
