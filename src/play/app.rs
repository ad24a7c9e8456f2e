//! What is around every game: the menu, the help, and notices about saves.

use std::time::Duration;

use anyhow::Result;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

use super::Arcade;
use super::menu::Menu;
use crate::human::Order;
use crate::terminal::{Screen, Style, TICK, dialog};

/// One game on the screen.
pub(super) trait Cabinet: Screen {
    fn help(&self) -> String;

    /// Stops its clock, since something else is about to be shown.
    fn pause(&mut self) {}

    /// Records a game that is under way.
    fn leave(&self) -> Result<()>;
}

pub(super) struct App {
    arcade: Arcade,
    menu: Menu,
    game: Option<Box<dyn Cabinet>>,
    /// A title and a text that stand in front until any key.
    overlay: Option<(&'static str, String)>,
}

impl App {
    pub(super) fn new(arcade: Arcade, order: Option<Order>) -> Result<Self> {
        let (menu, game) =
            (Menu::new(&arcade.person.profile()), order.map(|order| arcade.open(order)));
        Ok(Self { arcade, menu, game: game.transpose()?, overlay: None })
    }

    pub(super) fn leave(&self) -> Result<()> {
        self.game.as_ref().map_or(Ok(()), |game| game.leave())
    }

    fn overlay(&mut self, title: &'static str, text: String) {
        self.game.iter_mut().for_each(|game| game.pause());
        self.overlay = Some((title, text));
    }

    fn start(&mut self, order: Option<Result<Order>>) {
        match order.map(|order| self.arcade.open(order?)).transpose() {
            Ok(game) => self.game = game,
            Err(error) => self.overlay("!", format!("{error:#}")),
        }
    }
}

impl Screen for App {
    fn pass_time(&mut self) -> Result<Duration> {
        let notice = self.arcade.person.shelf().take_notice();
        notice.into_iter().for_each(|notice| self.overlay("!", notice));
        self.game
            .as_mut()
            .filter(|_| self.overlay.is_none())
            .map_or(Ok(TICK), |game| game.pass_time())
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        match &self.game {
            Some(game) => game.draw(frame, style),
            None => self.menu.draw(frame, style),
        }
        self.overlay.iter().for_each(|(title, text)| dialog(frame, title, text));
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        match (self.overlay.take(), &mut self.game, key) {
            (Some(_), ..) => {}
            (_, game, KeyCode::Char('?')) => {
                let text = game.as_ref().map_or(Menu::HELP.into(), |game| game.help());
                self.overlay("?", text);
            }
            (_, Some(game), KeyCode::Char('m')) => {
                game.leave()?;
                self.game = None;
                self.menu.refresh(&self.arcade.person.profile());
            }
            (_, Some(game), _) => game.press(key)?,
            (_, None, _) => {
                let order = self.menu.press(key);
                self.start(order);
            }
        }
        Ok(())
    }

    fn wants_mouse(&self) -> bool {
        self.game.as_ref().is_none_or(|game| game.wants_mouse())
    }

    fn point(&mut self, event: MouseEvent, area: Rect) -> Result<()> {
        match (&self.overlay, &mut self.game) {
            (Some(_), _) => {
                _ = self.overlay.take_if(|_| matches!(event.kind, MouseEventKind::Down(_)))
            }
            (_, Some(game)) => game.point(event, area)?,
            (_, None) => {
                let order = self.menu.point(event, area);
                self.start(order);
            }
        }
        Ok(())
    }
}
