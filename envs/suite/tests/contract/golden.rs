//! What each environment id means, pinned: its levels, rules, rewards and observations.
//!
//! After a release these files may only gain lines. Anything else needs a new version of the game.
//! `BITGYM_BLESS=1 cargo test` writes them.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use bitgym_gym::{Budget, Snapshot, Task, VecOptions};
use xxhash_rust::xxh3::Xxh3;

use crate::{games, run, variants};

fn pinned(name: &str, content: &[u8]) -> (PathBuf, Vec<u8>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
    if std::env::var_os("BITGYM_BLESS").is_some() {
        fs::write(&path, content).unwrap();
    }
    let stored = fs::read(&path).unwrap_or_else(|error| panic!("{name}: {error}"));
    (path, stored)
}

fn assert_pinned(name: &str, text: &str) {
    let (path, stored) = pinned(name, text.as_bytes());
    assert_eq!(text, String::from_utf8(stored).unwrap(), "{}", path.display());
}

fn hash_of_play(task: &Task) -> u64 {
    let (mut batch, mut hash) = (task.vec_env(VecOptions::new(32).seed(1)).unwrap(), Xxh3::new());
    for told in run(batch.as_mut(), 2, 300).into_iter().flatten() {
        for (planes, features) in [Some(told.obs), told.final_obs].into_iter().flatten() {
            hash.update(planes.as_slice().unwrap());
            features.iter().for_each(|feature| hash.update(&feature.to_le_bytes()));
        }
        let flags = told.mask.into_iter().chain([told.terminated, told.truncated, told.illegal]);
        hash.update(&flags.map(u8::from).collect::<Vec<_>>());
        hash.update(&told.reward.to_le_bytes());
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
            let task = game.clone().option("split", split).build().unwrap();
            let (play, levels) = (hash_of_play(&task), hash_of_levels(&task));
            writeln!(text, "{name} {split}: play {play:016x}, levels {levels:016x}").unwrap();
        }
    }
    assert_pinned("hashes.txt", &text);
}

/// A few moves of each game, for a person to read. They are the first of the solver's.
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
        assert_pinned(&format!("{}.txt", task.spec().id), &text);
    }
}

#[test]
fn stored_snapshots_open() {
    for game in games() {
        let task = game.build().unwrap();
        let [mut played, mut restored] =
            [3, 4].map(|seed| task.vec_env(VecOptions::new(2).seed(seed)).unwrap());
        run(played.as_mut(), 0, 3);
        let (_, stored) =
            pinned(&format!("{}.snapshot", task.spec().id), &played.snapshot().to_bytes());
        restored.restore(&Snapshot::from_bytes(&stored).unwrap()).unwrap();
        assert!(run(restored.as_mut(), 1, 50) == run(played.as_mut(), 1, 50));
    }
}
