//! Finding levels by path or by name.

use std::fs;
use std::path::{Path, PathBuf};

use super::TaskBuilder;
use crate::text::{self, printable};
use crate::{Error, Level, Result, Split, closest_name, prove_seed};

pub(super) fn read_levels(game: &TaskBuilder, place: &Path) -> Result<Vec<Level>> {
    if place.try_exists().is_ok_and(|exists| !exists) {
        return Ok(vec![by_name(game, &place.to_string_lossy())?]);
    }
    level_files(game, place)?.iter().map(|path| read_file(game, path)).collect()
}

fn read_file(game: &TaskBuilder, path: &Path) -> Result<Level> {
    let level = game.definition().read_level(&text::read(path)?);
    let level = level.map_err(|error| error.in_file(path.display()))?;
    Ok(level.with_name(path.file_stem().unwrap_or_default().to_string_lossy()))
}

/// The files of `folder` that end as one of the game's formats, or as a spreadsheet, and are not hidden.
pub(super) fn level_files(game: &TaskBuilder, folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(vec![folder.to_owned()]);
    }
    let mut formats = game.spec().formats.to_vec();
    if formats.contains(&"txt") {
        formats.extend(["csv", "tsv"]);
    }
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .map_err(|cause| Error::read(folder, cause))?;
    paths.retain(|path| {
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let ending = path.extension().unwrap_or_default();
        !hidden
            && !path.is_dir()
            && formats.iter().any(|format| ending.eq_ignore_ascii_case(format))
    });
    paths.sort_by_cached_key(|path| (natural_order(&path.to_string_lossy()), path.clone()));
    if paths.is_empty() {
        let (folder, endings) = (text::printable_path(folder), formats.join(", ."));
        return Err(Error::Invalid(format!("the folder {folder} has no level files (.{endings})")));
    }
    Ok(paths)
}

/// A key that sorts `level_2` before `level_10`: a longer run of digits comes later.
fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let key = |run: &[u8]| (run.iter().skip_while(|&&digit| digit == b'0').count(), run.to_vec());
    runs.map(key).collect()
}

fn by_name(game: &TaskBuilder, name: &str) -> Result<Level> {
    let builtin = game.definition().builtin_levels();
    if let Some(level) = builtin.iter().find(|level| level.name.eq_ignore_ascii_case(name)) {
        return game.builtin_level(level);
    }
    generated(game, name).ok_or_else(|| {
        let near = closest_name(name, builtin.iter().map(|level| level.name));
        let advice = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        let (name, id) = (printable(name), game.spec().id);
        Error::Invalid(format!("`{name}` is not a file, a folder or a level of {id}{advice}"))
    })
}

/// The level that a report calls `easy-1042`, so that any level seen there can be played again.
fn generated(game: &TaskBuilder, name: &str) -> Option<Level> {
    let (listing, seed) = game.entry.parse_id(name)?;
    let generator = listing.generator.as_ref();
    let split = Split::of_candidate(seed, generator.content(&generator.propose(seed)?));
    Some(prove_seed(generator, split, seed)?.level)
}
