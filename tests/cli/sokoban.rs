//! Sokoban's collections and solutions, data sets, and the cache of pars.

use serde_json::json;

use crate::common::{Sandbox, column, json_lines};

const SET: &str = "; Row\n@-$-.\n\n; Corner\n$-@.\n\n; Long\n@---$--.\n";

#[test]
fn each_level_of_a_file_is_solved_and_its_lurd_is_read_back() {
    let sandbox = Sandbox::with(&[("set.sok", SET)]);
    let lines = json_lines(&sandbox.run("solve sokoban set.sok --json").exits(1).stdout);
    assert_eq!(column(&lines, "file"), json!(["set.sok#Row", "set.sok#Corner", "set.sok#Long"]));
    assert_eq!(column(&lines, "lurd"), json!(["rRR", null, "rrrRRR"]));
    let trace = sandbox.json("trace sokoban --level set.sok#long --actions rrrRRR");
    assert_eq!(trace[6]["status"], "won");
}

#[test]
fn a_level_that_is_too_large_is_named_and_the_rest_is_played() {
    let sandbox = Sandbox::with(&[("set.sok", &format!("{SET}\n; Hall\n@$.{}", "-".repeat(30)))]);
    let ran = sandbox.run("eval sokoban --level set.sok --agent solver --episodes 3").exits(0);
    assert!(ran.stdout.contains("3 given levels"), "{}", ran.stdout);
    ran.says("set.sok:11:1: level `Hall`: the level is 33x1");
}

#[test]
fn a_file_of_a_data_set_has_its_time_limit() {
    let (hall, wall) = ("-".repeat(30), "#".repeat(31));
    let winding = format!("@-{hall}\n{wall}-\n--{hall}\n-{wall}\n--{hall}\n{wall}-\n.${hall}");
    let files = ["set/train/a.txt", "set/test/a.txt", "a.txt"].map(|name| (name, &*winding));
    let sandbox = Sandbox::with(&files);
    let lines = sandbox.json("check sokoban set/test/a.txt a.txt");
    assert_eq!(column(&lines, "par"), json!([129, 129]));
    assert_eq!(column(&lines, "over_limit"), json!([true, false]));
}

#[test]
fn pars_are_found_once_and_then_known_to_every_command() {
    let sandbox = Sandbox::with(&[("set/test/a.txt", SET)]);
    let on_set = "sokoban --dataset set -o split=test -o max_steps=5";
    let par =
        || sandbox.json(&format!("trace {on_set} -o num_levels=1 --actions r"))[0]["par"].clone();
    assert_eq!(par(), json!(null));
    let ran = sandbox.run(&format!("pars {on_set}")).exits(1);
    ran.says("set/all/test/a#Corner cannot be won").says("a#Long has par 6, above the time limit");
    assert_eq!(par(), json!(3));
    let again =
        json_lines(&sandbox.run(&format!("pars {on_set} --json")).exits(1).stdout).remove(0);
    assert_eq!([&again["with_par"], &again["over_limit"], &again["solved_now"]], [2, 1, 0]);
}

#[test]
fn a_cache_of_version_1_is_read() {
    let sandbox = Sandbox::with(&[("set.sok", SET)]);
    std::fs::create_dir_all(sandbox.path("cache/bitgym/pars")).unwrap();
    sandbox.write(
        "cache/bitgym/pars/Sokoban-v0-2d06800538d394c2",
        include_bytes!("../fixtures/v1.pars"),
    );
    let line = sandbox.run("pars sokoban --level set.sok --json").exits(1).lines().remove(0);
    assert_eq!([&line["mean_par"], &line["solved_now"]], [&json!(4.5), &json!(0)]);
}
