//! Finding levels by path or by name.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::TaskBuilder;
use crate::text::{self, printable};
use crate::{
    BuiltinLevel, Error, Level, LevelEntry, ParseError, Result, Split, closest_name, prove_seed,
};

impl TaskBuilder {
    /// Plays the levels that [`read_levels`](Self::read_levels) finds, instead of the pool.
    pub fn levels_from(self, path: impl AsRef<Path>) -> Result<Self> {
        let levels = self.read_levels(path)?;
        Ok(self.levels(levels))
    }

    /// Reads a level file, a folder of them (in the order of their names), or else the built-in
    /// level or generated level (`easy-1042`) of that name. Nothing is solved.
    ///
    /// A level is named after its file. In a file of several, `#` and its title or its number follow,
    /// and `FILE#TITLE` reads that level alone.
    pub fn read_levels(&self, path: impl AsRef<Path>) -> Result<Vec<Level>> {
        let levels = self.read_each_level(path)?.into_iter();
        Ok(levels.collect::<Result<_, _>>()?)
    }

    /// As [`read_levels`](Self::read_levels), but an [unsupported](ParseError::unsupported) level is
    /// left out, and given to `skipped`. It still fails if that leaves no level.
    pub fn read_supported_levels(
        &self,
        path: impl AsRef<Path>,
        skipped: impl FnMut(ParseError),
    ) -> Result<Vec<Level>> {
        let all = self.read_each_level(path)?;
        let can_skip = all.iter().any(Result::is_ok);
        let (mut levels, mut unsupported) = (Vec::new(), Vec::new());
        for level in all {
            match level {
                Err(error) if can_skip && error.is_unsupported() => unsupported.push(error),
                level => levels.push(level?),
            }
        }
        unsupported.into_iter().for_each(skipped);
        Ok(levels)
    }

    /// As [`read_levels`](Self::read_levels), with a result for each level.
    pub fn read_each_level(
        &self,
        path: impl AsRef<Path>,
    ) -> Result<Vec<Result<Level, ParseError>>> {
        let path = path.as_ref();
        if path.try_exists().is_ok_and(|exists| !exists) {
            let name = path.to_string_lossy();
            let mut parts = name.match_indices('#').map(|(at, _)| (&name[..at], &name[at + 1..]));
            return match parts.find(|(file, _)| Path::new(file).is_file()) {
                Some((file, title)) => {
                    self.complete(file.as_ref(), vec![self.level_by_title(file.as_ref(), title)?])
                }
                None => Ok(vec![Ok(self.level_by_name(&name)?)]),
            };
        }
        let mut levels = Vec::new();
        for file in self.level_files(path)? {
            levels.extend(self.read_file(&file)?.into_iter().map(|(_, level)| level));
        }
        self.complete(path, levels)
    }

    /// Gives the levels from a file or a folder their cached pars, and their names in a data set.
    fn complete(
        &self,
        path: &Path,
        levels: Vec<Result<Level, ParseError>>,
    ) -> Result<Vec<Result<Level, ParseError>>> {
        let path = std::path::absolute(path).map_err(|cause| Error::read(path, cause))?;
        let folder = path.parent().filter(|_| !path.is_dir()).unwrap_or(&path);
        let prefix = self.dataset_prefix(folder).unwrap_or_default();
        let pars = self.par_cache().unwrap_or_default();
        let complete = |level: Level| {
            let name = [&prefix, level.name()].concat();
            pars.fill_in(level.with_name(name))
        };
        Ok(levels.into_iter().map(|level| level.map(complete)).collect())
    }

    /// The level files of a folder, in natural order: those with one of the game's extensions or a
    /// spreadsheet's, unless they are hidden. Any other path is returned as it is.
    pub fn level_files(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = path.as_ref();
        if !folder.is_dir() {
            return Ok(vec![folder.to_owned()]);
        }
        let paths = self.files_in(folder)?;
        if paths.is_empty() {
            let (folder, extensions) =
                (text::printable_path(folder), self.extensions().join(", ."));
            return Err(Error::Invalid(format!(
                "the folder {folder} has no level files (.{extensions})"
            )));
        }
        Ok(paths)
    }

    fn extensions(&self) -> Vec<&str> {
        let formats = self.spec().formats;
        [formats, if formats.contains(&"txt") { &["csv", "tsv"] } else { &[] }].concat()
    }

    pub(super) fn files_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let formats = self.extensions();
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
        Ok(paths)
    }

    /// Reads one of the game's [built-in levels](crate::Definition::builtin_levels).
    pub fn builtin_level(&self, level: &BuiltinLevel) -> Result<Level> {
        let read = self.definition().read_level(&text::normalize(level.text));
        Ok(read.map_err(|error| error.in_file(level.name))?.with_name(level.name))
    }

    /// Each level of a file, with the title or number by which it is known there.
    pub(crate) fn read_file(
        &self,
        path: &Path,
    ) -> Result<Vec<(String, Result<Level, ParseError>)>> {
        let entries = self.definition().read_collection(&text::read(path)?);
        let (titles, is_alone) = (distinct_titles(&entries), entries.len() == 1);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let named = titles.into_iter().zip(entries).map(|(title, LevelEntry { level, .. })| {
            let name = if is_alone { stem.to_string() } else { [&stem, "#", &title].concat() };
            let level = match level {
                Ok(level) => Ok(level.with_name(name)),
                Err(error) if is_alone => Err(error.in_file(path.display())),
                Err(error) => Err(error.in_level(&title).in_file(path.display())),
            };
            (title, level)
        });
        Ok(named.collect())
    }

    /// A title comes before a number, since Boxoban's titles count from 0.
    fn level_by_title(&self, file: &Path, title: &str) -> Result<Result<Level, ParseError>> {
        let mut levels = self.read_file(file)?;
        let by_title = levels.iter().position(|(own, _)| own.eq_ignore_ascii_case(title.trim()));
        let by_number = || title.trim().parse::<usize>().ok()?.checked_sub(1);
        let has_numbers = levels.iter().all(|(own, _)| own.parse::<usize>().is_ok());
        match by_title.or_else(|| by_number().filter(|&index| !has_numbers && index < levels.len()))
        {
            Some(index) => Ok(levels.swap_remove(index).1),
            None => {
                let [first, last] = [0, levels.len() - 1].map(|index| printable(&levels[index].0));
                let (file, title) = (text::printable_path(file), printable(title));
                Err(Error::Invalid(format!(
                    "{file} has no level `{title}`; its levels are `{first}` to `{last}`"
                )))
            }
        }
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

/// Each entry's title, or its number if it has none of its own. All get their numbers if such a number
/// is another's title.
fn distinct_titles(entries: &[LevelEntry]) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::with_capacity(entries.len());
    entries
        .iter()
        .flat_map(|it| it.title.as_deref())
        .for_each(|it| *counts.entry(it).or_default() += 1);
    let own =
        |index: usize| entries[index].title.as_ref().filter(|title| counts[title.as_str()] == 1);
    let number = |index: usize| (index + 1).to_string();
    let clashes = counts.len() < entries.len()
        && (0..entries.len()).any(|it| own(it).is_none() && counts.get(&*number(it)) == Some(&1));
    let title = |index| own(index).filter(|_| !clashes).cloned().unwrap_or_else(|| number(index));
    (0..entries.len()).map(title).collect()
}

/// A key that sorts `level_2` before `level_10`: a longer run of digits comes later.
fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let key = |run: &[u8]| (run.iter().skip_while(|&&digit| digit == b'0').count(), run.to_vec());
    runs.map(key).collect()
}
