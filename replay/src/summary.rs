//! What a file holds, in a few numbers.

use bitgym_gym::Status;
use serde::Serialize;

use crate::Setup;
use crate::format::{Row, Segment};

/// Counts of episodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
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

impl Tally {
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

/// What a file holds. Serialised, the fields of its tally stand at the top level.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All its episodes.
    #[serde(flatten)]
    pub tally: Tally,
    /// Its length.
    pub bytes: u64,
    /// The episodes by setup, for the first [`MAX_GROUPS`](Self::MAX_GROUPS) setups.
    pub groups: Vec<Group>,
}

/// The episodes of a file that have the same game, options, player, run and tags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// What they share.
    #[serde(flatten)]
    pub setup: Setup,
    /// Their counts.
    #[serde(flatten)]
    pub tally: Tally,
}

impl Summary {
    /// The most groups that are listed, which bounds the memory of a summary.
    pub const MAX_GROUPS: usize = 64;

    pub(crate) fn add(&mut self, segment: &Segment) {
        let groups: Vec<_> = segment.setups.iter().map(|setup| self.group(setup)).collect();
        for row in &segment.rows {
            self.tally.add(row);
            if let Some(group) = groups[segment.levels[row.level].0] {
                self.groups[group].tally.add(row);
            }
        }
    }

    /// The index of the group for `setup`, which is added if there is room.
    fn group(&mut self, setup: &Setup) -> Option<usize> {
        let known = self.groups.iter().position(|group| group.setup == *setup);
        if known.is_some() || self.groups.len() == Self::MAX_GROUPS {
            return known;
        }
        self.groups.push(Group { setup: setup.clone(), tally: Tally::default() });
        Some(self.groups.len() - 1)
    }
}
