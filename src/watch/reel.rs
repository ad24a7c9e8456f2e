//! An episode that can be shown at any step, also while it is still being played.

use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use anyhow::Result;
use bitgym::replay::Replay;
use bitgym::{Action, Autoreset, Env, Policy, Task, VecOptions};

/// The steps between two copies of the environment, from which any step is soon reached.
const BETWEEN_MARKS: usize = 256;
/// How far a live agent may think ahead of what has been asked for.
const LEAD: usize = 64;

pub(super) struct Reel {
    pub title: String,
    actions: Vec<Action>,
    marks: Vec<Box<dyn Env>>,
    env: Box<dyn Env>,
    /// The moves of a live agent, until its episode ends.
    feed: Option<Receiver<bitgym::Result<Action>>>,
}

impl Reel {
    pub(super) fn of_replay(replay: Replay) -> Result<Self> {
        let (registry, setup) = (bitgym::registry(), &replay.setup);
        replay.verify(&registry)?;
        let (env, level) = (replay.start(&registry)?, replay.level.name());
        let title = format!("{} {level} by {}, episode {}", setup.env, setup.player, replay.number);
        Ok(Self { title, actions: replay.actions, marks: vec![env.clone()], env, feed: None })
    }

    /// Episode `number` of `bitgym eval` with this seed. The agent thinks on a thread of its own.
    pub(super) fn live(
        task: &Task,
        mut agent: impl Policy + Send + 'static,
        name: &str,
        seed: u64,
        number: u64,
    ) -> Result<Self> {
        let mut batch = task.vec_env(VecOptions::new(1).autoreset(Autoreset::Disabled))?;
        let (start, own_seed) = task.listed_episode(seed, number);
        batch.reset_slot(0, start)?;
        agent.begin(0, own_seed);
        let (env, (sender, feed)) = (batch.env(0)?, sync_channel(LEAD));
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
        let level = task.level(env.episode().level)?;
        let title = format!("{} {} by {name}, live episode {number}", task.spec().id, level.name());
        Ok(Self { title, actions: Vec::new(), marks: vec![env.clone()], env, feed: Some(feed) })
    }

    pub(super) fn env(&self) -> &dyn Env {
        self.env.as_ref()
    }

    pub(super) fn step(&self) -> usize {
        self.env.episode().length as usize
    }

    /// The steps that are known so far.
    pub(super) fn len(&self) -> usize {
        self.actions.len()
    }

    pub(super) fn is_live(&self) -> bool {
        self.feed.is_some()
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.env.episode().status.is_over() || self.step() == self.len() && !self.is_live()
    }

    pub(super) fn last_action(&self) -> Option<Action> {
        self.actions.get(self.step().checked_sub(1)?).copied()
    }

    /// Goes to a step, or as near to it as is known.
    pub(super) fn seek(&mut self, step: usize) -> Result<()> {
        while let Some(feed) = self.feed.as_ref().filter(|_| self.actions.len() <= step) {
            match feed.try_recv() {
                Ok(action) => self.actions.push(action?),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => self.feed = None,
            }
        }
        let step = step.min(self.len());
        if step < self.step() {
            self.env = self.marks[step / BETWEEN_MARKS].clone();
        }
        for next in self.step()..step {
            self.env.step(self.actions[next])?;
            if next + 1 == self.marks.len() * BETWEEN_MARKS {
                self.marks.push(self.env.clone());
            }
        }
        Ok(())
    }
}
