//! Answers from the original game. They are not part of this project, so these checks run only
//! when `BITGYM_CONFORMANCE` names their folder, as `.ci/run` does when it finds one.

use std::path::PathBuf;

use bitgym_gym::{Action, Budget};
use serde_json::Value;

use crate::env_on;

fn cases(name: &str, count: usize) -> Vec<Value> {
    let Some(folder) = std::env::var_os("BITGYM_CONFORMANCE") else { return Vec::new() };
    let text = std::fs::read_to_string(PathBuf::from(folder).join("blast").join(name)).unwrap();
    assert_eq!(text.lines().count(), count);
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn rounds() {
    for (number, round) in cases("rounds.jsonl", 600).iter().enumerate() {
        let mut env = env_on(&round["position"]);
        for (i, action) in round["actions"].as_array().unwrap().iter().enumerate() {
            assert!(
                !env.step(action.as_u64().unwrap() as Action).unwrap().illegal,
                "round {number}"
            );
            for field in ["board", "score", "combo", "revives"] {
                assert_eq!(
                    env.describe()[field],
                    round["after"][i][field],
                    "round {number}, move {i}"
                );
            }
        }
    }
}

#[test]
fn solves() {
    for (number, case) in cases("solves.jsonl", 400).iter().enumerate() {
        let solution = env_on(&case["position"]).solve(&Budget::default(), 0);
        for field in ["placed", "lines", "quality"] {
            assert_eq!(solution.details[field], case[field], "position {number}");
        }
    }
}
