//! Sokoban through its public interface.

mod conformance;
mod datasets;
mod files;
mod generated;
mod model;
mod rules;
mod solver;

use bitgym_gym::{Action, Definition, Env, Level, Registry, TaskBuilder};
use bitgym_sokoban::Sokoban;

fn sokoban() -> TaskBuilder {
    Registry::new().with(Sokoban).task("sokoban").unwrap()
}

/// A level in which `/` also ends a row.
fn level(text: &str) -> Level {
    Sokoban.read_level(&text.replace('/', "\n")).unwrap_or_else(|error| panic!("{error}"))
}

fn text(level: &Level) -> String {
    Sokoban.write_level(level, "txt").unwrap()
}

fn env_on(level: Level) -> Box<dyn Env> {
    sokoban().levels(vec![level]).build().unwrap().env(0)
}

fn moves(lurd: &str) -> Vec<Action> {
    Sokoban.notation().unwrap().read(lurd).unwrap()
}

/// The board, with `/` between its rows and `-` for floor.
fn rows(env: &dyn Env) -> String {
    let state = env.describe();
    let rows = state["rows"].as_array().unwrap().iter().map(|row| row.as_str().unwrap());
    Vec::from_iter(rows).join("/").replace(' ', "-")
}
