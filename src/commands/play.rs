//! `bitgym play`

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bitgym::play::{BotKind, GameRequest, Platform, Player, RecordGame, person};

use super::recording::{ActiveRecording, PushMode};
use super::serve;
use crate::cli::PlayArgs;
use crate::files::data_folder;
use crate::native::{NativePlatform, SaveFolder, as_gym_error};
use crate::output::{Exit, Output};
use crate::terminal::{self, PlayApp};

pub(super) fn run(args: PlayArgs, out: &Output) -> Result<Exit> {
    let about = args.recording.label(person())?;
    about.clone().tag("daily").check().context("play needs room for the daily challenge's tag")?;
    let platform = NativePlatform::new(bitgym::registry(), &args.agent, about)?;
    let request = requested_game(&args, platform.as_ref())?;
    match &request {
        Some(request) => _ = platform.bot(request.task(), BotKind::Usual)?,
        None => check_bot_plays_some_game(platform.as_ref())?,
    }
    args.recording.check(args.levels.paths.iter().chain([&args.agent]))?;
    if !args.web {
        out.refuse_json("play without --web")?;
        terminal::require("play", "try --web, or `bitgym trace` for a list of actions")?;
    }

    let recording = args.recording.open(PushMode::AtEnd)?;
    let (writer, own) = (recording.as_ref().map(|it| it.writer.clone()), platform.clone());
    let record: RecordGame = Arc::new(move |game| {
        let Some(writer) = &writer else { return Ok(()) };
        writer.record(game.task, &game.trajectory, &game.about(own.as_ref())).map_err(as_gym_error)
    });
    let player = Player::new(platform, SaveFolder(data_folder("player").ok()), record);
    args.recording.player.iter().for_each(|name| player.set_name(name));
    let played = if args.web {
        serve::play_locally(player, request, &args, out)?;
        Ok(())
    } else {
        let mut app = PlayApp::new(player, args.lang, request)?;
        terminal::show(&mut app, args.plain).and(app.leave())
    };
    // Closing the window is an error too, and the games before it must still be kept.
    recording.map(ActiveRecording::finish).transpose()?;
    played.map(|()| Exit::Yes)
}

/// The game that the flags name, or `None` for the menu.
fn requested_game(args: &PlayArgs, platform: &dyn Platform) -> Result<Option<GameRequest>> {
    let options = &args.options.pairs;
    ensure!(
        args.levels.dataset.is_none(),
        "`play` takes no whole data set; give --level one of its files or folders"
    );
    let Some(id) = &args.env else {
        let is_bare =
            options.is_empty() && !args.levels.is_given() && args.seed.is_none() && !args.daily;
        ensure!(is_bare, "these flags need a game, as in `bitgym play lava`");
        return Ok(None);
    };
    if args.daily {
        return Ok(Some(GameRequest::daily(platform, id)?));
    }
    let levels =
        args.levels.read(&platform.registry().task(id)?.options(options.iter().cloned()))?;
    Ok(Some(GameRequest::new(platform, id, options, levels, args.seed)?))
}

/// With a menu the game is not known yet, and a network plays only the game it was trained on.
fn check_bot_plays_some_game(platform: &dyn Platform) -> Result<()> {
    let mut found = Ok(());
    for spec in platform.registry().specs() {
        found =
            platform.bot(&platform.registry().task(spec.id)?.build()?, BotKind::Usual).map(drop);
        if found.is_ok() {
            break;
        }
    }
    Ok(found?)
}
