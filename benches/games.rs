//! The hot paths of every registered game: `cargo bench`, or `cargo bench -- step/Lava`.

mod common;

use std::cell::LazyCell;
use std::hint::black_box;

use bitgym::gym::{OptionKind, Split, Trajectory, prove_seed};
use bitgym::replay::{About, Reader, Writer};
use bitgym::{Budget, Rng, Start, Task, TaskBuilder, VecOptions};
use criterion::{Bencher, BenchmarkId, Criterion, Throughput};

const ENVS: usize = 1024;
/// How many levels are solved, and how many states are observed, in one iteration.
const POSITIONS: usize = 32;

/// Each game under each value of its first game-specific choice, such as its difficulty.
fn variants() -> Vec<(String, TaskBuilder)> {
    let (registry, mut all) = (bitgym::registry(), Vec::new());
    for spec in registry.specs() {
        let game = registry.task(spec.id).unwrap();
        let mut own = spec.options.iter().filter(|option| !["obs", "split"].contains(&option.name));
        let first_choice = own.find_map(|option| match option.kind {
            OptionKind::Choice(words) => Some((option.name, words)),
            _ => None,
        });
        let Some((name, words)) = first_choice else {
            all.push((spec.id.to_owned(), game));
            continue;
        };
        let variant = |word| (format!("{}/{word}", spec.id), game.clone().option(name, word));
        all.extend(words.iter().map(variant));
    }
    all
}

/// Times a whole batch step: sampling legal actions, rules, resets, observations and masks.
fn stepping(task: &Task, options: VecOptions) -> impl FnMut(&mut Bencher<'_>) {
    let mut made = None;
    move |bencher| {
        let (batch, rng, actions) = made.get_or_insert_with(|| {
            task.warm();
            let batch = task.vec_env(options).unwrap();
            let actions = vec![0; batch.num_envs()];
            (batch, Rng::new(0), actions)
        });
        bencher.iter(|| {
            batch.sample_legal(rng, actions).unwrap();
            black_box(batch.step(actions).unwrap());
        });
    }
}

fn step(c: &mut Criterion) {
    let mut group = c.benchmark_group("step");
    group.throughput(Throughput::Elements(ENVS as u64));
    for (name, game) in variants() {
        for obs in ["planes", "packed"] {
            let task = game.clone().option("obs", obs).build().unwrap();
            let options = VecOptions::new(ENVS);
            group.bench_function(BenchmarkId::new(&name, obs), stepping(&task, options));
        }
    }
}

/// A batch that is too small to split among threads and a large one, on one thread and on two.
fn threads(c: &mut Criterion) {
    let (registry, mut group) = (bitgym::registry(), c.benchmark_group("threads"));
    for id in registry.specs().map(|spec| spec.id) {
        let task = registry.task(id).unwrap().option("obs", "packed").build().unwrap();
        for (envs, threads) in [(128, 1), (128, 2), (16_384, 1), (16_384, 2)] {
            group.throughput(Throughput::Elements(envs as u64)).bench_function(
                BenchmarkId::new(format!("{id}/{envs}"), threads),
                stepping(&task, VecOptions::new(envs).threads(threads)),
            );
        }
    }
}

/// New episodes for a whole batch, from all over the pool, with their first observations.
fn reset(c: &mut Criterion) {
    let mut group = c.benchmark_group("reset");
    group.throughput(Throughput::Elements(ENVS as u64));
    for (name, game) in variants() {
        let task = game.build().unwrap();
        let mut batch = task.vec_env(VecOptions::new(ENVS)).unwrap();
        let mut seeds = (0..).step_by(ENVS);
        group.bench_function(name, |bencher| {
            task.warm();
            bencher.iter(|| _ = black_box(batch.reset(seeds.next().unwrap())));
        });
    }
}

/// The legal actions of a single environment.
fn mask(c: &mut Criterion) {
    let mut group = c.benchmark_group("mask");
    group.throughput(Throughput::Elements(POSITIONS as u64));
    for (name, game) in variants() {
        let task = game.build().unwrap();
        let envs: Vec<_> = (0..POSITIONS as u64).map(|seed| task.env(seed)).collect();
        group.bench_function(name, |bencher| {
            bencher.iter(|| envs.iter().for_each(|env| _ = black_box(env.legal_actions())));
        });
    }
}

/// The observation and mask of a single environment.
fn observe(c: &mut Criterion) {
    let mut group = c.benchmark_group("observe");
    group.throughput(Throughput::Elements(POSITIONS as u64));
    for (name, game) in variants() {
        for obs in ["planes", "packed"] {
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

/// Generating proven levels on one thread, including the time spent on rejected candidates.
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

/// Recording episodes of random play, opening one of them, and verifying them all on one thread.
fn replay(c: &mut Criterion) {
    const EPISODES: u64 = 2000;
    let (registry, about) = (bitgym::registry(), About::new("random"));
    for id in registry.specs().map(|spec| spec.id) {
        let task = registry.task(id).unwrap().build().unwrap();
        let play = |seed| {
            let (mut env, mut rng, mut actions) = (task.env(seed), Rng::new(seed), Vec::new());
            while !env.episode().status.is_over() {
                let legal = env.legal_actions();
                actions.push(legal[rng.below(legal.len())]);
                env.step(actions[actions.len() - 1]).unwrap();
            }
            (env, actions)
        };
        let played = LazyCell::new(|| Vec::from_iter((0..EPISODES).map(play)));
        let record = |writer: Writer| {
            for (env, actions) in played.iter() {
                writer.record(&task, &Trajectory::of(env.as_ref(), actions), &about).unwrap();
            }
            writer.finish().unwrap()
        };
        let file = LazyCell::new(|| {
            let file = tempfile::NamedTempFile::new().unwrap();
            record(Writer::overwrite(&file).unwrap());
            file
        });
        let open = || Reader::open(&*file).unwrap();
        c.bench_function(&format!("open/{id}"), |b| {
            b.iter(|| open().episode(EPISODES - 1).unwrap())
        });
        let episodes = Throughput::Elements(EPISODES);
        c.benchmark_group("record")
            .throughput(episodes.clone())
            .bench_function(id, |b| b.iter(|| record(Writer::new(std::io::sink()).unwrap())));
        c.benchmark_group("verify")
            .throughput(episodes)
            .bench_function(id, |b| b.iter(|| open().verify_on(1, &registry).unwrap()));
    }
}

fn main() {
    let mut criterion = common::criterion();
    [step, threads, reset, observe, mask, solve, generate, replay]
        .into_iter()
        .for_each(|group| group(&mut criterion));
    criterion.final_summary();
}
