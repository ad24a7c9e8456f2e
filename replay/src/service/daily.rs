//! The daily challenge: one episode of each game that everyone gets on a date.

use std::time::{SystemTime, UNIX_EPOCH};

use bitgym_gym::{Registry, Rng, Spec, Task};

use crate::{Error, Result};

/// A date in UTC, with its episodes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[doc(hidden)]
pub struct Daily {
    date: String,
    day: u64,
}

impl Daily {
    /// That of now.
    pub fn today() -> Self {
        Self::at(SystemTime::now())
    }

    /// `date` is written as `2026-12-25`.
    pub fn on(date: &str) -> Result<Self> {
        let midnight = humantime::parse_rfc3339(&format!("{date}T00:00:00Z"));
        midnight.map(Self::at).map_err(|_| Error::Invalid("write the date as YYYY-MM-DD".into()))
    }

    fn at(time: SystemTime) -> Self {
        let day = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 86_400;
        Self { date: humantime::format_rfc3339(time).to_string()[..10].into(), day }
    }

    /// As in `2026-12-25`.
    pub fn date(&self) -> &str {
        &self.date
    }

    /// What an episode is tagged with to enter the day's leaderboard.
    pub fn tag(&self) -> String {
        format!("daily-{}", self.date)
    }

    /// The seed of the episode, which also picks its level.
    pub fn seed(&self) -> u64 {
        Rng::derive(self.day, 0)
    }

    /// What it is played on: a game's test split, with the longest time limit.
    pub fn task(registry: &Registry, game: &str) -> bitgym_gym::Result<Task> {
        registry.task(game)?.option("split", "test").option("max_steps", Spec::MAX_STEPS).build()
    }
}
