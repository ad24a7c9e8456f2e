//! Recorded answers of the original game. They are not part of this project, so run these tests
//! with `BITGYM_CONFORMANCE=FOLDER cargo test --workspace -- --ignored conformance`.

use std::path::PathBuf;

use bitgym_gym::{Action, Budget};
use serde_json::Value;

use crate::env_on;

fn cases(name: &str, count: usize) -> Vec<Value> {
    let folder = std::env::var_os("BITGYM_CONFORMANCE")
        .expect("BITGYM_CONFORMANCE must name the data's folder");
    let text = std::fs::read_to_string(PathBuf::from(folder).join("blast").join(name)).unwrap();
    assert_eq!(text.lines().count(), count);
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs the original game's data: set BITGYM_CONFORMANCE to its folder"]
fn conformance_of_recorded_rounds() {
    for (number, round) in cases("rounds.jsonl", 600).iter().enumerate() {
        let mut env = env_on(&round["position"]);
        for (i, action) in round["actions"].as_array().unwrap().iter().enumerate() {
            let step = env.step(action.as_u64().unwrap() as Action).unwrap();
            assert!(!step.illegal, "round {number}");
            let (state, expected) = (env.describe(), &round["after"][i]);
            for field in ["board", "score", "combo", "revives"] {
                assert_eq!(state[field], expected[field], "round {number}, move {i}");
            }
        }
    }
}

#[test]
#[ignore = "needs the original game's data: set BITGYM_CONFORMANCE to its folder"]
fn conformance_of_best_rounds() {
    for (number, case) in cases("solves.jsonl", 400).iter().enumerate() {
        let solution = env_on(&case["position"]).solve(&Budget::default(), 0);
        for field in ["placed", "lines", "quality"] {
            assert_eq!(solution.details[field], case[field], "position {number}");
        }
    }
}
