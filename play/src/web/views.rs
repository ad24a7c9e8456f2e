//! The JSON that a page draws. The scripts in `web/play` declare the same shapes as JSDoc types.

use std::collections::HashSet;

use bitgym_gym::{Action, Bits, Status};
use serde_json::{Value, json};

use crate::blast::{ACCEPT, BOT_PACE, BlastGame, Blocks, MoveEffects, WORLDS, full_lines};
use crate::controller::Controller;
use crate::menu::MenuEntry;
use crate::messages::Language;
use crate::player::Player;

pub(super) fn menu(player: &Player, language: Language) -> Value {
    let worlds = WORLDS.each_ref().map(|world| json!({"name": world.name, "colors": world.colors}));
    json!({
        "games": MenuEntry::all(player),
        "worlds": worlds,
        "language": language,
        "messages": language.messages(),
        "settings": player.profile().settings,
    })
}

/// Each look is sent only once, and the guide only in the first view of a game.
pub(super) fn levels(
    controller: &Controller,
    events: &[Value],
    sent_looks: &mut HashSet<&'static str>,
) -> Value {
    let (session, guide) = (&controller.session, controller.guide());
    let (scene, episode) = (session.env().scene(), session.env().episode());
    let guide = sent_looks.is_empty().then(|| {
        json!({
            "rules": guide.rules,
            "controls": guide.controls,
            "animations": guide.animations,
            "keys": controller.key_help(),
            "real_time": controller.is_real_time(),
        })
    });
    let looks = scene.sprites.iter().map(|it| it.look).filter(|look| sent_looks.insert(look.name));
    let sprites = scene.sprites.iter().map(|it| (it.look.name, it.cell.x, it.cell.y, &it.label));
    let legend = controller.legend().into_iter().map(|(look, meaning)| (look.name, meaning));
    let message = match episode.status {
        Status::Playing => controller.message(),
        Status::Won => Some("You won!".into()),
        _ => Some(session.loss_message()),
    };
    json!({
        "guide": guide,
        "looks": Vec::from_iter(looks),
        "sprites": Vec::from_iter(sprites),
        "legend": Vec::from_iter(legend),
        "size": scene.size,
        "background": scene.background,
        "readouts": scene.readouts,
        "pace": scene.pace,
        "events": events,
        "level": session.level_name(),
        "level_number": session.level_number(),
        "steps": episode.length,
        "status": episode.status,
        "par": session.par(),
        "stars": session.stars(),
        "message": message,
        "bot": session.has_bot(),
        "update_in": controller.time_to_update().map(|wait| wait.as_millis() as u64),
    })
}

fn cells(set: u64) -> Vec<usize> {
    Bits([set]).indices().collect()
}

fn blocks(blocks: Blocks) -> Value {
    json!({"cells": cells(blocks.cells), "jewels": cells(blocks.jewels), "extent": blocks.extent()})
}

pub(super) fn blast(game: &BlastGame) -> Value {
    let (view, world) = (&game.view, game.world());
    // For each piece and each corner at which it fits: the cells that it would clear there.
    let landings = view.tray.iter().zip(view.fits).map(|(piece, fits)| {
        let clears = |at: usize| cells(full_lines(view.board.cells | piece.cells << at));
        serde_json::Map::from_iter(
            cells(fits).into_iter().map(|at| (at.to_string(), clears(at).into())),
        )
    });
    json!({
        "screen": "blast",
        "board": blocks(view.board),
        "tray": view.tray.map(blocks),
        "landings": Vec::from_iter(landings),
        "offer": view.offer,
        "safe": view.is_combo_safe,
        "score": view.score,
        "combo": view.combo,
        "revives": view.revives,
        "level": view.level,
        "intensity": view.intensity(),
        "clears": view.all_clears,
        "to_level": view.points_to_next_level(),
        "statistics": game.statistics,
        "best": game.records.best,
        "opening": game.records.opening,
        "locks": Vec::from_iter((0..WORLDS.len()).map(|world| game.records.lines_to_unlock(world))),
        "world": {
            "index": world.index,
            "name": world.name(),
            "colors": world.colors(),
            "stage": world.stage,
            "to_next": world.lines_to_next,
        },
        "tutorial_move": game.tutorial_move(),
        "over": game.session.is_over(),
        "bot": game.session.has_bot(),
        "update_in": game.session.has_bot().then_some(BOT_PACE.as_millis() as u64),
    })
}

pub(super) fn effects(
    action: Action,
    MoveEffects { cleared, points, banner }: MoveEffects,
) -> Value {
    json!({"accepted": action == ACCEPT, "cleared": cells(cleared), "points": points, "banner": banner})
}
