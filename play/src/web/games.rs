//! The calls of a page that shows a game.

use std::collections::HashSet;

use bitgym_gym::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::views;
use crate::blast::{ACCEPT, BlastGame, DECLINE, PieceMove};
use crate::controller::Controller;
use crate::input::KeyEvent;
use crate::job::EpisodeLog;
use crate::platform::BotKind;
use crate::request::OpenGame;
use crate::saves::merged;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(super) enum GameCommand {
    /// Plays the step or the bot's move that is due, and fetches the solver's results.
    Update,
    Key {
        key: String,
        event: KeyEvent,
    },
    /// Stops the clock and any bot, and dismisses a warning.
    Pause,
    Bot {
        kind: BotKind,
    },
    /// Records a game that awaits a name, under that of the call if it has one.
    Sign,
    // Only Blast's screen sends the rest.
    Place(PieceMove),
    Answer {
        accept: bool,
    },
    Hint,
    NewGame,
    Opening {
        world: usize,
    },
}

pub(super) fn handle(
    game: &mut OpenGame,
    command: GameCommand,
    sent_looks: &mut HashSet<&'static str>,
) -> Result<Value> {
    match command {
        GameCommand::Sign => game.session().give_name()?,
        GameCommand::Pause => game.session().dismiss_warning(),
        _ => {}
    }
    let view = match game {
        OpenGame::Levels(controller) => {
            let events = in_levels(controller, command)?;
            views::levels(controller, &events, sent_looks)
        }
        OpenGame::Blast(game) => {
            in_blast(game, command).map(|more| merged(views::blast(game), more))?
        }
    };
    Ok(merged(views::session(game.session()), view))
}

/// The game, to show beside the solver's. That counts as a hint, so it is `None` if the person must
/// first be warned.
pub(super) fn log_to_compare(game: &mut OpenGame) -> Result<Option<EpisodeLog>> {
    let is_allowed = game.session().demonstration()?.is_some();
    if let OpenGame::Blast(game) = game {
        game.poll()?;
    }
    is_allowed.then(|| game.session().log()).transpose()
}

/// Returns the events of the moves that were played.
fn in_levels(controller: &mut Controller, command: GameCommand) -> Result<Vec<Value>> {
    let mut events = Vec::new();
    match command {
        GameCommand::Key { key, event } => events = controller.key(&key, event)?,
        GameCommand::Pause => controller.pause(),
        GameCommand::Bot { kind } if !controller.session.catch_up()? => {
            controller.start_bot(kind)?
        }
        _ => {}
    }
    events.extend(controller.update()?);
    Ok(events)
}

/// Returns the fields that the answer has beside the state of the game.
fn in_blast(game: &mut BlastGame, command: GameCommand) -> Result<Value> {
    // Whatever the person does takes the controls back, since the bot's plan no longer holds.
    if !matches!(command, GameCommand::Update) {
        game.session.stop_bot();
    }
    let action = match command {
        GameCommand::Place(placement) => placement.action(),
        GameCommand::Answer { accept } => Some(if accept { ACCEPT } else { DECLINE }),
        GameCommand::Update => game.session.take_bot_move(),
        GameCommand::Bot { kind } => game.session.start_bot(kind).map(|()| None)?,
        GameCommand::Hint => game.session.request_hint().map(|()| None)?,
        GameCommand::NewGame => game.restart().map(|()| None)?,
        GameCommand::Opening { world } => {
            game.choose_opening(world);
            None
        }
        _ => None,
    };
    let effects = action.map(|action| game.play(action)).transpose()?.flatten();
    game.poll()?;
    Ok(json!({"effects": action.zip(effects).map(|(action, it)| views::effects(action, it))}))
}
