//! `train`, end to end through the binary that links libtorch.

mod common;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use common::server::Server;
use common::{Sandbox, eventually, signal};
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
