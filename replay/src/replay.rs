//! One recorded episode.

use std::sync::Arc;
use std::time::SystemTime;

use bitgym_gym::{Action, Env, Episode, Level, Registry, Start, Status};

use crate::{Error, Help, Result, Setup, verify};

/// An episode from a file, with all that is needed to play it again.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// Its place in the file, from 0.
    pub number: u64,
    /// The game, its options and who played.
    pub setup: Arc<Setup>,
    /// The level, with its name and par. A game without levels has its start here.
    pub level: Level,
    /// The episode's own seed.
    pub seed: u64,
    /// Every action, illegal ones too.
    pub actions: Vec<Action>,
    /// How it ended.
    pub ending: Ending,
    /// What helped the player.
    pub help: Help,
    /// How many steps the player had been trained for, if it is one that learns.
    pub training_step: Option<u64>,
    /// When it was recorded, to the millisecond.
    pub time: SystemTime,
}

impl Replay {
    /// An environment at the start of the episode. Stepping it with the
    /// [`actions`](Self::actions) plays the episode again.
    pub fn start(&self, registry: &Registry) -> Result<Box<dyn Env>> {
        let started = verify::env(registry, &self.setup, vec![self.level.clone()])
            .and_then(|mut env| env.reset(Start::seed(self.seed)).map(|()| env));
        started.map_err(|cause| Error::Unplayable { episode: self.number, cause })
    }

    /// Plays the episode again, and checks that it ends as recorded.
    pub fn verify(&self, registry: &Registry) -> Result<()> {
        verify::play(self.start(registry)?.as_mut(), self.number, &self.actions, &self.ending)
    }
}

/// Where an episode stood after its last action: what verification checks.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Ending {
    /// The outcome. It is `Playing` if the player gave up.
    pub status: Status,
    /// The sum of the rewards.
    pub total_reward: f64,
    /// The points, in a game that keeps a score.
    pub score: Option<i64>,
    /// The [`state_hash`](Env::state_hash).
    pub state_hash: u64,
}

impl Ending {
    pub(crate) fn new(episode: &Episode, state_hash: u64) -> Self {
        let Episode { status, total_reward, score, .. } = *episode;
        Self { status, total_reward, score, state_hash }
    }
}
