//! Spark through the commands that every game shares.

use serde_json::json;

use crate::common::{Sandbox, column};

const GOOD: &str = "seconds: 3\nS./\n..o\n";

#[test]
fn check_says_yes_no_or_unknown_and_never_repairs() {
    let (lost, late) = ("S.o\n###\no..\n", "seconds: 1\nS...........o\n");
    let sandbox = Sandbox::with(&[("good.txt", GOOD), ("lost.txt", lost), ("late.txt", late)]);
    let line = sandbox.summary("check spark good.txt");
    assert!(line["ok"] == true && line["par"] == 3 && line["par_kind"] == "best_known");
    let said = sandbox.run("check spark lost.txt").exits(1).stdout;
    assert!(
        said.contains("the particle at (0, 2) is stranded") && said.contains("o..   !.."),
        "{said}"
    );
    let line = sandbox.run("check spark late.txt --json").exits(3).lines().remove(0);
    assert!(line["ok"] == false && line["result"] == "unknown");
}

#[test]
fn a_board_that_cannot_be_read_is_bad_input() {
    let sandbox = Sandbox::with(&[("via.txt", "S.o\n.4.\n"), ("odd.txt", "S.o\n..x\n")]);
    sandbox.refuses("check spark via.txt", "via.txt:2:2: via `4` has no twin");
    sandbox.refuses("check spark odd.txt", "odd.txt:2:3: unknown character `x`");
    sandbox.refuses("trace spark -o stage=31", "`stage` must be a whole number from 1 to 30");
}

#[test]
fn a_witness_can_be_traced() {
    let sandbox = Sandbox::with(&[("good.txt", GOOD)]);
    assert_eq!(sandbox.summary("solve spark good.txt")["actions"], json!([4, 1, 0]));
    let lines = sandbox.json("trace spark --level good.txt --actions faster,flip,wait");
    assert_eq!(column(&lines, "reward"), json!([0.0, 0.0, 0.0, 0.3]));
    assert_eq!(lines[3]["status"], "won");
}

#[test]
fn a_run_is_written_checked_scored_recorded_verified_and_drawn() {
    let sandbox = Sandbox::with(&[]);
    let made = sandbox.summary("generate spark -o stage=18 --count 1 --out chase");
    assert!(made["par"].is_null() && sandbox.summary("check spark chase")["par"].is_null());
    let line = sandbox.summary("eval spark -o mode=run --agent solver --episodes 2 --record a.bgr");
    assert!(line["win_rate"] == 1.0 && line["mean_excess"] == 0.0);
    assert_eq!(sandbox.summary("replay verify a.bgr")["episodes"], 2);
    sandbox.json("replay render a.bgr --out a.png");
}
