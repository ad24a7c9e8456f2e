//! Human play in the terminal.

mod app;
mod blast;
mod levels;
mod live;
mod menu;
mod pads;
mod turns;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use bitgym::gym::{Dir, Spec};
use bitgym::replay::{About, Class};
use bitgym::{Task, TaskBuilder};
use ratatui::crossterm::event::KeyCode;

use self::app::{App, Cabinet};
use self::levels::{Controls, Levels};
use self::live::Live;
use crate::cli::{self, Play};
use crate::commands::agent::Agent;
use crate::commands::recording::{Pace, Tape};
use crate::commands::{data_folder, hashed};
use crate::human::blast::{Game, Venue};
use crate::human::{Language, Person, Session, Shelf};
use crate::output::Exit;
use crate::terminal;

pub(crate) fn run(args: Play) -> Result<Exit> {
    let (pairs, places) = (&args.options.pairs, &args.levels.places);
    let is_bare = pairs.is_empty() && places.is_empty() && args.seed.is_none();
    ensure!(
        args.env.is_some() || is_bare,
        "-o, --level and --seed need a game, as in `bitgym play lava`"
    );
    let order =
        args.env.as_ref().map(|id| Order::new(id, pairs, &args.levels, args.seed)).transpose()?;
    order.iter().try_for_each(|order| Agent::find(&args.agent, &order.task).map(drop))?;
    terminal::require("play", "`bitgym trace` plays a list of actions without one")?;

    let (about, shelf) =
        (About::new("person").class(Class::Person), Shelf::new(data_folder("player").ok()));
    let (about, tape) = (args.recording.label(about), args.recording.open(Pace::AtEnd)?);
    let arcade = Arcade {
        person: Arc::new(Person { about, tape, shelf: shelf.into() }),
        bot: args.agent,
        language: args.lang,
    };
    let (person, mut app) = (arcade.person.clone(), App::new(arcade, order)?);
    let played = terminal::show(&mut app, args.plain).and(app.leave());
    drop(app);
    Arc::into_inner(person).and_then(|person| person.tape).map(Tape::finish).transpose()?;
    played.map(|()| Exit::Yes)
}

/// A game to play.
struct Order {
    task: Task,
    /// Whether nothing was asked for but the game, so that it is the one whose progress is kept.
    is_standard: bool,
    seed: u64,
}

impl Order {
    /// The levels that were given; else the pool, if an option or a seed picks from one; else the
    /// built-in ones.
    fn new(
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
        let is_chosen = !levels.places.is_empty()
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
        Ok(Self { task: game.build()?, is_standard, seed: hashed(seed.unwrap_or_else(clock)) })
    }
}

fn builtin(game: &TaskBuilder) -> bitgym::Result<Vec<bitgym::Level>> {
    game.definition().builtin_levels().iter().map(|level| game.builtin_level(level)).collect()
}

/// What all the games of one `play` share.
struct Arcade {
    person: Arc<Person>,
    bot: PathBuf,
    language: Option<Language>,
}

impl Arcade {
    fn open(&self, Order { task, is_standard, seed }: Order) -> Result<Box<dyn Cabinet>> {
        let (person, bot) = (self.person.clone(), Agent::find(&self.bot, &task)?.0);
        let controls: Box<dyn Controls> = match task.spec().name() {
            "Lava" => Box::new(turns::Turns::default()),
            "Castle" => Box::new(Live::<pads::Raid>::default()),
            "Spark" => Box::new(Live::<pads::Button>::default()),
            "Blast" => {
                let language =
                    self.language.or(person.profile().language).unwrap_or_else(Language::of_system);
                let venue = if is_standard { Venue::Home(task) } else { Venue::Away(task) };
                return Ok(Box::new(blast::Blast::new(
                    Game::resume(venue, seed, person.clone())?,
                    language,
                    bot,
                    person,
                )));
            }
            _ => bail!("{} cannot be played in the terminal", task.spec().id),
        };
        let session = match is_standard {
            true => Session::campaign(&task, seed, person)?,
            false => Session::new(&task, seed, task.pool().is_none().then_some(0), person)?,
        };
        Ok(Box::new(Levels::new(session, controls, bot)))
    }
}

/// The direction of an arrow, or of W, A, S or D.
fn direction(key: KeyCode) -> Option<Dir> {
    match key {
        KeyCode::Up | KeyCode::Char('w') => Some(Dir::Up),
        KeyCode::Right | KeyCode::Char('d') => Some(Dir::Right),
        KeyCode::Down | KeyCode::Char('s') => Some(Dir::Down),
        KeyCode::Left | KeyCode::Char('a') => Some(Dir::Left),
        _ => None,
    }
}
