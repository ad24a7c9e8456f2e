//! The levels of a run: which it may use, and how those that were given are stored.

use std::collections::HashMap;

use bitgym_gym::text::printable;
use bitgym_gym::{Decoder, Encoder, Level, Split, Task};
use serde::Deserialize;

use crate::archive::Archive;
use crate::demonstrations::Demonstrations;
use crate::{Error, Result};

/// The names under which the two sets are stored.
pub(crate) const TRAINING: &str = "levels";
pub(crate) const VALIDATION: &str = "validation_levels";

/// The levels of a task, unless they are a pool.
pub(crate) fn given(task: &Task) -> Result<Option<Vec<Level>>> {
    let levels = (0..task.num_levels()).map(|index| task.level(index));
    Ok(task.pool().is_none().then(|| levels.collect()).transpose()?)
}

/// Refuses a task with a level of one of the `held_out` splits. `verb` says what it was meant for.
pub(super) fn check_none_of(held_out: &[Split], task: &Task, verb: &str) -> Result<()> {
    let mut found = None;
    for level in given(task)?.into_iter().flatten().filter(|_| task.spec().par_kind.is_some()) {
        let split = task.split_of(&level)?;
        if held_out.contains(&split) {
            found = Some(format!("`{}`, a level of split={split}", printable(level.name())));
            break;
        }
    }
    let split = held_out.contains(&task.split()).then(|| format!("split={}", task.split()));
    found.or(split).map_or(Ok(()), |what| {
        Err(Error::Invalid(format!("cannot {verb} on {what}: it is kept unseen, for evaluation")))
    })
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
    for level in levels {
        out.block(level.name().as_bytes());
        out.number(level.par().map_or(0, |par| u64::from(par) + 1));
        out.block(level.data());
    }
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
    let saved = match archive.bytes(name) {
        Ok(bytes) => {
            let input = &mut Decoder::new(bytes);
            let levels = (0..input.number()?).map(|_| {
                let name = String::from_utf8_lossy(input.block()?).into_owned();
                let par = input.number()?.checked_sub(1).map(|par| par as u32);
                Ok(StoredLevel { name, par, data: input.block()?.to_vec() })
            });
            Some(levels.collect::<Result<Vec<_>>>()?)
        }
        Err(_) => archive.optional_section::<Option<Vec<StoredLevel>>>(name)?.flatten(),
    };
    let open =
        |StoredLevel { name, par, data }| Ok(Level::from_data(data)?.with_name(name).with_par(par));
    saved.map(|levels| levels.into_iter().map(open).collect()).transpose()
}
