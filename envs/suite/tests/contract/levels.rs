//! Pools hold proven levels, and the splits share nothing.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;

use bitgym_gym::{Autoreset, ParKind, Policy, SolverPolicy};
use bitgym_gym::{Budget, Split, Start, Status, Task, VecOptions, prove_seed, proven_levels};

use crate::{games, run, task_with, variants};

/// The training, validation and test task of each variant that has a pool.
fn pools() -> impl Iterator<Item = [Task; 3]> {
    let splits = |(_, game)| ["train", "validation", "test"].map(|s| task_with(&game, "split", s));
    variants().into_iter().map(splits).filter(|[train, ..]| train.pool().is_some())
}

#[test]
fn no_content_appears_twice_within_or_across_the_splits() {
    for tasks in pools() {
        let mut seen = HashSet::new();
        for task in tasks {
            let (generator, _) = task.pool().unwrap();
            for index in 0..task.num_levels() {
                let content = generator.content(&task.level(index).unwrap());
                let is_train = Split::of(content) == Split::Train;
                assert_eq!(is_train, task.split() == Split::Train, "{task} {index}");
                assert!(seen.insert(content), "{task} {index}");
            }
        }
    }
}

/// Only a sample, for speed. `bitgym pool verify` proves every level.
#[test]
fn a_sample_of_each_pool_is_proven_again() {
    for task in pools().flatten() {
        let (generator, pool) = task.pool().unwrap();
        for &(seed, par) in pool.entries().iter().step_by(task.num_levels() / 40) {
            let proven = prove_seed(generator, task.split(), seed);
            assert_eq!(proven.map(|proven| proven.par), Some(par), "{task}");
        }
    }
}

#[test]
fn generating_in_parallel_gives_the_pool_in_order() {
    for task in games().into_iter().map(|game| game.build().unwrap()) {
        let Some((generator, pool)) = task.pool() else { continue };
        let made =
            proven_levels(generator, Split::Train, 0).map(|proven| (proven.seed, proven.par));
        assert_eq!(made.take(100).collect::<Vec<_>>(), pool.entries()[..100]);
    }
}

#[test]
fn the_solver_policy_wins_chosen_levels() {
    for [.., task] in pools() {
        let mut batch = task.vec_env(VecOptions::new(10).autoreset(Autoreset::Disabled)).unwrap();
        let starts: Vec<_> = (0..10).map(|index| Start::seed(0).on_level(index)).collect();
        batch.reset_each(&starts).unwrap();
        let (mut solver, mut actions) = (SolverPolicy::new(Budget::default()), [0; 10]);
        for _ in 0..task.max_steps() {
            solver.act(batch.as_ref(), &mut actions).unwrap();
            batch.step(&actions).unwrap();
        }
        for slot in 0..10 {
            let episode = batch.episode(slot).unwrap();
            assert_eq!((episode.level, episode.status), (slot, Status::Won), "{task}");
            let exact = task.spec().par_kind == Some(ParKind::Exact);
            assert!(!exact || episode.excess() == Some(0), "{task}");
        }
    }
}

#[test]
fn a_cancelled_search_has_no_answer_and_the_solver_policy_fails() {
    static CANCELLED: AtomicBool = AtomicBool::new(true);
    let budget = Budget::default().cancel_on(&CANCELLED);
    for [.., task] in pools() {
        let reason = task.env(0).solve(&budget, 0).reason;
        assert_eq!(reason.as_deref(), Some("the search was cancelled"), "{task}");
        assert!(task.env(0).plan(&budget, 0).is_empty(), "{task}");
        let batch = task.vec_env(VecOptions::new(1)).unwrap();
        assert!(SolverPolicy::new(budget).act(batch.as_ref(), &mut [0]).is_err(), "{task}");
    }
}

#[test]
fn num_levels_bounds_the_pool() {
    for [train, ..] in pools() {
        let task =
            train.to_builder().options([("num_levels", 3), ("max_steps", 2)]).build().unwrap();
        let mut batch = task.vec_env(VecOptions::new(16)).unwrap();
        let steps = run(batch.as_mut(), 0, 10).into_iter().flatten();
        let played: HashSet<_> = steps.filter_map(|result| Some(result.ended?.level)).collect();
        assert_eq!(played, HashSet::from([0, 1, 2]));
    }
}

#[test]
fn shards_divide_a_pool_and_given_levels_alike() {
    let names = |task: &Task| {
        Vec::from_iter((0..task.num_levels()).map(|i| task.level(i).unwrap().name().to_owned()))
    };
    for [train, ..] in pools() {
        let pool = train.to_builder().option("num_levels", 5);
        let given = train.to_builder().levels((0..5).map(|i| train.level(i).unwrap()).collect());
        let all = names(&pool.clone().build().unwrap());
        for game in [pool, given] {
            let shard = task_with(&game, "shard", "1 / 3");
            assert_eq!(names(&shard), [&*all[1], &*all[4]]);
            assert_eq!(names(&shard.to_builder().build().unwrap()), names(&shard));
            for wrong in ["3/3", "0/6", "1"] {
                assert!(game.clone().option("shard", wrong).build().is_err());
            }
        }
    }
}

#[test]
fn a_level_is_found_by_its_id_and_survives_each_format() {
    for [train, ..] in pools() {
        let (game, level) = (train.to_builder(), train.level(7).unwrap());
        assert_eq!(game.read_levels(level.name()).unwrap(), std::slice::from_ref(&level));
        for format in game.spec().formats {
            let text = game.definition().write_level(&level, format).unwrap();
            assert_eq!(game.definition().read_level(&text).unwrap().data(), level.data());
        }
    }
}
