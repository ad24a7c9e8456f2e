//! A person's game: moves that can be taken back, hints, and the recording.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::Result;
use bitgym::agents::Agent;
use bitgym::gym::Trajectory;
use bitgym::replay::Assists;
use bitgym::{Action, Budget, Env, Rng, Solution, Start, Status, Task, Verdict};
use serde_json::Value;

use super::profile::stars_for;
use super::{Feed, Person};

/// What a look for a dead end may spend. One follows every move, so it must be short.
const GLANCE: u64 = 500_000;
const NO_WIN: &str = "There is no win from here. u undoes, r restarts.";

/// What the solver may spend on a hint or a par. It thinks while the person plays on.
fn thorough() -> Budget {
    Budget::default().time(Duration::from_secs(10)).memory(500_000_000)
}

pub(crate) struct Session {
    env: Box<dyn Env>,
    start: Start,
    level_name: String,
    par: Option<u32>,
    played: Vec<Action>,
    /// The moves that were taken back, latest last.
    undone: Vec<Action>,
    help: Assists,
    remark: Option<String>,
    pending_par: Option<Receiver<Solution>>,
    pending_hint: Option<Receiver<Solution>>,
    pending_glance: Option<Receiver<Solution>>,
    /// While it has the controls.
    bot: Option<Feed>,
    /// The first line of each level, if they are the built-in ones, whose stars are kept.
    ideas: Vec<&'static str>,
    /// Whether it is the daily challenge, which is one episode however often it is tried.
    pub is_daily: bool,
    /// The moves that an earlier sitting has recorded already.
    pub inherited: usize,
    person: Person,
}

impl Session {
    /// Starts at this level, or else where `seed` falls.
    pub(crate) fn new(
        task: &Task,
        seed: u64,
        level: Option<usize>,
        person: Person,
    ) -> Result<Self> {
        let mut session = Self {
            env: task.env(seed),
            start: Start::seed(seed),
            level_name: String::new(),
            par: None,
            played: Vec::new(),
            undone: Vec::new(),
            help: Assists::default(),
            remark: None,
            pending_par: None,
            pending_hint: None,
            pending_glance: None,
            bot: None,
            ideas: Vec::new(),
            is_daily: false,
            inherited: 0,
            person,
        };
        session.open_level(level.unwrap_or(session.env.episode().level))?;
        Ok(session)
    }

    /// On the built-in levels, from the first that has not been won.
    pub(crate) fn campaign(task: &Task, seed: u64, person: Person) -> Result<Self> {
        let profile = person.profile();
        let is_open = |&index: &usize| {
            task.level(index).is_ok_and(|l| profile.stars(task.spec().id, l.name()) == 0)
        };
        let first = (0..task.num_levels()).find(is_open).unwrap_or(0);
        let files = task.to_builder().definition().builtin_levels();
        let ideas = files.iter().map(|file| file.text.lines().next().unwrap_or_default()).collect();
        Ok(Self { ideas, ..Self::new(task, seed, Some(first), person)? })
    }

    /// An environment at the start of this episode.
    pub(crate) fn at_start(&self) -> Result<Box<dyn Env>> {
        let mut env = self.env.clone();
        env.reset(self.start)?;
        Ok(env)
    }

    /// What a level of the campaign is about: the title in its file.
    pub(crate) fn idea(&self) -> Option<&'static str> {
        self.ideas.get(self.env.episode().level).copied()
    }

    /// Whether the solver is still at work on something that it may have to tell.
    pub(crate) fn is_thinking(&self) -> bool {
        [&self.pending_par, &self.pending_hint, &self.pending_glance]
            .iter()
            .any(|pending| pending.is_some())
    }

    /// A hint, or what the game itself has to say.
    pub(crate) fn advice(&self) -> Option<String> {
        self.remark.clone().or_else(|| self.env.scene().message)
    }

    pub(crate) fn played(&self) -> &[Action] {
        &self.played
    }

    pub(crate) fn help(&self) -> Assists {
        self.help
    }

    pub(crate) fn set_help(&mut self, help: Assists) {
        self.help = help;
    }

    /// Gives the controls to a bot, or with `None` takes them back.
    pub(crate) fn hand_over(&mut self, bot: Option<Agent>) -> Result<()> {
        self.bot = bot.map(|bot| Feed::new(self.env(), bot, 0)).transpose()?;
        Ok(())
    }

    pub(crate) fn has_bot(&self) -> bool {
        self.bot.is_some() && !self.env.episode().status.is_over()
    }

    /// The bot's next move, if it has decided. It must be played next.
    pub(crate) fn ask_bot(&mut self) -> Result<Option<Action>> {
        let action = self.bot.as_mut().map_or(Ok(None), Feed::poll)?;
        self.help = self.help.bot(self.help.bot || action.is_some());
        Ok(action)
    }

    /// Those of this game, if it is won and was the person's own.
    pub(crate) fn stars(&self) -> Option<u8> {
        let episode = self.env.episode();
        let counts = episode.status == Status::Won && !self.help.bot;
        counts.then(|| self.par.map_or(1, |par| stars_for(episode.length, par)))
    }

    fn keep_stars(&self) {
        let Some(stars) = self.stars().filter(|_| !self.ideas.is_empty()) else { return };
        self.person.update(|profile| {
            let levels = profile.stars.entry(self.env.task().spec().id.into()).or_default();
            let best = levels.entry(self.level_name.clone()).or_default();
            *best = stars.max(*best);
        });
    }

    /// Has the solver look whether the level can still be won, and say so only if it cannot.
    pub(crate) fn glance(&mut self) {
        self.pending_glance = Some(self.think(Budget::default().states(GLANCE)));
    }

    pub(crate) fn env(&self) -> &dyn Env {
        self.env.as_ref()
    }

    pub(crate) fn level_name(&self) -> &str {
        &self.level_name
    }

    /// Which of the levels it is.
    pub(crate) fn place(&self) -> String {
        let (level, count) = (self.env.episode().level + 1, self.env.task().num_levels());
        if self.is_daily { "daily challenge".into() } else { format!("{level} of {count}") }
    }

    pub(crate) fn par(&self) -> Option<u32> {
        self.par
    }

    /// What to tell the player now. `way_out` is what they can do after a loss.
    pub(crate) fn remark(&self, way_out: &str) -> Option<String> {
        let (episode, why) = (self.env.episode(), self.env.scene().message);
        let over_par = self.par.map(|par| episode.length.saturating_sub(par));
        let has_more = self.env.task().num_levels() > 1 && !self.is_daily;
        let next = if has_more { "n plays the next level." } else { "r plays it again." };
        let stars = self.stars().map(|stars| format!("[{:-<3}] ", "*".repeat(stars.into())));
        let next = format!("{}{next} v shows the bot.", stars.unwrap_or_default());
        match (episode.status, over_par) {
            _ if self.has_bot() => Some("The bot is playing. Any key takes over.".into()),
            (Status::Playing, _) => self.advice(),
            (Status::Won, Some(0)) => Some(format!("You won at par! {next}")),
            (Status::Won, Some(over)) => Some(format!("You won, {over} over par. {next}")),
            (Status::Won, None) => Some(format!("You won! {next}")),
            _ => Some(format!("You lost: {}. {way_out}", why.as_deref().unwrap_or("out of time"))),
        }
    }

    /// A move that is not legal is not played, so that bumping into a wall costs nothing.
    /// Returns the events of one that is.
    pub(crate) fn act(&mut self, action: Action) -> Result<Option<Vec<Value>>> {
        if self.env.episode().status.is_over() || !self.env.legal_actions().contains(&action) {
            return Ok(None);
        }
        self.undone.clear();
        self.play(action).map(Some)
    }

    pub(crate) fn undo(&mut self) -> Result<()> {
        let Some(action) = self.played.pop() else { return Ok(()) };
        self.undone.push(action);
        self.help = self.help.undo(true);
        self.forget_hint();
        self.env.reset(self.start)?;
        Ok(self.played.iter().try_for_each(|&action| self.env.step(action).map(drop))?)
    }

    pub(crate) fn redo(&mut self) -> Result<()> {
        self.undone.pop().map_or(Ok(()), |action| self.play(action).map(drop))
    }

    /// The seed of the game after this one.
    pub(crate) fn next_seed(&self) -> u64 {
        let seed = self.env.episode().seed;
        if self.is_daily { seed } else { Rng::derive(seed, 0) }
    }

    /// Starts the level that is `offset` on from this one, with new chance.
    pub(crate) fn turn_page(&mut self, offset: isize) -> Result<()> {
        self.leave()?;
        let (level, count) = (self.env.episode().level, self.env.task().num_levels());
        let offset = if self.is_daily { 0 } else { offset };
        // What a hint or a bot has shown is not forgotten by starting again.
        self.help = Assists::default().hints(offset == 0 && (self.help.hints || self.help.bot));
        self.start = Start::seed(self.next_seed()).on_level(level);
        (self.played, self.undone, self.bot) = Default::default();
        self.forget_hint();
        match (level as isize + offset).rem_euclid(count as isize) as usize {
            same if same == level => Ok(self.env.reset(self.start)?),
            other => self.open_level(other),
        }
    }

    pub(crate) fn ask_hint(&mut self) {
        if self.pending_hint.is_none() && !self.env.episode().status.is_over() {
            (self.pending_hint, self.remark) =
                (Some(self.think(thorough())), Some("Thinking...".into()));
        }
    }

    /// Takes in whatever the solver has found since the last call.
    pub(crate) fn hear_solver(&mut self) {
        let heard = |pending: &mut Option<Receiver<Solution>>| {
            let solution = pending.as_ref()?.try_recv().ok()?;
            *pending = None;
            Some(solution)
        };
        if let Some(solution) = heard(&mut self.pending_par) {
            self.par = solution.par();
            self.keep_stars();
        }
        if heard(&mut self.pending_glance).is_some_and(|found| found.verdict == Verdict::Unsolvable)
        {
            self.remark = Some(NO_WIN.into());
        }
        if let Some(solution) = heard(&mut self.pending_hint) {
            self.help = self.help.hints(true);
            self.remark = Some(match (solution.verdict, solution.actions.first()) {
                (Verdict::Solved, Some(&action)) => {
                    let (name, left) =
                        (self.env.task().spec().action_name(action), solution.actions.len());
                    format!("Hint: go {name}. A win takes {left} more.")
                }
                (Verdict::Unsolvable, _) => NO_WIN.into(),
                _ => "This position is too hard for a quick hint.".into(),
            });
        }
    }

    fn open_level(&mut self, index: usize) -> Result<()> {
        let level = self.env.task().level(index)?;
        self.start = self.start.on_level(index);
        self.env.reset(self.start)?;
        (self.level_name, self.par) = (level.name().to_owned(), level.par());
        let wants_par = self.par.is_none() && self.env.task().spec().par_kind.is_some();
        self.pending_par = wants_par.then(|| self.think(thorough()));
        Ok(())
    }

    fn play(&mut self, action: Action) -> Result<Vec<Value>> {
        self.forget_hint();
        self.played.push(action);
        let (step, events) = self.env.step_with_events(action)?;
        if step.status.is_over() {
            self.keep_stars();
            self.record()?;
        }
        Ok(events)
    }

    fn forget_hint(&mut self) {
        (self.pending_hint, self.pending_glance, self.remark) = (None, None, None);
    }

    fn think(&self, budget: Budget) -> Receiver<Solution> {
        let ((sender, receiver), env) = (channel(), self.env.duplicate());
        std::thread::spawn(move || _ = sender.send(env.solve(&budget, 0)));
        receiver
    }

    /// Records a game that is given up. One that ended was recorded at that moment.
    pub(crate) fn leave(&self) -> Result<()> {
        let unfinished = self.played.len() > self.inherited && !self.env.episode().status.is_over();
        if unfinished { self.record() } else { Ok(()) }
    }

    fn record(&self) -> Result<()> {
        let trajectory = Trajectory::of(self.env(), &self.played);
        (self.person.scribe)(
            self.env.task(),
            &trajectory,
            &self.person.about.clone().help(self.help),
        )
    }
}
