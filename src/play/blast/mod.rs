//! Blast's keys, mouse and dialogs.

mod view;

use std::time::{Duration, Instant};

use anyhow::Result;
use bitgym::Action;
use bitgym::agents::Agent;
use bitgym::gym::Dir;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use self::view::Plan;
use super::app::Cabinet;
use super::direction;
use crate::human::blast::{ACCEPT, DECLINE, Effects, Game, WORLDS};
use crate::human::{Language, Person};
use crate::terminal::{Screen, Style, TICK};

/// Between two moves of a bot.
const PACE: Duration = Duration::from_millis(450);
/// The first piece into the gap of the very first game.
const OPENING: Action = 8 * 6 + 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialog {
    NewGame,
    /// With the world that is pointed at.
    Gallery(usize),
}

pub(super) struct Blast {
    game: Game,
    language: Language,
    bot: Agent,
    person: Person,
    /// The piece in hand, and where its top left is.
    slot: usize,
    corner: [usize; 2],
    dialog: Option<Dialog>,
    /// The latest move, and when it was made.
    effects: Option<(Effects, Instant)>,
    /// Whether the piece has just been refused where it is.
    refused: bool,
    began: Instant,
}

impl Blast {
    pub(super) fn new(game: Game, language: Language, bot: Agent, person: Person) -> Self {
        let (slot, corner, dialog, effects, refused) = (0, [3, 3], None, None, false);
        let mut blast = Self {
            game,
            language,
            bot,
            person,
            slot,
            corner,
            dialog,
            effects,
            refused,
            began: Instant::now(),
        };
        blast.take_next(0);
        blast
    }

    fn action(&self) -> Action {
        (64 * self.slot + 8 * self.corner[1] + self.corner[0]) as Action
    }

    /// Moves the piece in hand, but not off the board.
    fn hold(&mut self, slot: usize, corner: [usize; 2]) {
        let extent = self.game.table.tray[slot].extent();
        (self.slot, self.corner) =
            (slot, [0, 1].map(|axis| corner[axis].min(8 - extent[axis].max(1))));
    }

    fn aim(&mut self, action: Action) {
        let action = usize::from(action);
        self.hold(action / 64, [action % 8, action / 8 % 8]);
    }

    /// Takes the first piece from this slot on that fits anywhere.
    fn take_next(&mut self, from: usize) {
        let slot =
            (from..from + 3).map(|slot| slot % 3).find(|&slot| self.game.table.fits[slot] != 0);
        self.hold(slot.unwrap_or(self.slot), self.corner);
        if self.game.is_opening() && from == 0 {
            self.aim(OPENING);
        }
    }

    fn take(&mut self, slot: usize) {
        if self.game.table.tray[slot].cells != 0 {
            self.hold(slot, self.corner);
        }
    }

    fn play(&mut self, action: Action) -> Result<()> {
        let effects = self.game.play(action)?;
        self.refused = effects.is_none();
        if let Some(effects) = effects {
            self.effects = Some((effects, Instant::now()));
            self.take_next(0);
        }
        Ok(())
    }

    fn renew(&mut self) -> Result<()> {
        self.game.renew()?;
        (self.dialog, self.effects) = (None, None);
        self.take_next(0);
        Ok(())
    }

    fn press_in_play(&mut self, key: KeyCode) -> Result<()> {
        match (key, direction(key).map(Dir::offset)) {
            (_, Some(step)) => self.hold(
                self.slot,
                [0, 1].map(|i| self.corner[i].saturating_add_signed(step[i].into())),
            ),
            (KeyCode::Enter | KeyCode::Char(' '), _) => self.play(self.action())?,
            (KeyCode::Char(digit @ '1'..='3'), _) => self.take(digit as usize - '1' as usize),
            (KeyCode::Tab, _) => self.take_next(self.slot + 1),
            (KeyCode::Char('h'), _) => {
                self.game.hint().into_iter().for_each(|action| self.aim(action))
            }
            (KeyCode::Char('o'), _) => self.game.session.hand_over(Some(self.bot.clone()))?,
            (KeyCode::Char('n'), _) => self.dialog = Some(Dialog::NewGame),
            _ => {}
        }
        Ok(())
    }
}

impl Screen for Blast {
    fn pass_time(&mut self) -> Result<Duration> {
        if self.effects.is_none_or(|(_, made)| made.elapsed() >= PACE)
            && let Some(action) = self.game.session.ask_bot()?
        {
            self.play(action)?;
        }
        Ok(TICK)
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        view::draw(self, frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        let answer = match key {
            KeyCode::Enter | KeyCode::Char('y' | 'j') => Some(true),
            KeyCode::Esc | KeyCode::Char('n') => Some(false),
            _ => None,
        };
        self.refused = false;
        match (self.dialog, answer, direction(key)) {
            _ if self.game.session.has_bot() => self.game.session.hand_over(None)?,
            (Some(Dialog::NewGame), Some(true), _) => self.renew()?,
            (Some(Dialog::Gallery(world)), Some(true), _) => self.game.choose_opening(world),
            (Some(Dialog::Gallery(world)), _, Some(dir)) => {
                let next =
                    world.saturating_add_signed(dir.offset()[1].into()).min(WORLDS.len() - 1);
                self.dialog = Some(Dialog::Gallery(next));
            }
            (Some(_), Some(false), _) => self.dialog = None,
            _ if key == KeyCode::Char('l') => {
                self.language = self.language.next();
                self.person.update(|profile| profile.language = Some(self.language));
            }
            (Some(_), ..) => {}
            _ if key == KeyCode::Char('g') => {
                self.dialog = Some(Dialog::Gallery(self.game.place().world))
            }
            (_, Some(true), _) if self.game.is_over() => self.renew()?,
            _ if self.game.is_over() => {}
            (_, Some(accepts), _) if self.game.table.offer.is_some() => {
                self.play(if accepts { ACCEPT } else { DECLINE })?
            }
            _ if self.game.table.offer.is_some() => {}
            _ => self.press_in_play(key)?,
        }
        Ok(())
    }

    fn wants_mouse(&self) -> bool {
        true
    }

    fn point(&mut self, event: MouseEvent, area: Rect) -> Result<()> {
        let is_busy = self.dialog.is_some()
            || self.game.session.has_bot()
            || self.game.is_over()
            || self.game.table.offer.is_some();
        let (Some(plan), false) = (Plan::new(area), is_busy) else { return Ok(()) };
        let (at, is_down) =
            (Position::new(event.column, event.row), matches!(event.kind, MouseEventKind::Down(_)));
        if let Some(cell) = plan.cell_at(at) {
            // The pointer holds the piece by its middle.
            let extent = self.game.table.tray[self.slot].extent();
            self.hold(
                self.slot,
                [0, 1].map(|axis| cell[axis].saturating_sub(extent[axis].saturating_sub(1) / 2)),
            );
            self.refused = false;
            if matches!(event.kind, MouseEventKind::Up(_)) {
                self.play(self.action())?;
            }
        } else if let Some(slot) = plan.slots.iter().position(|slot| is_down && slot.contains(at)) {
            self.take(slot);
        } else if is_down && plan.title.contains(at) {
            self.dialog = Some(Dialog::Gallery(self.game.place().world));
        }
        Ok(())
    }
}

impl Cabinet for Blast {
    fn help(&self) -> String {
        self.language.word("help").into()
    }

    fn leave(&self) -> Result<()> {
        self.game.session.leave()
    }
}
