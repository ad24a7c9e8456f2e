//! The replay files that a command is given: opening them, naming them in errors, and deriving the
//! output path and the selection of episodes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use bitgym::replay::{Error, Reader, Selection};

use crate::cli::EpisodeFilter;
use crate::files::cannot_write;
use crate::output::printable_path;

pub(crate) fn open(path: &Path) -> Result<Reader> {
    Reader::open(path).map_err(|error| in_file(error.into(), path))
}

/// Adds the file's name to an error about its content, and suggests `recover` where that helps.
pub(crate) fn in_file(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let advice = match error.downcast_ref() {
        None | Some(Error::Open { .. } | Error::Exists(_) | Error::Export(_) | Error::Write(_)) => {
            return error;
        }
        Some(Error::Cut { episodes: 1.., .. } | Error::Damaged { .. }) => {
            "; `bitgym replay recover` saves what is whole"
        }
        Some(_) => "",
    };
    anyhow!("{}: {error}{advice}", printable_path(path))
}

/// Returns a function that adds `path` to an error about writing it.
pub(super) fn write_error(path: &Path) -> impl Fn(Error) -> anyhow::Error {
    move |error| match error {
        Error::Write(cause) | Error::Export(cause) => anyhow!("{}: {cause}", cannot_write(path)),
        error => error.into(),
    }
}

/// Joins the errors of several files into one, with a line for each.
pub(super) fn fail_on_any(errors: Vec<anyhow::Error>) -> Result<()> {
    let lines = Vec::from_iter(errors.iter().map(|error| format!("{error:#}")));
    ensure!(lines.is_empty(), "{}", lines.join("\n"));
    Ok(())
}

/// Refuses a file that is given twice, whose episodes would count twice.
pub(super) fn check_distinct(files: &[PathBuf]) -> Result<()> {
    let mut seen = HashMap::new();
    for file in files {
        if let Some(first) = file.canonicalize().ok().and_then(|real| seen.insert(real, file)) {
            let (first, again) = (printable_path(first), printable_path(file));
            bail!("{first} and {again} are the same file; give it once");
        }
    }
    Ok(())
}

pub(super) fn check_episode(files: &[PathBuf], episode: Option<u64>) -> Result<()> {
    ensure!(files.len() == 1 || episode.is_none(), "--episode counts within a file; give only one");
    Ok(())
}

/// The path that `--out` has `given`, or else the `default` for a single input file.
pub(super) fn output_path(
    files: &[PathBuf],
    given: &Option<PathBuf>,
    default: impl FnOnce(&Path) -> PathBuf,
) -> Result<PathBuf> {
    match (given, files) {
        (Some(given), _) => Ok(given.clone()),
        (None, [only]) => Ok(default(only)),
        (None, _) => bail!("with several files, give --out"),
    }
}

/// The path of `file` with `tail` in place of its extension.
pub(super) fn sibling_path(file: &Path, tail: &str) -> PathBuf {
    let mut name = file.with_extension("").into_os_string();
    name.push(tail);
    name.into()
}

impl EpisodeFilter {
    /// `default_limit` applies without `--count`.
    pub(crate) fn selection(
        &self,
        files: &[PathBuf],
        default_limit: Option<u64>,
    ) -> Result<Selection> {
        check_episode(files, self.episode)?;
        let mut selection = Selection::default();
        (selection.first, selection.limit) =
            (self.episode.unwrap_or(0), self.count.or(default_limit));
        (selection.statuses, selection.tags) = (self.status.clone(), self.tags.clone());
        (selection.game, selection.level) = (self.game.clone(), self.on_level.clone());
        (selection.player, selection.run) = (self.player.clone(), self.run.clone());
        selection.order = self.sort.unwrap_or_default();
        Ok(selection)
    }
}
