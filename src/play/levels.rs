//! The screen of a game with levels: Lava, Castle or Spark.

use bitgym::agents::Agent;
use std::time::Duration;

use anyhow::Result;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;

use super::app::Cabinet;
use crate::human::{ENTRIES, Session};
use crate::terminal::{Page, Screen, Style};
use crate::watch;

const SHARED_HELP: &str =
    "o: let the bot play, until any key\nv: watch it play this level    m: menu    q: quit";

/// How keys and the clock drive a game.
pub(super) trait Controls {
    /// The line at the bottom of the screen.
    fn keys(&self) -> &'static str;

    /// Every key.
    fn help(&self) -> &'static str;

    /// Letters come in lower case.
    fn press(&mut self, session: &mut Session, key: KeyCode) -> Result<()>;

    /// Plays what is due, a bot's moves too, and returns how long it is until more will be.
    fn pass_time(&mut self, session: &mut Session) -> Result<Duration>;

    /// Stops the clock until the next key, in a game that has one.
    fn pause(&mut self) {}

    /// What to tell the player now.
    fn remark(&self, session: &Session) -> Option<String>;
}

pub(super) struct Levels {
    session: Session,
    controls: Box<dyn Controls>,
    bot: Agent,
    /// The bot's own game of this level, while it is watched.
    viewer: Option<Box<dyn Screen>>,
}

impl Levels {
    pub(super) fn new(session: Session, controls: Box<dyn Controls>, bot: Agent) -> Self {
        Self { session, controls, bot, viewer: None }
    }
}

impl Screen for Levels {
    fn pass_time(&mut self) -> Result<Duration> {
        self.session.hear_solver();
        match &mut self.viewer {
            Some(viewer) => viewer.pass_time(),
            None => self.controls.pass_time(&mut self.session),
        }
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        if let Some(viewer) = &self.viewer {
            return viewer.draw(frame, style);
        }
        let (session, env) = (&self.session, self.session.env());
        let (game, level, episode) =
            (env.task().spec().name(), session.level_name(), env.episode());
        let par = session.par().map(|par| ("par", par.to_string()));
        let page = Page {
            title: format!("{game}: {level} ({})", session.place()),
            readouts: [("moves", episode.length.to_string())].into_iter().chain(par).collect(),
            scene: env.scene(),
            remark: self.controls.remark(session).unwrap_or_default(),
            bar: String::new(),
            keys: self.controls.keys(),
        };
        page.draw(frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        match (&mut self.viewer, key) {
            (Some(_), KeyCode::Char('v') | KeyCode::Esc) => self.viewer = None,
            (Some(viewer), _) => viewer.press(key)?,
            _ if self.session.has_bot() => {
                self.session.hand_over(None)?;
                self.controls.pause();
            }
            (_, KeyCode::Char('o')) => self.session.hand_over(Some(self.bot.clone()))?,
            (_, KeyCode::Char('v')) => {
                self.session.set_help(self.session.help().hints(true));
                let title = format!("The bot on {} (v goes back)", self.session.level_name());
                self.viewer =
                    Some(watch::agent_on(title, self.session.at_start()?, self.bot.clone())?);
                self.controls.pause();
            }
            _ => {
                self.session.hand_over(None)?;
                self.controls.press(&mut self.session, key)?;
            }
        }
        Ok(())
    }
}

impl Cabinet for Levels {
    fn help(&self) -> String {
        let game = self.session.env().task().spec().name();
        let rules = ENTRIES.iter().find(|entry| entry.game == game).map_or("", |entry| entry.rules);
        format!("{rules}\n\n{}\n{SHARED_HELP}", self.controls.help())
    }

    fn pause(&mut self) {
        self.controls.pause();
    }

    fn leave(&self) -> Result<()> {
        self.session.leave()
    }
}
