//! The screen of any game that is played by its guide, which is every game but Blast.

use std::time::Duration;

use anyhow::Result;
use bitgym::Status;
use bitgym::gym::ARROW_KEYS;
use bitgym::play::{BotKind, Controller, KeyEvent};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;

use super::page::Page;
use super::screen::{GameScreen, Screen, TICK};
use super::style::Style;
use super::timeline::Timeline;
use super::viewer::Viewer;

/// The line of keys at the bottom has as many as fit in this width.
const KEYS_WIDTH: usize = 80;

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
        let (session, language) = (&self.controller.session, self.controller.session.language());
        if let Some(warning) = session.warning() {
            return Some(format!("{warning} {}", language.text("press_again")));
        }
        let then: &[_] = match session.env().episode().status {
            Status::Playing => &[],
            Status::Won if session.finished_campaign().is_some() => &["campaign_done"],
            Status::Won if session.has_other_levels() => &["then_next", "then_watch"],
            Status::Won => &["then_again", "then_watch"],
            _ if self.controller.is_real_time() => &["then_again"],
            _ => &["then_undo"],
        };
        let stars = session.stars().map(|it| format!("[{:-<3}]", "*".repeat(it.into())));
        let tip = session.tip().filter(|_| session.env().episode().length == 0);
        let parts = [tip, self.controller.message(), stars].into_iter().flatten();
        parts
            .chain(then.iter().map(|key| language.text(key).into()))
            .reduce(|all, it| all + " " + &it)
    }

    fn keys_line(&self) -> String {
        let first = self.controller.session.language().text("quit_help").into();
        self.controller.key_help().iter().fold(first, |line, (keys, label)| {
            let longer = format!("{line}  {keys} {label}");
            if longer.len() <= KEYS_WIDTH { longer } else { line }
        })
    }

    fn watch_the_bot(&mut self) -> Result<()> {
        self.controller.pause();
        let session = &mut self.controller.session;
        let Some(env) = session.demonstration()? else { return Ok(()) };
        let bot = session.player().platform.bot(env.task(), BotKind::Usual)?;
        let timeline = Timeline::live(session.language().text("watching").into(), env, bot, 0)?;
        self.demonstration = Some(Viewer::new(Box::new(|_| Ok(None)), timeline));
        Ok(())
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
        let (env, language, scene) = (session.env(), session.language(), session.env().scene());
        let own = [("moves", Some(env.episode().length)), ("par", session.par())];
        let own =
            own.into_iter().filter_map(|(key, it)| Some(format!("{} {}", language.text(key), it?)));
        let more = scene
            .readouts
            .iter()
            .map(|(name, it)| [name, it.as_str()].map(|it| session.translate(it)).join(" "));
        let title = [session.title(), session.help_note().map(String::from)].into_iter().flatten();
        let page = Page {
            title: title.fold(env.task().spec().name().into(), |all, it| format!("{all} · {it}")),
            readouts: own.chain(more).collect(),
            scene,
            message: self.message().unwrap_or_default(),
            progress_bar: String::new(),
            keys: &self.keys_line(),
            reply: None,
        };
        page.draw(frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        match (&mut self.demonstration, key) {
            (Some(_), KeyCode::Char('v') | KeyCode::Esc) => self.demonstration = None,
            (Some(viewer), _) => viewer.press(key)?,
            _ if self.controller.session.bot().is_some() => self.controller.pause(),
            (_, KeyCode::Char('v')) => self.watch_the_bot()?,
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
        let session = &self.controller.session;
        let rules = session.translate(self.controller.guide().rules);
        let shared = session.language().text("shared_help");
        format!("{rules}\n\n{}\n\n{}\n{shared}", list(legend.collect()), list(keys.collect()))
    }

    fn pause(&mut self) {
        self.controller.pause();
    }

    fn leave(&mut self) -> Result<()> {
        Ok(self.controller.session.leave()?)
    }
}
