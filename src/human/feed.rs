//! The moves of an agent that thinks on a thread of its own.

use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use anyhow::Result;
use bitgym::{Action, Autoreset, Env, Policy, VecOptions};

/// How far it may think ahead of what has been taken.
const LEAD: usize = 64;

/// It plays a copy of the environment, so its moves hold only as long as no other is made.
pub(crate) struct Feed(Option<Receiver<bitgym::Result<Action>>>);

impl Feed {
    /// `seed` is for the agent's own chance.
    pub(crate) fn new(
        env: &dyn Env,
        mut agent: impl Policy + Send + 'static,
        seed: u64,
    ) -> Result<Self> {
        let mut batch = env.task().vec_env(VecOptions::new(1).autoreset(Autoreset::Disabled))?;
        batch.restore(&env.snapshot())?;
        agent.begin(0, seed);
        let (sender, moves) = sync_channel(LEAD);
        std::thread::Builder::new().spawn(move || {
            while batch.episode(0).is_ok_and(|episode| !episode.status.is_over()) {
                let mut action = [0];
                let played = agent
                    .act(batch.as_ref(), &mut action)
                    .and_then(|()| batch.step(&action).map(drop));
                if sender.send(played.map(|()| action[0])).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self(Some(moves)))
    }

    /// The next move, if it has been decided. This never waits.
    pub(crate) fn poll(&mut self) -> Result<Option<Action>> {
        match self.0.as_ref().map(Receiver::try_recv) {
            Some(Ok(action)) => return Ok(Some(action?)),
            Some(Err(TryRecvError::Disconnected)) => self.0 = None,
            _ => {}
        }
        Ok(None)
    }

    /// Whether the episode has ended, and all its moves have been taken.
    pub(crate) fn is_spent(&self) -> bool {
        self.0.is_none()
    }
}
