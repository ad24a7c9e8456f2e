//! Human play in the terminal.

mod app;
mod blast;
mod levels;
mod live;
mod menu;
mod pads;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bitgym::agents::Agent;
use bitgym::gym::Dir;
use bitgym::replay::{About, Class};
use clap::ValueEnum;
use ratatui::crossterm::event::KeyCode;

use self::app::{App, Cabinet};
use self::levels::{Controls, Levels};
use self::live::Live;
use crate::cli::Play;
use crate::commands::recording::{ActiveRecording, PushMode};
use crate::commands::serve;
use crate::files::data_folder;
use crate::human::{Language, Order, Person, Playing, Scribe, Shelf};
use crate::output::{Exit, Output};
use crate::{terminal, web};

pub(crate) fn run(args: Play, out: &Output) -> Result<Exit> {
    let (pairs, places) = (&args.options.pairs, &args.levels.paths);
    let is_bare = pairs.is_empty() && places.is_empty() && args.seed.is_none();
    ensure!(
        args.env.is_some() || is_bare && !args.daily,
        "these flags need a game, as in `bitgym play lava`"
    );
    let order = args.env.as_ref().map(|id| match args.daily {
        true => Order::daily(id),
        false => Order::new(id, pairs, &args.levels, args.seed),
    });
    let order = order.transpose()?;
    match &order {
        Some(order) => _ = Agent::find_privileged(&args.agent, &order.task)?,
        None => check_plays_some_game(&args.agent)?,
    }
    args.recording.check(places.iter().chain([&args.agent]))?;
    let about = args.recording.label(About::new("person").class(Class::Person))?;
    about.clone().tag("daily").check().context("play needs room for the daily challenge's tag")?;
    if !args.web {
        out.refuse_json("play without --web")?;
        terminal::require("play", "try --web, or `bitgym trace` for a list of actions")?;
    }

    let tape = args.recording.open(PushMode::AtEnd)?;
    let writer = tape.as_ref().map(|tape| tape.writer.clone());
    let scribe: Scribe = Arc::new(move |task, trajectory, about| {
        Ok(writer.iter().try_for_each(|writer| writer.record(task, trajectory, about))?)
    });
    let person =
        Person { about, scribe, shelf: Arc::new(Shelf::new(data_folder("player").ok()).into()) };
    let played = if args.web {
        let query = args.lang.and_then(|language| language.to_possible_value());
        let query = query.map_or(String::new(), |tag| format!("?lang={}", tag.get_name()));
        serve::for_play(web::Host::for_one(person, args.agent, order), args.port, &query, out)?;
        Ok(())
    } else {
        let mut app = App::new(Arcade { person, bot: args.agent, language: args.lang }, order)?;
        terminal::show(&mut app, args.plain).and(app.leave())
    };
    // A window that is closed ends in an error too, and its games are complete.
    tape.map(ActiveRecording::finish).transpose()?;
    played.map(|()| Exit::Yes)
}

/// With a menu the game is not known yet, and a network plays only its own.
fn check_plays_some_game(agent: &Path) -> Result<()> {
    let (registry, mut found) = (bitgym::registry(), Ok(()));
    for spec in registry.specs() {
        found = Agent::find_privileged(agent, &registry.task(spec.id)?.build()?).map(drop);
        if found.is_ok() {
            break;
        }
    }
    Ok(found?)
}

/// What all the games of one `play` share.
struct Arcade {
    person: Person,
    bot: PathBuf,
    language: Option<Language>,
}

impl Arcade {
    fn open(&self, order: Order) -> Result<Box<dyn Cabinet>> {
        let (bot, game) =
            (Agent::find_privileged(&self.bot, &order.task)?, order.task.spec().name());
        let session = match order.open(&self.person)? {
            Playing::Levels(session) => *session,
            Playing::Blast(game) => {
                let language = self
                    .language
                    .or(self.person.profile().language)
                    .unwrap_or_else(Language::of_system);
                return Ok(Box::new(blast::Blast::new(*game, language, bot, self.person.clone())));
            }
        };
        let controls: Box<dyn Controls> = match game {
            "Lava" => Box::new(turns::Turns::default()),
            "Castle" => Box::new(Live::<pads::Raid>::default()),
            "Spark" => Box::new(Live::<pads::Button>::default()),
            _ => bail!("{game} cannot be played in the terminal"),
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
