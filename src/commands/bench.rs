//! `bitgym bench`

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use bitgym::{Rng, Spaces, Task, VecOptions};
use serde_json::json;

use crate::cli::BenchArgs;
use crate::output::{Exit, Output, rounded};

/// Stepping and filling alternate for this many rounds, so that both see the same system noise. The
/// median of each is reported.
const ROUNDS: usize = 15;

/// Steps before the clock starts, so that the slots are spread over their episodes.
const WARM_UP_STEPS: usize = 50;

pub(super) fn run(args: BenchArgs, out: &Output) -> Result<Exit> {
    let task = args.levels.apply(args.env.game()?)?.build()?;
    args.envs.iter().try_for_each(|&envs| measure(&task, envs, &args, out))?;
    Ok(Exit::Yes)
}

fn measure(task: &Task, envs: usize, args: &BenchArgs, out: &Output) -> Result<()> {
    let mut batch = task.vec_env(VecOptions::new(envs).threads(args.threads))?;
    task.warm();
    let (mut rng, mut actions) = (Rng::new(0), vec![0; envs]);
    let mut step = || {
        batch.sample_legal(&mut rng, &mut actions)?;
        match args.advance {
            true => batch.advance(&actions).map(|step| _ = black_box(step)),
            false => batch.step(&actions).map(|step| _ = black_box(step)),
        }
    };
    (0..WARM_UP_STEPS).try_for_each(|_| step())?;

    let mut line = json!({
        "env": task.spec().id,
        "options": task.options(),
        "envs": envs,
        "threads": args.threads,
        "isa": task.isa().name(),
    });
    let setup = format!("{task}\nenvs={} threads={} isa={}", envs, args.threads, task.isa());
    let round = args.seconds / ROUNDS as u32;
    let (mut stepping, mut filling) = ([0.0; ROUNDS], [0.0; ROUNDS]);
    if args.advance {
        for stepping in &mut stepping {
            *stepping = rate(round, envs, &mut step)?;
        }
        let steps = median(stepping);
        line["steps_per_second"] = steps.into();
        let words = format!("{} steps a second, without observations", rounded(steps));
        return Ok(out.result(&line, format_args!("{setup}\n{words}"))?);
    }

    // Each thread fills the share of the buffers that it would step.
    let threads = args.threads.min(envs);
    let shares = (0..threads).map(|i| (envs + i) / threads);
    let mut fills: Vec<_> = shares.map(|envs| FillBaseline::new(task.spaces(), envs)).collect();
    for (stepping, filling) in stepping.iter_mut().zip(&mut filling) {
        *stepping = rate(round.mul_f64(0.7), envs, &mut step)?;
        *filling = FillBaseline::rate_together(&mut fills, round.mul_f64(0.3))?;
    }

    let (steps, fill, bytes) = (median(stepping), median(filling), task.spaces().bytes_per_step());
    let planes = task.spaces().planes_shape().iter().product::<usize>();
    line["steps_per_second"] = steps.into();
    line["observation_bytes"] = (planes + size_of::<f32>() * task.spaces().features_len()).into();
    line["bytes_per_step"] = bytes.into();
    line["fill_per_second"] = fill.into();
    line["share_of_fill"] = (steps / fill).into();
    let (share, steps, fill) = (100.0 * steps / fill, rounded(steps), rounded(fill));
    let words = format!(
        "{steps} steps a second of {bytes} bytes each: {share:.0}% of the fill rate, {fill}"
    );
    out.result(&line, format_args!("{setup}\n{words}"))?;
    Ok(())
}

/// Steps per second, where one call of `work` counts as `envs` steps.
fn rate(time: Duration, envs: usize, mut work: impl FnMut() -> bitgym::Result<()>) -> Result<f64> {
    // Small batches make several calls per clock reading, so that the clock's cost stays
    // negligible.
    let calls = 4096usize.div_ceil(envs);
    let (began, mut steps) = (Instant::now(), 0);
    loop {
        (0..calls).try_for_each(|_| work())?;
        steps += calls * envs;
        let elapsed = began.elapsed();
        if elapsed > time {
            return Ok(steps as f64 / elapsed.as_secs_f64());
        }
    }
}

fn median(mut rates: [f64; ROUNDS]) -> f64 {
    rates.sort_by(f64::total_cmp);
    rates[ROUNDS / 2]
}

/// The baseline: buffers of the sizes that a step writes (planes, features, masks, rewards and
/// three flags). Filling them is the upper bound for a step's speed.
struct FillBaseline {
    envs: usize,
    buffers: [Vec<u8>; 7],
}

impl FillBaseline {
    fn new(spaces: &Spaces, envs: usize) -> Self {
        let planes = spaces.planes_shape().iter().product();
        let each = [planes, 4 * spaces.features_len(), spaces.actions, 4, 1, 1, 1];
        Self { envs, buffers: each.map(|bytes| vec![1; envs * bytes]) }
    }

    fn rate(&mut self, time: Duration) -> Result<f64> {
        rate(time, self.envs, || {
            self.buffers.iter_mut().for_each(|buffer| black_box(buffer).fill(black_box(1)));
            Ok(())
        })
    }

    fn rate_together(fills: &mut [Self], time: Duration) -> Result<f64> {
        std::thread::scope(|scope| {
            let (own, others) = fills.split_at_mut(1);
            let spawn = |fill| {
                std::thread::Builder::new().spawn_scoped(scope, move || Self::rate(fill, time))
            };
            let others = others.iter_mut().map(spawn).collect::<Result<Vec<_>, _>>()?;
            let own = own[0].rate(time);
            others
                .into_iter()
                .map(|other| other.join().expect("filling cannot panic"))
                .chain([own])
                .sum()
        })
    }
}
