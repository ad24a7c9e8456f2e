//! What play needs from the program that it runs in.

use std::time::{Duration, SystemTime};

use bitgym_gym::{Budget, Playback, Policy, Registry, Result, Rng, Task};
use bitgym_replay::About;
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::mailbox::Reply;
use crate::recording::{person, playback_of};

/// An agent that can take the controls.
pub type Bot = Box<dyn Policy + Send>;

/// Which agent takes the controls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BotKind {
    /// The game's solver, unless the person has named another agent.
    Usual,
    /// The network that ships for the game.
    Pretrained,
}

/// The games, the bots, the clocks and the background work of the program that hosts play.
pub trait Platform: Send + Sync {
    /// The games that can be played.
    fn registry(&self) -> &Registry;

    /// A new bot for `task`.
    fn bot(&self, task: &Task, kind: BotKind) -> Result<Bot>;

    /// Whether a network ships for the game with this id.
    fn has_pretrained(&self, id: &str) -> bool;

    /// What the solver may spend on a hint or a par, while the person plays on.
    fn search_budget(&self) -> Budget;

    /// The time since some fixed moment. It never goes back.
    fn elapsed(&self) -> Duration;

    /// The date and time, for the daily challenge and for seeds.
    fn system_time(&self) -> SystemTime;

    /// Has [`Job::run`] called somewhere that holds up no screen, and its answers sent to `reply`.
    fn start(&self, job: Job, reply: Reply);

    /// Verifies one episode of a replay file. Returns its frames, and the file's number of episodes.
    fn read_replay(&self, file: Vec<u8>, episode: u64) -> Result<(Playback, u64)> {
        playback_of(file, episode, self.registry())
    }

    /// The metadata of a person's recordings.
    fn about(&self) -> About {
        person()
    }
}

/// A seed that differs each time.
pub(crate) fn fresh_seed(platform: &dyn Platform) -> u64 {
    let now = platform.system_time().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Rng::derive(now.as_nanos() as u64, 0)
}
