//! The levels that a run plays: samplers, data sets, and what is held out.

use super::*;

#[test]
fn a_run_with_each_sampler_resumes_exactly_and_its_episodes_replay() {
    for (algo, sampler, score) in [
        ("ppo", "plr", "--set level_score=positive-value-loss"),
        ("ppo", "accel", "--set num_edits=1"),
        ("dqn", "accel", "--set level_score=max-mc"),
        ("afterstate", "learnability", "--set staleness_coef=0.5"),
        ("imitation", "accel", "--set mutation_rate=1"),
    ] {
        let sandbox = Sandbox::with(&[]);
        let train = format!(
            "train lava -o max_steps=24 --algo {algo} {SMALL} --set level_sampler={sampler} {score} \
             --set level_buffer_size=20 --set anneal=false --set eval_episodes=0 --out"
        );
        let fixed_epsilon = if algo == "ppo" { "" } else { " --set exploration_fraction=0" };
        sandbox.json(&format!("{train} whole{fixed_epsilon} --steps 8192 --record a.bgr"));
        sandbox.json(&format!("{train} cut{fixed_epsilon} --steps 4096"));
        sandbox.json("train --resume cut --steps 8192");
        let [whole, cut] =
            ["whole", "cut"].map(|run| sandbox.read(&format!("{run}/checkpoint.safetensors")));
        assert!(whole == cut, "{algo} {sampler}");
        assert!(sandbox.summary("replay verify a.bgr")["episodes"].as_u64() > Some(100));
        let last = metrics(&sandbox, "whole").pop().unwrap();
        assert_eq!(last["sampler/mutants"].as_f64() > Some(0.0), sampler == "accel", "{last}");
    }
}

#[test]
fn a_run_on_a_data_set_keeps_off_its_held_out_levels_and_notices_a_change() {
    let files = [
        ("set/train/a.txt", "@$.\n\n@-$."),
        ("set/valid/a.txt", "@--$."),
        ("set/test/a.txt", "@$-."),
    ];
    let sandbox = Sandbox::with(&files);
    let train = format!("train sokoban {SMALL} -o size=5x1 --steps 4096 --out run");
    sandbox.refuses(&format!("{train} --dataset set -o split=test"), "split=test");
    sandbox.refuses(&format!("{train} --level set/valid/a.txt"), "split=validation");
    sandbox.json("eval sokoban --dataset set --agent solver --episodes 1 --record test.bgr");
    sandbox
        .refuses(&format!("{train} --dataset set --algo imitation --demos test.bgr"), "split=test");

    sandbox.json(&format!("{train} --dataset set --set level_sampler=accel --record a.bgr"));
    sandbox.json("train --resume run --steps 8192");
    assert!(metrics(&sandbox, "run").pop().unwrap()["eval/validation_length"].is_number());
    assert!(metrics(&sandbox, "run").pop().unwrap()["sampler/mutants"].as_f64() > Some(0.0));
    sandbox.write("set/train/a.txt", "@$.");
    sandbox.refuses("train --resume run --steps 9000", "have changed");
    std::fs::remove_dir_all(sandbox.path("set")).unwrap();
    sandbox.refuses("train --resume run --steps 9000", "needs its data set");
    sandbox.json("replay verify a.bgr test.bgr");
}

#[test]
fn a_replay_file_is_imitated_unless_it_is_of_the_test_split() {
    let sandbox = Sandbox::with(&[("a.txt", DETOUR)]);
    let train = format!(
        "train lava --level a.txt --algo imitation {TINY} --set corrections=false --out run"
    );
    sandbox.json("eval lava --agent solver --episodes 3 --record test.bgr");
    sandbox.refuses(&format!("{train} --demos test.bgr"), "test.bgr, episode 0: cannot imitate");
    sandbox.refuses(&format!("{train} --record no.bgr"), "needs demonstrations");
    assert!(!sandbox.path("run").exists() && !sandbox.path("no.bgr").exists());

    sandbox.json(
        "eval lava --level easy-350 -o split=train --agent solver --episodes 1 --record b.bgr",
    );
    sandbox.refuses(&format!("{train} --demos b.bgr"), "`easy-350` is of split=test");

    sandbox
        .json("eval lava --level a.txt -o split=test --agent solver --episodes 1 --record a.bgr");
    let demos = sandbox.read("a.bgr");
    sandbox.refuses(&format!("{train} --demos a.bgr --record a.bgr --overwrite"), "is read by");
    assert!(sandbox.read("a.bgr") == demos);
    sandbox.json(&format!("{train} --demos a.bgr --steps 1k"));
    std::fs::remove_file(sandbox.path("a.bgr")).unwrap();
    sandbox.json("train --resume run --steps 12k");
    assert_eq!(
        sandbox.summary("eval lava --level a.txt --agent run --episodes 1")["mean_excess"],
        0.0
    );
}

#[test]
fn held_out_levels_are_refused_wherever_they_come_from() {
    let sandbox = Sandbox::with(&[("a.txt", DETOUR)]);
    sandbox.json("generate lava -o split=test --count 3 --out fresh");
    for levels in ["easy-350", "fresh", "a.txt --level easy-350", "easy-350 -o split=train"] {
        sandbox.refuses(&format!("train lava --level {levels} --out run"), "a level of split=test");
    }
    sandbox.refuses("train lava -o split=validation --out run", "split=validation");
    let own = "train lava --level a.txt --out run --validation-level";
    sandbox.refuses(&format!("{own} easy-350"), "cannot validate on `easy-350`");
    sandbox.refuses(&format!("{own} a.txt"), "the run trains on it");
    sandbox.json("eval lava --level a.txt --agent solver --episodes 1 --record a.bgr");
    let imitation = "train lava -o num_levels=9 --algo imitation --demos a.bgr --out run";
    sandbox.refuses(&format!("{imitation} --validation-level a.txt"), "the run trains on it");
    assert!(!sandbox.path("run").exists());
}

#[test]
fn a_stored_run_resumes_with_its_buffer_and_its_mutants() {
    let sandbox = Sandbox::with(&[]);
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/agents/tests/fixtures/v2/accel");
    Ran::of(Command::new("cp").args(["-r", fixture, "run"]).current_dir(sandbox.path(""))).exits(0);
    sandbox.json("train --resume run --steps 4104 --set mutation_rate=0");
    let last = metrics(&sandbox, "run").pop().unwrap();
    assert!(last["sampler/levels"] == 20.0 && last["sampler/mutants"] == 2.0, "{last}");
}
