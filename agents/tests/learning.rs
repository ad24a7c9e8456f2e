//! PPO learns each diagnostic game, for several seeds.

#![cfg(feature = "torch")]

mod common;

use bitgym_agents::{Evaluation, Existing, Hooks, Network, Run, Settings, Summary};
use bitgym_gym::{Status, Task};
use common::{Tape, game, walk};

const SMALL: &str = "hidden = [32, 32]\nnum_envs = 32\nnum_steps = 16\nnum_minibatches = 4\n\
                     learning_rate = 0.005\ngamma = 0.9\nthreads = 1";

fn train(task: &Task, steps: u64, seed: u64, hooks: Hooks<'_>) -> Network {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings::from_toml(SMALL).unwrap().with_steps(steps).with_seed(seed);
    Run::create(&folder, task, settings, Existing::Refuse).unwrap().train(hooks).unwrap();
    Network::load(&folder).unwrap()
}

fn score(network: &Network, task: &Task) -> Summary {
    Evaluation::new(task, 200).run(network.policy(task).unwrap()).unwrap()
}

#[test]
fn it_credits_an_early_choice_and_never_plays_an_illegal_action() {
    let (task, tape) = (game("lock").build().unwrap(), Tape::default());
    for seed in 0..3 {
        let network = train(&task, 16_000, seed, Hooks::new().recorder(Box::new(tape.clone())));
        assert_eq!(score(&network, &task).win_rate, Some(1.0));
        // An illegal action would have made an episode longer than its four steps.
        assert_eq!(tape.take().len(), 16_000 / 4);
    }
}

#[test]
fn it_values_what_lies_beyond_the_time_limit() {
    let task = game("annuity").build().unwrap();
    for seed in 0..3 {
        let policy = train(&task, 30_000, seed, Hooks::new()).policy(&task).unwrap();
        let mut cashed = 0;
        let evaluation = Evaluation::new(&task, 100);
        evaluation
            .on_episode(|e| cashed += u32::from(e.status == Status::Lost))
            .run(policy)
            .unwrap();
        assert_eq!(cashed, 0);
    }
}

#[test]
fn it_finds_a_reward_that_random_play_never_would() {
    let task = game("ladder").build().unwrap();
    for seed in 0..3 {
        assert_eq!(score(&train(&task, 60_000, seed, Hooks::new()), &task).win_rate, Some(1.0));
    }
}

#[test]
fn it_walks_at_par_also_on_a_board_of_another_size() {
    for seed in 0..3 {
        let network = train(&walk(&[3, 4, 5]), 30_000, seed, Hooks::new());
        for task in [walk(&[5]), walk(&[4])] {
            let Summary { win_rate, mean_excess, .. } = score(&network, &task);
            assert_eq!((win_rate, mean_excess), (Some(1.0), Some(0.0)));
        }
    }
}
