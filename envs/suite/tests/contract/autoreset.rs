//! A batch plays like single environments that are reset by hand, in each mode.

use std::sync::{Arc, Mutex};

use bitgym_gym::{Action, Autoreset, Env, Episode, Recorder, Rng, Start, Status, Task, Trajectory};
use bitgym_gym::{Budget, Isa, VecOptions};

use crate::{
    MODES, SlotStep, game, observe, random_actions, run, short_tasks, slot_steps, variants,
};

/// A step in each autoreset mode as Gymnasium describes it, on a single environment.
fn reference_step(env: &mut dyn Env, action: Action, mode: Autoreset) -> SlotStep {
    let was_over = env.episode().status.is_over();
    let (mut reward, mut illegal) = (0.0, false);
    if was_over && mode == Autoreset::NextStep {
        env.reset(Start::next()).unwrap();
    } else {
        let step = env.step(action).unwrap();
        (reward, illegal) = (step.reward, step.illegal);
    }
    let episode = env.episode();
    let over = episode.status.is_over();
    let final_obs = over.then(|| observe(env).0);
    if over && mode == Autoreset::SameStep {
        env.reset(Start::next()).unwrap();
    }
    let ((obs, mask), ended) = (observe(env), (over && !was_over).then_some(episode));
    let (terminated, truncated) =
        (episode.status.is_terminated(), episode.status == Status::Truncated);
    SlotStep { obs, mask, reward, terminated, truncated, illegal, final_obs, ended }
}

#[test]
fn slot_i_plays_like_an_env_seeded_seed_plus_i() {
    for task in short_tasks() {
        for mode in MODES {
            // More than one block of slots, and seeds that wrap round.
            let (count, seed) = (70, u64::MAX - 9);
            let mut batch =
                task.vec_env(VecOptions::new(count).seed(seed).autoreset(mode)).unwrap();
            let mut singles: Vec<_> =
                (0..count as u64).map(|i| task.env(seed.wrapping_add(i))).collect();
            let (mut rng, mut endings) = (Rng::new(0), 0);
            for _ in 0..40 {
                let actions = random_actions(batch.as_ref(), &mut rng);
                batch.step(&actions).unwrap();
                for (slot, result) in slot_steps(batch.as_ref()).into_iter().enumerate() {
                    let expected = reference_step(singles[slot].as_mut(), actions[slot], mode);
                    assert_eq!(result, expected, "{task}");
                    endings += usize::from(result.ended.is_some());
                }
            }
            assert!(endings >= count, "{task}");
        }
    }
}

/// A whole block has paths of its own, which random play on small boards would not all reach. So
/// some slots follow the solver, and levels also lie on boards of each larger word count.
#[test]
fn a_whole_block_plays_long_episodes_like_single_environments() {
    let padded = [("lava", "20x14"), ("lava", "32x32"), ("castle", "32x32"), ("spark", "20x16")];
    let padded = padded.map(|(name, size)| game(name).option("size", size));
    let stages = [12, 18, 29].map(|stage| game("spark").option("stage", stage));
    let all = variants().into_iter().map(|(_, game)| game).chain(padded).chain(stages);
    for (index, game) in all.enumerate() {
        for (turn, obs) in ["planes", "packed"].into_iter().enumerate() {
            let isa = Isa::available().into_iter().cycle().nth(index + turn).unwrap();
            let task = game.clone().option("obs", obs).isa(isa).build().unwrap();
            let mut batch = task.vec_env(VecOptions::new(64)).unwrap();
            let mut singles = Vec::from_iter((0..64).map(|seed| task.env(seed)));
            let plan = |env: &dyn Env| env.plan(&Budget::default().states(20_000), 0).into_iter();
            let mut plans = Vec::from_iter(singles[..8].iter().map(|env| plan(env.as_ref())));
            let mut rng = Rng::new(0);
            for _ in 0..120 {
                let mut actions = random_actions(batch.as_ref(), &mut rng);
                for (action, plan) in actions.iter_mut().zip(&mut plans) {
                    *action = plan.next().unwrap_or(*action);
                }
                batch.step(&actions).unwrap();
                for (slot, result) in slot_steps(batch.as_ref()).into_iter().enumerate() {
                    let expected =
                        reference_step(singles[slot].as_mut(), actions[slot], Autoreset::SameStep);
                    assert_eq!(result, expected, "{task} on {isa}");
                }
            }
            for (slot, single) in singles.iter().enumerate() {
                assert_eq!(batch.env(slot).unwrap().state_hash(), single.state_hash(), "{task}");
            }
        }
    }
}

#[test]
fn a_block_of_a_few_slots_plays_like_those_slots_of_a_larger_one() {
    for task in short_tasks() {
        let [mut few, mut many] =
            [3, 20].map(|count| task.vec_env(VecOptions::new(count)).unwrap());
        let mut rng = Rng::new(0);
        for _ in 0..40 {
            let actions = random_actions(many.as_ref(), &mut rng);
            many.step(&actions).unwrap();
            few.step(&actions[..3]).unwrap();
            assert_eq!(slot_steps(few.as_ref()), slot_steps(many.as_ref())[..3], "{task}");
        }
    }
}

#[test]
fn statistics_add_up_and_the_limit_truncates() {
    for task in short_tasks() {
        let mut batch = task.vec_env(VecOptions::new(32)).unwrap();
        let (mut sums, mut truncations) = ([(0, 0.0); 32], 0);
        for step in run(batch.as_mut(), 1, 100) {
            for (result, (length, total)) in step.into_iter().zip(&mut sums) {
                (*length, *total) = (*length + 1, *total + f64::from(result.reward));
                assert!(!(result.terminated && result.truncated));
                assert_eq!(result.truncated, *length == 16 && !result.terminated, "{task}");
                truncations += usize::from(result.truncated);
                if let Some(episode) = result.ended {
                    assert_eq!((episode.length, episode.total_reward), (*length, *total), "{task}");
                    assert_eq!(episode.par, task.level(episode.level).unwrap().par());
                    (*length, *total) = (0, 0.0);
                }
            }
        }
        assert!(truncations > 0, "{task}");
    }
}

#[test]
fn a_finished_episode_stays_as_it_is_and_allows_everything() {
    for task in short_tasks() {
        let mut batch = task.vec_env(VecOptions::new(8).autoreset(Autoreset::Disabled)).unwrap();
        run(batch.as_mut(), 2, 16);
        let before = batch.snapshot();
        for result in run(batch.as_mut(), 3, 2).into_iter().flatten() {
            assert!(result.reward == 0.0 && result.ended.is_none() && !result.illegal);
            assert!(result.mask.iter().all(|&legal| legal));
            assert!(result.terminated || result.truncated);
        }
        assert_eq!(batch.snapshot(), before);
    }
}

/// Each episode with its actions and its final state hash.
type Recorded = Arc<Mutex<Vec<(Episode, Vec<Action>, u64)>>>;

struct MemoryRecorder(Recorded);

impl Recorder for MemoryRecorder {
    fn record(&mut self, _: &Task, t: &Trajectory<'_>) -> std::io::Result<()> {
        self.0.lock().unwrap().push((t.episode, t.actions.to_vec(), t.state_hash));
        Ok(())
    }
}

#[test]
fn each_recorded_episode_plays_again_from_its_seed_alone() {
    for task in short_tasks() {
        for mode in MODES {
            let (mut batch, recorded) =
                (task.vec_env(VecOptions::new(8).autoreset(mode)).unwrap(), Recorded::default());
            // Episodes that are under way when the recorder comes cannot be recorded whole.
            run(batch.as_mut(), 4, 1);
            let under_way =
                (0..8).map(|slot| batch.episode(slot).unwrap()).filter(|e| e.length > 0);
            let skipped: Vec<_> = under_way.map(|episode| episode.seed).collect();
            batch.set_recorder(Some(Box::new(MemoryRecorder(recorded.clone()))));
            batch.reset_slot(0, Start::seed(77)).unwrap();
            let ended =
                run(batch.as_mut(), 5, 50).into_iter().flatten().filter_map(|result| result.ended);
            let whole: Vec<_> = ended.filter(|episode| !skipped.contains(&episode.seed)).collect();

            let recorded = recorded.lock().unwrap();
            assert_eq!(recorded.iter().map(|(episode, ..)| *episode).collect::<Vec<_>>(), whole);
            assert!(!recorded.is_empty());
            for (episode, actions, hash) in recorded.iter() {
                let mut env = task.env(episode.seed);
                actions.iter().for_each(|&action| _ = env.step(action).unwrap());
                assert_eq!((env.episode(), env.state_hash()), (*episode, *hash), "{task}");
            }
        }
    }
}
