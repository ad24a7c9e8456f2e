//! The moves of a bot that thinks in the background.

use std::collections::VecDeque;

use bitgym_gym::{Action, Assessment, Result};

use crate::job::{BotMove, EpisodeLog, Job, Work};
use crate::mailbox::Pending;
use crate::platform::{BotKind, Platform};

/// The next job starts when fewer moves than this are ready.
const FEW_MOVES: usize = 32;

/// A bot's moves from some state on. They are decided ahead, so they are valid only while no other
/// move is played.
pub(super) struct BotMoves {
    pub kind: BotKind,
    /// The episode up to the last move that has been decided.
    log: EpisodeLog,
    ready: VecDeque<BotMove>,
    /// `None` once the last move has been decided.
    job: Option<Pending<BotMove>>,
}

impl BotMoves {
    pub(super) fn start(platform: &dyn Platform, log: EpisodeLog, kind: BotKind) -> Self {
        let job = Some(Pending::start(platform, Job(Work::Play(log.clone(), kind))));
        Self { kind, log, ready: VecDeque::new(), job }
    }

    /// Takes in the moves that have been decided. This never waits.
    pub(super) fn poll(&mut self, platform: &dyn Platform) -> Result<()> {
        while let Some(next) = self.job.as_ref().and_then(Pending::next).transpose()? {
            self.log.actions.push(next.action);
            self.job.take_if(|_| next.is_last);
            self.ready.push_back(next);
        }
        if let Some(job) = self.job.as_mut().filter(|job| job.is_exhausted())
            && self.ready.len() < FEW_MOVES
        {
            *job = Pending::start(platform, Job(Work::Play(self.log.clone(), self.kind)));
        }
        Ok(())
    }

    pub(super) fn take(&mut self) -> Option<Action> {
        self.ready.pop_front().map(|it| it.action)
    }

    /// What a network makes of the state before its next move.
    pub(super) fn assessment(&self) -> Option<&Assessment> {
        self.ready.front()?.assessment.as_ref()
    }

    pub(super) fn is_finished(&self) -> bool {
        self.job.is_none() && self.ready.is_empty()
    }
}
