//! From what a person asks for to a game.

use std::time::SystemTime;

use anyhow::Result;
use bitgym::gym::Spec;
use bitgym::replay::About;
use bitgym::replay::service::Daily;
use bitgym::{Task, TaskBuilder};

use super::blast::{Game, Venue};
use super::{Person, Session};
use crate::cli;
use crate::commands::setup::hashed;

/// A game to play.
#[derive(Clone)]
pub(crate) struct Order {
    pub task: Task,
    /// Whether nothing was asked for but the game, so that it is the one whose progress is kept.
    is_standard: bool,
    seed: u64,
    /// What its recording is tagged with.
    tag: Option<String>,
}

pub(crate) enum Playing {
    Levels(Box<Session>),
    Blast(Box<Game>),
}

impl Order {
    /// The levels that were given; else the pool, if an option or a seed picks from one; else the
    /// built-in ones.
    pub(crate) fn new(
        id: &str,
        options: &[(String, String)],
        levels: &cli::Levels,
        seed: Option<u64>,
    ) -> Result<Self> {
        let plain = bitgym::registry().task(id)?.option("max_steps", Spec::MAX_STEPS);
        let game = levels.apply(plain.clone().options(options.iter().cloned()))?;
        let pool =
            |game: &TaskBuilder| game.generator().ok().map(|(pool, _)| pool.name().to_owned());
        let is_given = |name: &str| options.iter().any(|(key, _)| key.eq_ignore_ascii_case(name));
        let is_chosen = !levels.paths.is_empty()
            || seed.is_some()
            || pool(&game) != pool(&plain)
            || plain.spec().options.iter().any(|option| option.picks_pool && is_given(option.name));
        let is_standard = !is_chosen && options.is_empty();
        let game = match pool(&plain) {
            Some(_) if !is_chosen => game.levels(builtin(&plain)?),
            None if is_standard => {
                game.levels([vec![plain.clone().build()?.level(0)?], builtin(&plain)?].concat())
            }
            _ => game,
        };
        let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        Ok(Self {
            task: game.build()?,
            is_standard,
            seed: hashed(seed.unwrap_or_else(clock)),
            tag: None,
        })
    }

    pub(crate) fn daily(id: &str) -> Result<Self> {
        let (today, task) = (Daily::today(), Daily::task(&bitgym::registry(), id)?);
        Ok(Self { task, is_standard: false, seed: today.seed(), tag: Some(today.tag()) })
    }

    pub(crate) fn open(self, person: &Person) -> Result<Playing> {
        let Self { task, is_standard, seed, tag } = self;
        let is_daily = tag.is_some();
        let person = Person {
            about: tag.into_iter().fold(person.about.clone(), About::tag),
            ..person.clone()
        };
        let mut playing = match (task.spec().name(), is_standard) {
            ("Blast", true) => {
                Playing::Blast(Game::resume(Venue::Home(task), seed, person)?.into())
            }
            ("Blast", false) => Playing::Blast(Game::new(Venue::Away(task), seed, person)?.into()),
            (_, true) => Playing::Levels(Session::campaign(&task, seed, person)?.into()),
            _ => Playing::Levels(
                Session::new(&task, seed, task.pool().is_none().then_some(0), person)?.into(),
            ),
        };
        playing.session().is_daily = is_daily;
        Ok(playing)
    }
}

impl Playing {
    pub(crate) fn session(&mut self) -> &mut Session {
        match self {
            Self::Levels(session) => session,
            Self::Blast(game) => &mut game.session,
        }
    }
}

fn builtin(game: &TaskBuilder) -> bitgym::Result<Vec<bitgym::Level>> {
    game.definition().builtin_levels().iter().map(|level| game.builtin_level(level)).collect()
}
