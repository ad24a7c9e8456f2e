//! The hot paths of every registered game: `cargo bench`, or `cargo bench -- step/Lava`.

mod common;

use std::cell::OnceCell;
use std::hint::black_box;

use bitgym::agents::Evaluation;
use bitgym::gym::{OptionKind, Split, prove_seed};
use bitgym::replay::{About, Reader, Writer};
use bitgym::{Budget, RandomPolicy, Rng, Start, TaskBuilder, VecOptions};
use criterion::{BenchmarkId, Criterion, Throughput};

const ENVS: usize = 1024;
/// How many levels are solved, and how many states are observed, in one iteration.
const POSITIONS: usize = 32;

/// Each game under each value of the first choice that is its own, such as its difficulty.
fn variants() -> Vec<(String, TaskBuilder)> {
    let (registry, mut all) = (bitgym::registry(), Vec::new());
    for spec in registry.specs() {
        let game = registry.task(spec.id).unwrap();
        let mut own = spec.options.iter().filter(|option| !["obs", "split"].contains(&option.name));
        match own.find_map(|o| {
            if let OptionKind::Choice(words) = o.kind { Some((o.name, words)) } else { None }
        }) {
            Some((name, words)) => all.extend(
                words
                    .iter()
                    .map(|word| (format!("{}/{word}", spec.id), game.clone().option(name, word))),
            ),
            None => all.push((spec.id.to_owned(), game)),
        }
    }
    all
}

/// A batch step with all that it takes: random legal actions, rules, resets, observations, masks.
fn step(c: &mut Criterion) {
    let mut group = c.benchmark_group("step");
    group.throughput(Throughput::Elements(ENVS as u64));
    for (name, game) in variants() {
        for obs in ["planes", "packed"] {
            let task = game.clone().option("obs", obs).build().unwrap();
            let mut batch = task.vec_env(VecOptions::new(ENVS)).unwrap();
            let (mut rng, mut actions) = (Rng::new(0), [0; ENVS]);
            group.bench_function(BenchmarkId::new(&name, obs), |bencher| {
                task.warm();
                bencher.iter(|| {
                    batch.sample_legal(&mut rng, &mut actions).unwrap();
                    black_box(batch.step(&actions).unwrap());
                });
            });
        }
    }
}

/// The observation and mask of a single environment.
fn observe(c: &mut Criterion) {
    let mut group = c.benchmark_group("observe");
    group.throughput(Throughput::Elements(POSITIONS as u64));
    for (name, game) in variants() {
        for obs in ["planes", "packed", "flat"] {
            let task = game.clone().option("obs", obs).build().unwrap();
            let mut envs: Vec<_> = (0..POSITIONS as u64).map(|seed| task.env(seed)).collect();
            group.bench_function(BenchmarkId::new(&name, obs), |bencher| {
                bencher.iter(|| envs.iter_mut().for_each(|env| _ = black_box(env.observe())));
            });
        }
    }
}

/// Best play from the start of the first levels.
fn solve(c: &mut Criterion) {
    let mut group = c.benchmark_group("solve");
    group.throughput(Throughput::Elements(POSITIONS as u64));
    for (name, game) in variants() {
        let task = game.build().unwrap();
        let mut env = task.env(0);
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                for i in 0..POSITIONS {
                    env.reset(Start::seed(i as u64).on_level(i % task.num_levels())).unwrap();
                    black_box(env.solve(&Budget::default(), 0));
                }
            });
        });
    }
}

/// Proven levels on one thread, the candidates that are dropped on the way included.
fn generate(c: &mut Criterion) {
    const LEVELS: usize = 8;
    let mut group = c.benchmark_group("generate");
    group.throughput(Throughput::Elements(LEVELS as u64));
    for (name, game) in variants() {
        let Ok((generator, _)) = game.generator() else { continue };
        let mut proven =
            (0..).filter_map(|seed| prove_seed(generator.as_ref(), Split::Train, seed));
        group.bench_function(name, |bencher| bencher.iter(|| proven.by_ref().take(LEVELS).count()));
    }
}

/// Opening one episode of a recording of random play, and verifying them all.
fn replay(c: &mut Criterion) {
    const EPISODES: u64 = 10_000;
    let (registry, about) = (bitgym::registry(), About::new("random"));
    for id in registry.specs().map(|spec| spec.id) {
        let task = registry.task(id).unwrap().build().unwrap();
        let recorded = OnceCell::new();
        let record = || {
            let file = tempfile::NamedTempFile::new().unwrap();
            let writer = Writer::overwrite(&file).unwrap();
            let evaluation =
                Evaluation::new(&task, EPISODES).recorder(writer.recorder(about.clone()));
            evaluation.run(RandomPolicy::default()).unwrap();
            writer.finish().map(|_| file).unwrap()
        };
        let open = || Reader::open(recorded.get_or_init(record)).unwrap();
        let mut group = c.benchmark_group("replay");
        group.bench_function(BenchmarkId::new("open", id), |b| {
            b.iter(|| open().episode(EPISODES - 1).unwrap())
        });
        group.throughput(Throughput::Elements(EPISODES));
        group.bench_function(BenchmarkId::new("verify", id), |b| {
            b.iter(|| open().verify(&registry).unwrap())
        });
    }
}

fn main() {
    common::run(&[step, observe, solve, generate, replay]);
}
