//! Counts and means over the episodes of a file.

use std::ops::AddAssign;

use bitgym_gym::Status;
use serde::Serialize;

use crate::Setup;
use crate::format::{Segment, SegmentRow};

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
    pub(crate) fn add(&mut self, row: &SegmentRow) {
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

/// The counts and means of one or more files. In JSON, the fields of `totals` are at the top level.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The counts over all episodes.
    #[serde(flatten)]
    pub totals: Totals,
    /// The size of the files in bytes.
    pub bytes: u64,
    /// The episodes by setup, for the first [`MAX_GROUPS`](Self::MAX_GROUPS) setups.
    pub groups: Vec<Group>,
}

/// The episodes of a file that have the same game, options, player, run and tags.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// The metadata that they share.
    #[serde(flatten)]
    pub setup: Setup,
    /// Their counts.
    #[serde(flatten)]
    pub totals: Totals,
    /// The mean sum of rewards.
    pub mean_return: Mean,
    /// The mean score, in a game that keeps one.
    pub mean_score: Mean,
    /// The mean steps over par, in wins on levels that have one.
    pub mean_excess: Mean,
}

/// A running mean. It is serialised as the result of [`get`](Self::get).
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(into = "Option<f64>")]
pub struct Mean {
    sum: f64,
    count: u64,
}

impl Mean {
    /// The mean, or `None` if no value was added.
    pub fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    fn add(&mut self, value: Option<f64>) {
        self.sum += value.unwrap_or(0.0);
        self.count += u64::from(value.is_some());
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
            self.totals.add(row);
            let (setup, level) = &segment.levels[row.level];
            let Some(group) = groups[*setup].map(|index| &mut self.groups[index]) else { continue };
            let par = level.par().filter(|_| row.ending.status == Status::Won);
            group.totals.add(row);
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
        let (totals, mean_return, mean_score, mean_excess) = Default::default();
        self.groups.push(Group {
            setup: setup.clone(),
            totals,
            mean_return,
            mean_score,
            mean_excess,
        });
        Some(self.groups.len() - 1)
    }
}
