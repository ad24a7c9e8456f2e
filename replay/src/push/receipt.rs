//! The service's receipts for uploads.

use std::fmt;

use bitgym_gym::text::printable;
use serde::{Deserialize, Serialize};

/// The counts of what a service has accepted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pushed {
    /// The episodes that it has verified.
    pub episodes: u64,
    /// Their steps.
    pub steps: u64,
    /// Those of the episodes that it did not have before.
    pub stored: u64,
    /// The leaderboard entries that they make.
    pub ranked: u64,
}

/// The answer to one upload, or the sum of several.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Receipt {
    #[serde(flatten)]
    pub counts: Pushed,
    pub unranked: Vec<Unranked>,
}

impl Receipt {
    pub(super) fn add(&mut self, Self { counts, unranked }: Self) {
        for (sum, more) in [
            (&mut self.counts.episodes, counts.episodes),
            (&mut self.counts.steps, counts.steps),
            (&mut self.counts.stored, counts.stored),
            (&mut self.counts.ranked, counts.ranked),
        ] {
            *sum = sum.saturating_add(more);
        }
        for test in unranked {
            if !self.unranked.contains(&test) {
                self.unranked.push(test);
            }
        }
    }
}

/// An evaluation on the test split that the service did not rank. `Display` gives a sentence that
/// is safe to print.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unranked {
    /// Who played it.
    pub player: String,
    /// The name of the run that it belongs to.
    pub run: Option<String>,
    /// Why it is not ranked, in the service's words.
    pub reason: String,
}

impl fmt::Display for Unranked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = self.run.as_ref().map(|run| format!(" in run {run}")).unwrap_or_default();
        let line = format!("the test of {}{run} is not ranked: {}", self.player, self.reason);
        f.write_str(&printable(&line))
    }
}
