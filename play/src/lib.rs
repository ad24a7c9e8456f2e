//! A person's game: undo, hints, a bot, stars, saves and the daily challenge, for any registered
//! game. The terminal and the browser are views of what is here.
//!
//! The crate opens no file, thread or socket and reads no clock, so that it can run in a browser
//! too. A program passes those in as a [`Platform`] and a [`Storage`], which make up a [`Player`].
//!
//! A [`GameRequest`] says what to play, and opens a [`Controller`], which turns keys and time into
//! the moves of a [`Session`] as the game's [`Guide`](bitgym_gym::Guide) declares. Only [`blast`]
//! is specific to one game. [`web`] has the pages and answers their calls.

pub mod blast;
mod bot;
mod controller;
mod input;
mod menu;
mod messages;
mod platform;
mod player;
mod profile;
mod request;
mod saves;
mod session;
#[cfg(test)]
mod testing;
pub mod web;

pub use bot::BotMoves;
pub use controller::Controller;
pub use input::KeyEvent;
pub use menu::MenuEntry;
pub use messages::{Language, with_commas};
pub use platform::{BackgroundJob, Bot, Platform};
pub use player::{GameRecord, HelpUsed, Player, RecordGame};
pub use profile::{BlastRecords, Profile, Setting};
pub use request::{GameRequest, OpenGame};
pub use saves::{SaveStore, Storage};
pub use session::Session;
