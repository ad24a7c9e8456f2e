//! Golden files that pin the levels, rules, rewards and observations of each environment id.
//!
//! These files may only gain lines, and anything else needs a new version of the game. So
//! `BITGYM_BLESS=1 cargo test` adds what is missing, and changes nothing that is there.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use bitgym_gym::{Budget, Snapshot, Start, Task, TaskBuilder, VecOptions};
use xxhash_rust::xxh3::Xxh3;

use crate::{game, games, run, task_with, variants};

/// Reads a golden file. With `BITGYM_BLESS` it first writes `content`, if the file is missing or
/// `extends` says that the content only adds to it.
fn golden_file(name: &str, content: &[u8], extends: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
    if std::env::var_os("BITGYM_BLESS").is_some()
        && fs::read(&path).ok().is_none_or(|old| extends(&old))
    {
        fs::write(&path, content).unwrap();
    }
    fs::read(&path).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn assert_golden(name: &str, text: &str) {
    let is_kept = |old: &str| text.lines().any(|line| line == old);
    let stored =
        golden_file(name, text.as_bytes(), |old| String::from_utf8_lossy(old).lines().all(is_kept));
    assert_eq!(text, String::from_utf8(stored).unwrap(), "{name}");
}

/// Variants for the numeric options: every value that has a pool, and one value of the others.
fn numbered() -> Vec<(String, TaskBuilder)> {
    let stages = (1..=30).map(|stage| ("Spark-v0", "stage", f64::from(stage)));
    let others = [
        ("Castle-v0", "view", 3.0),
        ("Lava-v0", "orb_reward", 0.25),
        ("Lava-v0", "step_cost", 0.01),
    ];
    let variant =
        |(id, name, value)| (format!("{id}.{name}={value}"), game(id).option(name, value));
    stages.chain(others).map(variant).collect()
}

fn hash_of_play(task: &Task) -> u64 {
    let (mut batch, mut hash) = (task.vec_env(VecOptions::new(32).seed(1)).unwrap(), Xxh3::new());
    for result in run(batch.as_mut(), 2, 300).into_iter().flatten() {
        for (planes, features) in [Some(result.obs), result.final_obs].into_iter().flatten() {
            hash.update(planes.as_slice().unwrap());
            features.iter().for_each(|feature| hash.update(&feature.to_le_bytes()));
        }
        let flags =
            result.mask.into_iter().chain([result.terminated, result.truncated, result.illegal]);
        hash.update(&flags.map(u8::from).collect::<Vec<_>>());
        hash.update(&result.reward.to_le_bytes());
    }
    (0..32).for_each(|slot| hash.update(&batch.env(slot).unwrap().state_hash().to_le_bytes()));
    hash.digest()
}

fn hash_of_levels(task: &Task) -> u64 {
    let mut hash = Xxh3::new();
    for level in (0..task.num_levels()).map(|index| task.level(index).unwrap()) {
        hash.update(level.data());
        hash.update(&level.par().unwrap_or(0).to_le_bytes());
    }
    hash.digest()
}

#[test]
fn hashes() {
    let mut text = String::new();
    for (name, game) in variants() {
        for split in ["train", "test"] {
            let task = task_with(&game, "split", split);
            let (play, levels) = (hash_of_play(&task), hash_of_levels(&task));
            writeln!(text, "{name} {split}: play {play:016x}, levels {levels:016x}").unwrap();
        }
    }
    assert_golden("hashes.txt", &text);
}

#[test]
fn hashes_of_numbered_options() {
    let mut text = String::new();
    for (name, game) in numbered() {
        let [train, test] = ["train", "test"].map(|s| task_with(&game, "split", s));
        let pools = [&train, &test].map(|task| task.pool().unwrap().1.to_bytes()).concat();
        let (play, pools) = (hash_of_play(&test), xxhash_rust::xxh3::xxh3_64(&pools));
        writeln!(text, "{name}: play {play:016x}, pools {pools:016x}").unwrap();
    }
    assert_golden("numbered.txt", &text);
}

#[test]
fn hashes_of_the_validation_split() {
    let mut text = String::new();
    for (name, game) in variants().into_iter().chain(numbered()) {
        let task = game.option("split", "validation").build().unwrap();
        let (play, levels) = (hash_of_play(&task), hash_of_levels(&task));
        writeln!(text, "{name}: play {play:016x}, levels {levels:016x}").unwrap();
    }
    assert_golden("validation.txt", &text);
}

/// The solver's first moves in each game, as pictures for a person to read.
#[test]
fn playthroughs() {
    for game in games() {
        let task = game.build().unwrap();
        let (mut env, mut plan) = (task.env(0), Vec::new());
        let mut text = format!("{task}\n\n{}", env.scene().to_text());
        while env.episode().length < 20 && !env.episode().status.is_over() {
            if plan.is_empty() {
                plan.extend(env.plan(&Budget::default(), 0).into_iter().rev());
            }
            let action = plan.pop().unwrap();
            let (step, name) = (env.step(action).unwrap(), task.spec().action_name(action));
            let picture = env.scene().to_text();
            write!(text, "\n{name}: reward {}, {}\n{picture}", step.reward, step.status).unwrap();
        }
        assert_golden(&format!("{}.txt", task.spec().id), &text);
    }
}

#[test]
fn stored_snapshots_open() {
    for game in games() {
        let task = game.build().unwrap();
        let [mut played, mut restored] =
            [3, 4].map(|seed| task.vec_env(VecOptions::new(2).seed(seed)).unwrap());
        run(played.as_mut(), 0, 3);
        let name = format!("{}.snapshot", task.spec().id);
        let stored = golden_file(&name, &played.snapshot().to_bytes(), |_| false);
        restored.restore(&Snapshot::from_bytes(&stored).unwrap()).unwrap();
        assert!(run(restored.as_mut(), 1, 50) == run(played.as_mut(), 1, 50));
    }
}

#[test]
fn a_stored_snapshot_with_changed_levels_opens() {
    let task = game("sokoban").option("num_levels", 2).option("max_steps", 9).build().unwrap();
    let new =
        Vec::from_iter((0..3).map(|it| game("sokoban").build().unwrap().level(it + 2).unwrap()));
    let [mut played, mut restored] =
        [3, 4].map(|seed| task.vec_env(VecOptions::new(2).seed(seed)).unwrap());
    played.replace_levels(&[(0, new[0].clone())]).unwrap();
    played.add_levels(&new[1..2]).unwrap();
    played.set_level_weights(Some(&[1.0, 2.0, 3.0])).unwrap();
    played.reset_slot_to(1, &new[2], Start::next()).unwrap();
    let stored = golden_file("changed-v2.snapshot", &played.snapshot().to_bytes(), |_| false);
    restored.restore(&Snapshot::from_bytes(&stored).unwrap()).unwrap();
    assert!(run(restored.as_mut(), 1, 50) == run(played.as_mut(), 1, 50));
}
