//! Blast in the terminal.

mod screen;
mod state;
mod view;

pub(super) use self::state::BlastScreen;
