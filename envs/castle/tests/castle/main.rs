//! Castle through its public interface.

mod files;
mod generated;
mod model;
mod prover;
mod rules;
mod solver;
mod versus_model;

use bitgym_castle::Castle;
use bitgym_gym::{Action, Definition, Env, Level, Registry, TaskBuilder};

fn castle() -> TaskBuilder {
    Registry::new().with(Castle).task("castle").unwrap()
}

/// `/` also ends a row.
fn level(text: &str) -> Level {
    Castle.read_level(&text.replace('/', "\n")).unwrap_or_else(|error| panic!("{error}"))
}

fn on(text: &str) -> TaskBuilder {
    castle().levels(vec![level(text)])
}

fn env_on(text: &str) -> Box<dyn Env> {
    on(text).build().unwrap_or_else(|error| panic!("{error}")).env(0)
}

/// Actions written as `u`, `r`, `d`, `l`, `!` for a shot and `.` for a wait.
fn actions(letters: &str) -> impl Iterator<Item = Action> {
    letters.chars().map(|letter| "urdl!.".find(letter).unwrap() as Action)
}
