//! What a file holds, in a few numbers.

use std::ops::AddAssign;

use bitgym_gym::Status;
use serde::Serialize;

use crate::Setup;
use crate::format::{Row, Segment};

/// Counts of episodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// How many there are.
    pub episodes: u64,
    /// Their steps, summed.
    pub steps: u64,
    /// Those that the rules ended with a win.
    pub won: u64,
    /// Those that the rules ended without one.
    pub lost: u64,
    /// Those that the time limit ended.
    pub truncated: u64,
    /// Those that the player gave up.
    pub unfinished: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, row: &Row) {
        self.episodes += 1;
        self.steps += row.actions.len() as u64;
        *match row.ending.status {
            Status::Won => &mut self.won,
            Status::Lost => &mut self.lost,
            Status::Truncated => &mut self.truncated,
            Status::Playing => &mut self.unfinished,
        } += 1;
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.episodes += more.episodes;
        self.steps += more.steps;
        self.won += more.won;
        self.lost += more.lost;
        self.truncated += more.truncated;
        self.unfinished += more.unfinished;
    }
}

/// What a file holds. Serialised, the fields of its tally stand at the top level.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All its episodes.
    #[serde(flatten)]
    pub tally: Totals,
    /// Its length.
    pub bytes: u64,
    /// The episodes by setup, for the first [`MAX_GROUPS`](Self::MAX_GROUPS) setups.
    pub groups: Vec<Group>,
}

/// The episodes of a file that have the same game, options, player, run and tags.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// What they share.
    #[serde(flatten)]
    pub setup: Setup,
    /// Their counts.
    #[serde(flatten)]
    pub tally: Totals,
    /// The mean sum of rewards.
    pub mean_return: Mean,
    /// The mean score, in a game that keeps one.
    pub mean_score: Mean,
    /// The mean steps over par, in wins on levels that have one.
    pub mean_excess: Mean,
}

/// The mean of some numbers. It is serialised as [`get`](Self::get) gives it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(into = "Option<f64>")]
pub struct Mean {
    sum: f64,
    count: u64,
}

impl Mean {
    /// `None` if there are none.
    pub fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    fn add(&mut self, value: Option<f64>) {
        (self.sum, self.count) =
            value.map_or((self.sum, self.count), |v| (self.sum + v, self.count + 1));
    }
}

impl From<Mean> for Option<f64> {
    fn from(mean: Mean) -> Self {
        mean.get()
    }
}

impl Summary {
    /// The most groups that are listed, which bounds the memory of a summary.
    pub const MAX_GROUPS: usize = 64;

    pub(crate) fn add(&mut self, segment: &Segment) {
        let groups: Vec<_> = segment.setups.iter().map(|setup| self.group(setup)).collect();
        for row in &segment.rows {
            self.tally.add(row);
            let (setup, level) = &segment.levels[row.level];
            let Some(group) = groups[*setup].map(|index| &mut self.groups[index]) else { continue };
            let par = level.par().filter(|_| row.ending.status == Status::Won);
            group.tally.add(row);
            group.mean_return.add(Some(row.ending.total_reward));
            group.mean_score.add(row.ending.score.map(|score| score as f64));
            group.mean_excess.add(par.map(|par| row.actions.len() as f64 - f64::from(par)));
        }
    }

    /// The index of the group for `setup`, which is added if there is room.
    fn group(&mut self, setup: &Setup) -> Option<usize> {
        let known = self.groups.iter().position(|group| group.setup == *setup);
        if known.is_some() || self.groups.len() == Self::MAX_GROUPS {
            return known;
        }
        let (tally, mean_return, mean_score, mean_excess) = Default::default();
        self.groups.push(Group {
            setup: setup.clone(),
            tally,
            mean_return,
            mean_score,
            mean_excess,
        });
        Some(self.groups.len() - 1)
    }
}
