//! Blast through the commands that every game shares.

use serde_json::json;

use crate::common::{Sandbox, column, fields};

const PHONE: &str = "\
........\n........\n........\n........\n........\n........\n###...##\n###...##\n\n###  ##\n###  ##\n";

#[test]
fn solve_draws_the_moves_of_a_typed_position() {
    let sandbox = Sandbox::with(&[("phone.txt", PHONE)]);
    let line = sandbox.summary("solve blast phone.txt");
    assert_eq!(fields(&line, &["result", "placed", "lines"]), json!(["solved", 2, 2]));
    let words = sandbox.run("solve blast phone.txt -o reward=score").exits(0).stdout;
    let first = "1. piece 1 at row 7, column 4, clearing 2 lines\n    1 2 3 4 5 6 7 8\n";
    assert!(words.contains(first) && words.contains("  8 # # # @ @ @ # # <\n"), "{words}");
}

#[test]
fn a_faulty_position_is_refused_with_its_place_and_cause() {
    let files = [
        PHONE.replacen("###...##", "########", 1),
        PHONE.replacen("###...##", "###..##", 1),
        PHONE.replace("###  ", "######  "),
    ];
    let sandbox =
        Sandbox::with(&[("full", &files[0]), ("ragged", &files[1]), ("large", &files[2])]);
    sandbox.refuses("solve blast full", "full:7:1: row 7 of the board is full");
    sandbox.refuses("trace blast --level ragged", "ragged:7:1: this row of the board is 7 wide");
    sandbox.refuses("check blast large", "large:10:1: this piece is too large");
    sandbox.refuses("generate blast --count 1 --out x", "Blast-v0 has no levels");
}

#[test]
fn trace_plays_a_position_and_its_states_are_positions() {
    let sandbox = Sandbox::with(&[]);
    let lines = sandbox.json("trace blast --level opening --actions 51,192");
    assert_eq!(column(&lines, "reward"), json!([0.0, 1.0, 0.0]));
    assert_eq!(column(&lines, "score"), json!([0, 1074, 1074]));
    sandbox.write("next.json", lines[2]["state"].to_string());
    assert_eq!(sandbox.summary("trace blast --level next.json")["state"], lines[2]["state"]);
}

#[test]
fn games_are_scored_recorded_verified_and_drawn() {
    let sandbox = Sandbox::with(&[]);
    let play = |agent: &str| {
        sandbox.summary(&format!(
            "eval blast -o max_steps=90 --agent {agent} --episodes 10 --record {agent}.bgr"
        ))
    };
    let (random, solver) = (play("random"), play("solver"));
    assert!(solver["win_rate"].is_null() && solver["mean_excess"].is_null());
    assert_eq!(solver["mean_length"], 90.0);
    assert!(solver["mean_score"].as_f64() > random["mean_score"].as_f64());
    assert_eq!(sandbox.summary("replay verify solver.bgr")["steps"], 900);
    sandbox.json("replay render random.bgr");
}

#[test]
fn a_game_that_is_over_from_the_start_is_an_episode_of_no_steps() {
    let stuck = "#.#.#.#.\n.#.#.#.#\n".repeat(4) + "##\nrevives: 0";
    let sandbox = Sandbox::with(&[("stuck.txt", &stuck)]);
    assert_eq!(
        column(&sandbox.json("trace blast --level stuck.txt --actions 0"), "status"),
        json!(["lost"])
    );
    assert_eq!(sandbox.summary("solve blast stuck.txt")["placed"], 0);
    sandbox.json("eval blast --level stuck.txt --agent solver --episodes 2 --record a.bgr");
    assert_eq!(sandbox.summary("replay verify a.bgr")["steps"], 0);
}
