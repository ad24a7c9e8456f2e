//! Several files as the input of each `replay` command.

use serde_json::{Value, json};

use crate::common::server::Server;
use crate::common::{Sandbox, column, json_lines};

/// `a.bgr` has 30 random episodes and `b.bgr` has 4 by the solver. `cut.bgr` is `b.bgr` truncated.
fn with_recordings() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.json("eval lava --agent random --episodes 30 --record a.bgr");
    sandbox.json("eval lava --agent solver --episodes 4 --record b.bgr");
    let whole = sandbox.read("b.bgr");
    sandbox.write("cut.bgr", &whole[..whole.len() - 30]);
    sandbox
}

fn file_and_number(lines: &[Value], number: &str) -> Vec<String> {
    lines
        .iter()
        .map(|line| format!("{} {}", line["file"].as_str().unwrap(), line[number]))
        .collect()
}

#[test]
fn info_counts_filters_and_sorts_over_all_files() {
    let sandbox = with_recordings();
    let summary = sandbox.summary("replay info a.bgr b.bgr");
    assert_eq!(column(summary["groups"].as_array().unwrap(), "episodes"), json!([30, 4]));
    assert_eq!(summary["bytes"], sandbox.read("a.bgr").len() + sandbox.read("b.bgr").len());
    assert_eq!(sandbox.summary("replay info a.bgr")["episodes"], 30);

    let list = |flags: &str| sandbox.json(&format!("replay info b.bgr a.bgr {flags}"));
    assert_eq!(
        file_and_number(&list("--count 6")[3..], "episode"),
        ["b.bgr 3", "a.bgr 0", "a.bgr 1"]
    );
    assert_eq!(file_and_number(&list("--player random --count 1"), "episode"), ["a.bgr 0"]);
    let mut steps = Vec::from_iter(list("--list").iter().map(|line| line["steps"].as_u64()));
    steps.sort();
    assert_eq!(column(&list("--sort shortest --list"), "steps"), json!(steps));
    assert!(sandbox.summary("replay info a.bgr --count 1").get("file").is_none());

    sandbox.refuses("replay info a.bgr b.bgr --episode 1", "within a file");
    sandbox.refuses("replay info a.bgr ./a.bgr", "the same file");
    sandbox.refuses("replay info a.bgr none.bgr --list", "cannot open none.bgr");
}

#[test]
fn a_cut_file_is_named_and_does_not_stop_the_others() {
    let sandbox = with_recordings();
    let listed = sandbox.run("replay info cut.bgr a.bgr --list --json").exits(2);
    assert!(listed.lines().len() == 34 && listed.stderr.contains("cut.bgr: cut short"));
    let verified =
        sandbox.run("replay verify cut.bgr a.bgr b.bgr --json").exits(1).lines().remove(0);
    assert_eq!(column(verified["files"].as_array().unwrap(), "ok"), json!([false, true, true]));
    assert!(verified["ok"] == false && verified["episodes"] == 34);
    let verified = sandbox.run("replay verify none.bgr a.bgr --json").exits(2).lines().remove(0);
    assert!(verified["episodes"] == 30 && verified["files"][0]["error"].is_string());

    assert_eq!(sandbox.summary("replay render cut.bgr a.bgr --count 6 --out a.png")["episodes"], 6);
    let saved = sandbox.summary("replay recover cut.bgr a.bgr --out all.bgr");
    assert_eq!(column(saved["files"].as_array().unwrap(), "closed"), json!([false, true]));
    assert_eq!(sandbox.summary("replay verify all.bgr")["episodes"], 34);
}

#[test]
fn an_export_numbers_the_episodes_anew_and_says_where_each_is_from() {
    let sandbox = with_recordings();
    sandbox.json("replay export b.bgr a.bgr --count 6 --out data");
    let lines = json_lines(&sandbox.text("data/episodes.jsonl"));
    let csv = sandbox.text("data/episodes.csv");
    assert_eq!(column(&lines, "episode"), json!([0, 1, 2, 3, 4, 5]));
    assert_eq!(file_and_number(&lines[3..], "file_episode"), ["b.bgr 3", "a.bgr 0", "a.bgr 1"]);
    assert!(csv.contains(",file,file_episode\n") && csv.ends_with(",a.bgr,1\n"));
    let numbers = crate::exports::array::<u64>(&sandbox, "data/shard-00000.npz", "final_episode");
    assert_eq!(numbers, [0, 1, 2, 3, 4, 5]);

    for command in ["export", "render", "recover"] {
        sandbox.refuses(&format!("replay {command} a.bgr b.bgr"), "give --out");
    }
    for command in ["export", "recover"] {
        let line = format!("replay {command} a.bgr b.bgr --out b.bgr --overwrite");
        sandbox.refuses(&line, "b.bgr is read by this command");
    }
}

#[test]
fn push_sends_every_file_and_sums_what_the_service_took() {
    let sandbox = with_recordings();
    let server = Server::start(&sandbox.path(""), "");
    let push = format!("replay push cut.bgr a.bgr b.bgr --json --to {}", server.url);
    let pushed = sandbox.run(&push).exits(2).lines().remove(0);
    assert_eq!(column(pushed["files"].as_array().unwrap(), "stored"), json!([4, 30, 0]));
    assert!(pushed["episodes"] == 38 && pushed["whole"] == false);
    assert_eq!(server.get("summary")["episodes"], 34);
}
