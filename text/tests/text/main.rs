//! The crate as its users see it, on every game.

mod episodes;
mod replies;
mod states;

use bitgym_gym::Task;
use bitgym_text::{Mode, TextOptions, TextView};

/// A game's name and its options, as in `castle view=3`.
fn task(words: &str) -> Task {
    let mut words = words.split(' ');
    let game = bitgym_suite::registry().task(words.next().unwrap()).unwrap();
    game.options(words.map(|word| word.split_once('=').unwrap())).build().unwrap()
}

/// A game on one level, with its par.
fn drawn(game: &str, level: &str) -> Task {
    let game = bitgym_suite::registry().task(game).unwrap();
    let level = game.definition().read_level(level).unwrap();
    game.levels(vec![level]).find_pars(&Default::default()).unwrap().build().unwrap()
}

fn view(task: &Task, mode: Mode) -> TextView {
    TextView::new(task, TextOptions::new(mode)).unwrap()
}

fn every_game() -> impl Iterator<Item = Task> {
    Vec::from_iter(bitgym_suite::registry().specs().map(|spec| task(spec.id))).into_iter()
}
