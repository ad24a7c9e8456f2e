//! Finding the episodes of interest.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::io::{Read, Seek};

use bitgym_gym::Status;

use crate::{Error, Reader, Replay, Result};

/// Which episodes come first. Equal ones keep the order of the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortOrder {
    /// As they stand in the file.
    #[default]
    File,
    /// Wins; then the highest score, or else return; then the fewest steps over par, or in all.
    Best,
    /// The reverse of `Best`.
    Worst,
    /// The most steps over par. Only wins on a level with a par are kept.
    OverPar,
    /// The most steps.
    Longest,
    /// The fewest steps.
    Shortest,
    /// Those that were recorded last.
    Latest,
}

impl SortOrder {
    fn compare(self, a: &Replay, b: &Replay) -> Ordering {
        let won = |replay: &Replay| replay.ending.status == Status::Won;
        let best = || {
            (won(b), b.ending.score)
                .cmp(&(won(a), a.ending.score))
                .then(b.ending.total_reward.total_cmp(&a.ending.total_reward))
                .then((a.excess(), a.actions.len()).cmp(&(b.excess(), b.actions.len())))
        };
        match self {
            Self::File => Ordering::Equal,
            Self::Best => best(),
            Self::Worst => best().reverse(),
            Self::OverPar => b.excess().cmp(&a.excess()),
            Self::Longest => b.actions.len().cmp(&a.actions.len()),
            Self::Shortest => a.actions.len().cmp(&b.actions.len()),
            Self::Latest => (b.time, b.number).cmp(&(a.time, a.number)),
        }
    }
}

/// What [`Reader::select`] looks for. The default is every episode, in the order of the file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The number of the first episode to look at.
    pub first: u64,
    /// Any of these outcomes, if there is one.
    pub statuses: Vec<Status>,
    /// The game's id or bare name, in any letter case.
    pub game: Option<String>,
    /// The level's name.
    pub level: Option<String>,
    /// Who played.
    pub player: Option<String>,
    /// The run's name or id.
    pub run: Option<String>,
    /// All of these tags.
    pub tags: Vec<String>,
    /// Which come first.
    pub order: SortOrder,
    /// The most episodes to give.
    pub limit: Option<u64>,
}

impl Selection {
    /// The most episodes that can be sorted, since those are held in memory.
    pub const MAX_SORTED: u64 = 100_000;

    /// Whether an episode passes the filters.
    pub fn matches(&self, replay: &Replay) -> bool {
        let setup = &replay.setup;
        let is = |wanted: &Option<String>, found: &str| wanted.as_ref().is_none_or(|w| w == found);
        (self.statuses.is_empty() || self.statuses.contains(&replay.ending.status))
            && self.game.as_ref().is_none_or(|game| Self::is_game(game, &setup.env))
            && is(&self.level, replay.level.name())
            && is(&self.player, &setup.player)
            && (self.run.is_none() || self.run == setup.run || self.run == setup.run_id)
            && self.tags.iter().all(|tag| setup.tags.contains(tag))
            && (self.order != SortOrder::OverPar || replay.excess().is_some())
    }

    /// Whether `name` means the game with this `id`, as it does for [`game`](Self::game).
    #[doc(hidden)]
    pub fn is_game(name: &str, id: &str) -> bool {
        let bare = id.rsplit_once("-v").map_or(id, |(bare, _)| bare);
        name.eq_ignore_ascii_case(id) || name.eq_ignore_ascii_case(bare)
    }

    /// The first of `episodes` in this order, up to the limit. They may come from several files, and
    /// are not filtered.
    pub fn sorted<T: Borrow<Replay>>(
        &self,
        episodes: impl IntoIterator<Item = T>,
    ) -> Result<Vec<T>> {
        let limit = self.limit.unwrap_or(u64::MAX).min(Self::MAX_SORTED + 1) as usize;
        let trim = |kept: &mut Vec<T>| {
            kept.sort_by(|a, b| self.order.compare(a.borrow(), b.borrow()));
            kept.truncate(limit);
        };
        let mut kept = Vec::new();
        for episode in episodes {
            kept.push(episode);
            if kept.len() > 2 * limit + 64 {
                trim(&mut kept);
            }
        }
        trim(&mut kept);
        if kept.len() as u64 > Self::MAX_SORTED {
            let most = Self::MAX_SORTED;
            return Err(Error::Invalid(format!("at most {most} episodes can be sorted")));
        }
        Ok(kept)
    }
}

impl<R: Read + Seek> Reader<R> {
    /// The episodes of a selection. An error is the last item, and those before it are the
    /// selection of what could be read.
    pub fn select<'a>(
        &'a mut self,
        selection: &'a Selection,
    ) -> Box<dyn Iterator<Item = Result<Replay>> + 'a> {
        let replays = Self::episodes_from(self, selection.first);
        let replays = replays.filter(|found| found.as_ref().map_or(true, |r| selection.matches(r)));
        match selection.order {
            SortOrder::File => Box::new(replays.take(selection.limit.unwrap_or(u64::MAX) as usize)),
            _ => {
                let mut error = None;
                match selection.sorted(replays.filter_map(|r| r.map_err(|e| error = Some(e)).ok()))
                {
                    Ok(sorted) => Box::new(sorted.into_iter().map(Ok).chain(error.map(Err))),
                    Err(too_many) => Box::new([Err(too_many)].into_iter()),
                }
            }
        }
    }
}
