//! `train`, end to end through the binary that links libtorch.

mod common;
#[path = "promises/pinned.rs"]
mod pinned;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use common::server::Server;
use common::{Ran, Sandbox, column, eventually, field_paths, signal};
use serde_json::json;

const DETOUR: &str = "U . # . G\n. . # . .\n* . . . .\n# # # # #\nL . . . .\n";

#[test]
fn an_agent_learns_a_level_and_its_episodes_verify() {
    let sandbox = Sandbox::with(&[("a.txt", DETOUR)]);
    let report =
        sandbox.summary("train lava --level a.txt --steps 500k --out run --record all.bgr");
    assert!(
        report["steps"].as_u64() >= Some(500_000)
            && report["steps_per_second"].as_f64() > Some(0.0)
    );
    let score = sandbox.summary("eval lava --level a.txt --agent run --episodes 2");
    assert_eq!((&score["win_rate"], &score["mean_excess"]), (&json!(1.0), &json!(0.0)));
    assert!(sandbox.summary("replay verify all.bgr")["steps"].as_u64() > Some(400_000));
}

#[test]
fn a_run_is_only_replaced_on_request() {
    let sandbox = Sandbox::with(&[("run/notes.txt", "mine")]);
    let weights = || sandbox.read("run/checkpoint.safetensors");
    sandbox.json("train lava --steps 10k --seed 1 --out run");
    let first = weights();
    sandbox.refuses("train lava --steps 10k --seed 2 --out run", "--overwrite");
    sandbox.refuses(
        "train --resume run --record ./run/checkpoint.safetensors --overwrite",
        "own files",
    );
    sandbox.refuses("train --resume run --minutes 0.0000001", "--minutes counts the whole run");
    sandbox.refuses("train --resume run --set seed=9", "`seed` cannot change");
    sandbox.refuses("train lava --from run --set hidden=64 --out other", "hidden=128,128");
    assert!(weights() == first);
    sandbox.json("train lava --steps 10k --seed 2 --out run --overwrite");
    assert!(weights() != first && sandbox.read("run/notes.txt") == b"mine");
}

#[test]
fn bad_settings_are_refused_before_anything_is_written() {
    let sandbox = Sandbox::with(&[("a.toml", "\nlearning_rat = 0.1\n")]);
    sandbox.refuses("train lava --config a.toml --out run", "a.toml:2:1: unknown setting");
    sandbox.refuses("train lava -o split=test --out run", "split=test");
    sandbox.refuses("train lava --minutes 0 --out run", "minutes");
    sandbox.refuses("train lava --set gama=1 --out run", "did you mean `gamma`?");
    sandbox.refuses("train spark --algo afterstate --steps 1 --out run", "has no afterstates");
    sandbox.refuses("train blast --set network=flood --out run", "needs a player");
    sandbox.refuses("train lava --set curriculum=easy,mediun --out run", "`medium`");
    sandbox.refuses("train lava -o difficulty=hard --set curriculum=easy --out run", "leave out");
    sandbox.refuses("train lava --from a.toml --out run", "not a bitgym checkpoint");
    sandbox.refuses("train --resume run", "holds no run");
    assert!(!sandbox.path("run").exists());
}

#[test]
fn ctrl_c_saves_and_the_run_goes_on_from_there() {
    let sandbox = Sandbox::with(&[]);
    let mut command = sandbox.command("train lava --minutes 2 --out run --json");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let logged = eventually(|| {
        sandbox.path("run/metrics.jsonl").metadata().is_ok_and(|file| file.len() > 0)
    });
    signal("INT", child.id());
    let output = child.wait_with_output().unwrap();
    assert!(logged && output.status.success());
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["stopped"], true);

    sandbox.json("eval lava --agent run --episodes 5");
    let goal = report["steps"].as_u64().unwrap() + 8192;
    assert_eq!(sandbox.summary(&format!("train --resume run --steps {goal}"))["steps"], goal);
}

#[test]
fn training_goes_on_while_the_service_is_down_and_its_episodes_follow() {
    let sandbox = Sandbox::with(&[]);
    let url = Server::start(&sandbox.path(""), "").url.clone();
    let mut command =
        sandbox.command(&format!("train lava --out run --sample 5% --record a.bgr --push {url}"));
    let mut training = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(training.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("cannot reach the service")));
    let server =
        Server::start(&sandbox.path(""), &format!("--port {}", url.rsplit(':').next().unwrap()));
    assert!(eventually(|| server.get("summary")["episodes"] != 0));
    signal("INT", training.id());
    assert!(said.any(|line| line.starts_with("pushed")) && training.wait().unwrap().success());
    assert_eq!(
        server.get("runs/run")["episodes"],
        sandbox.summary("replay info a.bgr")["episodes"]
    );
}

const TINY: &str = "--set channels=16 --set blocks=1 --set num_envs=16 --set hidden=16";

fn metrics(sandbox: &Sandbox, run: &str) -> Vec<serde_json::Value> {
    let text = String::from_utf8(sandbox.read(&format!("{run}/metrics.jsonl"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_killed_run_goes_through_its_curriculum_to_the_weights_of_one_left_alone() {
    let sandbox = Sandbox::with(&[]);
    let train = format!(
        "train lava --algo imitation {TINY} --set curriculum=easy,medium --set promote_at=0.05 \
         --set checkpoint_seconds=0 --steps 16k --out"
    );
    sandbox.json(&format!("{train} whole --record a.bgr"));
    assert!(sandbox.summary("replay verify a.bgr")["episodes"].as_u64().unwrap() > 100);
    let stages = column(&metrics(&sandbox, "whole"), "charts/stage");
    assert!(stages[0] == 0 && stages.as_array().unwrap().contains(&json!(1)), "{stages}");

    let mut child = sandbox.command(&format!("{train} cut")).stderr(Stdio::null()).spawn().unwrap();
    let log = sandbox.path("cut/metrics.jsonl");
    assert!(eventually(
        || std::fs::read_to_string(&log).is_ok_and(|text| text.contains("stage\":1"))
    ));
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    sandbox.json("train --resume cut");
    assert!(
        sandbox.read("cut/checkpoint.safetensors") == sandbox.read("whole/checkpoint.safetensors")
    );
    assert_eq!(column(&metrics(&sandbox, "cut"), "charts/stage"), stages);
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

    sandbox
        .json("eval lava --level a.txt -o split=train --agent solver --episodes 1 --record a.bgr");
    sandbox.json(&format!("{train} --demos a.bgr --steps 1k"));
    std::fs::remove_file(sandbox.path("a.bgr")).unwrap();
    sandbox.json("train --resume run --steps 12k");
    assert_eq!(
        sandbox.summary("eval lava --level a.txt --agent run --episodes 1")["mean_excess"],
        0.0
    );
}

#[test]
fn seeds_share_a_row_of_a_report_and_their_curves_are_drawn() {
    let sandbox = Sandbox::with(&[]);
    for (name, flags) in [
        ("a", "--seed 1"),
        ("b", "--seed 2 --set checkpoint_seconds=9"),
        ("c", "--algo dqn"),
        ("d", "--seed 3 --from a"),
        ("e", "--seed 1"),
    ] {
        sandbox.json(&format!("train lava --steps 40k {flags} --out {name}"));
    }
    let rows =
        sandbox.json("report lava a c b ./a d e random --episodes 50 --curves all.svg --by-steps");
    assert_eq!(column(&rows, "agents"), json!([["a", "b"], ["c"], ["d"], ["e"], ["random"]]));
    assert_eq!(column(&rows, "name"), json!(["a", "dqn", "d", "e", "random"]));
    assert!(String::from_utf8(sandbox.read("all.svg")).unwrap().contains(">million steps<"));
    let rate = |run| {
        sandbox.summary(&format!("eval lava --agent {run} --episodes 50"))["win_rate"]
            .as_f64()
            .unwrap()
    };
    assert!(
        (rows[0]["test"]["iqm"].as_f64().unwrap() - (rate("a") + rate("b")) / 2.0).abs() < 1e-9
    );
    let curves = |name| String::from_utf8(sandbox.read(name)).unwrap().matches("<polyline").count();
    assert_eq!((curves("all.svg"), curves("a/curve.svg")), (5, 1));
}

/// `make test` names a Python that has TensorBoard.
#[test]
fn tensorboards_own_reader_finds_every_metric_once() {
    let Some(python) = std::env::var_os("BITGYM_PYTHON") else {
        return assert!(std::env::var_os("CI").is_none(), "BITGYM_PYTHON is not set");
    };
    let sandbox = Sandbox::with(&[]);
    sandbox.json("train lava --steps 32768 --out run");
    sandbox.json("train --resume run --steps 65536");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/read_events.py");
    let read = Ran::of(Command::new(python).arg(script).arg(sandbox.path("run")))
        .exits(0)
        .lines()
        .remove(0);
    let rows = metrics(&sandbox, "run");
    for name in ["charts/episodic_return", "charts/SPS", "losses/policy_loss", "losses/approx_kl"] {
        let point = |row: &serde_json::Value| {
            (row["global_step"].as_u64().unwrap(), row[name].as_f64().unwrap() as f32)
        };
        let found: Vec<(u64, f32)> = serde_json::from_value(read[name].clone()).unwrap();
        assert!(found.len() == 4 && found.into_iter().eq(rows.iter().map(point)), "{name}: {read}");
    }
}

#[test]
fn a_network_names_the_options_that_it_needs() {
    let sandbox = Sandbox::with(&[]);
    let said = sandbox.run(&format!("train castle -o view=3 {TINY} --steps 1 --out run")).exits(0);
    assert!(said.stdout.contains("eval Castle-v0 --agent run -o view=3\n"), "{}", said.stdout);
    assert!(sandbox.run("train --resume run").exits(0).stdout.contains("had finished"));
    sandbox.refuses("eval castle --agent run", "it was trained with view=3");
}

#[test]
fn the_fields_of_training_stay() {
    let (sandbox, mut found) = (Sandbox::with(&[]), Vec::new());
    for algo in ["ppo", "recurrent-ppo", "dqn", "imitation", "afterstate"] {
        let game = if algo == "afterstate" { "blast -o dealer=blind" } else { "lava" };
        let flags = format!("-o max_steps=24 --algo {algo} {TINY} --steps 512 --out {algo}");
        let report = sandbox.summary(&format!("train {game} {flags}"));
        let log = String::from_utf8(sandbox.read(&format!("{algo}/metrics.jsonl"))).unwrap();
        let metrics = serde_json::from_str(log.lines().last().unwrap()).unwrap();
        for (name, line) in [("train", report), ("metrics.jsonl", metrics)] {
            found.extend(field_paths(&line).iter().map(|field| format!("{algo} {name}: {field}")));
        }
    }
    // Whether so short a run wins anything is down to chance.
    found.retain(|field| !field.contains("mean_excess"));
    pinned::keeps("training", found);
}
