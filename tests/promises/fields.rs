//! The ids and options of the games, and the JSON fields of the commands.

use serde_json::Value;

use crate::common::server::Server;
use crate::common::{Sandbox, field_paths};
use crate::pinned::keeps;

#[test]
fn ids_and_options() {
    let mut found = Vec::new();
    for game in Sandbox::with(&[]).json("list") {
        let id = game["id"].as_str().unwrap();
        let each = |field: &str| game[field].as_array().unwrap().iter();
        for option in each("options") {
            let name = format!("{id} option {}", option["name"].as_str().unwrap());
            found.push(format!("{name} defaults to {}", option["default"]));
            match &option["kind"]["words"] {
                Value::Array(words) => {
                    found.extend(words.iter().map(|w| format!("{name} takes {w}")))
                }
                _ => found.push(name),
            }
        }
        found.extend(
            each("action_names").enumerate().map(|(i, name)| format!("{id} action {i} is {name}")),
        );
        for field in ["formats", "builtin_levels"] {
            found.extend(each(field).map(|item| format!("{id} {field} has {item}")));
        }
    }
    keeps("games", found);
}

#[test]
fn json_fields() {
    let sandbox = Sandbox::with(&[("shut.txt", "S.A.a.X"), ("broken.txt", "?")]);
    sandbox.write("cut.bgr", &include_bytes!("../fixtures/v1.bgr")[..500]);
    // Every reply is there, so no request is made.
    sandbox.write("r", include_bytes!("../fixtures/v1-replies.jsonl"));
    sandbox.write("level.txt", crate::common::CORRIDOR);
    let server = Server::start(&sandbox.path(""), "");
    let mut found =
        Vec::from_iter(field_paths(&server.greeting).iter().map(|field| format!("serve: {field}")));
    for line in [
        "list",
        "trace lava --actions 0,1",
        "trace blast --actions 0",
        "trace castle --actions 5",
        "trace spark --actions 1",
        "trace sokoban --actions 1",
        "solve lava 01-run",
        "solve lava broken.txt",
        "solve blast opening",
        "solve castle 01-gatehouse",
        "solve spark 01-first-flip",
        "solve sokoban 01-delivery",
        "pars sokoban --level 01-delivery",
        "check lava 01-run",
        "check castle 01-gatehouse",
        "check castle shut.txt",
        "check spark 01-first-flip",
        "generate lava --count 1 --out new",
        "pool build lava --count 2 --out a.pool",
        "pool verify lava -o num_levels=2",
        "eval lava --agent solver --episodes 2 --record a.bgr",
        "eval lava --level level.txt --episodes 1 --model tiny --base-url http://127.0.0.1:1 --replies r",
        "prompts lava --solutions",
        "report lava random --episodes 2",
        "bench blast --envs 1 --seconds 0.01",
        "replay info a.bgr",
        "replay info a.bgr --episode 0",
        "replay info a.bgr --list",
        "replay verify a.bgr",
        "replay verify cut.bgr",
        "replay render a.bgr --out a.png",
        "replay export a.bgr --out a.csv",
        "replay recover a.bgr",
        "replay push a.bgr --to URL",
    ] {
        let lines = sandbox.run(&format!("{} --json", line.replace("URL", &server.url))).lines();
        assert!(!lines.is_empty(), "{line}");
        found.extend(lines.iter().flat_map(field_paths).map(|field| format!("{line}: {field}")));
    }
    // Won games, for the events that a first step lacks.
    for game in sandbox.json("list") {
        let id = game["id"].as_str().unwrap();
        sandbox.json(&format!(
            "eval {id} --agent solver -o max_steps=60 --episodes 6 --record {id}.bgr"
        ));
        for number in 0..6 {
            let episode = sandbox.summary(&format!("replay info {id}.bgr --episode {number}"));
            let (actions, seed) = (&episode["actions"], episode["episode_seed"].as_str().unwrap());
            let level = episode["level"].as_str().filter(|_| game["winnable"] == true);
            let level = level.map(|name| format!(" --level {name}")).unwrap_or_default();
            // The other split has other random draws, so the same actions also cause events of
            // failure.
            let trace = format!("trace {id}{level} --episode-seed {seed} --actions {actions}");
            let lines = ["test", "train"]
                .map(|split| sandbox.json(&format!("{trace} -o split={split}")))
                .concat();
            for event in lines.iter().filter_map(|line| line["events"].as_array()).flatten() {
                let name = format!("{id} event {}", event["event"]);
                found.extend(field_paths(event).iter().map(|field| format!("{name}: {field}")));
            }
        }
    }
    keeps("fields", found);
}
