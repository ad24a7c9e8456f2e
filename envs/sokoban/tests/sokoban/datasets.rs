//! Folders of levels with tiers and splits.

use std::fs;

use bitgym_gym::{Split, Task, TaskBuilder};
use tempfile::TempDir;

use crate::sokoban;

/// A data set `set` in Boxoban's layout. A level's width tells which file it is from.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        "plain/train/000.txt",
        "plain/train/001.txt",
        "plain/valid/000.txt",
        "plain/test/000.txt",
        "medium/train/000.txt",
        "hard/000.txt",
    ];
    for (number, file) in files.into_iter().enumerate() {
        let path = folder.path().join("set").join(file);
        let level = |index| format!("; {index}\n{}@$.\n\n", "-".repeat(3 * number + index));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, String::from_iter((0..3).map(level))).unwrap();
    }
    fs::write(folder.path().join("set/LICENSE"), "text").unwrap();
    fs::create_dir_all(folder.path().join("set/.git/objects")).unwrap();
    folder
}

fn game(folder: &TempDir, options: &str) -> TaskBuilder {
    let options = options.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    sokoban().options(options).dataset(folder.path().join("set")).unwrap()
}

fn widths(task: &Task) -> Vec<usize> {
    (0..task.num_levels()).map(|index| task.level(index).unwrap().size().width).collect()
}

#[test]
fn the_difficulty_and_the_split_choose_the_levels() {
    let folder = folder();
    for (options, expected, name) in [
        ("", &[3, 4, 5, 6, 7, 8][..], "set/plain/train/000#0"),
        ("num_levels=5 shard=1/2", &[4, 6], "set/plain/train/000#1"),
        ("split=validation", &[9, 10, 11], "set/plain/validation/000#0"),
        ("difficulty=Medium", &[15, 16, 17], "set/medium/train/000#0"),
        ("difficulty=hard", &[18, 19, 20], "set/hard/test/000#0"),
    ] {
        let task = game(&folder, options).build().unwrap();
        for task in [task.to_builder().build().unwrap(), task] {
            assert_eq!((&widths(&task)[..], task.level(0).unwrap().name()), (expected, name));
            assert_eq!((task.max_steps(), task.options().get("difficulty")), (120, None));
        }
    }
    let mixed = game(&folder, "num_levels=2").mix(["medium", "plain"]).build().unwrap();
    assert_eq!(widths(&mixed.to_builder().build().unwrap()), [15, 16, 3, 4]);
    assert_eq!(mixed.difficulties(), [("medium", 0..2), ("plain", 2..4)]);
}

#[test]
fn what_a_data_set_lacks_is_named() {
    let folder = folder();
    let error = |options| game(&folder, options).build().unwrap_err().to_string();
    assert!(error("difficulty=hard split=train").ends_with("has no split=train, only split=test"));
    assert_eq!(error("difficulty=plan"), "unknown difficulty `plan`; did you mean `plain`?");
    let flat = sokoban().dataset(folder.path().join("set/hard")).err().unwrap();
    assert!(flat.to_string().contains("is no data set"));

    let file = folder.path().join("set/plain/train/001.txt");
    fs::write(&file, format!("@$.\n\n@$.{}#", "-".repeat(40))).unwrap();
    let task = game(&folder, "").build().unwrap();
    assert!(task.num_levels() == 4 && task.skipped_levels()[0].contains("001.txt:3:1: level `2`"));
    fs::write(&file, "@$.\n\n@$..").unwrap();
    assert!(error("").contains("001.txt:3:1: level `2`: a level has as many targets"));
}

#[test]
fn a_held_out_level_keeps_its_split_however_it_is_reached() {
    let folder = folder();
    fs::create_dir(folder.path().join("set/runs")).unwrap();
    let test = game(&folder, "split=test").build().unwrap().level(1).unwrap();
    assert_eq!(sokoban().split_of(&test).unwrap(), Split::Test);
    for (path, split) in [
        ("plain/train", Split::Train),
        ("plain/valid/000.txt", Split::Validation),
        ("plain/test", Split::Test),
        ("hard/000.txt#1", Split::Test),
    ] {
        let task =
            sokoban().levels_from(folder.path().join("set").join(path)).unwrap().build().unwrap();
        assert_eq!((task.split(), task.levels_split().unwrap()), (split, Some(split)), "{path}");
        assert_eq!(task.max_steps(), 120, "{path}");
    }
    fs::rename(folder.path().join("set/hard"), folder.path().join("set/mine")).unwrap();
    let own = sokoban().levels_from(folder.path().join("set/mine")).unwrap().build().unwrap();
    assert_eq!(own.split(), Split::Train);
}
