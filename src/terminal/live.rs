//! The moves of an agent that is watched as it plays.

use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use bitgym::play::Bot;
use bitgym::{Action, Autoreset, Env, Result, VecOptions};

/// The agent decides this many moves ahead of the screen.
const LEAD: usize = 128;

/// An agent on a thread of its own, which ends with the episode or when this is dropped.
pub(super) struct LiveMoves(Option<Receiver<Result<Action>>>);

impl LiveMoves {
    /// Starts `bot` where `env` stands. `seed` is for the bot's own random choices.
    pub(super) fn start(env: &dyn Env, mut bot: Bot, seed: u64) -> Result<Self> {
        let mut batch = env.task().vec_env(VecOptions::new(1).autoreset(Autoreset::Disabled))?;
        batch.restore(&env.snapshot())?;
        let (sender, receiver) = sync_channel(LEAD);
        std::thread::spawn(move || {
            bot.begin(0, seed);
            while batch.episode(0).is_ok_and(|it| !it.status.is_over()) {
                let mut action = [0];
                let step = bot
                    .act(batch.as_ref(), &mut action)
                    .and_then(|()| batch.step(&action).map(drop));
                if sender.send(step.map(|()| action[0])).is_err() {
                    return;
                }
            }
        });
        Ok(Self(Some(receiver)))
    }

    /// The next move, if it has been decided. This never waits.
    pub(super) fn poll(&mut self) -> Result<Option<Action>> {
        let next = self.0.as_ref().map_or(Err(TryRecvError::Empty), Receiver::try_recv);
        self.0.take_if(|_| matches!(next, Err(TryRecvError::Disconnected)));
        next.ok().transpose()
    }

    /// Whether the episode has ended, and all its moves have been taken.
    pub(super) fn is_finished(&self) -> bool {
        self.0.is_none()
    }
}
