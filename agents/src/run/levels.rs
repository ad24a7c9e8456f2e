//! The levels of a run: which it may use, and how those that were given are stored.

use std::collections::{BTreeMap, HashMap};

use bitgym_gym::text::printable;
use bitgym_gym::{Decoder, Encoder, Level, Split, Task, TaskBuilder};
use rayon::prelude::*;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::info::{DatasetInfo, LevelsInfo};
use crate::archive::Archive;
use crate::demonstrations::Demonstrations;
use crate::{Error, Result};

/// The names under which the two sets are stored.
pub(crate) const TRAINING: &str = "levels";
pub(crate) const VALIDATION: &str = "validation_levels";

/// The levels of a task, unless they can be found again in a pool or a data set.
pub(crate) fn given(task: &Task) -> Result<Option<Vec<Level>>> {
    let levels = (0..task.num_levels()).map(|index| task.level(index));
    Ok((task.pool().is_none() && task.dataset().is_none()).then(|| levels.collect()).transpose()?)
}

/// Refuses a task with a level of one of the `held_out` splits. `verb` says what it was meant for.
pub(super) fn check_none_of(held_out: &[Split], task: &Task, verb: &str) -> Result<()> {
    let describe = |index| -> Result<Option<String>> {
        let split = task.split_at(index)?;
        let level = held_out.contains(&split).then(|| task.level(index)).transpose()?;
        Ok(level.map(|level| format!("`{}`, a level of split={split}", printable(level.name()))))
    };
    let count =
        if task.pool().is_none() && task.spec().par_kind.is_some() { task.num_levels() } else { 0 };
    let found = (0..count)
        .into_par_iter()
        .find_map_first(|index| describe(index).transpose())
        .transpose()?;
    let split = held_out.contains(&task.split()).then(|| format!("split={}", task.split()));
    found.or(split).map_or(Ok(()), |what| {
        Err(Error::Invalid(format!("cannot {verb} on {what}: it is kept unseen, for evaluation")))
    })
}

impl DatasetInfo {
    /// The data set that these stages of a curriculum play, if they play one.
    pub(super) fn of(stages: &[Task]) -> Result<Option<Self>> {
        let Some(parts) = stages.iter().map(Task::dataset).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let hash = |task: &Task| {
            let hashes = (0..task.num_levels())
                .into_par_iter()
                .map(|it| Ok(xxh3_64_with_seed(task.level(it)?.data(), it as u64)));
            hashes.try_reduce(|| 0, |a: u64, b| Ok::<_, Error>(a.wrapping_add(b)))
        };
        let hash = stages
            .iter()
            .map(hash)
            .try_fold(0, |sum: u64, own| own.map(|own| sum.wrapping_add(own)))?;
        Ok(Some(Self {
            path: parts[0].0.path().to_string_lossy().into_owned(),
            tiers: parts.iter().map(|(_, tier)| tier.to_string()).collect(),
            levels: LevelsInfo {
                count: stages.iter().map(Task::num_levels).sum(),
                hash: format!("{hash:016x}"),
            },
        }))
    }

    /// The stages of a resumed run, given the options of each.
    pub(super) fn stages(
        &self,
        game: TaskBuilder,
        options: &[BTreeMap<String, String>],
    ) -> Result<Vec<Task>> {
        let path = printable(&self.path);
        let lack = |error| {
            Error::Invalid(format!(
                "the run needs its data set at {path}, or a link to it: {error}"
            ))
        };
        let game = game.dataset(&self.path).map_err(lack)?;
        let stage =
            |(options, tier)| game.clone().options(options).option("difficulty", tier).build();
        let stages = options.iter().zip(&self.tiers).map(stage).collect::<Result<Vec<_>, _>>()?;
        match stages.is_empty() || Self::of(&stages)?.is_some_and(|now| now.levels == self.levels) {
            true => Ok(stages),
            false => Err(Error::Invalid(format!(
                "the levels in {path} have changed since the run began"
            ))),
        }
    }
}

/// Refuses validation levels that a run trains on, in one of its stages or its demonstrations.
pub(super) fn check_unseen(
    validation: &Task,
    stages: &[Task],
    demos: &Demonstrations,
) -> Result<()> {
    let held_out = given(validation)?.unwrap_or_default();
    let names =
        HashMap::<_, _>::from_iter(held_out.iter().map(|level| (level.data(), level.name())));
    let own = stages.iter().flat_map(|task| (0..task.num_levels()).map(|index| task.level(index)));
    for level in own.chain(demos.levels()?.into_iter().map(Ok)) {
        if let Some(name) = names.get(level?.data()) {
            let name = printable(name);
            return Err(Error::Invalid(format!(
                "cannot validate on `{name}`: the run trains on it"
            )));
        }
    }
    Ok(())
}

/// Levels that were given are stored whole, since their files may move or change.
pub(crate) fn write(archive: &mut Archive, name: &str, task: &Task) -> Result<()> {
    let Some(levels) = given(task)? else { return Ok(()) };
    let mut out = Encoder::default();
    out.number(levels.len() as u64);
    levels.iter().for_each(|level| level.encode(&mut out));
    archive.put_bytes(name, out.into_bytes());
    Ok(())
}

pub(super) fn read(archive: &Archive, name: &str) -> Result<Option<Vec<Level>>> {
    /// Version 1 has the levels in its header.
    #[derive(Deserialize)]
    struct StoredLevel {
        name: String,
        par: Option<u32>,
        data: Vec<u8>,
    }
    if let Ok(bytes) = archive.bytes(name) {
        let input = &mut Decoder::new(bytes);
        return Ok(Some(
            (0..input.number()?).map(|_| Level::decode(input)).collect::<Result<_, _>>()?,
        ));
    }
    let saved = archive.optional_section::<Option<Vec<StoredLevel>>>(name)?.flatten();
    let open =
        |StoredLevel { name, par, data }| Ok(Level::from_data(data)?.with_name(name).with_par(par));
    saved.map(|levels| levels.into_iter().map(open).collect()).transpose()
}
