//! Snapshots and pools, and playing on from whatever was accepted.

use std::sync::LazyLock;

use bitgym_gym::{Pool, Rng, Snapshot, Task, VecOptions};

use crate::common::{GAMES, accepted, play};

static TASKS: LazyLock<Vec<Task>> = LazyLock::new(|| {
    GAMES.iter().map(|game| game.clone().option("split", "test").build().unwrap()).collect()
});

/// The first byte picks the task. The rest is a file without its checksum.
pub(crate) fn snapshot_or_pool(input: &[u8]) -> bool {
    let Some((&choice, body)) = input.split_first() else { return false };
    let file = [body, &xxhash_rust::xxh3::xxh3_64(body).to_le_bytes()].concat();
    if let Some(pool) = accepted(Pool::from_bytes(&file)) {
        assert_eq!(Pool::from_bytes(&pool.to_bytes()).unwrap(), pool);
        return true;
    }
    let Some(snapshot) = accepted(Snapshot::from_bytes(&file)) else { return false };
    let task = &TASKS[usize::from(choice) % TASKS.len()];
    let (mut batch, mut action) = (task.vec_env(VecOptions::new(1)).unwrap(), [0]);
    if accepted(batch.restore(&snapshot)).is_none() {
        return false;
    }
    play(batch.env(0).unwrap().as_mut());
    batch.sample_legal(&mut Rng::new(0), &mut action).unwrap();
    batch.step(&action).unwrap();
    true
}

pub(crate) fn snapshot_and_pool_seeds() -> Vec<Vec<u8>> {
    let seed = |choice, file: Vec<u8>| [&[choice], &file[..file.len() - 8]].concat();
    let mut seeds = vec![seed(0, Pool::new(vec![(3, 12), (900, 0)]).to_bytes())];
    for (choice, task) in (0..).zip(&*TASKS) {
        let mut env = task.env(0);
        seeds.push(seed(choice, env.snapshot().to_bytes()));
        play(env.as_mut());
        seeds.push(seed(choice, env.snapshot().to_bytes()));
    }
    seeds
}
