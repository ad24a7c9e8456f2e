//! The golden hashes of `envs/suite/tests/golden`, so that the module that ships can be held to them.

use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Action, Result, Rng, Task, VecOptions};
use bitgym_play::Platform;
use xxhash_rust::xxh3::Xxh3;

use crate::{BROWSER, input, output};

const ENVS: usize = 32;

/// Gives the golden hash of play for a game's id and options.
#[unsafe(no_mangle)]
extern "C" fn golden_hash() {
    let hash = |(id, options): (String, Vec<(String, String)>)| {
        hash_of_play(&BROWSER.registry().task(&id)?.options(options).build()?)
    };
    let hash = input().and_then(|task| hash(task).map_err(|it| it.to_string()));
    output(hash.map(|hash| format!("{hash:016x}").into()));
}

fn hash_of_play(task: &Task) -> Result<u64> {
    let mut batch = task.vec_env(VecOptions::new(ENVS).seed(1))?;
    let (mut hash, mut rng, mut actions) = (Xxh3::new(), Rng::new(2), [0; ENVS]);
    for _ in 0..300 {
        batch.sample_legal(&mut rng, &mut actions)?;
        for action in &mut actions {
            if rng.percent(10) {
                *action = rng.below(task.spaces().actions) as Action;
            }
        }
        let step = batch.step(&actions)?;
        for slot in 0..ENVS {
            let flags = [step.terminated[slot], step.truncated[slot], step.illegal[slot]];
            let last = (flags[0] || flags[1]).then_some(&step.final_obs);
            for obs in [&step.obs].into_iter().chain(last) {
                hash.update(obs.planes.index_axis(Axis(0), slot).as_slice().unwrap_or_default());
                obs.features.row(slot).iter().for_each(|it| hash.update(&it.to_le_bytes()));
            }
            step.masks.row(slot).iter().chain(&flags).for_each(|&it| hash.update(&[it.into()]));
            hash.update(&step.rewards[slot].to_le_bytes());
        }
    }
    for slot in 0..ENVS {
        hash.update(&batch.env(slot)?.state_hash().to_le_bytes());
    }
    Ok(hash.digest())
}
