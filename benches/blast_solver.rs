//! Blast's round solver beside the plain exhaustive search, on the same 400 positions.
//!
//! The positions come from the solver's own play, or from the original game's list if
//! `BITGYM_CONFORMANCE` names its folder.

mod common;
#[path = "../envs/blast/tests/blast/plain.rs"]
mod plain;

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use bitgym::blast::{Objective, Position};
use bitgym::gym::Isa;
use bitgym::{Afterstates, Budget, Rng, Start, VecOptions};
use criterion::{Criterion, Throughput};

const POSITIONS: usize = 400;

fn conformance_positions(folder: &Path) -> Vec<Position> {
    let lines = std::fs::read_to_string(folder.join("blast/solves.jsonl")).unwrap();
    let cases = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    cases.map(|case| case["position"].to_string().parse().unwrap()).collect()
}

fn self_play_positions() -> Vec<Position> {
    let task = bitgym::registry().task("blast").unwrap().option("dealer", "blind").build().unwrap();
    let mut env = task.env(0);
    let next = |_| {
        let position = Position::of(env.as_ref()).unwrap();
        env.plan(&Budget::default(), 0).into_iter().for_each(|action| _ = env.step(action));
        if env.episode().status.is_over() {
            env.reset(Start::next()).unwrap();
        }
        position
    };
    (0..POSITIONS).map(next).collect()
}

fn time(positions: &[Position], work: impl Fn(&Position)) -> Duration {
    let began = Instant::now();
    positions.iter().for_each(work);
    began.elapsed()
}

fn rounds(c: &mut Criterion) {
    let positions = std::env::var_os("BITGYM_CONFORMANCE")
        .map_or_else(self_play_positions, |f| conformance_positions(f.as_ref()));
    let (isa, mut group) = (Isa::detect().unwrap(), c.benchmark_group("blast_round"));
    group.throughput(Throughput::Elements(positions.len() as u64));
    let plain = |p: &Position| {
        _ = black_box(isa.run(
            #[inline(always)]
            || plain::search(p.board(), p.tray()),
        ))
    };
    let lines = |p: &Position| _ = black_box(p.solve(Objective::Lines));
    // Interleave the two searches, so that a changing load on the machine affects both alike.
    let mut ratios = Vec::new();
    group.bench_function("lines", |bencher| {
        bencher.iter_custom(|rounds| {
            let solver = (0..rounds).map(|_| time(&positions, lines)).sum::<Duration>();
            ratios.push(time(&positions, plain).div_duration_f64(solver) * rounds as f64);
            solver
        })
    });
    ratios.sort_by(f64::total_cmp);
    if let Some(ratio) = ratios.get(ratios.len() / 2) {
        println!("by turns with the plain search, it is {ratio:.1} times as fast\n");
    }
    let mut bench = |name, work: &dyn Fn(&Position)| {
        group.bench_function(name, |bencher| bencher.iter(|| positions.iter().for_each(work)));
    };
    bench("plain", &plain);
    bench("points", &|p| _ = black_box(p.solve(Objective::Points)));
    bench("end_boards", &|p| _ = black_box(p.end_boards()));
}

/// Listing the afterstates of a batch whose slots are at different points of their episodes.
fn afterstates(c: &mut Criterion) {
    let mut group = c.benchmark_group("blast_afterstates");
    for obs in ["planes", "packed"] {
        let task = bitgym::registry().task("blast").unwrap().option("obs", obs).build().unwrap();
        let mut batch = task.vec_env(VecOptions::new(64)).unwrap();
        let (mut rng, mut actions, mut rows) = (Rng::new(0), [0; 64], Afterstates::default());
        for _ in 0..50 {
            batch.sample_legal(&mut rng, &mut actions).unwrap();
            batch.step(&actions).unwrap();
        }
        batch.afterstates(&mut rows).unwrap();
        group.throughput(Throughput::Elements(rows.actions().len() as u64));
        group.bench_function(obs, |bencher| bencher.iter(|| batch.afterstates(&mut rows)));
    }
}

fn main() {
    let mut criterion = common::criterion();
    [rounds, afterstates].into_iter().for_each(|group| group(&mut criterion));
    criterion.final_summary();
}
