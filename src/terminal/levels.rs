//! The screen of any game that is played by its guide, which is every game but Blast.

use std::time::Duration;

use anyhow::Result;
use bitgym::Status;
use bitgym::gym::ARROW_KEYS;
use bitgym::play::{Controller, KeyEvent};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;

use super::page::Page;
use super::screen::{GameScreen, Screen, TICK};
use super::style::Style;
use super::timeline::Timeline;
use super::viewer::Viewer;

/// The line of keys at the bottom has as many as fit in this width.
const KEYS_WIDTH: usize = 80;
const SHARED_HELP: &str =
    "o: let the bot play, until any key\nv: watch it play this level    m: menu    q: quit";

pub(super) struct LevelsScreen {
    controller: Controller,
    /// The bot's own game of this level, while the player watches it.
    demonstration: Option<Viewer>,
}

impl LevelsScreen {
    pub(super) fn new(controller: Controller) -> Self {
        Self { controller, demonstration: None }
    }

    fn message(&self) -> Option<String> {
        let session = &self.controller.session;
        let episode = session.env().episode();
        Some(match episode.status {
            Status::Playing => return self.controller.message(),
            Status::Won => {
                let won = match session.par().map(|par| episode.length.saturating_sub(par)) {
                    Some(0) => "You won at par!".into(),
                    Some(over) => format!("You won, {over} over par."),
                    None => "You won!".into(),
                };
                let stars = session.stars().map(|it| format!("[{:-<3}] ", "*".repeat(it.into())));
                let next = match session.has_other_levels() {
                    true => "n plays the next level.",
                    false if session.has_levels() => "r plays it again.",
                    false => "r starts a new game.",
                };
                format!("{won} {}{next} v shows the bot.", stars.unwrap_or_default())
            }
            _ if self.controller.is_real_time() => session.loss_message() + " r tries again.",
            _ => session.loss_message() + " u undoes, r restarts.",
        })
    }

    fn keys_line(&self) -> String {
        self.controller.key_help().iter().fold("q quit  ? help".into(), |line, (keys, label)| {
            let longer = format!("{line}  {keys} {label}");
            if longer.len() <= KEYS_WIDTH { longer } else { line }
        })
    }
}

impl Screen for LevelsScreen {
    fn update(&mut self) -> Result<Duration> {
        if let Some(viewer) = &mut self.demonstration {
            return viewer.update();
        }
        self.controller.update()?;
        Ok(self.controller.time_to_update().unwrap_or(TICK))
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        if let Some(viewer) = &self.demonstration {
            return viewer.draw(frame, style);
        }
        let session = &self.controller.session;
        let (env, par) = (session.env(), session.par().map(|par| ("par", par.to_string())));
        let (game, moves) = (env.task().spec().name(), ("moves", env.episode().length.to_string()));
        let page = Page {
            title: match session.level_number() {
                Some(number) => format!("{game}: {} ({number})", session.level_name()),
                None => game.into(),
            },
            readouts: [moves].into_iter().chain(par).collect(),
            scene: env.scene(),
            message: self.message().unwrap_or_default(),
            progress_bar: String::new(),
            keys: &self.keys_line(),
        };
        page.draw(frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        let session = &mut self.controller.session;
        match (&mut self.demonstration, key) {
            (Some(_), KeyCode::Char('v') | KeyCode::Esc) => self.demonstration = None,
            (Some(viewer), _) => viewer.press(key)?,
            _ if session.has_bot() => {
                session.set_bot(false)?;
                self.controller.pause();
            }
            (_, KeyCode::Char('v')) => {
                let title = format!("The bot on {} (v goes back)", session.level_name());
                let (env, moves) = session.demonstration()?;
                let timeline = Timeline::live(title, env, moves);
                self.demonstration = Some(Viewer::new(Box::new(|_| Ok(None)), timeline));
                self.controller.pause();
            }
            _ => _ = self.controller.key(&key_name(key), KeyEvent::Typed)?,
        }
        Ok(())
    }
}

/// The name that a game's guide has for a key.
fn key_name(key: KeyCode) -> String {
    let arrows = [KeyCode::Up, KeyCode::Right, KeyCode::Down, KeyCode::Left];
    match key {
        KeyCode::Char(' ') => "space".into(),
        KeyCode::Char(letter) => letter.into(),
        KeyCode::Enter => "enter".into(),
        KeyCode::PageUp => "pageup".into(),
        KeyCode::PageDown => "pagedown".into(),
        _ => arrows.iter().position(|&it| it == key).map_or("", |dir| ARROW_KEYS[dir]).into(),
    }
}

impl GameScreen for LevelsScreen {
    fn help(&self, style: Style) -> String {
        // No-break spaces keep each entry on one line when the text wraps.
        let list = |entries: Vec<String>| {
            Vec::from_iter(entries.iter().map(|entry| entry.replace(' ', "\u{a0}"))).join("    ")
        };
        let legend = self.controller.legend().into_iter().map(|(look, meaning)| {
            format!("{} {meaning}", look.emoji.filter(|_| style.emoji).unwrap_or(look.plain))
        });
        let keys = self.controller.key_help().into_iter().map(|(keys, it)| format!("{keys}: {it}"));
        let rules = self.controller.guide().rules;
        format!("{rules}\n\n{}\n\n{}\n{SHARED_HELP}", list(legend.collect()), list(keys.collect()))
    }

    fn pause(&mut self) {
        self.controller.pause();
    }

    fn leave(&self) -> Result<()> {
        Ok(self.controller.session.leave()?)
    }
}
