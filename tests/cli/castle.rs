//! Castle through the commands that every game shares.

use serde_json::json;

use crate::common::{Sandbox, column, fields};

const GOOD: &str = "#########\n#Sa.A.PX#\n#########\n";
const OWN_KEY: &str = "#########\n#S.A.aPX#\n#########\n";
const REASON: &str = "door A at (3, 1) guards its own key";

#[test]
fn check_reports_a_good_plan_and_solve_gives_its_par() {
    let sandbox = Sandbox::with(&[("good.txt", GOOD)]);
    let line = sandbox.summary("check castle good.txt");
    let names = ["ok", "width", "height", "prisoners", "keys", "dead_doors", "par", "par_kind"];
    let expected = json!([true, 9, 3, 1, 1, [], 7, "lower_bound"]);
    assert_eq!(fields(&line, &names), expected);
    assert_eq!(sandbox.summary("solve castle good.txt")["actions"], json!([1; 7].to_vec()));
    let lines = sandbox.json("trace castle --level good.txt --actions 1,1,1,1,1,1,1");
    assert_eq!(column(&lines, "reward"), json!([0.0, 0.25, 0.0, 0.0, 0.0, 0.0, 0.5, 1.5]));
}

#[test]
fn a_rejected_plan_is_drawn_by_check_and_refused_everywhere_else() {
    let sandbox = Sandbox::with(&[("bad.txt", OWN_KEY)]);
    let line = sandbox.run("check castle bad.txt --json").exits(1).lines().remove(0);
    assert!(line["ok"] == false && line["reason"].as_str().unwrap().starts_with(REASON));
    assert_eq!((&line["cut_off"][0], &line["dead_doors"]), (&json!([3, 1]), &json!([[3, 1]])));
    for command in [
        "check castle bad.txt",
        "solve castle bad.txt",
        "trace castle --level bad.txt",
        "eval castle --level bad.txt --agent random",
        "bench castle --level bad.txt",
        "play castle --level bad.txt",
    ] {
        let ran = sandbox.run(command).exits(1);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains(REASON) && said.contains("#S.A.aPX#   #S.!!!!!#"), "{said}");
    }
}

#[test]
fn a_plan_that_cannot_be_read_is_bad_input() {
    let sandbox = Sandbox::with(&[("two.txt", &GOOD.replace('P', "S"))]);
    sandbox.refuses("check castle two.txt", "two.txt:2:7: a second entrance");
    sandbox.refuses("trace castle -o view=16", "`view` must be a whole number from 1 to 15");
}

#[test]
fn a_plan_is_ok_even_if_its_par_is_out_of_reach() {
    let crowd =
        "P..#.P.P#...P..P\n.#P...#.P.P..#..\n..P.P..P...#P..P\n".repeat(5) + "S..............X\n";
    let sandbox = Sandbox::with(&[("crowd.txt", &crowd)]);
    let line = sandbox.summary("check castle crowd.txt --memory 1MB");
    assert!(line["ok"] == true && line["par"].is_null());
    sandbox.run("solve castle crowd.txt --memory 1MB").exits(3);
}

#[test]
fn raids_under_a_view_are_scored_recorded_verified_and_drawn() {
    let sandbox = Sandbox::with(&[]);
    let line = sandbox.summary("eval castle --agent solver --episodes 20");
    assert!(line["win_rate"] == 1.0 && line["mean_excess"].as_f64() > Some(0.0));
    sandbox.refuses("eval castle -o view=3 --agent solver", "the solver uses the whole state");
    let line = sandbox.summary("eval castle -o view=3 --agent random --episodes 20 --record a.bgr");
    assert_eq!(line["options"]["view"], "3");
    assert_eq!(sandbox.summary("replay verify a.bgr")["episodes"], 20);
    sandbox.json("replay render a.bgr");
}
