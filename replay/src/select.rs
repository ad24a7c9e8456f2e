//! Finding the episodes of interest.

use std::cmp::Ordering;
use std::io::{Read, Seek};

use bitgym_gym::Status;

use crate::{Error, Reader, Replay, Result};

/// Which episodes come first. Equal ones keep the order of the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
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

impl Order {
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
    /// The run's name.
    pub run: Option<String>,
    /// All of these tags.
    pub tags: Vec<String>,
    /// Which come first.
    pub order: Order,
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
        let bare = setup.env.rsplit_once("-v").map_or("", |(name, _)| name);
        let is_game =
            |game: &String| [&setup.env, bare].iter().any(|n| n.eq_ignore_ascii_case(game));
        (self.statuses.is_empty() || self.statuses.contains(&replay.ending.status))
            && self.game.as_ref().is_none_or(is_game)
            && is(&self.level, replay.level.name())
            && is(&self.player, &setup.player)
            && (self.run.is_none() || self.run == setup.run)
            && self.tags.iter().all(|tag| setup.tags.contains(tag))
            && (self.order != Order::OverPar || replay.excess().is_some())
    }

    /// The first of `replays` in this order, and then any error that ended them.
    fn sort(&self, replays: impl Iterator<Item = Result<Replay>>) -> Vec<Result<Replay>> {
        let (mut kept, mut error) = (Vec::new(), None);
        let limit = self.limit.unwrap_or(u64::MAX).min(Self::MAX_SORTED + 1) as usize;
        let trim = |kept: &mut Vec<Replay>| {
            kept.sort_by(|a, b| self.order.compare(a, b));
            kept.truncate(limit);
        };
        for replay in replays {
            kept.extend(replay.map_err(|cause| error = Some(cause)));
            if kept.len() > 2 * limit + 64 {
                trim(&mut kept);
            }
        }
        trim(&mut kept);
        if kept.len() as u64 > Self::MAX_SORTED {
            let most = Self::MAX_SORTED;
            return vec![Err(Error::Invalid(format!("at most {most} episodes can be sorted")))];
        }
        kept.into_iter().map(Ok).chain(error.map(Err)).collect()
    }
}

impl<R: Read + Seek> Reader<R> {
    /// The episodes of a selection. An error is the last item, and those before it are the
    /// selection of what could be read.
    pub fn select<'a>(
        &'a mut self,
        selection: &'a Selection,
    ) -> Box<dyn Iterator<Item = Result<Replay>> + 'a> {
        let replays = self.episodes_from(selection.first);
        let replays = replays.filter(|found| found.as_ref().map_or(true, |r| selection.matches(r)));
        match selection.order {
            Order::File => Box::new(replays.take(selection.limit.unwrap_or(u64::MAX) as usize)),
            _ => Box::new(selection.sort(replays).into_iter()),
        }
    }
}
