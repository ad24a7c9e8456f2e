//! The JSON that a page draws. The scripts in `web/play` declare the same shapes as JSDoc types.

use std::collections::HashSet;
use std::time::Duration;

use bitgym_gym::{Action, Bits, Guide};
use serde_json::{Value, json};

use crate::blast::{ACCEPT, BOT_PACE, BlastGame, Blocks, DECLINE, MoveEffects, PieceMove};
use crate::blast::{WORLDS, full_lines};
use crate::controller::Controller;
use crate::editor::Editor;
use crate::link::level_code;
use crate::menu::MenuEntry;
use crate::messages::Translator;
use crate::player::Player;
use crate::session::Session;

/// The milliseconds after which a page asks again for the result of a search.
const POLL: u64 = 40;
/// The most moves of a network that are shown with their probabilities.
const SHOWN_MOVES: usize = 4;

pub(super) fn menu(player: &Player) -> Value {
    let worlds = WORLDS.each_ref().map(|world| json!({"name": world.name, "colors": world.colors}));
    json!({
        "games": MenuEntry::all(player),
        "worlds": worlds,
        "language": player.language(),
        "messages": player.language().messages(),
        "settings": player.profile().settings,
    })
}

/// What every game shows.
pub(super) fn session(session: &Session) -> Value {
    let episode = session.env().episode();
    json!({
        "mode": session.mode.word(),
        "title": session.title(),
        "steps": episode.length,
        "status": episode.status,
        "bot": session.bot(),
        "assessment": assessment(session),
        "warning": session.warning(),
        "note": session.help_note(),
        "awaits_name": session.awaits_name(),
    })
}

/// A network's value and its best moves. In a game with few actions they keep their order.
fn assessment(session: &Session) -> Option<Value> {
    let (mut all, spec) = (session.assessment()?.clone(), session.env().task().spec());
    all.actions.sort_by(|a, b| b.1.total_cmp(&a.1));
    all.actions.truncate(SHOWN_MOVES);
    if spec.action_names.len() == SHOWN_MOVES {
        all.actions.sort_by_key(|&(action, _)| action);
    }
    let language = session.language();
    let name = |action: Action| match PieceMove::of(action).filter(|_| crate::blast::is_blast(spec))
    {
        Some(PieceMove { slot, cell }) => {
            let [piece, x, y] = [slot, cell % 8, cell / 8].map(|it| it + 1);
            language.format("placement", &[("piece", &piece), ("x", &x), ("y", &y)])
        }
        None if crate::blast::is_blast(spec) => {
            language.text(if action == DECLINE { "no" } else { "yes" }).into()
        }
        None => {
            let name = spec.action_name(action);
            Vec::from_iter(name.split('+').map(|part| session.translate(part))).join(" + ")
        }
    };
    let moves = Vec::from_iter(all.actions.iter().map(|&(action, score)| (name(action), score)));
    Some(json!({
        "moves": moves,
        "has_probabilities": all.has_probabilities,
        "value": all.value,
        "value_is_probability": all.value_is_probability,
    }))
}

fn rules(session: &Session, guide: &Guide) -> Value {
    let tips =
        guide.tips.iter().map(|&(title, text)| [title, text].map(|it| session.translate(it)));
    json!({"rules": session.translate(guide.rules), "tips": Vec::from_iter(tips)})
}

/// Each look is sent only once, and the guide only in the first view of a game.
pub(super) fn levels(
    controller: &Controller,
    events: &[Value],
    sent_looks: &mut HashSet<&'static str>,
) -> Value {
    let (session, guide) = (&controller.session, controller.guide());
    let (scene, translate) = (session.env().scene(), |text: &str| session.translate(text));
    let guide = sent_looks.is_empty().then(|| {
        let controls = guide.controls.iter().map(
            |it| json!({"label": translate(it.label), "keys": it.keys, "trigger": it.trigger}),
        );
        json!({
            "help": rules(session, guide),
            "controls": Vec::from_iter(controls),
            "animations": guide.animations,
            "keys": controller.key_help(),
            "real_time": controller.is_real_time(),
            "par_kind": session.env().task().spec().par_kind,
        })
    });
    let looks = scene.sprites.iter().map(|it| it.look).filter(|look| sent_looks.insert(look.name));
    let sprites = scene.sprites.iter().map(|it| (it.look.name, it.cell.x, it.cell.y, &it.label));
    let legend = controller.legend().into_iter().map(|(look, meaning)| (look.name, meaning));
    let readouts = scene.readouts.iter().map(|(name, value)| [translate(name), translate(value)]);
    json!({
        "screen": "levels",
        "guide": guide,
        "looks": Vec::from_iter(looks),
        "sprites": Vec::from_iter(sprites),
        "legend": Vec::from_iter(legend),
        "size": scene.size,
        "background": scene.background,
        "readouts": Vec::from_iter(readouts),
        "pace": scene.pace,
        "events": events,
        "level": session.env().episode().level,
        "has_other_levels": session.has_other_levels(),
        "par": session.par(),
        "stars": session.stars(),
        "campaign": session.finished_campaign(),
        "tip": session.tip(),
        "message": controller.message(),
        "is_paused": controller.is_paused(),
        "update_in": controller.time_to_update().as_ref().map(Duration::as_millis),
    })
}

fn cells(set: u64) -> Vec<usize> {
    Bits([set]).indices().collect()
}

fn blocks(blocks: Blocks) -> Value {
    json!({"cells": cells(blocks.cells), "jewels": cells(blocks.jewels), "extent": blocks.extent()})
}

pub(super) fn blast(game: &BlastGame) -> Value {
    let (view, world, session) = (&game.view, game.world(), &game.session);
    // For each piece and each corner at which it fits: the cells that it would clear there.
    let landings = view.tray.iter().zip(view.fits).map(|(piece, fits)| {
        let clears = |at: usize| cells(full_lines(view.board.cells | piece.cells << at));
        serde_json::Map::from_iter(
            cells(fits).into_iter().map(|at| (at.to_string(), clears(at).into())),
        )
    });
    let bots_wait = session.bot().map(|_| BOT_PACE.as_millis() as u64);
    json!({
        "screen": "blast",
        "help": rules(session, &session.env().task().to_builder().definition().guide()),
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
        "level_share": view.level_share(),
        "statistics": game.statistics,
        "best": game.records.best,
        "sets_records": game.sets_records(),
        "is_record": game.has_beaten_the_record(),
        "opening": game.records.opening,
        "locks": Vec::from_iter((0..WORLDS.len()).map(|world| game.records.lines_to_unlock(world))),
        "world": {
            "index": world.index,
            "name": world.name(),
            "colors": world.colors(),
            "stage": world.stage,
            "to_next": world.lines_to_next,
            "share": world.share(),
        },
        "tutorial_move": game.tutorial_move(),
        "hint": game.hint(),
        "update_in": bots_wait.or(session.is_searching().then_some(POLL)),
    })
}

pub(super) fn effects(
    action: Action,
    MoveEffects { cleared, points, banner }: MoveEffects,
) -> Value {
    json!({"accepted": action == ACCEPT, "cleared": cells(cleared), "points": points, "banner": banner})
}

/// What an editor draws with. Only its first view has this.
pub(super) fn palette(editor: &Editor) -> Value {
    let palette = &editor.palette;
    let all = palette.brushes.iter().flat_map(|brush| brush.values.iter().map(|it| it.0));
    let mut looks = Vec::from_iter(all.chain([palette.floor]));
    looks.dedup_by_key(|look| look.name);
    let brushes = palette.brushes.iter().map(|brush| {
        let values = Vec::from_iter(brush.values.iter().map(|(look, label)| (look.name, label)));
        json!({"name": editor.translate(brush.name), "values": values})
    });
    let numbers = palette.numbers.iter().map(|it| {
        json!({"name": editor.translate(it.name), "min": it.range.start(), "max": it.range.end()})
    });
    json!({"palette": {
        "looks": looks,
        "floor": palette.floor.name,
        "brushes": Vec::from_iter(brushes),
        "numbers": Vec::from_iter(numbers),
        "formats": editor.game.spec().formats,
    }})
}

pub(super) fn editor(editor: &mut Editor) -> Value {
    let (is_searching, Editor { palette, draft, .. }) = (editor.poll(), &*editor);
    let things = palette.brushes.iter().enumerate().flat_map(|(index, brush)| {
        draft.things(brush.plane).map(move |(cell, value)| [cell.x, cell.y, index, value.into()])
    });
    json!({
        "screen": "editor",
        "size": draft.size(),
        "things": Vec::from_iter(things),
        "numbers": Vec::from_iter(palette.numbers.iter().map(|it| draft.0[[it.plane, 0, 0]])),
        "finding": editor.finding(),
        "code": editor.level().map(|level| level_code(editor.game.spec().id, level)),
        "can_undo": !editor.undos.is_empty(),
        "can_redo": !editor.redos.is_empty(),
        "update_in": is_searching.then_some(POLL),
    })
}

/// Translates the words of a job's `playbacks`.
pub(super) fn film(player: &Player, mut film: Value) -> Value {
    fn translate_all(value: &mut Value, translate: &dyn Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = translate(text),
            Value::Array(all) => all.iter_mut().for_each(|it| translate_all(it, translate)),
            _ => {}
        }
    }
    for playback in film["playbacks"].as_array_mut().into_iter().flatten() {
        let id = playback["about"]["env"].as_str().unwrap_or_default();
        let Ok(game) = player.platform.registry().task(id) else { continue };
        let (translator, language) =
            (Translator::new(&game.definition().guide()), player.language());
        let translate = |text: &str| translator.translate(language, text);
        translate_all(&mut playback["about"]["player"], &translate);
        for frame in playback["frames"].as_array_mut().into_iter().flatten() {
            let words = frame.as_object_mut().into_iter().flatten();
            let words = words.filter(|(name, _)| *name != "cells");
            words.for_each(|(_, value)| translate_all(value, &translate));
        }
    }
    film
}
