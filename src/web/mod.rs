//! Play in the browser. The page only draws and listens: every move is played here.

mod seat;
mod views;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use bitgym::gym::text::printable;
use bitgym::replay::service::Extension;
use bitgym::replay::{About, Class};
use serde::Deserialize;
use serde_json::Value;

use self::seat::{Command, Seat};
use crate::human::{Order, Person, Shelf};

/// With more pages open than this, the one that has been still for longest loses its game.
const MOST_SEATS: usize = 64;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$((concat!("/play/", $name), include_str!(concat!("play/", $name)))),*] };
}

const FILES: [(&str, &str); 13] = files![
    "play.css",
    "main.js",
    "link.js",
    "dialogs.js",
    "sound.js",
    "announcer.js",
    "effects.js",
    "stage.js",
    "pad.js",
    "levels.js",
    "blast.js",
    "table.js",
    "worlds.js",
];

#[derive(Deserialize)]
struct Request {
    /// Names the open page, and the browser that it is in.
    seat: String,
    browser: String,
    /// What recordings call the person, if they have said.
    name: Option<String>,
    #[serde(flatten)]
    command: Command,
}

enum Guests {
    /// Whoever sits at this machine, with the saves that the terminal has too.
    One(Person),
    /// Each browser has a folder in this one.
    Many(PathBuf),
}

type Seats = HashMap<String, (Instant, Arc<Mutex<Seat>>)>;

pub(crate) struct Host {
    guests: Guests,
    bot: PathBuf,
    /// The game that the command line asked for.
    given: Option<Order>,
    seats: Mutex<Seats>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Host {
    pub(crate) fn for_one(person: Person, bot: PathBuf, given: Option<Order>) -> Self {
        Self { guests: Guests::One(person), bot, given, seats: Mutex::default() }
    }

    pub(crate) fn for_many(folder: PathBuf) -> Self {
        Self {
            guests: Guests::Many(folder),
            bot: "solver".into(),
            given: None,
            seats: Mutex::default(),
        }
    }

    fn seat(&self, Request { seat, browser, .. }: &Request) -> Result<Arc<Mutex<Seat>>> {
        let is_id = |id: &str| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(
            is_id(seat) && is_id(browser),
            "`seat` and `browser` must be 32 hexadecimal digits"
        );
        let mut seats = lock(&self.seats);
        if seats.len() >= MOST_SEATS && !seats.contains_key(seat) {
            let oldest = seats.values().map(|&(used, _)| used).min();
            seats.retain(|_, &mut (used, _)| Some(used) != oldest);
        }
        let (used, seat) = seats.entry(seat.clone()).or_insert_with(|| {
            let person = match &self.guests {
                Guests::One(person) => person.clone(),
                Guests::Many(folder) => Person {
                    about: About::new("person").class(Class::Person),
                    scribe: Arc::new(|_, _, _| Ok(())),
                    shelf: Arc::new(Shelf::new(Some(folder.join(browser))).into()),
                },
            };
            (Instant::now(), Arc::new(Seat::new(person).into()))
        });
        *used = Instant::now();
        Ok(seat.clone())
    }
}

impl Extension for Host {
    fn file(&self, path: &str) -> Option<&'static str> {
        let file = FILES.iter().find(|(name, _)| *name == path).map(|&(_, text)| text);
        file.or((path == "/play").then_some(include_str!("play.html")))
    }

    fn call(&self, request: Value, recorded: &mut Vec<Vec<u8>>) -> Result<Value, String> {
        let mut answer = || {
            let request = Request::deserialize(&request)?;
            let seat = self.seat(&request)?;
            let mut seat = lock(&seat);
            let answer = seat.obey(self, request.name, request.command);
            recorded.extend(seat.take_recordings());
            answer
        };
        answer().map_err(|error| printable(&format!("{error:#}")).into_owned())
    }

    fn close(&self, recorded: &mut Vec<Vec<u8>>) {
        for (_, seat) in std::mem::take(&mut *lock(&self.seats)).into_values() {
            _ = lock(&seat).leave();
            recorded.extend(lock(&seat).take_recordings());
        }
    }
}
