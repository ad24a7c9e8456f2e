//! A game that waits for each move, and lets it be taken back.

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::event::KeyCode;

use super::direction;
use super::levels::Controls;
use crate::human::Session;
use crate::terminal::TICK;

/// Between two moves of a bot.
const PACE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Turns {
    bot_moved: Option<Instant>,
}

impl Controls for Turns {
    fn keys(&self) -> &'static str {
        "q quit  ? help  arrows/wasd move  u undo  y redo  r restart  h hint  n/p level"
    }

    fn help(&self) -> &'static str {
        "arrows, W A S D: move    u, y: undo, redo    r: restart\n\
         h: hint    n, p: next and previous level"
    }

    fn press(&mut self, session: &mut Session, key: KeyCode) -> Result<()> {
        match key {
            KeyCode::Char('u') => session.undo()?,
            KeyCode::Char('y') => session.redo()?,
            KeyCode::Char('r') => session.turn_page(0)?,
            KeyCode::Char('n') => session.turn_page(1)?,
            KeyCode::Char('p' | 'b') => session.turn_page(-1)?,
            KeyCode::Char('h') => session.ask_hint(),
            _ => _ = direction(key).map(|dir| session.act(dir as _)).transpose()?,
        }
        session.glance();
        Ok(())
    }

    fn pass_time(&mut self, session: &mut Session) -> Result<Duration> {
        if self.bot_moved.is_none_or(|moved| moved.elapsed() >= PACE)
            && let Some(action) = session.ask_bot()?
        {
            session.act(action)?;
            self.bot_moved = Some(Instant::now());
        }
        Ok(TICK)
    }

    fn remark(&self, session: &Session) -> Option<String> {
        session.remark("u undoes, r restarts.").or_else(|| session.idea().map(str::to_owned))
    }
}
