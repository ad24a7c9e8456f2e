//! Spark through its public interface.

mod files;
mod generated;
mod model;
mod reach;
mod rules;
mod runs;
mod text_board;
mod versus_model;

use bitgym_gym::{Action, Definition, Env, Level, Registry, TaskBuilder};
use bitgym_spark::Spark;
use serde_json::Value;

fn spark() -> TaskBuilder {
    Registry::new().with(Spark).task("spark").unwrap()
}

/// `|` also ends a line, and `N` is a backslash.
fn level(text: &str) -> Level {
    let text = text.replace('|', "\n").replace('N', "\\");
    Spark.read_level(&text).unwrap_or_else(|error| panic!("{error}"))
}

fn env_on(text: &str) -> Box<dyn Env> {
    spark().levels(vec![level(text)]).build().unwrap().env(0)
}

fn run_on(text: &str) -> Box<dyn Env> {
    spark().option("mode", "run").levels(vec![level(text)]).build().unwrap().env(0)
}

/// Plays `.` for nothing, `f` flip, `i` INVISO, `+` faster, `-` slower and `t` teleport. Returns
/// one field of the state after each.
fn history(env: &mut dyn Env, letters: &str, field: &str) -> Value {
    let step = |letter| {
        env.step(".fi +   -   t".find(letter).unwrap() as Action).unwrap();
        env.describe().pointer(&format!("/{field}")).cloned()
    };
    letters.chars().map(step).collect()
}
