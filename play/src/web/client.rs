//! One open page: its game, and the calls that it can make.

use std::collections::HashSet;

use bitgym_gym::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::views;
use crate::blast::{ACCEPT, BlastGame, DECLINE, PieceMove};
use crate::controller::Controller;
use crate::input::KeyEvent;
use crate::messages::Language;
use crate::player::Player;
use crate::profile::Setting;
use crate::request::{GameRequest, OpenGame};
use crate::saves::merged;

const MAX_NAME_CHARS: usize = 40;

/// What a page asks for. It is read from the JSON that `web/play/api.js` sends.
#[derive(Deserialize)]
pub struct Call {
    /// The name that the person has typed in, for their recordings.
    name: Option<String>,
    #[serde(flatten)]
    command: PageCommand,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum PageCommand {
    /// Leaves any game. `language` is from the page's address, and `system` from the browser.
    Menu {
        language: Option<Language>,
        system: Language,
    },
    Setting {
        setting: Setting,
        on: bool,
    },
    Language {
        language: Language,
    },
    /// The mode `given` is the game that the command line asked for.
    Start {
        game: String,
        mode: String,
    },
    /// Plays the step or the bot's move that is due, and fetches the solver's results.
    Update,
    Key {
        key: String,
        event: KeyEvent,
    },
    Pause,
    // Only Blast's screen sends the rest.
    Place(PieceMove),
    Answer {
        accept: bool,
    },
    Bot {
        on: bool,
    },
    Hint,
    NewGame,
    Opening {
        world: usize,
    },
}

/// The state behind one open page.
pub struct ClientSession {
    player: Player,
    given: Option<GameRequest>,
    game: Option<OpenGame>,
    /// The looks of this game that the page already has.
    sent_looks: HashSet<&'static str>,
}

impl ClientSession {
    /// A page that opens with the game `given`, or else with the menu.
    pub fn new(player: Player, given: Option<GameRequest>) -> Self {
        Self { player, given, game: None, sent_looks: HashSet::new() }
    }

    /// Closes the open game, and records it if it is under way.
    pub fn leave(&mut self) -> Result<()> {
        self.game.take().map_or(Ok(()), |mut game| game.session().leave())
    }

    /// Answers a call with the JSON object that the page draws.
    pub fn handle(&mut self, Call { name, command }: Call) -> Result<Value> {
        let answer = match command {
            PageCommand::Menu { language, system } => {
                self.leave()?;
                let language = language.or(self.player.profile().language).unwrap_or(system);
                let given = self.given.as_ref().map(|request| request.task().spec().name());
                merged(views::menu(&self.player, language), json!({"given": given}))
            }
            PageCommand::Setting { setting, on } => {
                self.player.update_profile(|profile| _ = profile.settings.insert(setting, on));
                json!({})
            }
            PageCommand::Language { language } => {
                self.player.update_profile(|profile| profile.language = Some(language));
                views::menu(&self.player, language)
            }
            PageCommand::Start { game, mode } => {
                self.start(&game, &mode, name)?;
                self.handle_in_game(PageCommand::Update)?
            }
            command => self.handle_in_game(command)?,
        };
        Ok(merged(answer, json!({"notice": self.player.saves().take_notice()})))
    }

    fn start(&mut self, game: &str, mode: &str, name: Option<String>) -> Result<()> {
        self.leave()?;
        let request = match &self.given {
            Some(given) if mode == "given" && given.task().spec().name() == game => given.clone(),
            _ => GameRequest::from_menu(self.player.platform.as_ref(), game, mode)?,
        };
        let name = name.map(|name| String::from_iter(name.trim().chars().take(MAX_NAME_CHARS)));
        self.player.name = name.filter(|name| !name.is_empty());
        self.game = Some(request.open(self.player.clone())?);
        self.sent_looks.clear();
        Ok(())
    }

    fn handle_in_game(&mut self, command: PageCommand) -> Result<Value> {
        match &mut self.game {
            Some(OpenGame::Levels(controller)) => {
                let events = handle_in_levels(controller, command)?;
                Ok(views::levels(controller, &events, &mut self.sent_looks))
            }
            Some(OpenGame::Blast(game)) => {
                handle_in_blast(game, command).map(|more| merged(views::blast(game), more))
            }
            None => Err(Error::Invalid("this game is no longer open; start it again".into())),
        }
    }
}

/// Returns the events of the moves that were played.
fn handle_in_levels(controller: &mut Controller, command: PageCommand) -> Result<Vec<Value>> {
    let mut events = Vec::new();
    match command {
        PageCommand::Key { key, event } => events = controller.key(&key, event)?,
        PageCommand::Pause => {
            controller.pause();
            controller.session.set_bot(false)?;
        }
        _ => {}
    }
    events.extend(controller.update()?);
    Ok(events)
}

/// Returns the fields that the answer has beside the state of the game.
fn handle_in_blast(game: &mut BlastGame, command: PageCommand) -> Result<Value> {
    // Whatever the person does takes the controls back, since the bot's plan no longer holds.
    if !matches!(command, PageCommand::Update) {
        game.session.set_bot(matches!(command, PageCommand::Bot { on: true }))?;
    }
    let action = match command {
        PageCommand::Place(placement) => placement.action(),
        PageCommand::Answer { accept } => Some(if accept { ACCEPT } else { DECLINE }),
        PageCommand::Update => game.session.poll_bot()?,
        PageCommand::Hint => return Ok(json!({"hint": game.hint()})),
        PageCommand::NewGame => game.restart().map(|()| None)?,
        PageCommand::Opening { world } => {
            game.choose_opening(world);
            None
        }
        _ => None,
    };
    let Some(action) = action else { return Ok(json!({})) };
    Ok(json!({"effects": game.play(action)?.map(|effects| views::effects(action, effects))}))
}
