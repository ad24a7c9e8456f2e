//! Each rule on a small position.

use bitgym_gym::{Action, Env, Status};
use serde_json::{Value, json};

use crate::{env_on, on, position};

const ACCEPT: Action = 192;
const DECLINE: Action = 193;

/// A board on which only a single cell fits, with four runs of gaps in every line.
const CHEQUERED: [&str; 8] = [
    "#.#.#.#.", ".#.#.#.#", "#.#.#.#.", ".#.#.#.#", "#.#.#.#.", ".#.#.#.#", "#.#.#.#.", ".#.#.#.#",
];

fn at(slot: Action, x: Action, y: Action) -> Action {
    64 * slot + 8 * y + x
}

fn play(position: &Value, actions: &[Action]) -> Box<dyn Env> {
    let mut env = env_on(position);
    assert!(actions.iter().all(|&action| !env.step(action).unwrap().illegal));
    env
}

fn fields<const K: usize>(env: &dyn Env, names: [&str; K]) -> Value {
    names.map(|name| env.describe()[name].clone()).into()
}

#[test]
fn the_rule_sheets_examples() {
    let score = |rows: &[&str], dot| {
        play(&position(rows, &[dot, "#"], json!({})), &[at(0, 7, 7)]).episode().score
    };
    assert_eq!(score(&["#.......", "#######."], "#"), Some(129));
    assert_eq!(score(&["#######."], "#"), Some(685));
    assert_eq!(score(&["#######."], "*"), Some(935));
}

#[test]
fn a_row_and_a_column_clear_together_and_their_jewel_pays_once() {
    let mut rows = [".......#"; 8];
    (rows[0], rows[7]) = ("#......#", "#######.");
    let (_, events) =
        env_on(&position(&rows, &["*", "#"], json!({"combo": 2}))).step_with_events(63).unwrap();
    let cleared =
        json!({"event": "cleared", "rows": [7], "columns": [7], "combo": 3, "points": 576});
    assert_eq!(events[1..], [cleared, json!({"event": "jewel", "at": [7, 7], "points": 576})]);
}

#[test]
fn the_all_clear_multiplier_stops_at_six() {
    let score = |before| {
        play(&position(&["#######."], &["#", "#"], json!({"all_clears": before})), &[63])
            .episode()
            .score
    };
    assert_eq!([2, 3, 9].map(score), [5, 6, 6].map(|times| Some(1 + times * 128 + 300)));
}

#[test]
fn each_level_gained_gives_a_revive() {
    let env =
        play(&position(&["#######."], &["#", "#"], json!({"score": 9_999, "combo": 99})), &[63]);
    assert_eq!(fields(env.as_ref(), ["score", "level", "revives"]), json!([34_444, 3, 3]));
    let level =
        |score| env_on(&position(&[], &["#"], json!({"score": score}))).describe()["level"].clone();
    assert_eq!([0, 9_999, 10_000, 29_999, 30_000].map(level), [1, 1, 2, 2, 3].map(Value::from));
}

#[test]
fn a_combo_of_ten_can_be_saved_and_nothing_is_dealt_meanwhile() {
    let last_piece = |more| position(&[], &["#"], more);
    let asked = play(&last_piece(json!({"combo": 10})), &[0]);
    assert_eq!(fields(asked.as_ref(), ["offer", "tray"]), json!(["combo", [null, null, null]]));
    assert_eq!(asked.legal_actions(), [ACCEPT, DECLINE]);
    let after = |more, actions: &[Action]| {
        fields(play(&last_piece(more), actions).as_ref(), ["combo", "revives", "round"])
    };
    assert_eq!(after(json!({"combo": 10}), &[0, ACCEPT]), json!([10, 0, 2]));
    assert_eq!(after(json!({"combo": 10}), &[0, DECLINE]), json!([0, 1, 2]));
    assert_eq!(after(json!({"combo": 9}), &[0]), json!([0, 1, 2]));
    assert_eq!(after(json!({"combo": 10, "revives": 0}), &[0]), json!([0, 0, 2]));
    assert_eq!(after(json!({"combo": 10, "cleared": true}), &[0]), json!([10, 1, 2]));
}

#[test]
fn a_revive_fills_the_first_row_that_three_pieces_can_else_a_column() {
    let tray = |rows: &[&str]| {
        play(&position(rows, &["###/###/###"], json!({})), &[ACCEPT]).describe()["tray"].clone()
    };
    let mut rows = CHEQUERED;
    rows[2] = ".#..#...";
    assert_eq!(tray(&rows), json!(["#", "##", "###"]));
    rows[2] = "#.......";
    assert_eq!(tray(&rows).as_array().unwrap()[..2], ["#####", "##"]);
    // Two equal rows together leave four runs in each row, and only three in the first column.
    rows = [0, 1, 1, 0, 1, 0, 1, 0].map(|y| CHEQUERED[y]);
    assert_eq!(tray(&rows), json!(["#/#", "#", "#"]));
    assert_eq!(tray(&CHEQUERED)[0], "#.#.#.#");
}

#[test]
fn a_game_ends_when_the_offer_is_declined_or_cannot_be_made() {
    let stuck = |more| position(&CHEQUERED, &["#", "##"], more);
    let status = |more, actions: &[Action]| play(&stuck(more), actions).episode().status;
    assert_eq!(status(json!({}), &[1]), Status::Playing);
    assert_eq!(status(json!({}), &[1, DECLINE]), Status::Lost);
    assert_eq!(status(json!({"revives": 0}), &[1]), Status::Lost);
    let revived = play(&stuck(json!({"combo": 4, "score": 70})), &[1, ACCEPT]);
    assert_eq!(fields(revived.as_ref(), ["score", "combo", "revives"]), json!([71, 4, 0]));

    let mut env = on(&stuck(json!({}))).option("revives", false).build().unwrap().env(0);
    assert!(env.step(ACCEPT).unwrap().illegal && env.step(1).unwrap().terminated());
    assert_eq!(env_on(&env.describe()).legal_actions(), [ACCEPT, DECLINE]);
    let stuck_at_once = env_on(&position(&CHEQUERED, &["##"], json!({"revives": 0})));
    assert_eq!(stuck_at_once.episode().status, Status::Lost);
}

#[test]
fn a_placement_pays_one_and_an_answer_nothing() {
    let mut env = env_on(&position(&CHEQUERED, &["#", "##"], json!({})));
    assert_eq!([1, ACCEPT].map(|action| env.step(action).unwrap().reward), [1.0, 0.0]);
}

#[test]
fn each_feature_holds_what_its_name_says() {
    let more = json!({"score": 12_500, "combo": 7, "revives": 5, "round": 9, "all_clears": 3, "cooldown": 1});
    let mut env = env_on(&position(&CHEQUERED, &["##"], more));
    let names = Vec::from_iter(env.task().spaces().layout.features.iter().map(|f| f.name));
    let named = names.into_iter().zip(env.observe().features.map(|&value| value as u32));
    let expected = json!({"combo": 7, "revives": 5, "round": 4, "all_clears": 3, "cleared": 0, "cooldown": 1,
        "offer_revive": 1, "offer_combo": 0, "level": 2, "points_to_level": 17_500});
    assert_eq!(Value::from_iter(named), expected);
}

#[test]
fn the_largest_numbers_do_not_overflow() {
    let most = 1_000_000;
    let more = json!({"score": 1_000_000_000_000_000u64, "combo": most, "revives": most, "all_clears": most, "round": most});
    let mut env = play(&position(&["*******."], &["*"], more), &[63]);
    let one_move = env.episode().score.unwrap() - 1_000_000_000_000_000;
    assert_eq!(one_move, 1 + (6 + 8) * 8 * (10 * (most + 1) + 6) + 300);
    env.restore(&env.snapshot()).unwrap();
    // Ten lines and 64 jewels a move, at twice that combo, for the longest time limit there is.
    let steps = i64::from(bitgym_gym::Spec::MAX_STEPS);
    assert!(
        (one_move * 2 * 10 * 70 / 14).checked_mul(steps).is_some_and(|gain| gain < i64::MAX / 4)
    );
}
