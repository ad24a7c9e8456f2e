//! One open page: its game, and what it can ask for.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use bitgym::Action;
use bitgym::agents::Agent;
use bitgym::replay::Writer;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Host, lock, views};
use crate::human::blast::Game;
use crate::human::{ENTRIES, Language, Person, Playing, Scribe, Session, Switch};
use crate::output::merged;

const LONGEST_NAME: usize = 40;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(super) enum Command {
    /// Leaves any game. `language` is the page's own wish, and `system` that of the browser.
    Menu {
        language: Option<Language>,
        system: Language,
    },
    Switch {
        switch: Switch,
        on: bool,
    },
    Language {
        language: Language,
    },
    /// The way `given` is the game of the command line.
    Start {
        game: String,
        way: String,
    },
    Act {
        action: Action,
    },
    /// Hears what the solver has found, and plays a bot's move if it has one.
    Poll,
    Bot {
        on: bool,
    },
    Hint,
    Undo,
    Redo,
    /// Starts the level so many on from this one, or in Blast a new game.
    Turn {
        by: i8,
    },
    Opening {
        world: usize,
    },
}

pub(super) struct Seat {
    person: Person,
    playing: Option<Playing>,
    /// The looks of this game that the page has been sent.
    looks: HashSet<&'static str>,
    /// Replay files for the service.
    recordings: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Seat {
    pub(super) fn new(person: Person) -> Self {
        let (recordings, own) = (Arc::<Mutex<Vec<_>>>::default(), person.scribe.clone());
        let kept = recordings.clone();
        let scribe: Scribe = Arc::new(move |task, trajectory, about| {
            let file = tempfile::NamedTempFile::new()?;
            let writer = Writer::overwrite(&file)?;
            writer.record(task, trajectory, about).and_then(|()| writer.finish())?;
            lock(&kept).push(std::fs::read(file)?);
            own(task, trajectory, about)
        });
        Self {
            person: Person { scribe, ..person },
            playing: None,
            looks: HashSet::new(),
            recordings,
        }
    }

    pub(super) fn take_recordings(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut lock(&self.recordings))
    }

    pub(super) fn leave(&mut self) -> Result<()> {
        self.playing.take().map_or(Ok(()), |mut playing| playing.session().leave())
    }

    pub(super) fn obey(
        &mut self,
        host: &Host,
        name: Option<String>,
        command: Command,
    ) -> Result<Value> {
        let answer = match command {
            Command::Menu { language, system } => {
                self.leave()?;
                let (profile, given) = (self.person.profile(), host.given.as_ref());
                let language = language.or(profile.language).unwrap_or(system);
                merged(
                    views::menu(&profile, language),
                    json!({"given": given.map(|order| order.task.spec().name())}),
                )
            }
            Command::Switch { switch, on } => {
                json!({"switches": self.person.update(|profile| _ = profile.switches.insert(switch, on)).switches})
            }
            Command::Language { language } => views::menu(
                &self.person.update(|profile| profile.language = Some(language)),
                language,
            ),
            Command::Start { game, way } => {
                self.leave()?;
                let entry = ENTRIES
                    .iter()
                    .find(|entry| entry.game == game)
                    .context("there is no such game")?;
                let given = host
                    .given
                    .clone()
                    .filter(|order| way == "given" && order.task.spec().name() == game);
                let name =
                    name.map(|name| String::from_iter(name.trim().chars().take(LONGEST_NAME)));
                let about = name
                    .into_iter()
                    .filter(|name| !name.is_empty())
                    .fold(self.person.about.clone(), |about, name| about.player(name));
                let order = given.map_or_else(|| entry.order(&way), Ok)?;
                (self.playing, self.looks) =
                    (Some(order.open(&Person { about, ..self.person.clone() })?), HashSet::new());
                self.in_game(host, Command::Poll)?
            }
            command => self.in_game(host, command)?,
        };
        Ok(merged(answer, json!({"notice": self.person.shelf().take_notice()})))
    }

    fn in_game(&mut self, host: &Host, command: Command) -> Result<Value> {
        let session =
            self.playing.as_mut().context("this game is no longer open; start it again")?.session();
        // Whatever the person does takes the controls back, since the bot's plan no longer holds.
        let command = match command {
            Command::Poll => {
                session.ask_bot()?.map_or(Command::Poll, |action| Command::Act { action })
            }
            Command::Bot { on: true } => {
                session
                    .hand_over(Some(Agent::find_privileged(&host.bot, session.env().task())?))?;
                Command::Poll
            }
            command => session.hand_over(None).map(|()| command)?,
        };
        match &mut self.playing {
            Some(Playing::Levels(session)) => {
                let events = in_levels(session, command)?;
                Ok(merged(views::levels(session, &mut self.looks), json!({"events": events})))
            }
            Some(Playing::Blast(game)) => {
                in_blast(game, command).map(|more| merged(views::blast(game), more))
            }
            None => bail!("no game is open"),
        }
    }
}

/// Returns the events of a move.
fn in_levels(session: &mut Session, command: Command) -> Result<Vec<Value>> {
    let (has_turns, mut events) = (session.env().scene().pace.is_none(), None);
    let moves = matches!(command, Command::Act { .. } | Command::Undo | Command::Redo);
    match command {
        Command::Act { action } => events = session.act(action)?,
        Command::Undo if has_turns => session.undo()?,
        Command::Redo if has_turns => session.redo()?,
        Command::Hint if has_turns => session.ask_hint(),
        Command::Turn { by } => session.turn_page(by.into())?,
        _ => {}
    }
    if has_turns && moves && !session.has_bot() {
        session.glance();
    }
    session.hear_solver();
    Ok(events.unwrap_or_default())
}

fn in_blast(game: &mut Game, command: Command) -> Result<Value> {
    match command {
        Command::Act { action } => return Ok(views::effects(action, game.play(action)?)),
        Command::Hint => return Ok(json!({"hint": game.hint()})),
        Command::Turn { .. } => game.renew()?,
        Command::Opening { world } => {
            game.choose_opening(world % crate::human::blast::WORLDS.len())
        }
        _ => {}
    }
    Ok(json!({}))
}
