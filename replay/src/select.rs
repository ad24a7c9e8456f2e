//! Filtering and sorting episodes.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::io::{Read, Seek};

use bitgym_gym::Status;

use crate::{Error, Reader, Replay, Result};

/// The order of selected episodes. Ties keep the order of the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortOrder {
    /// The order of the file.
    #[default]
    File,
    /// Wins first, then by the highest score, the highest return, the fewest steps over par and the
    /// fewest steps.
    Best,
    /// The reverse of `Best`.
    Worst,
    /// The most steps over par. Only wins on a level with a par are kept.
    Excess,
    /// The most steps.
    Longest,
    /// The fewest steps.
    Shortest,
    /// Those that were recorded last.
    Latest,
}

impl SortOrder {
    /// The name of each order, which the commands and Python share.
    pub const NAMES: [(&str, Self); 7] = [
        ("file", Self::File),
        ("best", Self::Best),
        ("worst", Self::Worst),
        ("excess", Self::Excess),
        ("longest", Self::Longest),
        ("shortest", Self::Shortest),
        ("latest", Self::Latest),
    ];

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
            Self::Excess => b.excess().cmp(&a.excess()),
            Self::Longest => b.actions.len().cmp(&a.actions.len()),
            Self::Shortest => a.actions.len().cmp(&b.actions.len()),
            Self::Latest => (b.time, b.number).cmp(&(a.time, a.number)),
        }
    }
}

/// The filters, order and limit for [`Reader::select`]. The default selects every episode, in the
/// order of the file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The number of the first episode to look at.
    pub first: u64,
    /// Keeps episodes with any of these statuses. If it is empty, all are kept.
    pub statuses: Vec<Status>,
    /// The game's id or bare name, in any letter case.
    pub game: Option<String>,
    /// The level's name.
    pub level: Option<String>,
    /// Who played.
    pub player: Option<String>,
    /// The run's name or id.
    pub run: Option<String>,
    /// Keeps episodes that have all of these tags.
    pub tags: Vec<String>,
    /// The order of the results.
    pub order: SortOrder,
    /// The most episodes to give.
    pub limit: Option<u64>,
}

impl Selection {
    /// The name of each status in a filter, which the commands, the service and Python share.
    pub const STATUS_NAMES: [(&str, Status); 4] = [
        ("won", Status::Won),
        ("lost", Status::Lost),
        ("truncated", Status::Truncated),
        ("unfinished", Status::Playing),
    ];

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
            && (self.order != SortOrder::Excess || replay.excess().is_some())
    }

    /// Whether `name` is the game id `id` or its bare name, in any letter case.
    pub fn is_game(name: &str, id: &str) -> bool {
        let bare = id.rsplit_once("-v").map_or(id, |(bare, _)| bare);
        name.eq_ignore_ascii_case(id) || name.eq_ignore_ascii_case(bare)
    }

    /// Sorts `episodes`, which may come from several files, and keeps the first `limit`. It applies
    /// no filter.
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
    /// The selected episodes. If the file is truncated or damaged, the selection covers the
    /// readable part and the last item is the error.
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
