//! A person's game: moves that can be taken back, hints, and the recording.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::Result;
use bitgym::gym::Transcript;
use bitgym::replay::{About, Help};
use bitgym::{Action, Budget, Env, Rng, Solution, Start, Status, Task, Verdict};

use crate::commands::recording::Tape;

/// What the solver may spend on a hint or a par. It thinks while the person plays on.
const THINKING_TIME: Duration = Duration::from_secs(10);
const THINKING_MEMORY: u64 = 500_000_000;

pub(super) struct Session {
    env: Box<dyn Env>,
    start: Start,
    level_name: String,
    par: Option<u32>,
    played: Vec<Action>,
    /// The moves that were taken back, latest last.
    undone: Vec<Action>,
    help: Help,
    remark: Option<String>,
    pending_par: Option<Receiver<Solution>>,
    pending_hint: Option<Receiver<Solution>>,
    tape: Option<Tape>,
    about: About,
}

impl Session {
    /// Starts at the first of the levels that were given, or where `seed` falls in a pool.
    pub(super) fn new(task: Task, seed: u64, tape: Option<Tape>, about: About) -> Result<Self> {
        let mut env = task.env(seed);
        if task.pool().is_none() {
            env.reset(Start::seed(seed).on_level(0))?;
        }
        let mut session = Self {
            env,
            start: Start::seed(seed),
            level_name: String::new(),
            par: None,
            played: Vec::new(),
            undone: Vec::new(),
            help: Help::default(),
            remark: None,
            pending_par: None,
            pending_hint: None,
            tape,
            about,
        };
        session.open_level(session.env.episode().level)?;
        Ok(session)
    }

    pub(super) fn env(&self) -> &dyn Env {
        self.env.as_ref()
    }

    pub(super) fn level_name(&self) -> &str {
        &self.level_name
    }

    pub(super) fn par(&self) -> Option<u32> {
        self.par
    }

    /// What to tell the player now. `way_out` is what they can do after a loss.
    pub(super) fn remark(&self, way_out: &str) -> Option<String> {
        let (episode, why) = (self.env.episode(), self.env.scene().message);
        let over_par = self.par.map(|par| episode.length.saturating_sub(par));
        let has_more = self.env.task().num_levels() > 1;
        let next = if has_more { "n plays the next level." } else { "r plays it again." };
        match (episode.status, over_par) {
            (Status::Playing, _) => self.remark.clone().or(why),
            (Status::Won, Some(0)) => Some(format!("You won at par! {next}")),
            (Status::Won, Some(over)) => Some(format!("You won, {over} over par. {next}")),
            (Status::Won, None) => Some(format!("You won! {next}")),
            _ => Some(format!("You lost: {}. {way_out}", why.as_deref().unwrap_or("out of time"))),
        }
    }

    /// A move that is not legal is not played, so that bumping into a wall costs nothing.
    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        if !self.env.episode().status.is_over() && self.env.legal_actions().contains(&action) {
            self.undone.clear();
            self.play(action)?;
        }
        Ok(())
    }

    pub(super) fn undo(&mut self) -> Result<()> {
        let Some(action) = self.played.pop() else { return Ok(()) };
        self.undone.push(action);
        self.help = self.help.undo(true);
        self.forget_hint();
        self.env.reset(self.start)?;
        Ok(self.played.iter().try_for_each(|&action| self.env.step(action).map(drop))?)
    }

    pub(super) fn redo(&mut self) -> Result<()> {
        self.undone.pop().map_or(Ok(()), |action| self.play(action))
    }

    /// Gives the games that start from now on new chance.
    pub(super) fn reseed(&mut self) {
        let episode = self.env.episode();
        self.start = Start::seed(Rng::derive(episode.seed, 0)).on_level(episode.level);
    }

    /// Starts the level that is `offset` on from this one.
    pub(super) fn turn_page(&mut self, offset: isize) -> Result<()> {
        self.record_unfinished()?;
        let (level, count) = (self.env.episode().level, self.env.task().num_levels());
        (self.played, self.undone, self.help) = Default::default();
        self.forget_hint();
        match (level as isize + offset).rem_euclid(count as isize) as usize {
            same if same == level => Ok(self.env.reset(self.start)?),
            other => self.open_level(other),
        }
    }

    pub(super) fn ask_hint(&mut self) {
        if self.pending_hint.is_none() && !self.env.episode().status.is_over() {
            (self.pending_hint, self.remark) = (Some(self.think()), Some("Thinking...".into()));
        }
    }

    /// Takes in whatever the solver has found since the last call.
    pub(super) fn hear_solver(&mut self) {
        let heard = |pending: &mut Option<Receiver<Solution>>| {
            let solution = pending.as_ref()?.try_recv().ok()?;
            *pending = None;
            Some(solution)
        };
        if let Some(solution) = heard(&mut self.pending_par) {
            self.par = solution.par();
        }
        if let Some(solution) = heard(&mut self.pending_hint) {
            self.help = self.help.hints(true);
            self.remark = Some(match (solution.verdict, solution.actions.first()) {
                (Verdict::Solved, Some(&action)) => {
                    let (name, left) =
                        (self.env.task().spec().action_name(action), solution.actions.len());
                    format!("Hint: go {name}. A win takes {left} more.")
                }
                (Verdict::Unsolvable, _) => {
                    "There is no win from here. u undoes, r restarts.".into()
                }
                _ => "This position is too hard for a quick hint.".into(),
            });
        }
    }

    pub(super) fn close(mut self) -> Result<()> {
        self.record_unfinished()?;
        self.tape.take().map(Tape::finish).transpose()?;
        Ok(())
    }

    fn open_level(&mut self, index: usize) -> Result<()> {
        let level = self.env.task().level(index)?;
        self.start = self.start.on_level(index);
        self.env.reset(self.start)?;
        (self.level_name, self.par) = (level.name().to_owned(), level.par());
        self.pending_par = self.par.is_none().then(|| self.think());
        Ok(())
    }

    fn play(&mut self, action: Action) -> Result<()> {
        self.forget_hint();
        self.played.push(action);
        if self.env.step(action)?.status.is_over() { self.record() } else { Ok(()) }
    }

    fn forget_hint(&mut self) {
        (self.pending_hint, self.remark) = (None, None);
    }

    fn think(&self) -> Receiver<Solution> {
        let ((sender, receiver), env) = (channel(), self.env.duplicate());
        let budget = Budget::default().time(THINKING_TIME).memory(THINKING_MEMORY);
        std::thread::spawn(move || _ = sender.send(env.solve(&budget, 0)));
        receiver
    }

    /// A game that ended was recorded at that moment.
    fn record_unfinished(&self) -> Result<()> {
        let unfinished = !self.played.is_empty() && !self.env.episode().status.is_over();
        if unfinished { self.record() } else { Ok(()) }
    }

    fn record(&self) -> Result<()> {
        let Some(Tape { writer, .. }) = &self.tape else { return Ok(()) };
        let transcript = Transcript::of(self.env(), &self.played);
        Ok(writer.record(self.env.task(), &transcript, &self.about.clone().help(self.help))?)
    }
}
