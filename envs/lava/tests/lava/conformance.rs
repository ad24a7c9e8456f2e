//! Recorded answers of the original game. They are not part of this project, so run these tests
//! with `BITGYM_CONFORMANCE=FOLDER cargo test --workspace -- --ignored conformance`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bitgym_gym::{Action, Budget, Verdict};
use serde_json::Value;

use crate::{env_on, lava, level};

fn folder() -> PathBuf {
    let folder = std::env::var_os("BITGYM_CONFORMANCE")
        .expect("BITGYM_CONFORMANCE must name the data's folder");
    PathBuf::from(folder).join("lava")
}

/// Every entry of every list, in no particular order.
fn things(state: &Value) -> BTreeSet<String> {
    let lists = state["entities"].as_object().unwrap().iter();
    let entries =
        lists.flat_map(|(name, list)| list.as_array().unwrap().iter().map(move |e| (name, e)));
    entries
        .map(|(name, entry)| format!("{name} {} {}", entry["position"], entry["timer"]))
        .collect()
}

#[test]
#[ignore = "needs the original game's data: set BITGYM_CONFORMANCE to its folder"]
fn conformance_of_recorded_games() {
    let traces = std::fs::read_to_string(folder().join("traces.jsonl")).unwrap();
    for (number, line) in traces.lines().enumerate() {
        let trace: Value = serde_json::from_str(line).unwrap();
        let mut env = env_on(level(&trace["level"].to_string()));
        let mut last_playing = env.describe();
        for (i, action) in trace["actions"].as_array().unwrap().iter().enumerate() {
            assert_eq!(Value::from(env.legal_actions()), trace["masks"][i], "trace {number}");
            if !env.step(action.as_u64().unwrap() as Action).unwrap().status.is_over() {
                last_playing = env.describe();
            }
        }
        assert_eq!(env.episode().status.to_string(), trace["status"], "trace {number}");
        assert_eq!(things(&last_playing), things(&trace["last_playing"]), "trace {number}");
    }
    assert_eq!(traces.lines().count(), 220);
}

/// The pars are read from the table in the folder's README.
#[test]
#[ignore = "needs the original game's data: set BITGYM_CONFORMANCE to its folder"]
fn conformance_of_pars() {
    let readme = std::fs::read_to_string(folder().join("../README.md")).unwrap();
    let levels = lava().read_levels(folder().join("levels")).unwrap();
    let mut checked = 0;
    for row in readme.lines().filter(|line| line.starts_with("| `")) {
        let columns: Vec<_> = row.split('|').collect();
        for (name, par) in columns[1].split(',').zip(columns[2].split(',')) {
            let name = name.trim().trim_matches('`');
            let level = levels.iter().find(|level| level.name() == name).unwrap();
            let solution = env_on(level.clone()).solve(&Budget::default(), 0);
            assert_ne!(solution.verdict, Verdict::Unknown, "{name}");
            assert_eq!(solution.par(), par.trim().parse().ok(), "{name}");
            checked += 1;
        }
    }
    assert_eq!(checked, levels.len());
}
