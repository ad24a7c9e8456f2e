//! `bitgym replay`, and what its commands share.

mod export;
mod info;
mod push;
mod recordings;
mod recover;
mod render;
mod results;
mod verify;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use bitgym::Status;
use bitgym::replay::{Error, Reader, Selection, SortOrder};

pub(crate) use self::recordings::{Episode, Recordings};
use crate::cli::{Choice, Outcome, Replay, Sort};
use crate::files::cannot_write;
use crate::output::{Exit, Output, count, printable_path};

pub(super) fn run(command: Replay, out: &Output) -> Result<Exit> {
    match &command {
        Replay::Info(args) => info::run(args, out),
        Replay::Verify(args) => verify::run(args, out),
        Replay::Render(args) => render::run(args, out),
        Replay::Export(args) => export::run(args, out),
        Replay::Push(args) => push::run(args, out),
        Replay::Recover(args) => recover::run(args, out),
    }
}

pub(crate) fn open(path: &Path) -> Result<Reader> {
    Reader::open(path).map_err(|error| in_file(error.into(), path))
}

/// Names the file in an error about its content, and says what can be done about it.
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

/// Names `path` in an error about writing it.
fn writing(path: &Path) -> impl Fn(Error) -> anyhow::Error {
    move |error| match error {
        Error::Write(cause) | Error::Export(cause) => anyhow!("{}: {cause}", cannot_write(path)),
        error => error.into(),
    }
}

/// Joins the errors of several files into one, with a line for each.
fn fail_on_any(errors: Vec<anyhow::Error>) -> Result<()> {
    let lines = Vec::from_iter(errors.iter().map(|error| format!("{error:#}")));
    ensure!(lines.is_empty(), "{}", lines.join("\n"));
    Ok(())
}

/// Refuses a file that is given twice, whose episodes would count twice.
fn check_distinct(files: &[PathBuf]) -> Result<()> {
    let mut seen = HashMap::new();
    for file in files {
        if let Some(first) = file.canonicalize().ok().and_then(|real| seen.insert(real, file)) {
            bail!(
                "{} and {} are the same file; give it once",
                printable_path(first),
                printable_path(file)
            );
        }
    }
    Ok(())
}

fn check_episode(files: &[PathBuf], episode: Option<u64>) -> Result<()> {
    ensure!(files.len() == 1 || episode.is_none(), "--episode counts within a file; give only one");
    Ok(())
}

/// What --out has `given`, or else the `default` for the only file.
fn output(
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

/// The name of `file` with `tail` in place of its ending.
fn beside(file: &Path, tail: &str) -> PathBuf {
    let mut name = file.with_extension("").into_os_string();
    name.push(tail);
    name.into()
}

pub(super) fn amount(episodes: u64, steps: u64) -> String {
    format!("{}, {}", count(episodes, "episode"), count(steps, "step"))
}

impl Choice {
    /// `limit` holds if --count does not say.
    pub(crate) fn selection(&self, files: &[PathBuf], limit: Option<u64>) -> Result<Selection> {
        check_episode(files, self.episode)?;
        let mut selection = Selection::default();
        (selection.first, selection.limit) = (self.episode.unwrap_or(0), self.count.or(limit));
        selection.statuses = Vec::from_iter(self.status.iter().map(|outcome| match outcome {
            Outcome::Won => Status::Won,
            Outcome::Lost => Status::Lost,
            Outcome::Truncated => Status::Truncated,
            Outcome::Unfinished => Status::Playing,
        }));
        (selection.game, selection.level) = (self.game.clone(), self.on_level.clone());
        (selection.player, selection.run) = (self.player.clone(), self.run.clone());
        selection.tags = self.tags.clone();
        selection.order = self.sort.map_or(SortOrder::File, |sort| match sort {
            Sort::Best => SortOrder::Best,
            Sort::Worst => SortOrder::Worst,
            Sort::OverPar => SortOrder::OverPar,
            Sort::Longest => SortOrder::Longest,
            Sort::Shortest => SortOrder::Shortest,
            Sort::Latest => SortOrder::Latest,
        });
        Ok(selection)
    }
}
