//! One seed fixes everything, and no search can see future random events.

use bitgym_gym::{Budget, Isa, Rng, Start, VecOptions};

use crate::{MODES, observe, random_actions, run, short_games, short_tasks, slot_steps};

#[test]
fn the_instruction_set_changes_nothing() {
    for game in short_games() {
        for obs in ["planes", "packed", "flat"] {
            let mut runs = Isa::available().into_iter().map(|isa| {
                let task = game.clone().option("obs", obs).isa(isa).build().unwrap();
                run(task.vec_env(VecOptions::new(9)).unwrap().as_mut(), 0, 40)
            });
            let first = runs.next().unwrap();
            assert!(runs.all(|other| other == first), "{} {obs}", game.spec().id);
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    for game in short_games() {
        // Large enough that every step runs on several threads, and not a multiple of the block
        // size.
        let (task, count) = (game.option("obs", "packed").build().unwrap(), 10_001);
        for mode in MODES {
            let batch =
                |threads| task.vec_env(VecOptions::new(count).autoreset(mode).threads(threads));
            let (mut one, mut three, mut rng) = (batch(1).unwrap(), batch(3).unwrap(), Rng::new(0));
            for _ in 0..18 {
                let [drawn, shared] = [&one, &three].map(|batch| {
                    let (mut rng, mut drawn) = (rng, vec![0; count]);
                    batch.sample_legal(&mut rng, &mut drawn).unwrap();
                    (rng, drawn)
                });
                assert!(drawn == shared, "{task}");
                let actions = random_actions(one.as_ref(), &mut rng);
                let (a, b) = (one.step(&actions).unwrap(), three.step(&actions).unwrap());
                assert!(a.obs == b.obs && a.final_obs == b.final_obs, "{task}");
                assert!(a.masks == b.masks, "{task}");
                assert!(a.rewards == b.rewards && a.illegal == b.illegal, "{task}");
                assert!(a.terminated == b.terminated && a.truncated == b.truncated, "{task}");
                assert!(a.episodes().eq(b.episodes()), "{task}");
            }
        }
    }
}

#[test]
fn every_way_of_seeding_agrees_and_other_seeds_differ() {
    for task in short_tasks() {
        let mut batch = task.vec_env(VecOptions::new(4).seed(10)).unwrap();
        let (start, first) = (slot_steps(batch.as_ref()), run(batch.as_mut(), 0, 40));
        batch.reset(10);
        assert!(slot_steps(batch.as_ref()) == start, "{task}");
        assert!(run(batch.as_mut(), 0, 40) == first, "{task}");
        batch.reset_each(&[10, 11, 12, 13].map(Start::seed)).unwrap();
        assert!(run(batch.as_mut(), 0, 40) == first, "{task}");
        (0..4).for_each(|slot| batch.reset_slot(slot, Start::seed(10 + slot as u64)).unwrap());
        assert!(slot_steps(batch.as_ref()) == start, "{task}");
        assert!(run(batch.as_mut(), 0, 40) == first, "{task}");
        batch.reset(20);
        assert!(run(batch.as_mut(), 0, 40) != first, "{task}");
    }
}

#[test]
fn resetting_one_slot_leaves_the_others() {
    for task in short_tasks() {
        let mut batch = task.vec_env(VecOptions::new(130)).unwrap();
        let mut before = run(batch.as_mut(), 0, 9).pop().unwrap();
        batch.reset_slot(65, Start::seed(5)).unwrap();
        let mut after = slot_steps(batch.as_ref());
        let (fresh, _) = (after.remove(65), before.remove(65));
        assert_eq!((fresh.obs, fresh.mask), observe(task.env(5).as_mut()));
        assert!(after == before, "{task}");
    }
}

/// Two episodes with the same first observation and different seeds differ only in their hidden
/// random state, so a search must treat them alike.
#[test]
fn a_search_does_not_depend_on_the_hidden_seed() {
    for task in short_tasks() {
        let mut first_seen = std::collections::HashMap::new();
        let mut env = task.env(0);
        let pairs = (0..100_000).filter_map(|seed| {
            env.reset(Start::seed(seed).on_level(0)).unwrap();
            let (planes, features) = observe(env.as_mut()).0;
            let earlier =
                first_seen.insert((planes, features.map(|x| x.to_bits())), env.clone())?;
            Some((earlier, env.clone()))
        });
        let pairs: Vec<_> = pairs.take(5).collect();
        assert_eq!(pairs.len(), 5, "{task}");
        for (a, b) in pairs {
            let budget = Budget::default();
            assert_eq!(a.plan(&budget, 1), b.plan(&budget, 1), "{task}");
            assert_eq!(a.solve(&budget, 1), b.solve(&budget, 1), "{task}");
            let (mut futures, mut rng) = ([a.imagine(1), b.imagine(1)], Rng::new(0));
            for _ in 0..30 {
                let legal = futures[0].legal_actions();
                let action = legal[rng.below(legal.len())];
                let [a, b] = futures.each_mut().map(|env| {
                    env.step(action).unwrap();
                    observe(env.as_mut())
                });
                assert_eq!(a, b, "{task}");
            }
        }
    }
}
