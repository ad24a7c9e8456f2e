//! Snapshots and pools, and playing on from whatever was accepted.

use std::sync::LazyLock;

use bitgym_gym::{Env, Pool, Registry, Rng, Snapshot, Task, TaskBuilder, VecOptions};

use crate::accepted;

pub(crate) static REGISTRY: LazyLock<Registry> = LazyLock::new(bitgym_suite::registry);

/// Every game, and then the options under which one keeps or shows its state in another way.
pub(crate) static GAMES: LazyLock<Vec<TaskBuilder>> = LazyLock::new(|| {
    let plain = REGISTRY.specs().map(|spec| (spec.id, ("obs", "planes")));
    let others = [
        ("lava", ("difficulty", "hard")),
        ("castle", ("view", "3")),
        ("spark", ("difficulty", "hard")),
        ("spark", ("mode", "run")),
    ];
    plain.chain(others).map(|(id, option)| REGISTRY.task(id).unwrap().options([option])).collect()
});

static TASKS: LazyLock<Vec<Task>> = LazyLock::new(|| {
    GAMES.iter().map(|game| game.clone().option("split", "test").build().unwrap()).collect()
});

/// A few legal steps, with all that can be asked of a state.
pub(crate) fn play(env: &mut dyn Env) {
    let mut rng = Rng::new(env.state_hash());
    env.scene().to_text();
    env.describe();
    for _ in 0..12 {
        assert!(env.observe().mask.iter().any(|&legal| legal));
        let legal = env.legal_actions();
        assert!(!env.step(legal[rng.below(legal.len())]).unwrap().illegal);
    }
}

/// The first byte picks the task. The rest is a file without its checksum.
pub(crate) fn sealed(input: &[u8]) -> bool {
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

pub(crate) fn all_sealed() -> Vec<Vec<u8>> {
    let unsealed = |choice, file: Vec<u8>| [&[choice], &file[..file.len() - 8]].concat();
    let mut seeds = vec![unsealed(0, Pool::new(vec![(3, 12), (900, 0)]).to_bytes())];
    for (choice, task) in (0..).zip(&*TASKS) {
        let mut env = task.env(0);
        seeds.push(unsealed(choice, env.snapshot().to_bytes()));
        play(env.as_mut());
        seeds.push(unsealed(choice, env.snapshot().to_bytes()));
    }
    seeds
}
