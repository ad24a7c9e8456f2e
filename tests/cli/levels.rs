//! `trace`, `solve`, `check`, `generate` and `pool`.

use serde_json::json;

use crate::common::{CORRIDOR, HOPELESS, Sandbox, column};

#[test]
fn trace_has_a_line_for_the_start_and_for_each_action_until_the_end() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    let lines = sandbox.run("trace lava --level a.txt --actions 1,0,RIGHT,1,3").exits(0).lines();
    assert_eq!(
        column(&lines, "status"),
        json!(["playing", "playing", "playing", "playing", "won"])
    );
    assert_eq!(column(&lines, "reward"), json!([0.0, 0.0, 0.0, 0.0, 1.0]));
    assert_eq!(column(&lines, "legal"), json!([[1], [1, 3], [1, 3], [1, 3], [0, 1, 2, 3]]));
    assert!(lines[2]["illegal"] == true && lines[2]["state"] == lines[1]["state"]);

    // A state is a level file.
    sandbox.write("b", lines[1]["state"].to_string());
    assert_eq!(sandbox.summary("solve lava b")["actions"], json!([1, 1]));
    let short = sandbox.json("trace lava --level a.txt -o max_steps=2 --actions 0,0,0");
    assert_eq!(column(&short, "status"), json!(["playing", "playing", "truncated"]));
}

#[test]
fn an_episode_is_found_again_by_its_seed_or_its_level() {
    let sandbox = Sandbox::with(&[]);
    let first = sandbox.summary("trace lava --seed 1");
    let [seed, level] = ["episode_seed", "level"].map(|field| first[field].as_str().unwrap());
    assert_eq!(sandbox.summary(&format!("trace lava --episode-seed {seed}")), first);
    assert_eq!(sandbox.summary(&format!("trace lava --level {level}"))["state"], first["state"]);
    assert_ne!(sandbox.summary("trace lava --seed 2")["state"], first["state"]);
}

#[test]
fn a_bad_action_list_is_refused_with_its_place() {
    let sandbox = Sandbox::with(&[]);
    sandbox.refuses("trace lava --actions 0,1,4", "item 3 of --actions: `4` is out of range");
    sandbox.refuses("trace lava --actions -1", "item 1 of --actions");
    sandbox.refuses("trace lava --actions 0,,1", "item 2 of --actions is empty");
    sandbox.refuses("trace lava --actions up,rigt", "did you mean `right`?");
}

#[test]
fn solve_and_check_answer_for_each_file_and_exit_with_the_worst() {
    let files = [
        ("d/a9.txt", CORRIDOR),
        ("d/a10.txt", HOPELESS),
        ("d/notes.md", "?"),
        ("bad.txt", "U x G"),
    ];
    let sandbox = Sandbox::with(&files);
    let lines = sandbox.run("solve lava d --json").exits(1).lines();
    assert_eq!(column(&lines, "result"), json!(["solved", "unsolvable"]));
    assert_eq!(column(&lines, "actions"), json!([[1, 1, 1], []]));
    assert_eq!(
        sandbox.run("solve lava d/a9.txt --memory 1B --json").exits(3).lines()[0]["result"],
        "unknown"
    );
    assert!(sandbox.run("solve lava d/a9.txt").exits(0).stdout.ends_with(": right right right\n"));
    assert!(sandbox.run("solve lava d/a9.txt --boards").stdout.contains("2. right\n. . :)()\n"));

    let ran = sandbox.run("check lava bad.txt d missing.txt --json").exits(2);
    assert_eq!(column(&ran.lines(), "ok"), json!([false, true, false, false]));
    ran.says("bad.txt:1:3: unknown symbol `x`");
    assert!(sandbox.run("check lava d/a10.txt").exits(1).stdout.contains("no line of play wins"));
}

#[test]
fn generated_levels_have_their_pars_and_follow_from_the_seed() {
    let sandbox = Sandbox::with(&[]);
    let made = sandbox.json("generate lava --count 5 --seed 1 --out a");
    assert_eq!(column(&sandbox.json("check lava a"), "par"), column(&made, "par"));
    let names =
        |arguments| column(&sandbox.json(&format!("generate lava --count 5 {arguments}")), "level");
    assert_eq!(names("--seed 1 --out b --format txt"), column(&made, "level"));
    let others = names("--seed 2 --out a");
    assert!(made.iter().all(|level| !others.as_array().unwrap().contains(&level["level"])));

    let edited = made[0]["path"].as_str().unwrap();
    sandbox.write(edited, CORRIDOR);
    sandbox.refuses("generate lava --count 5 --seed 1 --out a", "exists already");
    assert_eq!(sandbox.read(edited), CORRIDOR.as_bytes());
}

#[test]
fn validation_levels_can_be_generated_verified_and_built_again() {
    let sandbox = Sandbox::with(&[]);
    let [validation, test] = ["validation", "test"].map(|split| {
        let made = sandbox.json(&format!("generate lava -o split={split} --count 9 --out {split}"));
        assert_eq!(column(&made, "split"), json!(vec![split; 9]));
        Vec::from_iter(made.iter().map(|level| sandbox.read(level["path"].as_str().unwrap())))
    });
    assert!(validation.iter().all(|level| !test.contains(level)));
    assert_eq!(sandbox.summary("pool verify lava -o split=validation")["levels"], 1000);
    sandbox.json("pool build lava -o split=validation --count 1000 --out again.pool");
    let shipped = include_bytes!("../../levels/lava/pools/easy-validation.pool");
    assert_eq!(sandbox.read("again.pool"), shipped);
}

#[test]
fn an_option_that_would_have_no_effect_is_refused() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    for (command, option) in [
        ("generate lava --count 1 --out new", "size=20x20"),
        ("generate lava --count 1 --out new", "shard=0/2"),
        ("generate castle --count 1 --out new", "view=3"),
        ("generate spark --count 1 --out new -o stage=4", "difficulty=easy"),
        ("pool build lava --count 1 --out new", "num_levels=5"),
        ("pool verify lava", "max_steps=5"),
        ("solve lava a.txt", "max_steps=2"),
        ("solve lava a.txt", "step_cost=0.5"),
        ("solve castle 03-keep", "view=3"),
        ("check lava a.txt", "difficulty=hard"),
        ("check lava a.txt", "split=test"),
        ("trace lava", "obs=flat"),
        ("trace lava --level a.txt", "difficulty=hard"),
        ("trace lava --level easy-350", "difficulty=hard"),
        ("list spark -o mode=run", "difficulty=easy"),
        ("bench spark --level 02-corners", "stage=4"),
    ] {
        sandbox.refuses(&format!("{command} -o {option}"), &format!("`{option}` has no effect"));
    }
    assert!(!sandbox.path("new").exists());
    sandbox.refuses("solve lava a.txt --boards --json", "does not go with --json");
    sandbox.run("trace lava --level easy-350 -o difficulty=easy").exits(0);
    sandbox.run("solve castle 01-gatehouse -o view=3 --boards").exits(0);
    let ran = sandbox.run("trace lava --level a.txt --actions 1,1,1,3,3");
    ran.exits(0).says("over with 2 actions unplayed");
}

#[test]
fn a_shipped_pool_verifies_and_can_be_built_again() {
    let sandbox = Sandbox::with(&[]);
    assert_eq!(sandbox.summary("pool verify lava -o split=test")["levels"], 1000);
    sandbox.write("mine", "notes");
    sandbox.refuses("pool build lava --count 1 --out mine", "not a pool file");
    sandbox.json("pool build lava -o split=test --count 1000 --out again.pool");
    assert_eq!(
        sandbox.read("again.pool"),
        include_bytes!("../../levels/lava/pools/easy-test.pool")
    );
}
