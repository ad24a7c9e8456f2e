//! What the page is told. `play/link.js` has the same as types.

use std::collections::HashSet;

use bitgym::Action;
use bitgym::gym::Bits;
use serde_json::{Value, json};

use crate::human::blast::{Blocks, Effects, Game, WORLDS};
use crate::human::{ENTRIES, Language, Profile, Session};

pub(super) fn menu(profile: &Profile, language: Language) -> Value {
    let games = ENTRIES.map(|entry| {
        json!({"game": entry.game, "about": entry.about, "rules": entry.rules, "color": entry.color, "ways": entry.ways(), "progress": entry.progress(profile)})
    });
    let worlds = WORLDS.each_ref().map(|world| json!({"name": world.name, "colors": world.colors}));
    json!({"games": games, "worlds": worlds, "language": language, "words": language.words(), "switches": profile.switches})
}

/// A look is sent once, and `sent` has those that have been.
pub(super) fn levels(session: &Session, sent: &mut HashSet<&'static str>) -> Value {
    let (env, scene) = (session.env(), session.env().scene());
    let looks =
        scene.sprites.iter().map(|sprite| sprite.look).filter(|look| sent.insert(look.name));
    let sprites = scene
        .sprites
        .iter()
        .map(|sprite| (sprite.look.name, sprite.cell.x, sprite.cell.y, &sprite.label));
    json!({
        "looks": Vec::from_iter(looks),
        "sprites": Vec::from_iter(sprites),
        "size": scene.size,
        "background": scene.background,
        "readouts": scene.readouts,
        "pace": scene.pace,
        "level": session.level_name(),
        "place": session.place(),
        "steps": env.episode().length,
        "status": env.episode().status,
        "par": session.par(),
        "stars": session.stars(),
        "advice": session.advice(),
        "idea": session.idea().filter(|idea| !idea.contains(['#', ':'])),
        "bot": session.has_bot(),
        "thinking": session.is_thinking(),
    })
}

fn cells(set: u64) -> Vec<usize> {
    Bits([set]).indices().collect()
}

fn blocks(blocks: Blocks) -> Value {
    json!({"cells": cells(blocks.cells), "jewels": cells(blocks.jewels), "extent": blocks.extent()})
}

pub(super) fn blast(game: &Game) -> Value {
    let (table, place) = (&game.table, game.place());
    // For each piece and each corner at which it fits: the cells that it would clear there.
    let landings = table.tray.iter().zip(table.fits).map(|(piece, fits)| {
        let clears = |at: usize| {
            cells(crate::human::blast::full_lines(table.board.cells | piece.cells << at))
        };
        serde_json::Map::from_iter(
            cells(fits).into_iter().map(|at| (at.to_string(), clears(at).into())),
        )
    });
    json!({
        "board": blocks(table.board),
        "tray": table.tray.map(blocks),
        "landings": Vec::from_iter(landings),
        "offer": table.offer,
        "safe": table.is_safe,
        "score": table.score,
        "combo": table.combo,
        "revives": table.revives,
        "level": table.level,
        "mood": table.mood(),
        "clears": table.all_clears,
        "to_level": table.points_to_next_level(),
        "statistics": game.statistics,
        "best": game.records.best,
        "opening": game.records.opening,
        "locks": Vec::from_iter((0..WORLDS.len()).map(|world| game.records.lock_of(world))),
        "world": {"index": place.world, "name": place.name(), "colors": place.colors(), "stage": place.stage, "to_next": place.lines_to_next},
        "is_opening": game.is_opening(),
        "over": game.is_over(),
        "bot": game.session.has_bot(),
    })
}

pub(super) fn effects(action: Action, effects: Option<Effects>) -> Value {
    let told = |e: Effects| json!({"action": action, "cleared": cells(e.cleared), "points": e.points, "banner": e.banner});
    json!({"effects": effects.map(told)})
}
