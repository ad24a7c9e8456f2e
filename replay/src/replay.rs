//! One recorded episode.

use std::sync::Arc;
use std::time::SystemTime;

use bitgym_gym::{Action, Budget, Env, Episode, Level, Registry, Rng, Start, Status};
use serde::Serialize;

use crate::format::{Framer, Segment};
use crate::{Assists, Class, Error, Result, Setup, verify};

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
    pub help: Assists,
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

    /// The steps over par, for a win on a level with a par.
    pub fn excess(&self) -> Option<i64> {
        let par = self.level.par().filter(|_| self.ending.status == Status::Won)?;
        Some(self.actions.len() as i64 - i64::from(par))
    }

    /// All about it but the level's content and the actions, as one flat record.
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

    /// The game's solver on the same level and chance, which it does not get to see. It may spend
    /// `budget` on each plan, and gives up when it has none or after `most_steps`. In a game that cannot
    /// be won it plays no more steps than this episode has.
    pub fn by_solver(
        &self,
        registry: &Registry,
        budget: &Budget,
        most_steps: usize,
    ) -> Result<Self> {
        let (mut env, mut actions, mut rng) = (self.start(registry)?, Vec::new(), Rng::new(0));
        let most_steps = if env.task().spec().winnable {
            most_steps
        } else {
            most_steps.min(self.actions.len())
        };
        let mut plan = Vec::new().into_iter();
        while !env.episode().status.is_over() && actions.len() < most_steps {
            if plan.len() == 0 {
                plan = env.plan(budget, rng.next_u64()).into_iter();
            }
            let Some(action) = plan.next() else { break };
            env.step(action).map_err(|cause| Error::Unplayable { episode: self.number, cause })?;
            actions.push(action);
        }
        let (player, class) = ("solver".into(), Some(Class::Search));
        let Setup { env: game, options, .. } = Setup::clone(&self.setup);
        let (run, run_id, tags, training) = Default::default();
        let setup = Setup { env: game, options, player, class, run, run_id, tags, training };
        Ok(Self {
            setup: Arc::new(setup),
            actions,
            ending: Ending::new(&env.episode(), env.state_hash()),
            help: Assists::default(),
            training_step: None,
            ..self.clone()
        })
    }

    /// A whole replay file that holds only this episode.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let ((mut framer, preamble), mut segment) = (Framer::start(), Segment::default());
        segment.add_replay(self)?;
        let record = framer.segment(1, &segment.encode().map_err(Error::Write)?);
        Ok([preamble, record, framer.close()].concat())
    }
}

/// What a list says of a [`Replay`]. It is for serialising, and `docs/replays.md` has its fields.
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
