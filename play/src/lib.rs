//! A person's game: undo, hints, a bot, stars, saves, the daily challenge and a level editor, for any
//! registered game. The terminal and the browser are views of what is here.
//!
//! The crate opens no file, thread or socket and reads no clock, so that it runs in a browser too. A
//! program passes those in as a [`Platform`] and a [`Storage`], which make up a [`Player`].
//!
//! A [`GameRequest`] says what to play, and opens a [`Controller`], which turns keys and time into
//! the moves of a [`Session`] as the game's [`Guide`](bitgym_gym::Guide) declares. Only [`blast`]
//! is specific to one game. [`web`] has the pages and answers their calls.

mod backup;
pub mod blast;
mod controller;
mod editor;
mod input;
mod job;
mod link;
mod mailbox;
mod menu;
mod messages;
mod platform;
mod player;
mod profile;
mod recording;
mod request;
mod saves;
mod session;
#[cfg(test)]
mod testing;
pub mod web;

pub use controller::Controller;
pub use input::KeyEvent;
pub use job::Job;
pub use mailbox::Reply;
pub use menu::{MenuEntry, MenuMode};
pub use messages::Language;
pub use platform::{Bot, BotKind, Platform};
pub use player::Player;
pub use profile::{BlastRecords, Profile, Setting};
pub use recording::{GameRecord, RecordGame, person};
pub use request::{GameRequest, OpenGame};
pub use saves::{SaveStore, Storage};
pub use session::{Help, HelpUsed, Session};
