//! A game that waits for each move, and lets it be taken back.

use anyhow::Result;
use ratatui::crossterm::event::KeyCode;

use super::session::Session;
use super::{Controls, direction};

pub(super) struct Turns;

impl Controls for Turns {
    fn keys(&self) -> &'static str {
        "q quit  arrows/wasd move  u undo  y redo  r restart  h hint  n/p level"
    }

    fn press(&mut self, session: &mut Session, key: KeyCode) -> Result<()> {
        match key {
            KeyCode::Char('u') => session.undo()?,
            KeyCode::Char('y') => session.redo()?,
            KeyCode::Char('r') => session.turn_page(0)?,
            KeyCode::Char('n') => session.turn_page(1)?,
            KeyCode::Char('p') => session.turn_page(-1)?,
            KeyCode::Char('h') => session.ask_hint(),
            _ => direction(key).map_or(Ok(()), |dir| session.act(dir as _))?,
        }
        Ok(())
    }

    fn remark(&self, session: &Session) -> Option<String> {
        session.remark("u undoes, r restarts.")
    }
}
