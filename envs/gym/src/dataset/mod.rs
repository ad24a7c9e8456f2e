//! Data sets: folders of level files, whose subfolders declare tiers and splits.
//!
//! A level's name records where it came from, as in `boxoban/hard/test/000#12`. So it keeps its
//! split in a replay, a snapshot or a run, on a machine that lacks the data set.

mod table;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use self::table::{FileLevels, LevelTable};
use crate::text::{printable, printable_path};
use crate::{Error, Level, Result, Split};

/// The tier of a data set that has its splits at the top.
const ONLY_TIER: &str = "all";

/// A folder of levels with tiers and splits. See [`TaskBuilder::dataset`](crate::TaskBuilder::dataset).
pub struct Dataset {
    path: PathBuf,
    parts: Vec<Part>,
    /// The parts that have been read, by their index.
    tables: Mutex<HashMap<usize, Arc<LevelTable>>>,
}

/// The levels of one split of one tier.
pub(crate) struct Part {
    pub tier: String,
    pub split: Split,
    pub files: Vec<PathBuf>,
}

/// Lists the level files of a folder, which may be none.
pub(crate) type ListFiles<'a> = &'a dyn Fn(&Path) -> Result<Vec<PathBuf>>;

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn split_named(folder: &Path) -> Option<Split> {
    match &*name_of(folder).to_lowercase() {
        "valid" | "val" => Some(Split::Validation),
        name => Split::named(name),
    }
}

fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_, _>>();
    let mut paths: Vec<PathBuf> = list().map_err(|cause| Error::read(folder, cause))?;
    paths.retain(|path| path.is_dir() && !name_of(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

/// The splits that are subfolders of `folder`.
fn splits_in(folder: &Path, tier: &str, list: ListFiles<'_>) -> Result<Vec<Part>> {
    let mut parts: Vec<Part> = Vec::new();
    for path in subfolders(folder)? {
        let Some(split) = split_named(&path) else { continue };
        if parts.iter().any(|part| part.split == split) {
            let folder = printable_path(folder);
            return Err(Error::Invalid(format!("{folder} has two folders for split={split}")));
        }
        parts.push(Part { tier: tier.into(), split, files: list(&path)? });
    }
    parts.retain(|part| !part.files.is_empty());
    Ok(parts)
}

impl Dataset {
    pub(crate) fn open(path: &Path, list: ListFiles<'_>) -> Result<Self> {
        let path = path.canonicalize().map_err(|cause| Error::read(path, cause))?;
        let mut parts = splits_in(&path, ONLY_TIER, list)?;
        for folder in if parts.is_empty() { subfolders(&path)? } else { Vec::new() } {
            let tier = name_of(&folder).to_lowercase();
            let splits = splits_in(&folder, &tier, list)?;
            let files = if splits.is_empty() { list(&folder)? } else { Vec::new() };
            parts.extend(splits);
            parts.extend((!files.is_empty()).then_some(Part { tier, split: Split::Test, files }));
        }
        if parts.is_empty() {
            return Err(Error::Invalid(format!(
                "{} is no data set: that has its level files in the folders train, valid and test, \
                 or in TIER/train and so on",
                printable_path(&path)
            )));
        }
        Ok(Self { path, parts, tables: Mutex::default() })
    }

    /// The split of `folder` and the start of its levels' names, if it is a part of a data set. So
    /// naming a held-out folder or its files does not open a way to train on them.
    pub(crate) fn part_at(
        folder: &Path,
        difficulties: &[&str],
        list: ListFiles<'_>,
    ) -> Option<(Split, String)> {
        let (parent, own) = (folder.parent()?, name_of(folder).to_lowercase());
        let trains = |it: &PathBuf| {
            let splits = splits_in(it, ONLY_TIER, list).unwrap_or_default();
            splits.iter().any(|part| part.split == Split::Train)
        };
        let beside = |folder: &Path| {
            let all = folder.parent().and_then(|it| subfolders(it).ok()).unwrap_or_default();
            Vec::from_iter(all.into_iter().filter(|other| other != folder))
        };
        // Any folder could be a tier, so it takes a difficulty's name, or only tiers beside it.
        let is_tier = |folder: &Path| match beside(folder) {
            others if difficulties.contains(&&*name_of(folder).to_lowercase()) => {
                others.iter().any(trains)
            }
            others => !others.is_empty() && others.iter().all(trains),
        };
        match split_named(folder) {
            Some(split) if trains(&parent.into()) || is_tier(parent) => {
                let (dataset, tier) = match beside(parent).iter().any(trains) {
                    true => (parent.parent()?, name_of(parent).to_lowercase()),
                    false => (parent, ONLY_TIER.into()),
                };
                Some((split, prefix(dataset, &tier, split)))
            }
            Some(_) => None,
            None => is_tier(folder).then(|| (Split::Test, prefix(parent, &own, Split::Test))),
        }
    }

    /// Its folder, as an absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Each tier with each of its splits.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Split)> {
        self.parts.iter().map(|part| (&*part.tier, part.split))
    }

    /// The tier that a user means, with its splits. The default has the most training files.
    pub(crate) fn tier(&self, tier: Option<&str>) -> Result<(String, Vec<Split>)> {
        let weight = |part: &&Part| (part.split == Split::Train, part.files.len());
        let largest = self.parts.iter().rev().max_by_key(weight).map(|part| part.tier.clone());
        let tier = tier.map(|tier| tier.trim().to_lowercase()).or(largest).unwrap_or_default();
        let splits = Vec::from_iter(self.parts().filter(|it| it.0 == tier).map(|it| it.1));
        if splits.is_empty() {
            let mut tiers = Vec::from_iter(self.parts().map(|(tier, _)| tier));
            tiers.dedup();
            return Err(Error::unknown("difficulty", &tier, tiers));
        }
        Ok((tier, splits))
    }

    /// The index of a part.
    pub(crate) fn find(&self, tier: Option<&str>, split: Split) -> Result<usize> {
        let (tier, splits) = self.tier(tier)?;
        self.parts().position(|part| part == (&tier, split)).ok_or_else(|| {
            let splits = Vec::from_iter(splits.iter().map(Split::to_string));
            let (path, tier, splits) =
                (printable_path(&self.path), printable(&tier), splits.join(" and split="));
            Error::Invalid(format!(
                "the tier `{tier}` of {path} has no split={split}, only split={splits}"
            ))
        })
    }

    pub(crate) fn part(&self, index: usize) -> &Part {
        &self.parts[index]
    }

    /// The levels of a part. `read` is called once, with the start of their names and their files.
    pub(crate) fn table(
        &self,
        index: usize,
        read: impl FnOnce(&str, &[PathBuf]) -> Result<LevelTable>,
    ) -> Result<Arc<LevelTable>> {
        let tables = || self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = tables().get(&index) {
            return Ok(table.clone());
        }
        let Part { tier, split, files } = &self.parts[index];
        let table = Arc::new(read(&prefix(&self.path, tier, *split), files)?);
        Ok(tables().entry(index).or_insert(table).clone())
    }
}

fn prefix(dataset: &Path, tier: &str, split: Split) -> String {
    format!("{}/{tier}/{split}/", name_of(dataset)).replace('#', "_")
}

/// The split that a level's name declares, if it is from a data set. No file's name has a slash.
pub(crate) fn declared_split(level: &Level) -> Option<Split> {
    let mut parts = level.name().split('#').next()?.split('/');
    let split = Split::named(parts.nth(2)?)?;
    (parts.count() == 1).then_some(split)
}
