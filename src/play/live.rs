//! A game that runs on whether or not a key is pressed.

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::event::KeyCode;

use super::levels::Controls;
use super::pads::Pad;
use crate::human::Session;
use crate::terminal::TICK;

#[derive(Default)]
pub(super) struct Live<P> {
    pad: P,
    /// When the next step is due. The clock stands before the first key, and in a pause.
    due: Option<Instant>,
}

impl<P: Pad> Controls for Live<P> {
    fn keys(&self) -> &'static str {
        P::KEYS
    }

    fn help(&self) -> &'static str {
        P::HELP
    }

    fn pause(&mut self) {
        *self = Self::default();
    }

    fn press(&mut self, session: &mut Session, key: KeyCode) -> Result<()> {
        let page = match key {
            KeyCode::Char('r') => 0,
            KeyCode::Char('n') | KeyCode::PageDown => 1,
            KeyCode::Char('b') | KeyCode::PageUp => -1,
            KeyCode::Char('p') if self.due.is_some() => {
                *self = Self::default();
                return Ok(());
            }
            _ => {
                if self.pad.press(key) || matches!(key, KeyCode::Char('p') | KeyCode::Enter) {
                    self.due.get_or_insert_with(Instant::now);
                }
                return Ok(());
            }
        };
        *self = Self::default();
        session.turn_page(page)
    }

    fn pass_time(&mut self, session: &mut Session) -> Result<Duration> {
        let now = Instant::now();
        self.due = self.due.or(session.has_bot().then_some(now));
        let Some(due) = &mut self.due else { return Ok(TICK) };
        if *due <= now {
            // The game waits for a bot that is still thinking.
            let action = if session.has_bot() { session.ask_bot()? } else { Some(self.pad.take()) };
            action.map(|action| session.act(action)).transpose()?;
            let pace = session.env().scene().pace.map_or(TICK, Duration::from_secs_f32);
            // After a stall the game goes on from where it was, and does not race to catch up.
            *due = (*due + pace).max(now + pace / 2);
        }
        Ok(*due - now)
    }

    fn remark(&self, session: &Session) -> Option<String> {
        let episode = session.env().episode();
        match (self.due, episode.length) {
            (None, 0) => Some(P::OPENING.to_owned()),
            (None, _) if !episode.status.is_over() => Some("Paused. p goes on.".to_owned()),
            _ => session.remark("r tries again."),
        }
    }
}
