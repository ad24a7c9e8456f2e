//! Levels that change while a batch runs, and levels as arrays.

use std::sync::{Arc, Mutex};

use bitgym_gym::{
    Budget, Level, PRIVATE_LEVELS, Recorder, Snapshot, Start, Trajectory, VecOptions,
};

use super::*;

fn tasks() -> impl Iterator<Item = Task> {
    let games = games().into_iter().filter(|game| game.spec().par_kind.is_some());
    games.map(|game| game.option("max_steps", 5).option("num_levels", 4).build().unwrap())
}

/// Levels of the same pool that the task does not have.
fn others(task: &Task) -> Vec<Level> {
    let more = task.to_builder().option("num_levels", 8).build().unwrap();
    (4..8).map(|index| more.level(index).unwrap()).collect()
}

/// Fails unless each episode has the same end when it is played again on the level that it names.
#[derive(Clone, Default)]
struct Replayer(Arc<Mutex<Vec<String>>>);

impl Recorder for Replayer {
    fn record(&mut self, task: &Task, it: &Trajectory<'_>) -> std::io::Result<()> {
        let level = task.level(it.episode.level).unwrap();
        self.0.lock().unwrap().push(level.name().into());
        let mut env = task.to_builder().levels(vec![level]).build().unwrap().env(it.episode.seed);
        it.actions.iter().for_each(|&action| _ = env.step(action).unwrap());
        assert_eq!(env.state_hash(), it.state_hash, "{task}");
        Ok(())
    }
}

#[test]
fn levels_are_sampled_by_their_weights_and_other_batches_do_not_notice() {
    for task in tasks() {
        let mut batch = task.vec_env(VecOptions::new(200)).unwrap();
        batch.set_level_weights(Some(&[0.0, 1.0, 0.0, 3.0])).unwrap();
        assert_eq!(batch.add_levels(&others(&task)[..1]).unwrap(), 4..5);
        let mut counts = [0; 5];
        for seed in 0..15 {
            batch.reset(200 * seed);
            (0..200).for_each(|slot| counts[batch.episode(slot).unwrap().level] += 1);
        }
        let is_near = |(count, share): (i32, i32)| (count - 500 * share).abs() <= 80 * share.min(1);
        assert!(counts.into_iter().zip([0, 1, 0, 3, 2]).all(is_near), "{task}: {counts:?}");
        assert_eq!(
            (task.num_levels(), task.level_weights(), batch.task().num_levels()),
            (4, None, 5)
        );
    }
}

#[test]
fn an_episode_stays_on_its_level_when_that_is_replaced() {
    for (task, mode) in tasks().flat_map(|task| MODES.map(|mode| (task.clone(), mode))) {
        let make = || task.vec_env(VecOptions::new(70).autoreset(mode)).unwrap();
        let (mut changed, mut plain, new, replayer) =
            (make(), make(), others(&task), Replayer::default());
        changed.set_recorder(Some(Box::new(replayer.clone())));
        let before = Vec::from_iter((0..70).map(|slot| changed.level(slot).unwrap()));
        changed.replace_levels(&Vec::from_iter(new.iter().cloned().enumerate())).unwrap();
        for (slot, level) in before.into_iter().enumerate() {
            assert_eq!(changed.episode(slot).unwrap().level, PRIVATE_LEVELS + slot);
            assert_eq!(changed.level(slot).unwrap(), level);
        }
        let [a, b] = [&mut changed, &mut plain].map(|batch| run(batch.as_mut(), 1, 1).remove(0));
        assert!(a.iter().zip(b).all(|(a, b)| a.ended.is_some() || *a == b), "{task}");

        for round in 0..6 {
            run(changed.as_mut(), round, 2);
            changed.replace_levels(&[(0, new[round as usize % 4].clone())]).unwrap();
            changed.reset_slot_to(0, &task.level(1).unwrap(), Start::next()).unwrap();
        }
        let names = replayer.0.lock().unwrap();
        assert!(mode == Autoreset::Disabled || names.iter().any(|name| name == new[3].name()));
    }
}

#[test]
fn a_snapshot_has_the_changes() {
    for task in tasks() {
        let (mut batch, new) = (task.vec_env(VecOptions::new(9)).unwrap(), others(&task));
        let unchanged = batch.snapshot();
        batch.replace_levels(&[(1, new[0].clone())]).unwrap();
        batch.add_levels(&new[1..3]).unwrap();
        batch.set_level_weights(Some(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])).unwrap();
        batch.reset_slot_to(2, &new[3], Start::seed(7)).unwrap();
        let saved = Snapshot::from_bytes(&batch.snapshot().to_bytes()).unwrap();

        let (mut copy, mut single) =
            (task.vec_env(VecOptions::new(9).seed(50)).unwrap(), task.env(0));
        copy.restore(&saved).unwrap();
        assert_eq!(run(copy.as_mut(), 1, 20), run(batch.as_mut(), 1, 20), "{task}");
        single.restore(&saved.slot(2).unwrap()).unwrap();
        assert_eq!(single.task().level(single.episode().level).unwrap(), new[3]);
        copy.restore_slot(5, &single.snapshot()).unwrap();
        assert_eq!(copy.level(5).unwrap(), new[3]);

        batch.restore(&unchanged).unwrap();
        assert!(batch.snapshot() == unchanged && batch.task().num_levels() == 4);
    }
}

#[test]
fn a_refused_change_changes_nothing() {
    for task in tasks() {
        let (mut batch, good) =
            (task.vec_env(VecOptions::new(3)).unwrap(), others(&task).remove(0));
        batch.reset_slot_to(1, &good, Start::next()).unwrap();
        let (before, bad) = (batch.snapshot(), Level::new(good.size(), |_| {}));
        let errors = [
            batch.add_levels(&[good.clone(), bad.clone()]).map(drop),
            batch.replace_levels(&[(0, good.clone()), (1, bad.clone())]),
            batch.replace_levels(&[(0, good.clone()), (4, good.clone())]),
            batch.replace_levels(&[(PRIVATE_LEVELS + 1, good.clone())]),
            batch.reset_slot_to(0, &bad, Start::next()),
            batch.reset_slot(0, Start::next().on_level(PRIVATE_LEVELS + 1)),
            batch.set_level_weights(Some(&[1.0; 3])),
            batch.set_level_weights(Some(&[0.0; 4])),
            batch.set_level_weights(Some(&[1.0, f32::NAN, 1.0, 1.0])),
            batch.set_level_weights(Some(&[1.0, -1.0, 1.0, 1.0])),
        ];
        assert!(errors.iter().all(Result::is_err) && batch.snapshot() == before, "{task}");
    }
}

#[test]
fn a_mix_has_the_levels_of_each_difficulty_on_the_largest_board() {
    for task in tasks() {
        let game = game(task.spec().id).option("num_levels", 3);
        let mixed = game.clone().mix(["easy", "medium"]).build().unwrap();
        let medium = task_with(&game, "difficulty", "medium");
        assert_eq!(mixed.difficulties(), [("easy", 0..3), ("medium", 3..6)]);
        assert_eq!(
            [mixed.level(0).unwrap(), mixed.level(4).unwrap()],
            [task.level(0).unwrap(), medium.level(1).unwrap()]
        );
        for (number, level) in (0..).zip([0, 3, 1, 4, 2, 5, 0]) {
            let start = mixed.listed_episode(0, number).0;
            assert_eq!(start, start.on_level(level));
        }
        assert!(game.mix(["easy", "easy"]).build().is_err());
        assert_eq!((mixed.spaces(), mixed.max_steps()), (medium.spaces(), medium.max_steps()));
    }
}

#[test]
fn an_array_has_the_whole_level_and_a_mutant_is_another_playable_level() {
    for (name, game) in variants().into_iter().filter(|(_, game)| game.spec().par_kind.is_some()) {
        let task = game.build().unwrap();
        let form = task.array_form().unwrap();
        for (seed, level) in (0..).zip((0..5).map(|index| task.level(index).unwrap())) {
            if name.ends_with("mode=run") {
                assert!(form.to_array(&level).is_err());
                continue;
            }
            let mut array = form.to_array(&level).unwrap();
            assert_eq!(form.to_level(array.view()).unwrap().data(), level.data(), "{name}");
            let mutant = task.mutate(&level, 3, seed).unwrap();
            assert!(
                mutant.data() != level.data() && mutant == task.mutate(&level, 3, seed).unwrap()
            );
            task.vec_env(VecOptions::new(1)).unwrap().add_levels(&[mutant]).unwrap();
            array.fill(1);
            assert!(form.to_level(array.view()).is_err(), "{name}");
        }
    }
}

#[test]
fn a_best_return_is_that_of_the_solvers_plan() {
    let shaped = game("lava").option("orb_reward", 0.25).option("step_cost", 0.01);
    for task in [shaped, game("sokoban")].map(|game| game.build().unwrap()) {
        for index in 0..10 {
            let mut env = task.env(0);
            env.reset(Start::next().on_level(index)).unwrap();
            env.solve(&Budget::default(), 0).actions.into_iter().for_each(|it| _ = env.step(it));
            let error =
                task.best_return(&task.level(index).unwrap()).unwrap() - env.episode().total_reward;
            assert!(error.abs() < 1e-5, "{task}");
        }
    }
}
