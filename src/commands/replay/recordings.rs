//! The episodes of one or several replay files, read as one list.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use bitgym::gym::closest_name;
use bitgym::gym::text::printable;
use bitgym::replay::{Error, Reader, Replay, Selection, SortOrder};

use super::inputs::{check_distinct, fail_on_any, in_file, open};
use crate::output::{count, note, printable_path};

/// The most distinct names that are collected for a "did you mean" suggestion.
const MAX_NAMES: usize = 10_000;

/// Replay files that are opened one at a time. A truncated or damaged file yields its readable
/// episodes and does not stop the others, so call [`check_whole`](Self::check_whole) at the end.
pub(crate) struct Recordings {
    paths: Vec<PathBuf>,
    /// The errors that the last selection met, each with the index of its file.
    errors: RefCell<Vec<(usize, Error)>>,
}

pub(crate) struct FileEpisode {
    /// The index of its file.
    pub file: usize,
    /// Its number counts within that file.
    pub replay: Replay,
}

impl Borrow<Replay> for FileEpisode {
    fn borrow(&self) -> &Replay {
        &self.replay
    }
}

impl Recordings {
    /// Checks that each is a replay file, and that none is given twice.
    pub(crate) fn open(paths: &[PathBuf]) -> Result<Self> {
        check_distinct(paths)?;
        paths.iter().try_for_each(|path| open(path).map(drop))?;
        Ok(Self { paths: paths.into(), errors: RefCell::default() })
    }

    pub(crate) fn path(&self, file: usize) -> &Path {
        &self.paths[file]
    }

    pub(crate) fn are_several(&self) -> bool {
        self.paths.len() > 1
    }

    /// The name of the file, or how many there are.
    pub(crate) fn name(&self) -> String {
        match &self.paths[..] {
            [only] => printable_path(only),
            all => count(all.len() as u64, "file"),
        }
    }

    /// Filters, sorts and limits the episodes of all the files together.
    pub(crate) fn select<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> Result<Box<dyn Iterator<Item = FileEpisode> + 'a>> {
        self.errors.take();
        let found = self.episodes(selection.first).filter(|found| selection.matches(&found.replay));
        Ok(match selection.order {
            SortOrder::File => Box::new(found.take(selection.limit.unwrap_or(u64::MAX) as usize)),
            _ => Box::new(selection.sorted(found)?.into_iter()),
        })
    }

    fn episodes(&self, first: u64) -> impl Iterator<Item = FileEpisode> {
        self.paths.iter().enumerate().flat_map(move |(file, path)| {
            let keep = move |error| self.errors.borrow_mut().push((file, error));
            let replays = Reader::open(path).map_err(keep).map(|all| all.into_episodes(first));
            let replays = replays.into_iter().flatten();
            replays.filter_map(move |replay| {
                Some(FileEpisode { file, replay: replay.map_err(keep).ok()? })
            })
        })
    }

    /// Fails if the last selection met a truncated or damaged file, and names each one.
    pub(crate) fn check_whole(&self) -> Result<()> {
        let named = |(file, error): (_, Error)| in_file(error.into(), self.path(file));
        fail_on_any(self.errors.take().into_iter().map(named).collect())
    }

    /// Downgrades truncation errors to warnings, since a file that is still being written looks
    /// truncated.
    pub(super) fn allow_truncation(&self) {
        let is_cut = |(_, error): &mut (_, Error)| matches!(error, Error::Cut { .. });
        for (file, cut) in self.errors.borrow_mut().extract_if(.., is_cut) {
            note(format_args!("warning: {}: {cut}", printable_path(self.path(file))));
        }
    }

    /// The error for a selection that gave no episode.
    pub(crate) fn no_match(&self, selection: &Selection) -> anyhow::Error {
        match self.why_no_match(selection) {
            Ok(why) => anyhow!("{}: no episode matches{why}", self.name()),
            Err(error) => error,
        }
    }

    /// A suffix for "no episode matches" that points out a filter value that no episode has. It
    /// fails on a game that is neither registered nor in any file.
    pub(super) fn why_no_match(&self, selection: &Selection) -> Result<String> {
        let whole = self.check_whole();
        if let Some(game) = &selection.game {
            let mut games = self.names(game, |replay| vec![&replay.setup.env]);
            games.extend(bitgym::registry().specs().map(|spec| spec.id.to_owned()));
            if !games.iter().any(|id| Selection::is_game(game, id)) {
                let bare =
                    games.iter().map(|id| id.rsplit_once("-v").map_or(&**id, |(name, _)| name));
                bail!(bitgym::Error::unknown("game", game, bare.map(printable)));
            }
        }
        whole?;
        type Field = fn(&Replay) -> Vec<&str>;
        let filters: [(_, _, Field); 4] = [
            ("level", selection.level.as_slice(), |replay| vec![replay.level.name()]),
            ("player", selection.player.as_slice(), |replay| vec![&replay.setup.player]),
            ("run", selection.run.as_slice(), |replay| Vec::from_iter(replay.setup.run.as_deref())),
            ("tag", &selection.tags, |replay| replay.setup.tags.iter().map(|tag| &**tag).collect()),
        ];
        for (what, wanted, field) in filters {
            for wanted in wanted {
                let names = self.names(wanted, field);
                if !names.contains(wanted) {
                    let near = closest_name(wanted, names.iter().map(|name| &**name));
                    let advice = near.map(|near| format!("; did you mean `{near}`?"));
                    let why = format!(
                        ", as none has the {what} `{wanted}`{}",
                        advice.unwrap_or_default()
                    );
                    return Ok(printable(&why).into_owned());
                }
            }
        }
        Ok(String::new())
    }

    /// The distinct values of a field in the files, up to a limit. `wanted` is always included if
    /// it occurs.
    fn names(&self, wanted: &str, field: fn(&Replay) -> Vec<&str>) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for FileEpisode { replay, .. } in self.episodes(0) {
            for name in field(&replay) {
                if !names.contains(name) && (names.len() < MAX_NAMES || name == wanted) {
                    names.insert(name.to_owned());
                }
            }
        }
        // These errors were already reported for the selection.
        self.errors.take();
        names
    }

    /// Verifies an episode, naming its file in any error.
    pub(super) fn verify(&self, episode: &FileEpisode, registry: &bitgym::Registry) -> Result<()> {
        episode.replay.verify(registry).map_err(|e| in_file(e.into(), self.path(episode.file)))
    }
}
