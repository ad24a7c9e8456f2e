//! Saving the attempt at each level, so that no reload, restart or change of level loses one.

use std::time::Duration;

use bitgym_gym::{Action, Result, Start, Status};
use serde::{Deserialize, Serialize};

use super::{HelpUsed, Session};
use crate::player::Player;
use crate::request::SaveSlot;

/// A save keeps this many levels. The one that was played longest ago goes first.
const MOST_ATTEMPTS: usize = 64;
/// A game that runs in real time is saved this often, and whenever it stops.
const REAL_TIME_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct SavedAttempts {
    task: String,
    /// The latest is last.
    attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Attempt {
    level: usize,
    name: String,
    /// Written as text, since many JSON readers round numbers above 2^53.
    seed: String,
    /// Empty once there is nothing to come back to. The help still counts then.
    actions: Vec<Action>,
    help: HelpUsed,
    awaits_name: bool,
}

impl SaveSlot {
    fn attempts(&self, player: &Player) -> Vec<Attempt> {
        let saved = player.saves().load::<SavedAttempts>(&self.name);
        saved.filter(|it| it.task == self.task).unwrap_or_default().attempts
    }

    /// The level of the latest attempt, if that is under way.
    pub(crate) fn level_under_way(&self, player: &Player) -> Option<usize> {
        self.attempts(player).pop().filter(|it| !it.actions.is_empty()).map(|it| it.level)
    }
}

impl Session {
    fn is_this_level(&self, attempt: &Attempt) -> bool {
        (attempt.level, &attempt.name) == (self.env.episode().level, &self.level_name)
    }

    fn saved_attempt(&self) -> Option<Attempt> {
        self.slot.as_ref()?.attempts(&self.player).into_iter().find(|it| self.is_this_level(it))
    }

    fn has_gone_on_elsewhere(&self, saved: &Attempt) -> bool {
        let known = self.last_saved.as_ref().map(|it| &it.actions);
        !saved.actions.is_empty() && Some(&saved.actions) != known
    }

    /// Goes on with the saved attempt at this level. One that no longer plays is left for a new one.
    pub(crate) fn resume(&mut self) -> Result<()> {
        self.last_saved = self.saved_attempt();
        let Some(saved) = self.last_saved.clone() else { return Ok(()) };
        self.help = saved.help.remembered();
        let Some(seed) = saved.seed.parse().ok().filter(|_| !saved.actions.is_empty()) else {
            return Ok(());
        };
        let (start, mut env) = (Start::seed(seed).on_level(saved.level), self.env.clone());
        env.reset(start)?;
        if env.step_all(&saved.actions).is_ok()
            && env.episode().length as usize == saved.actions.len()
        {
            self.advisor.forget();
            (self.env, self.start, self.bot, self.undone) = (env, start, None, Vec::new());
            (self.help, self.awaits_name) = (saved.help, saved.awaits_name);
            (self.already_recorded, self.actions) = (saved.actions.len(), saved.actions);
        }
        Ok(())
    }

    /// Takes in what another page or terminal has saved of this level. Returns whether that has
    /// replaced the game here, so that the person's key is meant for another position.
    pub(crate) fn catch_up(&mut self) -> Result<bool> {
        let Some(saved) = self.saved_attempt() else { return Ok(false) };
        self.help.hints |= saved.help.remembered().hints && !self.help.bot;
        if !self.has_gone_on_elsewhere(&saved) {
            return Ok(false);
        }
        self.player.saves().notify("gone_on", "");
        self.resume().map(|()| true)
    }

    pub(super) fn save_if_due(&mut self) {
        let is_recent = self.player.platform.elapsed() < self.saved_at + REAL_TIME_INTERVAL;
        if !(self.is_real_time && is_recent) || self.is_over() {
            self.save();
        }
    }

    pub(crate) fn save(&mut self) {
        let Some(slot) = &self.slot else { return };
        let episode = self.env.episode();
        let can_be_undone = episode.status == Status::Lost && !self.is_real_time;
        let is_open = !self.is_over() || self.awaits_name || can_be_undone;
        let own = Attempt {
            level: episode.level,
            name: self.level_name.clone(),
            seed: episode.seed.to_string(),
            actions: if is_open { self.actions.clone() } else { Vec::new() },
            help: self.help,
            awaits_name: self.awaits_name,
        };
        let is_untouched = self.last_saved.is_none() && self.actions.is_empty() && !self.help.any();
        if is_untouched || self.last_saved.as_ref() == Some(&own) {
            return;
        }
        // An attempt that has gone on elsewhere stays, and only learns of a hint that was given here.
        let newer =
            self.saved_attempt().filter(|it| self.has_gone_on_elsewhere(it)).map(|mut newer| {
                newer.help.hints |= own.help.remembered().hints;
                newer
            });
        self.player.saves().update(&slot.name, |SavedAttempts { task, attempts }| {
            attempts.retain(|it| *task == slot.task && !self.is_this_level(it));
            attempts.drain(..attempts.len().saturating_sub(MOST_ATTEMPTS - 1));
            attempts.push(newer.as_ref().unwrap_or(&own).clone());
            task.clone_from(&slot.task);
        });
        if newer.is_none() {
            (self.last_saved, self.saved_at) = (Some(own), self.player.platform.elapsed());
        }
    }
}
