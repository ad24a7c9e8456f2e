//! `report` on runs that were really trained.

use super::*;

#[test]
fn only_runs_of_one_method_share_a_row_which_is_named_by_what_differs() {
    let sandbox = Sandbox::with(&[("a.txt", DETOUR), ("b.txt", common::CORRIDOR)]);
    for (name, flags) in [
        ("a", "--seed 1"),
        ("b", "--seed 2 --set checkpoint_seconds=9"),
        ("c", "--algo dqn"),
        (
            "d",
            "--seed 3 --from a --set learning_rate=0.008 --set warmup_updates=0 --set ent_coef=0.03",
        ),
        ("e", "--seed 4 --set gamma=0.9"),
        ("from-b", "--seed 8 --from b"),
        ("from-e", "--seed 9 --from e --set gamma=0.97"),
        ("from-a", "--seed 10 --from a/checkpoint.safetensors"),
        ("f", "--seed 5 --level a.txt"),
        ("g", "--seed 6 --level b.txt"),
        ("twin", "--seed 1"),
    ] {
        sandbox.json(&format!("train lava {SMALL} --steps 4096 {flags} --out {name}"));
    }
    let stop = &*Box::leak(Box::new(AtomicBool::new(false)));
    let settings = Settings::load(sandbox.path("a/settings.toml")).unwrap().with_seed(7);
    let game = bitgym::registry().task("lava").unwrap();
    let run = Run::create(sandbox.path("h"), game, settings, IfExists::Refuse).unwrap();
    let hooks = Hooks::new().on_progress(|now| stop.store(now.steps == 1024, Ordering::Relaxed));
    run.train(hooks.stop_when(stop)).unwrap();

    let report = |agents| sandbox.json(&format!("report lava {agents} --episodes 50"));
    let names = |agents| column(&report(agents), "name");
    assert_eq!(names("a e"), json!(["ppo gamma=0.97", "ppo gamma=0.9"]));
    assert_eq!(names("f g"), json!(["ppo levels=a.txt", "ppo levels=b.txt"]));
    assert_eq!(names("a h"), json!(["ppo", "ppo stopped_at=1024"]));
    assert_eq!(names("a d"), json!(["ppo", "ppo from=ppo for 4096 steps"]));
    let agents = column(&report("from-a from-e from-b"), "agents");
    assert_eq!(agents, json!([["from-a", "from-b"], ["from-e"]]));
    assert_eq!(names("a twin"), json!(["ppo (a)", "ppo (twin)"]));

    let rows = report("a c b ./a random --curves all.svg --by-steps --csv all.csv");
    assert_eq!(column(&rows, "agents"), json!([["a", "b"], ["c"], ["random"]]));
    assert_eq!(column(&rows, "name"), json!(["ppo", "dqn", "random"]));
    assert_eq!(column(&rows, "steps"), json!([4096, 4096, null]));
    let rate = |run| {
        let eval = sandbox.summary(&format!("eval lava --agent {run} --episodes 50"));
        eval["win_rate"].as_f64().unwrap()
    };
    assert_eq!(rows[0]["test"]["iqm"], (rate("a") + rate("b")) / 2.0);
    let b = &rows[0]["runs"][1];
    assert_eq!((&b["test"], &b["settings"]["seed"]), (&json!(rate("b")), &json!(2)));
    let csv = sandbox.text("all.csv");
    let lines = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(','))));
    let cells = |name| {
        let index = lines[0].iter().position(|&heading| heading == name).unwrap();
        Vec::from_iter(lines[1..].iter().map(|line| line[index]))
    };
    assert_eq!(cells("settings.seed"), ["1", "2", "0", ""]);
    assert_eq!(cells("options.difficulty"), ["easy", "easy", "easy", ""]);
    assert_eq!(cells("played.options.split"), ["test"; 4]);
    sandbox.refuses("report lava a --csv all.csv", "--overwrite");
    let svg = sandbox.text("all.svg");
    assert!(svg.contains(">million steps<") && svg.matches("<polyline").count() == 6);
}

#[test]
fn the_gap_is_measured_on_the_levels_that_a_run_trained_on() {
    let sandbox = Sandbox::with(&[("a.txt", DETOUR)]);
    let rate = |flags: &str| {
        let eval = sandbox.summary(&format!("eval lava --agent run {flags}"));
        eval["win_rate"].as_f64().unwrap()
    };
    for (own, levels, pool) in [
        ("-o num_levels=3", 3, "easy"),
        ("-o difficulty=medium -o num_levels=4 -o shard=1/2", 2, "medium"),
        ("--level a.txt", 1, "easy"),
    ] {
        let train = format!("train lava {own} --set num_envs=64 --steps 60k --out run --overwrite");
        sandbox.json(&train);
        let row = sandbox.summary("report lava run --episodes 100");
        let known = rate(&format!("{own} -o split=train --episodes {levels}"));
        let unseen = rate(&format!("-o difficulty={pool} --episodes 100"));
        assert_eq!(row["train"]["iqm"], json!(known));
        assert!((row["gap"]["iqm"].as_f64().unwrap() - (known - unseen)).abs() < 1e-9, "{row}");
        assert!(known > 0.5 || pool == "medium", "{own}: {known}");
    }
}

#[test]
fn the_gap_of_behaviour_cloning_is_measured_on_the_levels_of_its_demonstrations() {
    let (sandbox, shown) = (Sandbox::with(&[]), "eval lava -o split=train --episodes 5 --agent");
    sandbox.json(&format!("{shown} solver --record a.bgr"));
    sandbox.json(
        "train lava --algo imitation --set network=mlp --set corrections=false --demos a.bgr \
         --steps 12k --out run",
    );
    let rate = &sandbox.summary(&format!("{shown} run"))["win_rate"];
    let row = sandbox.summary("report lava run -o step_cost=0.01 --episodes 50");
    assert!(row["train"]["iqm"] == *rate && row["gap"]["iqm"].as_f64() > Some(0.4), "{row}");
    assert_eq!(
        row["remarks"][0],
        "it trained with step_cost=0, and played here with step_cost=0.01"
    );
    assert_eq!(metrics(&sandbox, "run").pop().unwrap()["eval/train_win_rate"], *rate);

    sandbox
        .json("eval lava --agent run/checkpoint.safetensors --beam 2 --episodes 1 --record b.bgr");
    let episode = sandbox.summary("replay info b.bgr --episode 0");
    assert_eq!((&episode["run"], &episode["tags"]), (&json!("run"), &json!(["beam=2"])));
}
