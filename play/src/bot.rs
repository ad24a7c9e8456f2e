//! The moves of a bot that thinks in the background.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use bitgym_gym::{Action, Autoreset, Env, Result, VecEnv, VecOptions};

use crate::platform::{Bot, Platform};

/// The moves that one background job decides. The next job starts when fewer than this are ready.
const MOVES_PER_JOB: usize = 64;

/// A bot with its own copy of the environment.
struct Worker {
    bot: Bot,
    env: Box<dyn VecEnv>,
}

enum WorkerMessage {
    Move(Result<Action>),
    /// The job is done, but the episode is not.
    Paused(Worker),
}

impl Worker {
    fn start(mut self, platform: &dyn Platform) -> Receiver<WorkerMessage> {
        let (sender, receiver) = channel();
        platform.spawn(Box::new(move || {
            for _ in 0..MOVES_PER_JOB {
                let is_playing = self.env.episode(0).is_ok_and(|it| !it.status.is_over());
                if !is_playing || sender.send(WorkerMessage::Move(self.step())).is_err() {
                    return;
                }
            }
            _ = sender.send(WorkerMessage::Paused(self));
        }));
        receiver
    }

    fn step(&mut self) -> Result<Action> {
        let mut action = [0];
        self.bot.act(self.env.as_ref(), &mut action)?;
        self.env.step(&action)?;
        Ok(action[0])
    }
}

/// A bot's moves from some state on. They are decided ahead on a copy of the environment, so they
/// are valid only while no other move is played.
pub struct BotMoves {
    platform: Arc<dyn Platform>,
    ready: VecDeque<Result<Action>>,
    /// `None` once the bot has reached the end of the episode.
    job: Option<Receiver<WorkerMessage>>,
}

impl BotMoves {
    /// Starts `bot` where `env` stands. `seed` is for the bot's own random choices.
    pub fn new(
        platform: Arc<dyn Platform>,
        env: &dyn Env,
        mut bot: Bot,
        seed: u64,
    ) -> Result<Self> {
        let mut copy = env.task().vec_env(VecOptions::new(1).autoreset(Autoreset::Disabled))?;
        copy.restore(&env.snapshot())?;
        bot.begin(0, seed);
        let job = Some(Worker { bot, env: copy }.start(platform.as_ref()));
        Ok(Self { platform, ready: VecDeque::new(), job })
    }

    /// The next move, if it has been decided. This never waits.
    pub fn poll(&mut self) -> Result<Option<Action>> {
        while let Some(job) = self.job.as_ref().filter(|_| self.ready.len() < MOVES_PER_JOB) {
            match job.try_recv() {
                Ok(WorkerMessage::Move(action)) => self.ready.push_back(action),
                Ok(WorkerMessage::Paused(worker)) => self.job = Some(worker.start(&*self.platform)),
                Err(TryRecvError::Disconnected) => self.job = None,
                Err(TryRecvError::Empty) => break,
            }
        }
        self.ready.pop_front().transpose()
    }

    /// Whether the episode has ended, and all its moves have been taken.
    pub fn is_finished(&self) -> bool {
        self.job.is_none() && self.ready.is_empty()
    }
}
