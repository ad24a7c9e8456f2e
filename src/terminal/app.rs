//! What surrounds every game: the menu, the help, and notices about saves.

use std::time::Duration;

use anyhow::Result;
use bitgym::play::{BotKind, GameRequest, Language, OpenGame, Player};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

use super::blast::BlastScreen;
use super::levels::LevelsScreen;
use super::menu::Menu;
use super::page::dialog;
use super::screen::{GameScreen, Screen, TICK};
use super::style::Style;

/// A box in front of the screen, which any key closes.
enum Overlay {
    Help,
    Notice(String),
}

/// The screen of `bitgym play`.
pub(crate) struct PlayApp {
    player: Player,
    menu: Menu,
    game: Option<Box<dyn GameScreen>>,
    overlay: Option<Overlay>,
}

impl PlayApp {
    pub(crate) fn new(
        player: Player,
        language: Option<Language>,
        request: Option<GameRequest>,
    ) -> Result<Self> {
        player.set_language(language.or(player.profile().language).unwrap_or_else(system_language));
        let mut app = Self { menu: Menu::new(&player), player, game: None, overlay: None };
        request.map(|request| app.open(request)).transpose()?;
        Ok(app)
    }

    /// Saves the game, and records it if it is under way.
    pub(crate) fn leave(&mut self) -> Result<()> {
        self.game.as_mut().map_or(Ok(()), |game| game.leave())
    }

    fn open(&mut self, request: GameRequest) -> bitgym::Result<()> {
        // A bot that cannot play this game is refused now, and not in the middle of it.
        self.player.platform.bot(request.task(), BotKind::Usual)?;
        self.game = Some(match request.open(self.player.clone())? {
            OpenGame::Levels(controller) => Box::new(LevelsScreen::new(*controller)),
            OpenGame::Blast(game) => Box::new(BlastScreen::new(*game)),
        });
        Ok(())
    }

    fn open_from_menu(&mut self) {
        let (game, mode) = self.menu.selection();
        let request = GameRequest::from_menu(self.player.platform.as_ref(), game, mode);
        if let Err(error) = request.and_then(|request| self.open(request)) {
            self.show(Overlay::Notice(error.to_string()));
        }
    }

    fn show(&mut self, overlay: Overlay) {
        self.game.iter_mut().for_each(|game| game.pause());
        self.overlay = Some(overlay);
    }
}

fn system_language() -> Language {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set);
    locale.and_then(|locale| Language::from_locale(&locale)).unwrap_or(Language::En)
}

impl Screen for PlayApp {
    fn update(&mut self) -> Result<Duration> {
        let notice = self.player.take_notice();
        notice.into_iter().for_each(|notice| self.show(Overlay::Notice(notice)));
        self.game.as_mut().filter(|_| self.overlay.is_none()).map_or(Ok(TICK), |game| game.update())
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        match &self.game {
            Some(game) => game.draw(frame, style),
            None => self.menu.draw(frame, style),
        }
        match (&self.overlay, &self.game) {
            (Some(Overlay::Notice(text)), _) => dialog(frame, "!", text),
            (Some(Overlay::Help), Some(game)) => dialog(frame, "?", &game.help(style)),
            (Some(Overlay::Help), None) => {
                dialog(frame, "?", self.player.language().text("menu_help"))
            }
            (None, _) => {}
        }
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        match (self.overlay.take(), &mut self.game, key) {
            (Some(_), ..) => {}
            (_, _, KeyCode::Char('?')) => self.show(Overlay::Help),
            (_, _, KeyCode::Char('l')) => {
                let language = self.player.language().next();
                self.player.set_language(language);
                self.player.update_profile(|profile| profile.language = Some(language));
                self.menu.refresh(&self.player);
            }
            (_, Some(game), KeyCode::Char('m')) => {
                game.leave()?;
                self.game = None;
                self.menu.refresh(&self.player);
            }
            (_, Some(game), _) => game.press(key)?,
            (_, None, KeyCode::Enter | KeyCode::Char(' ')) => self.open_from_menu(),
            (_, None, _) => self.menu.press(key),
        }
        Ok(())
    }

    fn wants_mouse(&self) -> bool {
        self.game.as_ref().is_none_or(|game| game.wants_mouse())
    }

    fn mouse(&mut self, event: MouseEvent, area: Rect) -> Result<()> {
        if self.overlay.is_some() {
            self.overlay.take_if(|_| matches!(event.kind, MouseEventKind::Down(_)));
        } else if let Some(game) = &mut self.game {
            game.mouse(event, area)?;
        } else if self.menu.point_at(event, area).is_some()
            && matches!(event.kind, MouseEventKind::Up(_))
        {
            self.open_from_menu();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use bitgym::Status;
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::native::{NativePlatform, SaveFolder};

    /// Presses `keys`, and lets time pass until the screen shows `text`, which it returns.
    fn press(app: &mut PlayApp, keys: &str, text: &str) -> String {
        keys.chars().for_each(|key| app.press(KeyCode::Char(key)).unwrap());
        let (mut terminal, mut shown) = (Terminal::new(TestBackend::new(80, 24)).unwrap(), None);
        for _ in 0..2000 {
            app.update().unwrap();
            terminal.draw(|frame| app.draw(frame, Style::detect(true))).unwrap();
            if shown.insert(terminal.backend().to_string()).contains(text) {
                return shown.unwrap();
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        panic!("no `{text}` in:\n{}", shown.unwrap());
    }

    #[test]
    fn a_game_that_is_only_registered_is_played_and_recorded_in_the_terminal() {
        let platform = NativePlatform::new(
            bitgym::registry().with(slide::Slide),
            "solver",
            bitgym::play::person(),
        )
        .unwrap();
        let ((sender, recorded), saves) = (mpsc::channel(), tempfile::tempdir().unwrap());
        let player = Player::new(
            platform,
            SaveFolder(Some(saves.path().into())),
            Arc::new(move |game| {
                sender.send((game.task.spec().id, game.trajectory.episode.status)).unwrap();
                Ok(())
            }),
        );
        let mut app = PlayApp::new(player, Some(Language::En), None).unwrap();
        press(&mut app, "w", "> Slide");
        press(&mut app, " ", "arrows/wasd move");
        press(&mut app, "?", "A rock or the shore stops you");
        let mut screen = press(&mut app, "x", "moves 0");
        while !screen.contains("You won at par! [***]") {
            let hint = press(&mut app, "h", "Hint: go ");
            let dir =
                bitgym::gym::ARROW_KEYS.iter().position(|it| hint.contains(&format!("go {it}")));
            screen = press(&mut app, ["w", "d", "s", "a"][dir.unwrap()], "");
        }
        assert_eq!(recorded.try_recv(), Ok(("Slide-v0", Status::Won)));
    }
}
