//! `eval` and `replay`.

use serde_json::{Value, json};

use crate::common::{CORRIDOR, Ran, Sandbox};

#[test]
fn the_solver_wins_at_par_and_random_play_hardly_ever() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    let solver = sandbox.summary("eval lava --agent solver --episodes 50");
    let fields = ["episodes", "win_rate", "mean_return", "mean_excess", "mean_score"];
    assert_eq!(
        Value::from(fields.map(|field| solver[field].clone())),
        json!([50, 1.0, 1.0, 0.0, null])
    );
    assert_eq!(solver["options"]["split"], "test");

    let random = |more: &str| sandbox.summary(&format!("eval lava --agent random {more}"));
    assert!(random("--seed 1")["win_rate"].as_f64() < Some(0.05));
    assert_eq!(random("--seed 1 --threads 1"), random("--seed 1 --threads 3"));
    assert_ne!(random("--seed 1")["mean_length"], random("--seed 2")["mean_length"]);
    let on_file = random("--level a.txt --episodes 8");
    assert!(
        on_file["given_levels"] == json!(["a.txt"]) && on_file["options"]["difficulty"].is_null()
    );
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
    assert_eq!(
        (&one["actions"], &one["par"], &one["player"]),
        (&json!([1, 1, 1]), &json!(3), &json!("solver"))
    );
    sandbox.refuses("replay info out/a.bgr --episode 4", "episodes are 0 to 3");
}

#[test]
fn damage_fails_verification_and_another_kind_of_file_is_bad_input() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    sandbox.json("eval lava --agent random --episodes 20 --record a.bgr");
    let mut bytes = sandbox.read("a.bgr");
    std::fs::write(sandbox.path("cut.bgr"), &bytes[..bytes.len() - 1]).unwrap();
    bytes[100] ^= 1;
    std::fs::write(sandbox.path("changed.bgr"), bytes).unwrap();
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
    sandbox.refuses("replay render a.bgr --out a.mp4", ".gif or .png");
    std::fs::rename(sandbox.path("a.bgr"), sandbox.path("b.gif")).unwrap();
    sandbox.refuses("replay render b.gif", "the replay file itself");
}
