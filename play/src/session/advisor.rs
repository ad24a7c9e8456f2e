//! What the solver tells a player: the par, hints, and that a level can no longer be won.

use bitgym_gym::{Action, Result, Verdict};

use super::{Help, Session};
use crate::job::{EpisodeLog, Job, SolverAnswer, Work};
use crate::mailbox::{Pending, take_answer};

/// What there is to say about the current position.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Advice {
    Thinking,
    /// The solver's next action, and the length of its plan.
    Hint(Action, usize),
    NoWin,
    TooHard,
    BotGaveUp,
}

/// The searches that are under way.
#[derive(Default)]
pub(super) struct Advisor {
    pub advice: Option<Advice>,
    pub par: Option<Pending<SolverAnswer>>,
    hint: Option<Pending<SolverAnswer>>,
    dead_end: Option<Pending<SolverAnswer>>,
}

impl Advisor {
    /// Drops all that is about a position which has been left.
    pub(super) fn forget(&mut self) {
        (self.advice, self.hint, self.dead_end) = (None, None, None);
    }
}

impl Session {
    pub(crate) fn search(&self, work: fn(EpisodeLog) -> Work) -> Result<Pending<SolverAnswer>> {
        Ok(Pending::start(self.player.platform.as_ref(), Job(work(self.log()?))))
    }

    /// Starts the search for a hint, unless the person must first be [warned](Self::warning).
    pub fn request_hint(&mut self) -> Result<()> {
        if self.advisor.hint.is_none() && !self.is_over() && self.allows(Help::Hint) {
            self.advisor.hint = Some(self.search(Work::Solve)?);
            self.advisor.advice = Some(Advice::Thinking);
        }
        Ok(())
    }

    /// The action that a hint has suggested for this position.
    pub fn hint(&self) -> Option<Action> {
        let Some(Advice::Hint(action, _)) = self.advisor.advice else { return None };
        Some(action)
    }

    /// Starts a short search, which tells the player only if the level can no longer be won.
    pub(crate) fn check_for_dead_end(&mut self) -> Result<()> {
        let is_open = self.env.task().spec().winnable && !self.is_over();
        self.advisor.dead_end = is_open.then(|| self.search(Work::FindDeadEnd)).transpose()?;
        Ok(())
    }

    /// Whether [`poll_solver`](Self::poll_solver) has a result to wait for.
    pub fn is_searching(&self) -> bool {
        let Advisor { par, hint, dead_end, .. } = &self.advisor;
        par.is_some() || hint.is_some() || dead_end.is_some()
    }

    /// Takes in the results of the searches that have finished. One that has failed says nothing.
    pub fn poll_solver(&mut self) {
        if let Some(Ok(answer)) = take_answer(&mut self.advisor.par) {
            self.par = answer.par;
            self.save_stars();
        }
        if let Some(Ok(answer)) = take_answer(&mut self.advisor.dead_end)
            && answer.verdict == Verdict::Unsolvable
        {
            self.advisor.advice = Some(Advice::NoWin);
        }
        let Some(answer) = take_answer(&mut self.advisor.hint) else { return };
        self.advisor.advice = Some(match answer.map(|it| (it.verdict, it.actions)) {
            Ok((Verdict::Solved, plan)) if !plan.is_empty() => Advice::Hint(plan[0], plan.len()),
            Ok((Verdict::Unsolvable, _)) => Advice::NoWin,
            _ => return self.advisor.advice = Some(Advice::TooHard),
        });
        self.use_help(Help::Hint);
    }

    /// What to tell the player while the game goes on: a hint, or else the game's own message. That
    /// also goes before the bare news that there is no win, since it says why.
    pub fn advice(&self) -> Option<String> {
        let language = self.language();
        let own = self.env.scene().message.map(|text| self.translate(&text));
        Some(match self.advisor.advice {
            None => return own,
            Some(Advice::NoWin) => own.unwrap_or_else(|| language.text("no_win").into()),
            Some(Advice::Thinking) => language.text("thinking").into(),
            Some(Advice::TooHard) => language.text("too_hard").into(),
            Some(Advice::BotGaveUp) => language.text("bot_gave_up").into(),
            Some(Advice::Hint(action, moves)) => {
                let name = self.translate(&self.env.task().spec().action_name(action));
                language.format("hint_move", &[("action", &name), ("moves", &moves)])
            }
        })
    }
}
