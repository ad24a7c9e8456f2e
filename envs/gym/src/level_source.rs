//! The levels of a task as they are now: those that it started with, and the changes since.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::level_set::LevelSet;
use crate::{Decoder, Encoder, Error, Level, Result};

/// A level that only slot `s` plays has the index `PRIVATE_LEVELS + s`, and is never sampled. That
/// is a level which the slot was reset to, or one that was replaced during the slot's episode.
pub const PRIVATE_LEVELS: usize = 1 << 30;

#[derive(Clone)]
pub(crate) struct LevelSource {
    pub base: Arc<LevelSet>,
    /// The levels that can be sampled: those of the base, and then those that were added.
    len: usize,
    /// The levels that were added or that replace one of the base, and the private ones.
    changed: BTreeMap<usize, Arc<Level>>,
    /// `None` samples uniformly.
    weights: Option<Arc<Weights>>,
    /// Snapshots share this, since a learner may take one at every step.
    encoded: OnceLock<Arc<[u8]>>,
}

struct Weights {
    each: Vec<f32>,
    /// The running sums, scaled to end at `u64::MAX`. Integers make every machine sample alike.
    bounds: Vec<u64>,
}

impl Weights {
    fn new(each: Vec<f32>) -> Result<Self> {
        if let Some((index, weight)) =
            each.iter().enumerate().find(|(_, it)| !(it.is_finite() && **it >= 0.0))
        {
            return Err(Error::Invalid(format!(
                "the weight of level {index} is {weight}, and must be 0 or more"
            )));
        }
        let total: f64 = each.iter().copied().map(f64::from).sum();
        if total == 0.0 {
            return Err(Error::Invalid("some level must have a weight above 0".into()));
        }
        let sums = each.iter().scan(0.0, |sum, &weight| {
            *sum += f64::from(weight);
            Some((*sum / total * u64::MAX as f64) as u64)
        });
        Ok(Self { bounds: sums.collect(), each })
    }
}

impl LevelSource {
    pub(crate) fn new(base: LevelSet) -> Self {
        Self::of(Arc::new(base))
    }

    fn of(base: Arc<LevelSet>) -> Self {
        Self {
            len: base.len(),
            base,
            changed: BTreeMap::new(),
            weights: None,
            encoded: OnceLock::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn weights(&self) -> Option<&[f32]> {
        self.weights.as_ref().map(|weights| &weights.each[..])
    }

    /// The changed levels, including the private ones.
    pub(crate) fn changed(&self) -> impl Iterator<Item = (usize, &Level)> {
        self.changed.iter().map(|(index, level)| (*index, &**level))
    }

    /// Whether the levels that can be sampled are those of its base.
    pub(crate) fn is_as_built(&self) -> bool {
        self.changed.range(..PRIVATE_LEVELS).next().is_none()
    }

    pub(crate) fn check_index(&self, index: usize) -> Result<()> {
        match self.len {
            len if index < len => Ok(()),
            len => Err(Error::Invalid(format!("no level {index}: levels are 0 to {}", len - 1))),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Result<Cow<'_, Level>> {
        match self.changed.get(&index) {
            Some(level) => Ok(Cow::Borrowed(level)),
            None => self.check_index(index).and_then(|()| self.base.get(index)),
        }
    }

    /// The index that a uniformly random word selects.
    #[inline(always)]
    pub(crate) fn sample(&self, random: u64) -> usize {
        match &self.weights {
            None => ((u128::from(random) * self.len as u128) >> 64) as usize,
            Some(weights) => {
                weights.bounds.partition_point(|&bound| bound <= random.min(u64::MAX - 1))
            }
        }
    }

    /// Puts a level at an index that exists, at a private one, or at the end. Levels at the end need
    /// [`extend_weights`](Self::extend_weights).
    pub(crate) fn put(&mut self, index: usize, level: Level) {
        if index < PRIVATE_LEVELS {
            self.encoded.take();
        }
        self.len += usize::from(index == self.len);
        self.changed.insert(index, Arc::new(level));
    }

    /// Gives each level that has no weight yet the mean of those above 0.
    pub(crate) fn extend_weights(&mut self) -> Result<()> {
        let Some(mut each) = self.weights().filter(|it| it.len() < self.len).map(<[f32]>::to_vec)
        else {
            return Ok(());
        };
        let positive = each.iter().filter(|&&weight| weight > 0.0).count();
        let mean = each.iter().copied().map(f64::from).sum::<f64>() / positive as f64;
        each.resize(self.len, mean as f32);
        self.set_weights(Some(each))
    }

    pub(crate) fn set_weights(&mut self, weights: Option<Vec<f32>>) -> Result<()> {
        if let Some(got) = weights.as_ref().map(Vec::len).filter(|&got| got != self.len) {
            return Err(Error::Invalid(format!("got {got} weights for {} levels", self.len)));
        }
        self.weights = weights.map(Weights::new).transpose()?.map(Arc::new);
        self.encoded.take();
        Ok(())
    }

    /// The changes that all slots share, for a snapshot. It is empty if there are none.
    pub(crate) fn encode_changes(&self) -> Arc<[u8]> {
        self.encoded.get_or_init(|| self.encode().into()).clone()
    }

    fn encode(&self) -> Vec<u8> {
        let (shared, mut out) = (self.changed.range(..PRIVATE_LEVELS), Encoder::default());
        let (count, weights) = (shared.clone().count(), self.weights().unwrap_or_default());
        if count + weights.len() > 0 {
            out.number(count as u64);
            for (&index, level) in shared {
                out.number(index as u64);
                level.encode(&mut out);
            }
            out.block(&Vec::from_iter(weights.iter().flat_map(|weight| weight.to_le_bytes())));
        }
        out.into_bytes()
    }

    /// Its base with the changes that [`encode_changes`](Self::encode_changes) wrote.
    pub(crate) fn with_changes(&self, bytes: &[u8]) -> Result<Self> {
        let (mut source, mut input) = (Self::of(self.base.clone()), Decoder::new(bytes));
        if !bytes.is_empty() {
            for _ in 0..input.count()? {
                source.put(input.number_to(source.len)?, Level::decode(&mut input)?);
            }
            let weights = Vec::from_iter(
                input.block()?.as_chunks().0.iter().copied().map(f32::from_le_bytes),
            );
            source.set_weights(Some(weights).filter(|weights| !weights.is_empty()))?;
        }
        input.finish().map(|()| source)
    }
}
