//! The files that an export writes, and those of an earlier one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::files::extension;
use crate::output::printable_path;

#[derive(Default)]
pub(super) struct ExportPaths {
    /// The first shard. Later shards are named `STEM-00001.npz` and so on.
    pub arrays: Option<PathBuf>,
    stem: PathBuf,
    pub csv: Option<PathBuf>,
    pub json_lines: Option<PathBuf>,
    pub replays: Option<PathBuf>,
}

impl ExportPaths {
    pub(super) fn new(out: &Path) -> Result<Self> {
        let (file, mut targets) = (Some(out.to_owned()), Self::default());
        let is_folder = out.is_dir() || out.as_os_str().to_string_lossy().ends_with('/');
        match if is_folder { String::new() } else { extension(out) }.as_str() {
            "npz" => (targets.arrays, targets.stem) = (file, out.with_extension("")),
            "csv" => targets.csv = file,
            "jsonl" | "ndjson" => targets.json_lines = file,
            "bgr" => targets.replays = file,
            "" => {
                targets.stem = out.join("shard");
                targets.arrays = Some(targets.numbered(0));
                targets.csv = Some(out.join("episodes.csv"));
                targets.json_lines = Some(out.join("episodes.jsonl"));
            }
            _ => bail!(
                "cannot tell the format of {}: end its name with .npz, .csv, .jsonl or .bgr, or with / for a folder",
                printable_path(out)
            ),
        }
        Ok(targets)
    }

    fn numbered(&self, number: usize) -> PathBuf {
        let mut name = self.stem.clone().into_os_string();
        name.push(format!("-{number:05}.npz"));
        name.into()
    }

    pub(super) fn shard(&self, number: usize) -> PathBuf {
        self.arrays.clone().filter(|_| number == 0).unwrap_or_else(|| self.numbered(number))
    }

    /// The files of an earlier export. They include its later shards, which would otherwise look
    /// like part of the new one.
    pub(super) fn existing(&self) -> Vec<PathBuf> {
        let own = [&self.arrays, &self.csv, &self.json_lines, &self.replays].into_iter().flatten();
        let own = own.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0)).cloned();
        own.chain(self.later_shards().into_iter().map(|number| self.numbered(number))).collect()
    }

    /// The numbers of existing shards after the first. Beyond a gap in the numbering, only names
    /// with a leading zero count, since `run-50000.npz` may be an unrelated file.
    fn later_shards(&self) -> BTreeSet<usize> {
        let Some(first) = &self.arrays else { return BTreeSet::new() };
        let is_there = |number: &usize| self.numbered(*number).exists();
        let folder = Path::new(".").join(first.parent().unwrap_or(Path::new("")));
        let padded = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.strip_suffix(".npz")?.rsplit_once("-0")?.1.parse().ok().filter(|&n| n > 0)
        });
        padded.filter(is_there).chain((1..).take_while(is_there)).collect()
    }
}
