//! Lava through its public interface.

mod conformance;
mod files;
mod generated;
mod model;
mod plain;
mod rules;
mod solver;
mod versus_model;

use bitgym_gym::{Action, Definition, Env, Level, Registry, TaskBuilder};
use bitgym_lava::Lava;

fn lava() -> TaskBuilder {
    Registry::new().with(Lava).task("lava").unwrap()
}

/// A level from either format. In a grid, `/` also ends a row.
fn level(text: &str) -> Level {
    Lava.read_level(&text.replace('/', "\n")).unwrap_or_else(|error| panic!("{error}"))
}

fn env_on(level: Level) -> Box<dyn Env> {
    lava().levels(vec![level]).build().unwrap().env(0)
}

/// Moves written as `u`, `r`, `d` and `l`.
fn moves(letters: &str) -> impl Iterator<Item = Action> {
    letters.chars().map(|letter| "urdl".find(letter).unwrap() as Action)
}
