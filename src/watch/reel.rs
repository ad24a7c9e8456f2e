//! An episode that can be shown at any step, also while it is still being played.

use anyhow::Result;
use bitgym::replay::Replay;
use bitgym::{Action, Env};

use crate::human::Feed;

/// The steps between two copies of the environment, from which any step is soon reached.
const BETWEEN_MARKS: usize = 256;

pub(super) struct Reel {
    pub title: String,
    actions: Vec<Action>,
    marks: Vec<Box<dyn Env>>,
    env: Box<dyn Env>,
    /// The moves of a live agent, until its episode ends.
    feed: Option<Feed>,
}

impl Reel {
    pub(super) fn of_replay(replay: Replay) -> Result<Self> {
        let (registry, setup) = (bitgym::registry(), &replay.setup);
        replay.verify(&registry)?;
        let (env, level) = (replay.start(&registry)?, replay.level.name());
        let title = format!("{} {level} by {}, episode {}", setup.env, setup.player, replay.number);
        Ok(Self { title, actions: replay.actions, marks: vec![env.clone()], env, feed: None })
    }

    /// `feed` plays from where `env` stands, which is the start of an episode.
    pub(super) fn live(title: String, env: Box<dyn Env>, feed: Feed) -> Self {
        Self { title, actions: Vec::new(), marks: vec![env.clone()], env, feed: Some(feed) }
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
        self.feed.as_ref().is_some_and(|feed| !feed.is_spent())
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.env.episode().status.is_over() || self.step() == self.len() && !self.is_live()
    }

    pub(super) fn last_action(&self) -> Option<Action> {
        self.actions.get(self.step().checked_sub(1)?).copied()
    }

    /// Goes to a step, or as near to it as is known.
    pub(super) fn seek(&mut self, step: usize) -> Result<()> {
        while self.actions.len() <= step
            && let Some(action) = self.feed.as_mut().map_or(Ok(None), Feed::poll)?
        {
            self.actions.push(action);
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
