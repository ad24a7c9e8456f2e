//! Blast's keys, mouse and dialogs.

use std::time::Duration;

use anyhow::Result;
use bitgym::gym::Dir;
use bitgym::play::BotKind;
use bitgym::play::blast::{ACCEPT, BOT_PACE, DECLINE, WORLDS};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::state::{BlastScreen, Dialog};
use super::view::{self, Areas};
use crate::terminal::screen::{GameScreen, Screen, TICK, direction};
use crate::terminal::style::Style;

impl BlastScreen {
    fn press_in_play(&mut self, key: KeyCode) -> Result<()> {
        match (key, direction(key).map(Dir::offset)) {
            (_, Some(step)) => self.hold(
                self.slot,
                [0, 1].map(|i| self.corner[i].saturating_add_signed(step[i].into())),
            ),
            (KeyCode::Enter | KeyCode::Char(' '), _) => self.place_piece()?,
            (KeyCode::Char(digit @ '1'..='3'), _) => self.take_piece(digit as usize - '1' as usize),
            (KeyCode::Tab, _) => self.take_next_piece(self.slot + 1),
            (KeyCode::Char('h'), _) => self.game.session.request_hint()?,
            (KeyCode::Char('o'), _) => self.game.session.start_bot(BotKind::Usual)?,
            (KeyCode::Char('k'), _) => self.game.session.start_bot(BotKind::Pretrained)?,
            (KeyCode::Char('n'), _) => self.dialog = Some(Dialog::NewGame),
            _ => {}
        }
        Ok(())
    }
}

impl Screen for BlastScreen {
    fn update(&mut self) -> Result<Duration> {
        self.game.poll()?;
        let hint = self.game.hint();
        if std::mem::replace(&mut self.hint, hint) != hint {
            hint.into_iter().for_each(|hint| self.aim(hint));
        }
        if self.effects_within(BOT_PACE).is_none()
            && let Some(action) = self.game.session.take_bot_move()
        {
            self.play(action)?;
        }
        Ok(TICK)
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        view::draw(self, frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        let is_yes =
            |letter: char| self.game.session.language().text("yes_key").starts_with(letter);
        let is_offer = self.dialog.is_none() && self.game.view.offer.is_some();
        let answer = match key {
            // Enter has just placed a piece, so a second one must not spend a revive.
            KeyCode::Enter if !is_offer => Some(true),
            KeyCode::Char(letter) if letter == 'y' || is_offer && is_yes(letter) => Some(true),
            KeyCode::Esc | KeyCode::Char('n') => Some(false),
            _ => None,
        };
        self.refused = false;
        if !matches!(key, KeyCode::Char('h' | 'o' | 'k')) {
            self.game.session.dismiss_warning();
        }
        match (self.dialog, answer, direction(key)) {
            _ if self.game.session.bot().is_some() => self.game.session.stop_bot(),
            (Some(Dialog::NewGame), Some(true), _) => self.restart()?,
            (Some(Dialog::Gallery(world)), Some(true), _) => self.game.choose_opening(world),
            (Some(Dialog::Gallery(world)), _, Some(dir)) => {
                let next =
                    world.saturating_add_signed(dir.offset()[1].into()).min(WORLDS.len() - 1);
                self.dialog = Some(Dialog::Gallery(next));
            }
            (Some(_), Some(false), _) => self.dialog = None,
            (Some(_), ..) => {}
            _ if key == KeyCode::Char('g') => {
                self.dialog = Some(Dialog::Gallery(self.game.world().index))
            }
            (_, Some(true), _) if self.game.session.is_over() => self.restart()?,
            _ if self.game.session.is_over() => {}
            (_, Some(accepts), _) if self.game.view.offer.is_some() => {
                self.play(if accepts { ACCEPT } else { DECLINE })?
            }
            _ if self.game.view.offer.is_some() => {}
            _ => self.press_in_play(key)?,
        }
        Ok(())
    }

    fn wants_mouse(&self) -> bool {
        true
    }

    fn mouse(&mut self, event: MouseEvent, area: Rect) -> Result<()> {
        let is_busy = self.dialog.is_some() || !self.is_placing();
        let (Some(areas), false) = (Areas::new(area), is_busy) else { return Ok(()) };
        let (at, is_down) =
            (Position::new(event.column, event.row), matches!(event.kind, MouseEventKind::Down(_)));
        if let Some(cell) = areas.cell_at(at) {
            // The pointer holds the piece by its middle.
            let extent = self.game.view.tray[self.slot].extent();
            let middle = extent.map(|length| length.saturating_sub(1) / 2);
            self.hold(self.slot, [0, 1].map(|axis| cell[axis].saturating_sub(middle[axis])));
            self.refused = false;
            if matches!(event.kind, MouseEventKind::Up(_)) {
                self.place_piece()?;
            }
        } else if let Some(slot) = areas.slots.iter().position(|slot| is_down && slot.contains(at))
        {
            self.take_piece(slot);
        } else if is_down && areas.title.contains(at) {
            self.dialog = Some(Dialog::Gallery(self.game.world().index));
        }
        Ok(())
    }
}

impl GameScreen for BlastScreen {
    fn help(&self, _: Style) -> String {
        self.game.session.language().text("help").into()
    }

    fn leave(&mut self) -> Result<()> {
        Ok(self.game.leave()?)
    }
}
