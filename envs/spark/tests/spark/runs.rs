//! Lives, and the way from board to board.

use bitgym_gym::{Budget, Status};
use serde_json::json;

use crate::{history, level, run_on, spark};

#[test]
fn a_hit_sends_all_sparks_back_and_leaves_the_board_the_score_and_the_clock() {
    let mut env = run_on("drone: 4,0,left|So....#o");
    assert_eq!(history(env.as_mut(), "..", "lives"), json!([3, 2]));
    let state = env.describe();
    let fields = ["position", "board", "score", "clock", "window", "safe_ticks"];
    let expected =
        [json!([0, 0]), json!(["S/....#o"]), json!(10), json!(3580), json!(0), json!(120)];
    assert_eq!(fields.map(|field| state[field].clone()), expected);
    assert_eq!(state["sparks"][0]["position"], json!([4, 0]));
}

#[test]
fn the_120_ticks_after_a_hit_are_safe_and_the_third_hit_ends_the_run() {
    let mut env = run_on("drone: 0,0,up|S#o");
    let lives = history(env.as_mut(), &".".repeat(27), "lives");
    assert_eq!([0, 12, 13, 25, 26].map(|step| lives[step].clone()), [2, 2, 1, 1, 0]);
    assert_eq!(env.episode().status, Status::Lost);
}

#[test]
fn time_costs_a_life_and_moves_on_but_not_in_a_bonus_stage() {
    let stuck = "seconds: 1|S#o";
    let mut env = run_on(&format!("{stuck}|---|bonus: yes|{stuck}|---|seconds: 2|So"));
    let lives = history(env.as_mut(), &".".repeat(15), "lives");
    assert_eq!([5, 6, 14].map(|step| lives[step].clone()), [3, 2, 2]);
    assert_eq!((env.episode().status, env.episode().score), (Status::Won, Some(10 + 10)));

    let mut env = run_on(&format!("So|---|{stuck}"));
    history(env.as_mut(), &".".repeat(8), "lives");
    assert_eq!(env.episode().status, Status::Lost, "the last board must be cleared");
}

#[test]
fn a_new_board_starts_afresh_but_for_the_score() {
    let mut env = run_on("seconds: 2|hunter: 5,2|S....o|######|#####.|---|S#o");
    history(env.as_mut(), "t+fi", "score");
    let (state, fresh) = (env.describe(), run_on("S#o").describe());
    assert_eq!(state["score"], 20);
    for field in ["speed", "phase", "charge", "teleports", "clock", "chain", "window"] {
        assert_eq!(state[field], fresh[field], "{field}");
    }
}

#[test]
fn several_boards_need_the_mode() {
    let error = spark().levels(vec![level("So|---|So")]).build().unwrap_err().to_string();
    assert!(error.ends_with("a run of 2 boards needs `mode=run`"), "{error}");
}

#[test]
fn a_generated_run_brings_in_its_parts_one_at_a_time_and_is_won_at_par() {
    let task = spark().options([("mode", "run"), ("split", "test")]).build().unwrap();
    assert_eq!((task.max_steps(), task.options().get("difficulty")), (20_000, None));
    let mut env = task.env(0);
    let (mut stages, witness) = (vec![env.describe()], env.solve(&Budget::default(), 0));
    for action in witness.actions {
        let (_, events) = env.step_with_events(action).unwrap();
        stages.extend(events.iter().filter(|e| e["event"] == "next_board").map(|_| env.describe()));
    }
    assert_eq!((env.episode().excess(), &env.describe()["lives"]), (Some(0), &json!(3)));
    let first = |field: &str, parts: &[&str]| {
        let has =
            |stage: &&serde_json::Value| parts.iter().any(|p| stage[field].to_string().contains(p));
        stages.iter().find(has).unwrap()["stage"].clone()
    };
    let cells = [&["#"][..], &["^", ">", "v", "<"], &["1"], &["C"]].map(|p| first("board", p));
    let sparks = ["drone", "hunter", "arc", "gold"].map(|kind| first("sparks", &[kind]));
    assert_eq!((json!(cells), json!(sparks)), (json!([2, 4, 7, 8]), json!([5, 10, 11, 18])));
    assert_eq!(stages.len(), 30);
    for bonus in stages.iter().skip(2).step_by(3) {
        let is_chase = bonus["sparks"][0]["kind"] == "gold";
        assert!(
            is_chase || bonus["sparks"] == json!([]) && bonus["particles"].as_u64() >= Some(16)
        );
    }
}

#[test]
fn only_one_option_may_choose_the_boards() {
    let error = spark().options([("stage", "4"), ("recipe", "ARC LIGHT")]).build().unwrap_err();
    assert!(error.to_string().starts_with("`stage=4` and `recipe=arc_light` each choose"));
}
