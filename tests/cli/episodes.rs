//! `eval` and `replay`.

use serde_json::{Value, json};

use crate::common::{CORRIDOR, Ran, Sandbox, column, eventually, fields};

#[test]
fn the_solver_wins_at_par_and_random_play_hardly_ever() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    let solver = sandbox.summary("eval lava --agent solver --episodes 50");
    let names = ["episodes", "win_rate", "mean_return", "mean_excess", "mean_score"];
    assert_eq!(fields(&solver, &names), json!([50, 1.0, 1.0, 0.0, null]));
    assert_eq!(solver["options"]["split"], "test");

    let random = |more: &str| sandbox.summary(&format!("eval lava --agent random {more}"));
    assert!(random("--seed 1")["win_rate"].as_f64() < Some(0.05));
    assert_eq!(random("--seed 1 --threads 1"), random("--seed 1 --threads 3"));
    assert_ne!(random("--seed 1")["mean_length"], random("--seed 2")["mean_length"]);
    let on_file = random("--level a.txt --episodes 8");
    assert_eq!(on_file["given_levels"], json!(["a.txt"]));
    assert!(on_file["options"]["difficulty"].is_null());
    assert_eq!(
        on_file["mean_length"].as_f64().map(|length| length - 3.0),
        on_file["mean_excess"].as_f64()
    );
}

#[test]
fn a_recording_verifies_anywhere_and_is_not_overwritten_unasked() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    let record = "eval lava --agent solver --level a.txt --episodes 4 --record out/a.bgr";
    sandbox.json(record);
    sandbox.refuses(record, "--overwrite");
    sandbox.json(&format!("{record} --overwrite"));

    std::fs::remove_file(sandbox.path("a.txt")).unwrap();
    for command in ["info", "verify"] {
        let mut command = sandbox.command(&format!("replay {command} out/a.bgr --json"));
        let line = Ran::of(command.env("BITGYM_ISA", "scalar")).exits(0).lines().remove(0);
        assert_eq!((&line["episodes"], &line["steps"]), (&json!(4), &json!(12)));
    }
    let one = sandbox.summary("replay info out/a.bgr --episode 3");
    assert_eq!(fields(&one, &["actions", "par", "player"]), json!([[1, 1, 1], 3, "solver"]));
    sandbox.refuses("replay info out/a.bgr --episode 4", "episodes are 0 to 3");
}

#[test]
fn damage_fails_verification_and_another_kind_of_file_is_bad_input() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    sandbox.json("eval lava --agent random --episodes 20 --record a.bgr");
    let mut bytes = sandbox.read("a.bgr");
    sandbox.write("cut.bgr", &bytes[..bytes.len() - 1]);
    bytes[100] ^= 1;
    sandbox.write("changed.bgr", bytes);
    assert!(sandbox.run("replay verify cut.bgr").exits(1).stdout.contains("cut short"));
    assert_eq!(sandbox.run("replay verify changed.bgr --json").exits(1).lines()[0]["ok"], false);
    sandbox.refuses("replay verify a.txt", "a.txt: not a bitgym replay file");
    sandbox.refuses("replay verify none.bgr", "cannot open none.bgr");
}

#[test]
fn render_takes_its_format_from_the_name() {
    let sandbox = Sandbox::with(&[]);
    sandbox.json("eval lava --agent solver --episodes 3 --record a.bgr");
    assert_eq!(sandbox.summary("replay render a.bgr --episode 1 --count 9")["episodes"], 2);
    sandbox.json("replay render a.bgr --step 0 --out pictures/start.PNG");
    assert!(sandbox.read("a.gif").starts_with(b"GIF89a"));
    assert!(sandbox.read("pictures/start.PNG").starts_with(b"\x89PNG"));
    for (flags, name) in [("--grid", "g.apng"), ("--solver", "s.html"), ("--sheet", "c.png")] {
        sandbox.json(&format!("replay render a.bgr --out {name} {flags}"));
    }
    assert!(sandbox.read("g.apng").windows(4).any(|chunk| chunk == b"acTL"));
    sandbox.refuses("replay render a.bgr --status lost", "no episode matches");
    sandbox.refuses("replay render a.bgr --out a.mp4", ".gif, .apng, .png or .html");
    std::fs::rename(sandbox.path("a.bgr"), sandbox.path("b.gif")).unwrap();
    sandbox.refuses("replay render b.gif", "b.gif is read by this command");
}

#[test]
fn a_recording_of_each_game_from_version_1_still_verifies() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("v1.bgr", include_bytes!("../fixtures/v1.bgr"));
    sandbox.json("replay verify v1.bgr");
    let games = column(&sandbox.json("replay info v1.bgr --list"), "env");
    assert_eq!(games, json!(["Lava-v0", "Blast-v0", "Castle-v0", "Spark-v0"]));
}

#[test]
fn episodes_of_every_game_verify_on_another_instruction_set_and_other_threads() {
    let sandbox = Sandbox::with(&[]);
    for spec in bitgym::registry().specs() {
        let id = spec.id;
        sandbox.json(&format!("eval {id} --agent random --episodes 10000 --record {id}.bgr"));
        for (isa, threads) in [("", 1), ("scalar", 3)] {
            let mut command =
                sandbox.command(&format!("replay verify {id}.bgr --json --threads {threads}"));
            command.envs((!isa.is_empty()).then_some(("BITGYM_ISA", isa)));
            assert_eq!(Ran::of(&mut command).exits(0).lines()[0]["episodes"], 10_000);
        }
    }
}

#[test]
fn info_lists_filters_and_sorts_and_export_takes_the_same_choice() {
    let sandbox = Sandbox::with(&[]);
    sandbox
        .json("eval lava --agent random --episodes 300 --record a.bgr --tag t --run r --player me");
    let (summary, won) =
        (sandbox.summary("replay info a.bgr"), sandbox.json("replay info a.bgr --status won"));
    assert!(won.len() > 1 && summary["won"] == won.len());
    let worst =
        sandbox.summary("replay info a.bgr --sort excess --count 1 --tag t --run r --player me");
    assert_eq!(
        worst["excess"].as_i64(),
        won.iter().filter_map(|line| line["excess"].as_i64()).max()
    );
    assert!(sandbox.json("replay info a.bgr --tag other").is_empty());

    let export = "replay export a.bgr --status won --out data --shard-size 20kB";
    let shards = sandbox.summary(export)["shards"].as_array().unwrap().len();
    let lines = sandbox.text("data/episodes.jsonl");
    assert!(shards > 1 && lines.lines().eq(won.iter().map(Value::to_string)));
    sandbox.refuses(export, "--overwrite");
    sandbox.json("replay export a.bgr --episode 7 --out data --overwrite");
    assert!(!sandbox.path("data/shard-00001.npz").exists(), "no stale shard is left");
    sandbox.json("replay export a.bgr --status won --out won.bgr");
    assert_eq!(sandbox.summary("replay verify won.bgr")["episodes"], won.len());
    sandbox.refuses("replay export a.bgr --out a.bgr --overwrite", "a.bgr is read by this command");
}

#[test]
fn what_a_killed_writer_left_is_counted_and_recovered() {
    let sandbox = Sandbox::with(&[]);
    let mut writer =
        sandbox.command("eval lava --agent random --episodes 1G --record a.bgr").spawn().unwrap();
    assert!(eventually(|| sandbox.path("a.bgr").metadata().is_ok_and(|file| file.len() > 300_000)));
    writer.kill().and_then(|()| writer.wait()).unwrap();
    let info =
        sandbox.run("replay info a.bgr --json").exits(2).says("cut short").says("replay recover");
    let saved = sandbox.summary("replay recover a.bgr");
    assert!(saved["episodes"] == info.lines()[0]["episodes"] && saved["closed"] == false);
    assert_eq!(sandbox.summary("replay verify a-recovered.bgr")["episodes"], saved["episodes"]);
    sandbox.refuses("replay recover a.bgr", "--overwrite");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let sandbox = Sandbox::with(&[]);
    sandbox.refuses("eval lava --agent random --record /dev/full --overwrite", "No space left");
}
