//! Exporting transitions as `.npz` shards of bounded size, with one row per step.

use std::fs::File;
use std::io::{self, Cursor, Write};
use std::mem;

use bitgym_gym::ndarray::{ArrayView, IxDyn};
use bitgym_gym::{Env, Registry, Spaces};
use ndarray_npy::{NpzWriter, WritableElement};
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::labels::{LabelColumns, Labeller, StepLabel};
use crate::{Error, Replay, Result};

/// Re-simulates episodes, and writes their observations, actions and rewards as compressed NumPy
/// archives.
///
/// A new shard starts when the current one is full, even within an episode, or when the observation
/// shape changes. `docs/replays.md` lists the arrays.
pub struct Shards<F, L = fn(&[Box<dyn Env>]) -> bitgym_gym::Result<Vec<StepLabel>>> {
    create: F,
    labeller: Option<L>,
    max_bytes: usize,
    written: usize,
    shard: Shard,
}

#[derive(Default)]
struct ObservationColumns {
    episodes: Vec<u64>,
    planes: Vec<u8>,
    features: Vec<f32>,
}

impl ObservationColumns {
    /// Appends the current observation, and returns its legal-action mask.
    fn add<'a>(&mut self, episode: u64, env: &'a mut dyn Env) -> &'a [bool] {
        let obs = env.observe();
        self.episodes.push(episode);
        self.planes.extend_from_slice(obs.planes.to_slice().unwrap_or_default());
        self.features.extend_from_slice(obs.features.to_slice().unwrap_or_default());
        obs.mask.to_slice().unwrap_or_default()
    }
}

#[derive(Default)]
struct Shard {
    /// The spaces that all rows share. `None` until the first episode.
    spaces: Option<Spaces>,
    obs: ObservationColumns,
    final_obs: ObservationColumns,
    masks: Vec<bool>,
    steps: Vec<u32>,
    actions: Vec<i32>,
    rewards: Vec<f32>,
    /// Terminated, truncated and illegal.
    flags: [Vec<bool>; 3],
    labels: LabelColumns,
}

impl<F: FnMut(usize) -> io::Result<File>> Shards<F> {
    /// `create(n)` opens the file for shard `n`, counting from 0. By default a shard holds up to
    /// about 128 MB, uncompressed.
    pub fn new(create: F) -> Self {
        Self { create, labeller: None, max_bytes: 128_000_000, written: 0, shard: Shard::default() }
    }

    /// With a labeller, each step gets the arrays `winnable`, `moves_to_win` and `best_actions`
    /// too. Set it before the first episode.
    #[must_use]
    pub fn labeller<L: Labeller>(self, labeller: Option<L>) -> Shards<F, L> {
        let Self { create, max_bytes, written, shard, .. } = self;
        Shards { create, labeller, max_bytes, written, shard }
    }
}

impl<F: FnMut(usize) -> io::Result<File>, L: Labeller> Shards<F, L> {
    /// Sets the uncompressed size of a shard. One shard at a time is held in memory.
    #[must_use]
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// Verifies an episode and adds its steps.
    pub fn add(&mut self, replay: &Replay, registry: &Registry) -> Result<()> {
        let mut env = replay.start(registry)?;
        crate::verify::play(env.clone().as_mut(), replay.number, &replay.actions, &replay.ending)?;
        let spaces = env.task().spaces().clone();
        if self.shard.spaces.as_ref() != Some(&spaces) {
            self.next_shard(Some(&spaces))?;
        }
        for (step, &action) in (0..).zip(&replay.actions) {
            let rows = self.shard.steps.len() + self.shard.final_obs.episodes.len();
            if rows > 0 && rows * spaces.bytes_per_step() >= self.max_bytes {
                self.next_shard(Some(&spaces))?;
            }
            let shard = &mut self.shard;
            shard.masks.extend_from_slice(shard.obs.add(replay.number, env.as_mut()));
            if let Some(labeller) = &mut self.labeller {
                shard.labels.add(env.as_ref(), labeller).map_err(Error::Export)?;
            }
            let transition = env
                .step(action)
                .map_err(|cause| Error::Unplayable { episode: replay.number, cause })?;
            shard.steps.push(step);
            shard.actions.push(action.into());
            shard.rewards.push(transition.reward);
            let flags = [transition.terminated(), transition.truncated(), transition.illegal];
            shard.flags.iter_mut().zip(flags).for_each(|(all, flag)| all.push(flag));
        }
        self.shard.final_obs.add(replay.number, env.as_mut());
        Ok(())
    }

    /// Writes the last shard, and returns how many there are.
    pub fn finish(mut self) -> Result<usize> {
        self.next_shard(None).map(|()| self.written)
    }

    fn next_shard(&mut self, next: Option<&Spaces>) -> Result<()> {
        let mut shard =
            mem::replace(&mut self.shard, Shard { spaces: next.cloned(), ..Shard::default() });
        if let Some(spaces) = &shard.spaces {
            if let Some(labeller) = &mut self.labeller {
                shard.labels.flush(labeller).map_err(Error::Export)?;
            }
            let (file, has_labels) = ((self.create)(self.written), self.labeller.is_some());
            file.and_then(|file| shard.write(spaces, has_labels, file)).map_err(Error::Export)?;
            self.written += 1;
        }
        Ok(())
    }
}

/// The archive is built in memory, because on a full disk the zip library prints its own error to
/// stderr.
struct NpzArchive(NpzWriter<Cursor<Vec<u8>>>);

impl NpzArchive {
    /// Always zip64, as NumPy writes it. Without that an array is limited to 4 GiB.
    fn new() -> Self {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        Self(NpzWriter::new_with_options(Cursor::default(), options.large_file(true)))
    }

    /// Adds an array of the shape `[rows, ...row_shape]`.
    fn add<T: WritableElement>(
        &mut self,
        name: &str,
        rows: usize,
        row_shape: &[usize],
        values: &[T],
    ) -> io::Result<()> {
        let array = ArrayView::from_shape(IxDyn(&[&[rows], row_shape].concat()), values);
        self.0.add_array(name, &array.map_err(io::Error::other)?).map_err(io::Error::other)
    }
}

impl Shard {
    fn write(&self, spaces: &Spaces, has_labels: bool, mut file: File) -> io::Result<()> {
        let (mut out, rows) = (NpzArchive::new(), self.steps.len());
        for (prefix, columns) in [("", &self.obs), ("final_", &self.final_obs)] {
            let ObservationColumns { episodes, planes, features } = columns;
            let rows = episodes.len();
            out.add(&format!("{prefix}episode"), rows, &[], episodes)?;
            out.add(&format!("{prefix}planes"), rows, &spaces.planes_shape(), planes)?;
            out.add(&format!("{prefix}features"), rows, &[spaces.features_len()], features)?;
        }
        out.add("masks", rows, &[spaces.actions], &self.masks)?;
        out.add("step", rows, &[], &self.steps)?;
        out.add("actions", rows, &[], &self.actions)?;
        out.add("rewards", rows, &[], &self.rewards)?;
        for (name, flags) in ["terminated", "truncated", "illegal"].into_iter().zip(&self.flags) {
            out.add(name, rows, &[], flags)?;
        }
        if has_labels {
            out.add("winnable", rows, &[], &self.labels.winnable)?;
            out.add("moves_to_win", rows, &[], &self.labels.moves_to_win)?;
            out.add("best_actions", rows, &[spaces.actions], &self.labels.best_actions)?;
        }
        file.write_all(out.0.finish().map_err(io::Error::other)?.get_ref())
    }
}
