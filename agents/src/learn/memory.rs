//! Refusing a run whose rollout or replay buffer would not fit in memory, before it would abort.

use bitgym_gym::{Afterstates, Rng, Task, VecOptions};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::buffer::ReplaySample;
use crate::network::inference::list_afterstates;
use crate::network::sparse::{SparseBatch, SparseInput};
use crate::{Algo, Error, Network, Result, Settings};

/// What a rollout keeps for a step besides its inputs and its mask.
const STEP_BYTES: usize = 80;
/// The random play from which the size of a step is estimated.
const ENVS: usize = 16;
const STEPS: usize = 32;

pub(crate) fn check(tasks: &[Task], settings: &Settings, network: &Network) -> Result<()> {
    let each = tasks.iter().map(|task| estimate(task, settings, network));
    let needed = each.sum::<Result<usize>>()?;
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()),
    );
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    let total = limit.min(system.total_memory() + system.total_swap());
    // A vector doubles as it grows, so a limit such as `ulimit -v` must allow twice the size.
    let probes = [(); 2].map(|()| {
        let mut probe = Vec::<u8>::new();
        probe.try_reserve_exact(needed).map(|()| probe)
    });
    let is_granted = std::hint::black_box(probes).iter().all(Result::is_ok);
    if is_granted && (total == 0 || needed as u64 <= total) {
        return Ok(());
    }
    let has_buffer = matches!(settings.algo, Algo::Dqn | Algo::Imitation);
    Err(Error::Invalid(format!(
        "training would take about {:.1} GB for rollouts of {} environments and {} steps{}, and \
         there is not that much memory: lower `num_envs` or `num_steps`{}",
        needed as f64 / 1e9,
        settings.num_envs,
        settings.num_steps,
        if has_buffer { " and for its buffer" } else { "" },
        if has_buffer { " or `buffer_size`" } else { "" },
    )))
}

fn estimate(task: &Task, settings: &Settings, network: &Network) -> Result<usize> {
    let (mut env, encoder) = (task.vec_env(VecOptions::new(ENVS))?, network.encoder(task)?);
    let (mut inputs, mut after) = (SparseBatch::default(), Afterstates::default());
    let (mut rng, mut actions, mut active, mut afterstates) = (Rng::new(0), [0; ENVS], 0, 0);
    for _ in 0..STEPS {
        encoder.encode(&env.current().obs, 0..ENVS, &mut inputs);
        active += inputs.iter().map(|obs| obs.inputs.len()).sum::<usize>();
        list_afterstates(network, env.as_ref(), &mut after)?;
        afterstates = afterstates.max(after.actions().len() / ENVS);
        env.sample_legal(&mut rng, &mut actions)?;
        env.step(&actions)?;
    }
    let state = active / (ENVS * STEPS) * size_of::<SparseInput>() + task.spaces().actions;
    let budget = settings.steps.map_or(usize::MAX, |steps| steps as usize);
    let rollout = (settings.num_envs * settings.num_steps).min(budget) + settings.num_envs;
    // A sample has two states, and saving copies the buffer twice.
    let samples = match settings.algo {
        Algo::Dqn | Algo::Imitation => 3 * settings.buffer_size.min(budget) + rollout,
        _ => 0,
    };
    let activations = 3 * size_of::<f32>() * settings.hidden.iter().max().unwrap_or(&0);
    let slot = (1 + afterstates) * task.spaces().bytes_per_step() + activations;
    Ok(settings.num_envs * slot
        + rollout * (state + STEP_BYTES)
        + samples * (2 * state + size_of::<ReplaySample>()))
}
