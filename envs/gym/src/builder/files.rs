//! Finding levels by path or by name.

use std::fs;
use std::path::{Path, PathBuf};

use super::TaskBuilder;
use crate::text::{self, printable};
use crate::{BuiltinLevel, Error, Level, Result, Split, closest_name, prove_seed};

impl TaskBuilder {
    /// Plays the levels that [`read_levels`](Self::read_levels) finds, instead of the pool.
    pub fn levels_from(self, path: impl AsRef<Path>) -> Result<Self> {
        let levels = self.read_levels(path)?;
        Ok(self.levels(levels))
    }

    /// Reads a level file, a folder of them (in the order of their names), or else the built-in
    /// level or generated level (`easy-1042`) of that name. Nothing is solved.
    pub fn read_levels(&self, path: impl AsRef<Path>) -> Result<Vec<Level>> {
        let path = path.as_ref();
        if path.try_exists().is_ok_and(|exists| !exists) {
            return Ok(vec![self.level_by_name(&path.to_string_lossy())?]);
        }
        self.level_files(path)?.iter().map(|path| self.read_file(path)).collect()
    }

    /// The level files of a folder, in natural order: those with one of the game's extensions or a
    /// spreadsheet's, unless they are hidden. Any other path is returned as it is.
    pub fn level_files(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = path.as_ref();
        if !folder.is_dir() {
            return Ok(vec![folder.to_owned()]);
        }
        let mut formats = self.spec().formats.to_vec();
        if formats.contains(&"txt") {
            formats.extend(["csv", "tsv"]);
        }
        let list =
            || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_, _>>();
        let mut paths: Vec<PathBuf> = list().map_err(|cause| Error::read(folder, cause))?;
        paths.retain(|path| {
            let is_hidden =
                path.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"."));
            let has_format =
                |format| path.extension().is_some_and(|e| e.eq_ignore_ascii_case(format));
            !is_hidden && !path.is_dir() && formats.iter().any(has_format)
        });
        paths.sort_by_cached_key(|path| (natural_order(&path.to_string_lossy()), path.clone()));
        if paths.is_empty() {
            let (folder, extensions) = (text::printable_path(folder), formats.join(", ."));
            return Err(Error::Invalid(format!(
                "the folder {folder} has no level files (.{extensions})"
            )));
        }
        Ok(paths)
    }

    /// Reads one of the game's [built-in levels](crate::Definition::builtin_levels).
    pub fn builtin_level(&self, level: &BuiltinLevel) -> Result<Level> {
        let read = self.definition().read_level(&text::normalize(level.text));
        Ok(read.map_err(|error| error.in_file(level.name))?.with_name(level.name))
    }

    fn read_file(&self, path: &Path) -> Result<Level> {
        let level = self.definition().read_level(&text::read(path)?);
        let level = level.map_err(|error| error.in_file(path.display()))?;
        Ok(level.with_name(path.file_stem().unwrap_or_default().to_string_lossy()))
    }

    fn level_by_name(&self, name: &str) -> Result<Level> {
        let builtin = self.definition().builtin_levels();
        if let Some(level) = builtin.iter().find(|level| level.name.eq_ignore_ascii_case(name)) {
            return self.builtin_level(level);
        }
        self.generated_level(name).ok_or_else(|| {
            let near = closest_name(name, builtin.iter().map(|level| level.name));
            let advice = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            let (name, id) = (printable(name), self.spec().id);
            Error::Invalid(format!("`{name}` is not a file, a folder or a level of {id}{advice}"))
        })
    }

    /// Regenerates a level from its id, such as `easy-1042`.
    fn generated_level(&self, name: &str) -> Option<Level> {
        let (info, seed) = self.game.parse_id(name)?;
        let generator = info.generator.as_ref();
        let split = Split::of_candidate(seed, generator.content(&generator.propose(seed)?));
        Some(prove_seed(generator, split, seed)?.level)
    }
}

/// A key that sorts `level_2` before `level_10`: a longer run of digits comes later.
fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let key = |run: &[u8]| (run.iter().skip_while(|&&digit| digit == b'0').count(), run.to_vec());
    runs.map(key).collect()
}
