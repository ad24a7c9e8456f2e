//! Level files, and the encoded levels that replay files hold.

use bitgym_gym::{Level, TaskBuilder, text};

use crate::common::{GAMES, accepted, play};

fn game(name: &str) -> &'static TaskBuilder {
    GAMES.iter().find(|game| game.spec().name().eq_ignore_ascii_case(name)).unwrap()
}

fn samples(game: &TaskBuilder) -> Vec<Level> {
    let builtin = game.definition().builtin_levels();
    let mut levels = Vec::from_iter(builtin.iter().map(|level| game.builtin_level(level).unwrap()));
    levels.push(game.clone().option("split", "test").build().unwrap().level(0).unwrap());
    levels
}

/// Proves, writes and plays a level. Returns whether it could be played.
fn exercise(game: &TaskBuilder, level: Level) -> bool {
    accepted(game.definition().prove(&level));
    for format in game.spec().formats {
        accepted(game.definition().write_level(&level, format));
    }
    let task = accepted(game.clone().levels(vec![level]).build());
    task.map(|task| play(task.env(0).as_mut())).is_some()
}

pub(crate) fn file(name: &str, input: &[u8]) -> bool {
    let (game, definition) = (game(name), game(name).definition());
    let Some(level) = accepted(text::decode(input).and_then(|text| definition.read_level(&text)))
    else {
        return false;
    };
    let written = definition.write_level(&level, game.spec().formats[0]).unwrap();
    assert_eq!(definition.read_level(&written).unwrap().data(), level.data(), "{written}");
    exercise(game, level);
    true
}

pub(crate) fn file_seeds(name: &str) -> Vec<Vec<u8>> {
    let (game, definition) = (game(name), game(name).definition());
    let mut files =
        Vec::from_iter(definition.builtin_levels().iter().map(|level| level.text.into()));
    for level in samples(game) {
        let written =
            game.spec().formats.iter().flat_map(|format| definition.write_level(&level, format));
        files.extend(written.map(String::into_bytes));
    }
    files
}

/// The first byte picks the game.
pub(crate) fn data(input: &[u8]) -> bool {
    let Some((&choice, data)) = input.split_first() else { return false };
    let game = &GAMES[usize::from(choice) % GAMES.len()];
    accepted(Level::from_data(data.into())).is_some_and(|level| exercise(game, level))
}

pub(crate) fn data_seeds() -> Vec<Vec<u8>> {
    let of = |(choice, game)| {
        samples(game).into_iter().map(move |level: Level| [&[choice], level.data()].concat())
    };
    (0..).zip(&*GAMES).flat_map(of).collect()
}
