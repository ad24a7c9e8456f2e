//! A level keeps its split however it is loaded, and a generated level keeps its pool's options.

use std::sync::Arc;

use bitgym_gym::{Definition, Generator, Level, Options, Registry, Result, Rules, Setup, Size};
use bitgym_gym::{Source, Spec, Split, Task, TaskBuilder, first_fresh_seed, proven_levels};
use bitgym_lava::Lava;

use crate::{game, games, task_with, variants};

const SPLITS: [Split; 3] = [Split::Train, Split::Validation, Split::Test];

fn given(task: &Task, levels: Vec<Level>) -> Task {
    game(task.spec().id).levels(levels).build().unwrap()
}

/// Each pool of each split.
fn pools() -> impl Iterator<Item = Task> {
    let stages = (1..=30).map(|stage| game("spark").option("stage", stage));
    let games = variants().into_iter().map(|(_, game)| game).chain(stages);
    let tasks = games.flat_map(|game| SPLITS.map(|s| game.clone().option("split", s).build()));
    tasks.map(Result::unwrap).filter(|task| task.pool().is_some())
}

/// The level without its name, as it comes from a replay or a renamed file.
fn unnamed(level: &Level) -> Level {
    Level::from_data(level.data().into()).unwrap()
}

fn fresh(generator: &dyn Generator, split: Split, count: usize) -> Vec<Level> {
    proven_levels(generator, split, first_fresh_seed(1)).take(count).map(|p| p.level).collect()
}

#[test]
fn a_pool_level_is_known_without_its_name() {
    for task in pools() {
        let plain = game(task.spec().id);
        assert_eq!(task.levels_split().unwrap(), Some(task.split()));
        // Every level of a validation pool is looked for in all the test pools.
        let step = if task.split() == Split::Validation { 1 } else { task.num_levels() / 20 };
        for index in (0..task.num_levels()).step_by(step) {
            let level = unnamed(&task.level(index).unwrap());
            assert_eq!(plain.split_of(&level).unwrap(), task.split(), "{task} {index}");
        }
    }
}

#[test]
fn a_test_level_is_known_when_it_is_turned_or_mirrored() {
    for name in ["lava", "castle", "spark", "sokoban"] {
        let difficulty = if name == "spark" { "easy" } else { "medium" };
        let task = game(name).options([("difficulty", difficulty), ("split", "test")]);
        let level = task.clone().build().unwrap().level(0).unwrap();
        let text = task.definition().write_level(&level, "txt").unwrap();
        let grid = text.rsplit("\n\n").next().unwrap();
        let cells = |line| match name {
            "lava" => Vec::from_iter(str::split_whitespace(line)),
            _ => Vec::from_iter(str::matches(line, |_| true)),
        };
        let mut rows = Vec::from_iter(grid.lines().map(cells));
        for turn in 0..8 {
            let column = |x| Vec::from_iter(rows.iter().rev().map(|row: &Vec<&str>| row[x]));
            rows = (0..rows[0].len()).map(column).collect();
            if turn == 4 {
                rows.reverse();
            }
            let gap = if name == "sokoban" { "" } else { " " };
            let text = String::from_iter(rows.iter().map(|row| row.join(gap) + "\n"));
            let turned = task.definition().read_level(&text).unwrap();
            assert_eq!(game(name).split_of(&turned).unwrap(), Split::Test, "{text}");
        }
    }
}

#[test]
fn a_generated_level_is_known_by_its_id_or_by_a_streak_of_held_out_levels() {
    for task in games().into_iter().map(|game| game.build().unwrap()) {
        let Some((generator, _)) = task.pool() else { continue };
        for split in SPLITS {
            let own = given(&task, fresh(generator, split, 1));
            assert_eq!((own.levels_split().unwrap(), own.split()), (Some(split), split));
        }
        let (test, train) = (fresh(generator, Split::Test, 8), task.level(0).unwrap());
        let renamed = Vec::from_iter(test.iter().map(unnamed));
        let all = given(&task, renamed.clone());
        assert_eq!(all.levels_split().unwrap(), Some(Split::Test));
        assert_eq!(all.split_of(&renamed[3]).unwrap(), Split::Test);
        assert_eq!(all.to_builder().split_of(&renamed[3]).unwrap(), Split::Test);

        // A user's own level may have a held-out hash, also under a name that looks like an id.
        let own = renamed[0].clone().with_name(test[1].name());
        assert_eq!(given(&task, vec![own; 9]).levels_split().unwrap(), Some(Split::Train));
        let mixed = given(&task, vec![train, test[0].clone()]);
        assert_eq!((mixed.levels_split().unwrap(), mixed.split()), (None, Split::Train));
    }
}

#[test]
fn a_run_with_one_test_board_is_a_test_level() {
    let spark = game("spark");
    let board = |split| {
        let task = spark.clone().option("stage", 2).option("split", split).build().unwrap();
        spark.definition().write_level(&task.level(0).unwrap(), "txt").unwrap()
    };
    let run = spark.definition().read_level(&[board("train"), board("test")].join("---\n"));
    assert_eq!(spark.split_of(&run.unwrap()).unwrap(), Split::Test);
}

#[test]
fn each_split_has_its_own_random_stream_and_the_option_overrides_the_levels() {
    let hashes = |game: TaskBuilder| {
        let tasks = SPLITS.map(|split| task_with(&game, "split", split));
        let [a, b, c] = tasks.each_ref().map(|task| task.env(1).state_hash());
        assert!(a != b && b != c && a != c, "{}", tasks[0]);
        tasks.map(|task| task.levels_split().unwrap().unwrap())
    };
    assert_eq!(hashes(game("blast")), SPLITS);
    let level = game("castle").option("split", "test").build().unwrap().level(0).unwrap();
    assert_eq!(hashes(game("castle").levels(vec![level])), [Split::Test; 3]);
}

#[test]
fn a_level_that_is_named_by_its_id_plays_as_in_its_pool() {
    for pool in pools() {
        let name = pool.level(5).unwrap().name().to_owned();
        let named = game(pool.spec().id).levels_from(&name).unwrap().build().unwrap();
        for option in ["max_steps", "size", "split", "mode"] {
            assert_eq!(named.options().get(option), pool.options().get(option), "{name}");
        }
    }
}

#[test]
fn several_levels_get_the_longest_of_their_limits() {
    let level = |difficulty| game("lava").option("difficulty", difficulty).build()?.level(0);
    let [easy, medium] = ["easy", "medium"].map(|difficulty| level(difficulty).unwrap());
    let limit = |levels| game("lava").levels(levels).build().unwrap().max_steps();
    assert_eq!(limit(vec![easy.clone(), medium.clone(), easy.clone()]), 128);
    assert_eq!(limit(vec![easy.clone(), unnamed(&medium)]), 2000);
    assert_eq!(limit(vec![medium.with_name(easy.name())]), 2000);
    let explicit = game("lava").option("max-steps", 7).levels(vec![easy]);
    assert_eq!(explicit.build().unwrap().max_steps(), 7);
}

#[test]
fn only_a_view_hides_the_state() {
    assert!(game("castle").option("view", 15).build().unwrap().hides_state());
    assert!(variants().into_iter().all(|(_, game)| !game.build().unwrap().hides_state()));
}

/// Lava's easy levels, from a generator that returns its training pool for validation too.
struct TwoSplits(Arc<dyn Generator>);

impl Generator for TwoSplits {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn size(&self) -> Size {
        self.0.size()
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        self.0.propose(seed)
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        self.0.prove(level)
    }

    fn content(&self, level: &Level) -> u64 {
        self.0.content(level)
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        self.0.pool(if split == Split::Test { split } else { Split::Train })
    }
}

impl Definition for TwoSplits {
    fn spec(&self) -> Spec {
        Lava.spec()
    }

    fn source(&self, _: &Options) -> Result<Source> {
        Ok(Source::pools(Self(self.0.clone()), 64))
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        Lava.rules(setup)
    }
}

#[test]
fn a_training_pool_is_never_taken_for_validation() {
    let registry = Registry::new().with(TwoSplits(game("lava").generator().unwrap().0));
    let error = registry.task("lava").unwrap().option("split", "validation").build().unwrap_err();
    assert_eq!(error.to_string(), "no validation pool ships for easy");
}
