//! Saved states of one environment or of a batch.

use crate::codec::Format;
use crate::{Decoder, Encoder, Error, OptionSpec, Result, Task};

const FORMAT: Format = Format { name: "snapshot", magic: b"BGSN", version: 1 };

/// The state of one or more environments, with their random generators.
///
/// It can be restored on any machine, into environments with the same game, options and levels.
/// Only `obs` and `size` may differ, since they do not affect play.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    /// The game and the options that affect play.
    task: String,
    slots: Vec<Vec<u8>>,
}

/// The game, and the options that affect play and are `wanted`.
fn fingerprint(task: &Task, wanted: impl Fn(&str, &str) -> bool) -> String {
    let options = task.options().affecting_rules().filter(|(name, value)| wanted(name, value));
    options.fold(task.spec().id.to_owned(), |all, (name, value)| format!("{all} {name}={value}"))
}

impl Snapshot {
    pub(crate) fn new(task: &Task, slots: Vec<Vec<u8>>) -> Self {
        Self { task: fingerprint(task, |_, _| true), slots }
    }

    /// The encoded slots, after checking that there are `expected` of them and that they fit `task`.
    pub(crate) fn slots_for(&self, task: &Task, expected: usize) -> Result<&[Vec<u8>]> {
        // An option that is newer than the snapshot has to be at its default.
        let wanted = fingerprint(task, |name, value| {
            let is_default = |spec: &OptionSpec| (spec.name, spec.default) == (name, Some(value));
            self.task.contains(&format!(" {name}=")) || !task.spec().options.iter().any(is_default)
        });
        if self.task != wanted {
            let found = crate::text::printable(&self.task);
            return Err(Error::Invalid(format!("the snapshot is of `{found}`, not of `{wanted}`")));
        }
        match self.slots.len() {
            got if got == expected => Ok(&self.slots),
            got => Err(Error::Length { what: "saved states", got, expected }),
        }
    }

    /// How many environments it holds.
    pub fn num_envs(&self) -> usize {
        self.slots.len()
    }

    /// The snapshot of one of them.
    pub fn slot(&self, slot: usize) -> Option<Self> {
        Some(Self { task: self.task.clone(), slots: vec![self.slots.get(slot)?.clone()] })
    }

    /// The stored form: `BGSN`, the version (1), the game and options as a
    /// [block](Encoder::block), the number of environments, a block for each, and the XXH3 hash of
    /// all that.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Encoder::sealed(FORMAT);
        out.block(self.task.as_bytes());
        out.number(self.slots.len() as u64);
        self.slots.iter().for_each(|slot| out.block(slot));
        out.seal()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::unseal(FORMAT, bytes)?;
        let task = String::from_utf8_lossy(input.block()?).into_owned();
        let slots =
            (0..input.count()?).map(|_| Ok(input.block()?.to_vec())).collect::<Result<_>>()?;
        input.finish().map(|()| Self { task, slots })
    }
}
