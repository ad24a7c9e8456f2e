//! One person's episodes of one task, with undo, hints, a bot, stars and recording.

mod advisor;
mod attempts;
mod bot;
mod help;

use std::time::Duration;

use bitgym_gym::{Action, Assessment, Clock, Env, Result, Rng, Start, Status, Task, Trajectory};
use serde_json::Value;

use self::advisor::{Advice, Advisor};
use self::attempts::Attempt;
use self::bot::BotMoves;
pub use self::help::{Help, HelpUsed};
use crate::job::{EpisodeLog, Work};
use crate::messages::{Language, Translator};
use crate::platform::BotKind;
use crate::player::Player;
use crate::profile::stars_for;
use crate::recording::GameRecord;
use crate::request::{Mode, SaveSlot};

/// A person's game, apart from how its moves are entered.
pub struct Session {
    env: Box<dyn Env>,
    start: Start,
    level_name: String,
    par: Option<u32>,
    is_real_time: bool,
    pub(crate) mode: Mode,
    pub(crate) player: Player,
    translator: Translator,

    pub(crate) actions: Vec<Action>,
    /// The moves that were taken back, latest last.
    undone: Vec<Action>,
    /// The first moves of a resumed game, which were recorded when it was left.
    pub(crate) already_recorded: usize,
    /// Whether the game is over, and its recording waits for the person's name.
    awaits_name: bool,

    pub(crate) help: HelpUsed,
    warned_of: Option<Help>,
    advisor: Advisor,
    /// Set while a bot has the controls.
    bot: Option<BotMoves>,

    /// Where the attempts are saved. Blast saves its games itself.
    pub(crate) slot: Option<SaveSlot>,
    /// This level's attempt as it was last read or written here, and when it was written.
    last_saved: Option<Attempt>,
    saved_at: Duration,
}

impl Session {
    /// Starts at `level`, or else at the level that `seed` picks.
    pub(crate) fn new(
        task: &Task,
        mode: Mode,
        seed: u64,
        level: Option<usize>,
        player: Player,
    ) -> Result<Self> {
        let guide = task.to_builder().definition().guide();
        let mut session = Self {
            env: task.env(seed),
            start: Start::seed(seed),
            level_name: String::new(),
            par: None,
            is_real_time: guide.clock != Clock::TurnBased,
            mode,
            player,
            translator: Translator::new(&guide),
            actions: Vec::new(),
            undone: Vec::new(),
            already_recorded: 0,
            awaits_name: false,
            help: HelpUsed::default(),
            warned_of: None,
            advisor: Advisor::default(),
            bot: None,
            slot: None,
            last_saved: None,
            saved_at: Duration::ZERO,
        };
        session.open_level(level.unwrap_or(session.env.episode().level), seed)?;
        Ok(session)
    }

    /// The environment, at the current move.
    pub fn env(&self) -> &dyn Env {
        self.env.as_ref()
    }

    /// The person who plays.
    pub fn player(&self) -> &Player {
        &self.player
    }

    /// The language of its messages.
    pub fn language(&self) -> Language {
        self.player.language()
    }

    /// One of the game's own texts, in that language.
    pub fn translate(&self, text: &str) -> String {
        self.translator.translate(self.language(), text)
    }

    /// Whether the episode has ended.
    pub fn is_over(&self) -> bool {
        self.env.episode().status.is_over()
    }

    /// Whether the game has levels. Without them, every episode is a new game.
    pub fn has_levels(&self) -> bool {
        self.env.task().spec().par_kind.is_some()
    }

    /// Whether there is another level to go on to.
    pub fn has_other_levels(&self) -> bool {
        self.env.task().num_levels() > 1 && !matches!(self.mode, Mode::Daily(_))
    }

    /// What is being played, for a heading beside the game's name, as in `Level 3 of 21`.
    pub fn title(&self) -> Option<String> {
        let (language, task) = (self.language(), self.env.task());
        let (number, count) = (self.env.episode().level + 1, task.num_levels());
        let place = || language.format("level_of", &[("number", &number), ("count", &count)]);
        Some(match &self.mode {
            Mode::Daily(day) => language.format("daily_title", &[("date", &day.date())]),
            Mode::Campaign => place(),
            Mode::Option(value) => self.translate(value),
            Mode::Shared => language.text("own_level").into(),
            Mode::Agent => language.text("agent").into(),
            _ if !self.has_levels() => return None,
            _ if task.pool().is_some() => self.translate(task.options().get("difficulty")?),
            _ if count == 1 => self.level_name.clone(),
            _ => format!("{} · {}", place(), self.level_name),
        })
    }

    /// What a campaign's level teaches, from the title in its file.
    pub fn tip(&self) -> Option<String> {
        let levels = self.env.task().to_builder().definition().builtin_levels();
        let level = levels.get(self.env.episode().level).filter(|_| self.mode == Mode::Campaign)?;
        Some(self.translate(title_of(level.text)?))
    }

    /// The level's par, once it is known.
    pub fn par(&self) -> Option<u32> {
        self.par
    }

    /// The stars of this game, if the person has won it without the bot.
    pub fn stars(&self) -> Option<u8> {
        let episode = self.env.episode();
        let counts = episode.status == Status::Won && !self.help.bot;
        counts.then(|| self.par.map_or(1, |par| stars_for(episode.length, par)))
    }

    /// The stars of each level, if this is a win in a campaign that has no level left to win.
    pub fn finished_campaign(&self) -> Option<Vec<u8>> {
        self.stars().filter(|_| self.mode == Mode::Campaign)?;
        let stars = self.player.profile().campaign(&self.env.task().to_builder());
        (!stars.contains(&0)).then_some(stars)
    }

    /// The sentence that says how the game has ended, if it has.
    pub fn outcome(&self) -> Option<String> {
        let (language, episode) = (self.language(), self.env.episode());
        let over_par = self.par.map(|par| i64::from(episode.length) - i64::from(par));
        Some(match (episode.status, over_par, self.env.scene().message) {
            (Status::Playing, ..) => return None,
            (Status::Won, ..) if self.bot.is_some() => language.text("won_by_bot").into(),
            (Status::Won, None, _) => language.text("won").into(),
            (Status::Won, Some(0), _) => language.text("won_at_par").into(),
            (Status::Won, Some(over @ ..0), _) => {
                language.format("won_under_par", &[("under", &-over)])
            }
            (Status::Won, Some(over), _) => language.format("won_over_par", &[("over", &over)]),
            (_, _, Some(why)) => language.format("lost_because", &[("why", &self.translate(&why))]),
            (Status::Truncated, ..) => language.text("lost_on_time").into(),
            _ => language.text("lost").into(),
        })
    }

    pub(crate) fn log(&self) -> Result<EpisodeLog> {
        EpisodeLog::of(self.env(), &self.actions)
    }

    /// Gives the controls to a bot, unless the person must first be [warned](Self::warning).
    pub fn start_bot(&mut self, kind: BotKind) -> Result<()> {
        if !self.is_over() && self.allows(Help::Bot) {
            self.advisor.forget();
            self.bot = Some(BotMoves::start(self.player.platform.as_ref(), self.log()?, kind));
        }
        Ok(())
    }

    /// Takes the controls back.
    pub fn stop_bot(&mut self) {
        self.bot = None;
    }

    /// The bot that has the controls, if any.
    pub fn bot(&self) -> Option<BotKind> {
        self.bot.as_ref().filter(|_| !self.is_over()).map(|bot| bot.kind)
    }

    /// Takes in what the bot has decided. A bot that fails or gives up loses the controls.
    pub fn poll_bot(&mut self) {
        let Some(bot) = &mut self.bot else { return };
        if let Err(error) = bot.poll(self.player.platform.as_ref()) {
            self.bot = None;
            return self.player.saves().notify("bot_failed", &error.to_string());
        }
        if bot.assessment().is_some() {
            self.use_help(Help::Hint);
        } else if bot.is_finished() {
            (self.bot, self.advisor.advice) = (None, Some(Advice::BotGaveUp));
        }
    }

    /// The bot's next move, if it has decided. The caller must play it next.
    pub fn take_bot_move(&mut self) -> Option<Action> {
        self.poll_bot();
        let action = self.bot.as_mut()?.take()?;
        self.use_help(Help::Bot);
        Some(action)
    }

    /// What a network that has the controls makes of the current state.
    pub fn assessment(&self) -> Option<&Assessment> {
        self.bot.as_ref()?.assessment()
    }

    /// The start of this episode, to watch a bot play it. That counts as a hint, so the person may
    /// first have to be [warned](Self::warning).
    pub fn demonstration(&mut self) -> Result<Option<Box<dyn Env>>> {
        if !self.allows(Help::Hint) {
            return Ok(None);
        }
        self.give_name()?;
        self.use_help(Help::Hint);
        let mut env = self.env.clone();
        env.reset(self.start).map(|()| Some(env))
    }

    /// Plays a legal move and returns its events. An illegal one is ignored, so that bumping into
    /// a wall costs no step.
    pub(crate) fn act(&mut self, action: Action) -> Result<Option<Vec<Value>>> {
        if self.is_over() || !self.env.legal_actions().contains(&action) {
            return Ok(None);
        }
        self.undone.clear();
        self.step(action).map(Some)
    }

    pub(crate) fn undo(&mut self) -> Result<()> {
        if self.actions.is_empty() || !self.allows(Help::Undo) {
            return Ok(());
        }
        self.give_name()?;
        self.undone.extend(self.actions.pop());
        self.help.undo = true;
        self.advisor.forget();
        self.env.reset(self.start)?;
        self.env.step_all(&self.actions)?;
        self.save();
        Ok(())
    }

    pub(crate) fn redo(&mut self) -> Result<()> {
        self.undone.pop().map_or(Ok(()), |action| self.step(action).map(drop))
    }

    /// The seed of the game after this one.
    pub(crate) fn next_seed(&self) -> u64 {
        let seed = self.env.episode().seed;
        if matches!(self.mode, Mode::Daily(_)) { seed } else { Rng::derive(seed, 0) }
    }

    /// Starts this level again, with a new seed.
    pub(crate) fn restart(&mut self) -> Result<()> {
        self.leave()?;
        self.help = self.help.remembered();
        self.begin(self.env.episode().level, self.next_seed())?;
        self.save();
        Ok(())
    }

    /// Goes to the level that is `offset` on from this one. The attempt here stays saved.
    pub(crate) fn change_level(&mut self, offset: isize) -> Result<()> {
        if !self.has_other_levels() {
            return Ok(());
        }
        self.leave()?;
        let (level, count) = (self.env.episode().level, self.env.task().num_levels());
        self.help = HelpUsed::default();
        let level = (level as isize + offset).rem_euclid(count as isize) as usize;
        self.open_level(level, self.next_seed())?;
        self.resume()
    }

    /// Saves the game, and records it if it is given up. One that has ended is recorded already.
    pub fn leave(&mut self) -> Result<()> {
        self.give_name()?;
        if self.actions.len() > self.already_recorded && !self.is_over() {
            self.already_recorded = self.actions.len();
            self.record()?;
        }
        self.save();
        Ok(())
    }

    /// Whether the game has earned a place on a leaderboard, and the person has yet to give a name.
    pub(crate) fn awaits_name(&self) -> bool {
        self.awaits_name
    }

    /// Records a game that awaits a name, under the one that the player has now.
    pub(crate) fn give_name(&mut self) -> Result<()> {
        if std::mem::take(&mut self.awaits_name) {
            self.record()?;
            self.save();
        }
        Ok(())
    }

    /// Hands the game as it stands to `take`.
    pub(crate) fn with_record<T>(&self, take: impl FnOnce(&GameRecord<'_>) -> T) -> T {
        let daily = if let Mode::Daily(day) = &self.mode { Some(day) } else { None };
        take(&GameRecord {
            task: self.env.task(),
            trajectory: Trajectory::of(self.env(), &self.actions),
            help: self.help,
            daily,
            player_name: self.player.name_in_recordings(daily.is_some()).as_deref(),
        })
    }

    fn record(&self) -> Result<()> {
        self.with_record(self.player.record.as_ref())
    }

    fn begin(&mut self, level: usize, seed: u64) -> Result<()> {
        self.start = Start::seed(seed).on_level(level);
        (self.actions, self.undone, self.bot, self.already_recorded) = Default::default();
        self.advisor.forget();
        self.env.reset(self.start)
    }

    fn open_level(&mut self, index: usize, seed: u64) -> Result<()> {
        let level = self.env.task().level(index)?;
        self.begin(index, seed)?;
        (self.level_name, self.par) = (level.name().to_owned(), level.par());
        let needs_par = self.par.is_none() && self.has_levels();
        self.advisor.par = needs_par.then(|| self.search(Work::Solve)).transpose()?;
        Ok(())
    }

    fn step(&mut self, action: Action) -> Result<Vec<Value>> {
        self.advisor.forget();
        self.warned_of = None;
        self.actions.push(action);
        let (step, events) = self.env.step_with_events(action)?;
        if step.status.is_over() {
            self.save_stars();
            let is_ranked = matches!(self.mode, Mode::Daily(_))
                && !self.help.any()
                && (step.status == Status::Won || !self.env.task().spec().winnable);
            self.awaits_name = is_ranked && self.player.can_be_asked_for_a_name();
            if !self.awaits_name {
                self.record()?;
            }
        }
        self.save_if_due();
        Ok(events)
    }

    fn save_stars(&self) {
        let Some(stars) = self.stars().filter(|_| self.mode == Mode::Campaign) else { return };
        self.player.update_profile(|profile| {
            let levels = profile.stars.entry(self.env.task().spec().id.into()).or_default();
            let best = levels.entry(self.level_name.clone()).or_default();
            *best = stars.max(*best);
        });
    }
}

/// The title of a level file. A file without one starts with a row of the board or with a setting.
pub(crate) fn title_of(file: &str) -> Option<&str> {
    let line = file.lines().next()?;
    let line = line.strip_prefix("title: ").unwrap_or(line);
    let first_word = line.split(' ').next()?;
    let has_words =
        line.split(' ').any(|word| word.len() > 2 && word.chars().all(char::is_alphabetic));
    (has_words && !first_word.ends_with(':') && !line.contains('#')).then_some(line)
}
