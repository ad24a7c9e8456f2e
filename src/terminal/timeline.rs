//! An episode that can be shown at any step, also while it is still being played.

use anyhow::Result;
use bitgym::gym::{Diagnosis, Reply};
use bitgym::play::Bot;
use bitgym::replay::Replay;
use bitgym::{Action, Env};

use super::diagnosis::PendingDiagnosis;
use super::live::LiveMoves;

/// The steps between two keyframes. A seek backwards replays from the keyframe before its target.
const KEYFRAME_INTERVAL: usize = 256;

pub(crate) struct Timeline {
    pub title: String,
    actions: Vec<Action>,
    replies: Vec<Reply>,
    keyframes: Vec<Box<dyn Env>>,
    env: Box<dyn Env>,
    /// The moves of a live agent, until its episode ends.
    bot: Option<LiveMoves>,
    /// It starts once all the moves are known.
    diagnosis: Option<PendingDiagnosis>,
}

impl Timeline {
    pub(crate) fn of_replay(replay: Replay) -> Result<Self> {
        let (registry, setup) = (bitgym::registry(), &replay.setup);
        replay.verify(&registry)?;
        let (env, level) = (replay.start(&registry)?, replay.level.name());
        let title = format!("{} {level} by {}, episode {}", setup.env, setup.player, replay.number);
        Ok(Self {
            title,
            actions: replay.actions,
            replies: replay.replies,
            keyframes: vec![env.clone()],
            env,
            bot: None,
            diagnosis: None,
        })
    }

    /// `bot` plays from where `env` stands, which is the start of an episode.
    pub(crate) fn live(title: String, env: Box<dyn Env>, bot: Bot, seed: u64) -> Result<Self> {
        let bot = LiveMoves::start(env.as_ref(), bot, seed)?;
        Ok(Self {
            title,
            actions: Vec::new(),
            replies: Vec::new(),
            keyframes: vec![env.clone()],
            env,
            bot: Some(bot),
            diagnosis: None,
        })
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
        self.bot.as_ref().is_some_and(|bot| !bot.is_finished())
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.env.episode().status.is_over() || self.step() == self.len() && !self.is_live()
    }

    pub(super) fn last_action(&self) -> Option<Action> {
        self.actions.get(self.step().checked_sub(1)?).copied()
    }

    /// If a language model plays, the reply that played the last step. It is empty at the start.
    pub(super) fn reply(&self) -> Option<&str> {
        let last = self.replies.iter().rfind(|reply| (reply.step as usize) < self.step());
        self.replies.first().map(|_| last.map_or("", |reply| &reply.text))
    }

    /// Why the episode was not won, once the solver has found out.
    pub(super) fn diagnosis(&self) -> Option<Diagnosis> {
        self.diagnosis.as_ref()?.get()
    }

    /// Sets the solver to work, if all the moves are known and it has not begun.
    pub(super) fn diagnose(&mut self) {
        if self.diagnosis.is_none() && (!self.is_live() || self.env.episode().status.is_over()) {
            self.diagnosis =
                Some(PendingDiagnosis::start(self.keyframes[0].clone(), self.actions.clone()));
        }
    }

    /// Goes to a step, or as near to it as is known.
    pub(super) fn seek(&mut self, step: usize) -> Result<()> {
        while self.actions.len() <= step
            && let Some(action) = self.bot.as_mut().map_or(Ok(None), LiveMoves::poll)?
        {
            self.actions.push(action);
        }
        let step = step.min(self.len());
        if step < self.step() {
            self.env = self.keyframes[step / KEYFRAME_INTERVAL].clone();
        }
        for next in self.step()..step {
            self.env.step(self.actions[next])?;
            if next + 1 == self.keyframes.len() * KEYFRAME_INTERVAL {
                self.keyframes.push(self.env.clone());
            }
        }
        Ok(())
    }
}
