//! One recorded episode.

use std::sync::Arc;
use std::time::SystemTime;

use bitgym_gym::{Action, Episode, Level, Reply, Status};
use serde::Serialize;

use crate::{Assists, Setup};

/// An episode from a file, with all that is needed to play it again.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// The episode's index in its file, from 0.
    pub number: u64,
    /// The game, its options and who played.
    pub setup: Arc<Setup>,
    /// The level, with its name and par. For a game without levels, this is the starting position.
    pub level: Level,
    /// The episode's own seed.
    pub seed: u64,
    /// Every action, illegal ones too. A language model's may include
    /// [`NO_ACTION`](bitgym_gym::NO_ACTION).
    pub actions: Vec<Action>,
    /// What the player wrote, if it is a language model.
    pub replies: Vec<Reply>,
    /// How it ended.
    pub ending: Ending,
    /// What helped the player.
    pub help: Assists,
    /// How many steps the player had been trained for, if it is one that learns.
    pub training_step: Option<u64>,
    /// When it was recorded, to the millisecond.
    pub time: SystemTime,
}

impl Replay {
    /// The steps over par, for a win on a level with a par.
    pub fn excess(&self) -> Option<i64> {
        let par = self.level.par().filter(|_| self.ending.status == Status::Won)?;
        Some(self.actions.len() as i64 - i64::from(par))
    }

    /// The episode's metadata and results as one flat record, without the level data or the
    /// actions.
    pub fn info(&self) -> EpisodeInfo<'_> {
        EpisodeInfo {
            episode: self.number,
            setup: &self.setup,
            level: self.level.name(),
            par: self.level.par(),
            episode_seed: self.seed.to_string(),
            status: self.ending.status,
            steps: self.actions.len(),
            excess: self.excess(),
            total_reward: self.ending.total_reward,
            score: self.ending.score,
            training_step: self.training_step,
            time: humantime::format_rfc3339_millis(self.time).to_string(),
            help: self.help,
        }
    }
}

/// A [`Replay`] as one row of a list or a table, for serialising. `docs/replays.md` describes the
/// fields.
#[derive(Debug, Clone, Serialize)]
pub struct EpisodeInfo<'a> {
    episode: u64,
    #[serde(flatten)]
    setup: &'a Setup,
    level: &'a str,
    par: Option<u32>,
    /// As text, since many JSON readers round numbers above 2^53.
    episode_seed: String,
    status: Status,
    steps: usize,
    excess: Option<i64>,
    #[serde(rename = "return")]
    total_reward: f64,
    score: Option<i64>,
    training_step: Option<u64>,
    time: String,
    #[serde(flatten)]
    help: Assists,
}

/// The result of an episode after its last action. Verification checks every field.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Ending {
    /// The outcome. It is `Playing` if the player gave up.
    pub status: Status,
    /// The sum of the rewards.
    pub total_reward: f64,
    /// The points, in a game that keeps a score.
    pub score: Option<i64>,
    /// The [`state_hash`](bitgym_gym::Env::state_hash).
    pub state_hash: u64,
}

impl Ending {
    pub(crate) fn new(episode: &Episode, state_hash: u64) -> Self {
        let Episode { status, total_reward, score, .. } = *episode;
        Self { status, total_reward, score, state_hash }
    }
}
