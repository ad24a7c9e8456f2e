//! The daily challenge: the one episode of each game that everyone gets on a date. It is defined
//! here because play and the replay service must agree on it, and neither depends on the other.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Error, Registry, Result, Rng, Spec, Task};

/// The daily challenge of one date in UTC.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Daily {
    date: String,
    days_since_epoch: u64,
}

impl Daily {
    /// The challenge of the day that `time` falls on.
    pub fn at(time: SystemTime) -> Self {
        let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let date = humantime::format_rfc3339(time).to_string()[..10].into();
        Self { date, days_since_epoch: seconds / 86_400 }
    }

    /// The challenge of a date that is written as `2026-12-25`.
    pub fn on(date: &str) -> Result<Self> {
        let midnight = humantime::parse_rfc3339(&format!("{date}T00:00:00Z"));
        midnight.map(Self::at).map_err(|_| Error::Invalid("write the date as YYYY-MM-DD".into()))
    }

    /// The date, as in `2026-12-25`.
    pub fn date(&self) -> &str {
        &self.date
    }

    /// The tag that enters a recording in the day's leaderboard.
    pub fn tag(&self) -> String {
        format!("daily-{}", self.date)
    }

    /// The seed of the episode, which also picks its level.
    pub fn seed(&self) -> u64 {
        Rng::derive(self.days_since_epoch, 0)
    }

    /// The task of a game's challenge: its test split, with the longest time limit.
    pub fn task(registry: &Registry, game: &str) -> Result<Task> {
        registry.task(game)?.option("split", "test").option("max_steps", Spec::MAX_STEPS).build()
    }
}
