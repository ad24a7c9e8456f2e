//! A restored environment has the same future, later episodes included.

use bitgym_gym::{Snapshot, VecOptions};

use crate::{MODES, game, games, observe, run, short_games, short_tasks, slot_steps, task_with};

#[test]
fn a_batch_resumes_from_a_serialised_snapshot() {
    for task in short_tasks() {
        for mode in MODES {
            let make = |seed| task.vec_env(VecOptions::new(20).seed(seed).autoreset(mode)).unwrap();
            let (mut original, mut other) = (make(0), make(99));
            run(original.as_mut(), 0, 11);
            other.restore(&Snapshot::from_bytes(&original.snapshot().to_bytes()).unwrap()).unwrap();
            for (a, b) in slot_steps(original.as_ref()).into_iter().zip(slot_steps(other.as_ref()))
            {
                assert_eq!((a.obs, a.mask), (b.obs, b.mask));
            }
            assert!(run(original.as_mut(), 1, 40) == run(other.as_mut(), 1, 40), "{task}");
        }
    }
}

#[test]
fn a_state_moves_between_slots_and_single_environments() {
    for task in short_tasks() {
        let (mut batch, mut env) = (task.vec_env(VecOptions::new(3)).unwrap(), task.env(50));
        run(batch.as_mut(), 0, 5);
        env.restore(&batch.snapshot().slot(2).unwrap()).unwrap();
        assert_eq!(env.snapshot(), batch.env(2).unwrap().snapshot());
        batch.restore_slot(0, &env.snapshot()).unwrap();
        let first = slot_steps(batch.as_ref()).swap_remove(0);
        assert_eq!((first.obs, first.mask), observe(env.as_mut()));
    }
}

#[test]
fn padding_shows_in_no_hash_and_no_snapshot() {
    for game in short_games().filter(|game| game.spec().par_kind.is_some()) {
        let [tight, padded] = [game.clone(), game.option("size", "32x31")].map(|game| {
            let mut batch = game.build().unwrap().vec_env(VecOptions::new(8)).unwrap();
            run(batch.as_mut(), 0, 25);
            (batch.snapshot(), batch.env(0).unwrap().state_hash())
        });
        assert_eq!(tight, padded);
    }
}

#[test]
fn a_snapshot_of_something_else_is_refused() {
    for game in games() {
        let mut env = game.clone().build().unwrap().env(0);
        let foreign = game.option("max_steps", 7).build().unwrap().env(0).snapshot();
        assert!(env.restore(&foreign).unwrap_err().to_string().contains("max_steps=7"));
    }
}

#[test]
fn a_snapshot_from_before_an_option_fits_only_its_default() {
    let lava = game("lava");
    let env = |cost| task_with(&lava, "step_cost", cost).env(0);
    let (bytes, option) = (env("0").snapshot().to_bytes(), b" step_cost=0");
    let at = bytes.windows(option.len()).position(|part| part == option).unwrap();
    let mut old = [&bytes[..at], &bytes[at + option.len()..bytes.len() - 8]].concat();
    old[5] -= option.len() as u8;
    old.extend(xxhash_rust::xxh3::xxh3_64(&old).to_le_bytes());
    let old = Snapshot::from_bytes(&old).unwrap();
    assert!(env("0").restore(&old).is_ok() && env("0.5").restore(&old).is_err());
}

/// Each byte is changed and the checksum made right again, so that the game's decoder sees it.
#[test]
fn a_corrupt_snapshot_is_refused_or_playable() {
    for task in short_tasks() {
        let mut batch = task.vec_env(VecOptions::new(1)).unwrap();
        run(batch.as_mut(), 0, 2);
        let (bytes, mut refused) = (batch.snapshot().to_bytes(), 0);
        let body = &bytes[..bytes.len() - 8];
        for (i, change) in
            (0..body.len()).flat_map(|i| [1, 6, 0x40, 0xff].map(|change| (i, change)))
        {
            let mut forged = body.to_vec();
            forged[i] ^= change;
            forged.extend(xxhash_rust::xxh3::xxh3_64(&forged).to_le_bytes());
            if Snapshot::from_bytes(&forged).and_then(|snapshot| batch.restore(&snapshot)).is_err()
            {
                refused += 1;
                continue;
            }
            batch.env(0).unwrap().scene();
            assert!(slot_steps(batch.as_ref())[0].mask.contains(&true), "{task}");
            run(batch.as_mut(), 0, 3);
        }
        assert!(refused > 0);
    }
}
