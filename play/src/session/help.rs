//! The help that a person takes, and what it costs them.

use serde::{Deserialize, Serialize};

use super::Session;
use crate::request::Mode;

/// A kind of help.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Help {
    /// Taking a move back.
    Undo,
    /// A hint, or watching the bot or the solver.
    Hint,
    /// Letting a bot move.
    Bot,
}

/// The help that a person had in a game. A leaderboard ranks only games without any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HelpUsed {
    /// Moves were taken back.
    pub undo: bool,
    /// A hint was shown, or the bot was watched.
    pub hints: bool,
    /// A bot made some of the moves.
    pub bot: bool,
}

impl HelpUsed {
    pub(crate) fn any(self) -> bool {
        self != Self::default()
    }

    /// What a new attempt at the same level starts with. A person still knows what a hint or the bot
    /// has shown them.
    pub(crate) fn remembered(self) -> Self {
        Self { hints: self.hints || self.bot, ..Self::default() }
    }
}

impl Session {
    /// The message that says what this help would cost now, if anything.
    fn cost(&self, help: Help) -> Option<&'static str> {
        match (&self.mode, help) {
            (Mode::Daily(_), Help::Undo) if !self.help.any() => Some("warn_undo"),
            (Mode::Daily(_), Help::Hint | Help::Bot) if !self.help.remembered().any() => {
                Some("warn_help")
            }
            (Mode::Classic, Help::Bot) if !self.help.bot && !self.has_levels() => {
                Some("warn_record")
            }
            (Mode::Campaign, Help::Bot) if !self.help.bot && !self.actions.is_empty() => {
                Some("warn_stars")
            }
            _ => None,
        }
    }

    /// Whether the person may have this help now. If it costs them something, the first request only
    /// leaves a [`warning`](Self::warning), and the same request again is granted.
    pub fn allows(&mut self, help: Help) -> bool {
        let is_granted = self.warned_of.take() == Some(help) || self.cost(help).is_none();
        self.warned_of = (!is_granted).then_some(help);
        is_granted
    }

    /// What the help that the person has just asked for would cost them.
    pub fn warning(&self) -> Option<&'static str> {
        Some(self.language().text(self.cost(self.warned_of?)?))
    }

    /// The person does without that help.
    pub fn dismiss_warning(&mut self) {
        self.warned_of = None;
    }

    /// What the help that they have had has cost them.
    pub fn help_note(&self) -> Option<&'static str> {
        let key = match self.mode {
            Mode::Daily(_) if self.help.any() => "note_unranked",
            Mode::Classic if self.help.bot => "note_no_record",
            Mode::Campaign if self.help.bot => "note_no_stars",
            _ => return None,
        };
        Some(self.language().text(key))
    }

    /// Notes help that was given. It is saved at once, so that no reload can wipe it.
    pub(crate) fn use_help(&mut self, help: Help) {
        let HelpUsed { undo, hints, bot } = &mut self.help;
        let used = match help {
            Help::Undo => undo,
            Help::Hint => hints,
            Help::Bot => bot,
        };
        if !std::mem::replace(used, true) {
            self.save();
        }
    }
}
