use serde_json::{Value, json};

use super::*;
use crate::player::Player;
use crate::testing::player;

struct Page(ClientSession);

impl Page {
    fn open(player: &Player, game: &str, mode: &str) -> (Self, Value) {
        let mut page = Self(ClientSession::new(player, None));
        let view = page.call(json!({"do": "start", "game": game, "mode": mode, "resumes": true}));
        (page, view)
    }

    fn try_call(&mut self, call: Value) -> bitgym_gym::Result<Value> {
        self.0.handle(serde_json::from_value(call).unwrap())
    }

    fn call(&mut self, call: Value) -> Value {
        self.try_call(call).unwrap()
    }

    fn press(&mut self, keys: &str) -> Value {
        let press = |key| self.call(json!({"do": "key", "key": key, "event": "down"}));
        keys.split(' ').map(press).fold(Value::Null, |_, view| view)
    }

    /// Makes the first move that is legal.
    fn make_a_move(&mut self) -> Value {
        let view = self.call(json!({"do": "update"}));
        let Some(landings) = view["landings"].as_array() else {
            let mut moved =
                ["space", "up", "right", "down", "left"].into_iter().map(|it| self.press(it));
            return moved.find(|it| it["steps"] != view["steps"]).unwrap();
        };
        let first =
            |(slot, all): (usize, &Value)| Some((slot, all.as_object()?.keys().next()?.clone()));
        let (slot, cell) = landings.iter().enumerate().find_map(first).unwrap();
        self.call(json!({"do": "place", "slot": slot, "cell": cell.parse::<u8>().unwrap()}))
    }
}

#[test]
fn a_game_in_any_mode_is_still_there_after_a_reload() {
    let player = player();
    for entry in crate::MenuEntry::all(&player) {
        for mode in entry.modes.iter().map(|it| it.mode) {
            let (mut page, _) = Page::open(&player, entry.game, mode);
            let moved = page.make_a_move();
            page.0.leave().unwrap();
            let (_, again) = Page::open(&player, entry.game, mode);
            let position =
                |view: &Value| ["steps", "sprites", "board", "tray"].map(|it| view[it].clone());
            assert_eq!(position(&again), position(&moved), "{} {mode}", entry.game);
        }
    }
}

#[test]
fn no_key_but_restart_throws_an_attempt_away() {
    let (mut page, _) = Page::open(&player(), "Lava", "campaign");
    page.make_a_move();
    let steps = ["p", "n", "b", "r"].map(|key| page.press(key)["steps"].clone());
    assert_eq!(steps, [1, 0, 1, 0]);
}

#[test]
fn help_in_the_daily_challenge_is_announced_first_and_outlasts_a_reload() {
    let player = player();
    let (mut page, _) = Page::open(&player, "Sokoban", "daily");
    page.make_a_move();
    let warned = page.press("u");
    assert!(warned["warning"].is_string() && warned["steps"] == 1 && warned["note"].is_null());
    assert_eq!(page.press("u")["note"], "Not ranked: you had help.");
    assert!(page.press("r")["note"].is_null(), "an undo costs only its own attempt");
    assert!(page.press("h")["warning"].is_string());
    assert!(page.press("h")["message"].as_str().unwrap().starts_with("Hint"));
    let (mut again, view) = Page::open(&player, "Sokoban", "daily");
    assert!(view["note"].is_string() && again.press("r")["note"].is_string());
}

#[test]
fn the_bot_costs_a_game_of_blast_its_record_only_after_a_warning() {
    let (mut page, _) = Page::open(&player(), "Blast", "classic");
    page.make_a_move();
    let bot = json!({"do": "bot", "kind": "usual"});
    let warned = page.call(bot.clone());
    assert!(warned["warning"].is_string() && warned["bot"].is_null());
    page.call(bot);
    let moved = page.call(json!({"do": "update"}));
    assert!(moved["note"].is_string() && moved["sets_records"] == false);
}

#[test]
fn a_stale_page_neither_wipes_nor_plays_on_a_game_that_has_gone_on() {
    let player = player();
    for (game, call) in [
        ("Blast", json!({"do": "new_game"})),
        ("Lava", json!({"do": "key", "key": "r", "event": "down"})),
    ] {
        let [mut fresh, mut stale] = [(); 2].map(|()| Page::open(&player, game, "").0);
        fresh.make_a_move();
        let view = stale.call(call);
        assert!(view["notice"].is_string() && view["steps"] == 1, "{game}");
    }
}

#[test]
fn a_stale_page_wipes_nothing_by_taking_help_or_by_drawing() {
    let player = player();
    let [mut fresh, mut stale] = [(); 2].map(|()| Page::open(&player, "Sokoban", "daily").0);
    fresh.make_a_move();
    (0..2).for_each(|_| _ = stale.call(json!({"do": "compare"})));
    let view = Page::open(&player, "Sokoban", "daily").1;
    assert!(view["steps"] == 1 && view["note"].is_string());

    for page in [&mut fresh, &mut stale] {
        page.call(json!({"do": "edit", "game": "Sokoban"}));
    }
    let paint = |x| json!({"do": "change", "change": "paint", "cells": [[x, 0]], "brush": [0, 1], "goes_on": false});
    let drawn = fresh.call(paint(0));
    let view = stale.call(paint(1));
    assert!(view["notice"].is_string() && view["things"] == drawn["things"]);
}

#[test]
fn an_import_does_not_wipe_the_record_of_help() {
    let player = player();
    let (mut page, _) = Page::open(&player, "Sokoban", "daily");
    page.make_a_move();
    let before = page.call(json!({"do": "export"}));
    page.press("h h");
    import(&mut page, before["text"].as_str().unwrap()).unwrap();
    assert!(Page::open(&player, "Sokoban", "daily").1["note"].is_string());
}

#[test]
fn every_campaign_level_shows_its_tip_and_a_loss_keeps_its_reason() {
    let player = player();
    assert!(Page::open(&player, "Castle", "campaign").1["tip"].as_str().unwrap().contains(':'));
    let (mut page, view) = Page::open(&player, "Lava", "campaign");
    assert_eq!(view["title"], "Level 1 of 21");
    let mut views =
        ["a s w w", "s w", "s w", "s w", "s w"].into_iter().map(|keys| page.press(keys));
    views.find(|view| view["status"] == "lost").unwrap();
    assert_eq!(page.call(json!({"do": "update"}))["message"], "You lost: caught by the lava.");
}

const BACKUP: &str = include_str!("../../fixtures/v1-saves.json");

fn import(page: &mut Page, file: &str) -> bitgym_gym::Result<Value> {
    page.try_call(json!({"do": "import", "text": file}))
}

#[test]
fn a_backup_of_version_1_brings_stars_attempts_and_drafts() {
    let player = player();
    let mut page = Page(ClientSession::new(&player, None));
    import(&mut page, &format!("\u{feff}{}", BACKUP.replace('\n', "\r\n"))).unwrap();
    let exported = page.call(json!({"do": "export"}));
    let read = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(read(exported["text"].as_str().unwrap()), read(BACKUP));
    assert_eq!(page.call(json!({"do": "menu", "system": "en"}))["games"][0]["stars"][0], 3);
    let (_, view) = Page::open(&player, "Sokoban", "campaign");
    assert_eq!([&view["level"], &view["steps"]], [1, 1]);
    page.call(json!({"do": "edit", "game": "Sokoban"}));
    assert_eq!(page.call(json!({"do": "update"}))["finding"]["text"], "This can be won. Par is 2.");
}

#[test]
fn a_backup_that_is_refused_changes_nothing() {
    let mut page = Page(ClientSession::new(&player(), None));
    let empty = page.call(json!({"do": "export"}));
    for (file, cause) in [
        (BACKUP[..BACKUP.len() / 2].into(), "damaged"),
        (BACKUP.replace("\"bitgym_saves\": 1", "\"bitgym_saves\": 2"), "newer"),
        (BACKUP.replace("sokoban-v0-edit", "../sokoban-v0-edit"), "newer"),
        (" ".repeat(2 << 20), "over 1 MiB"),
    ] {
        assert!(import(&mut page, &file).unwrap_err().to_string().contains(cause));
        assert_eq!(page.call(json!({"do": "export"})), empty);
    }
}
