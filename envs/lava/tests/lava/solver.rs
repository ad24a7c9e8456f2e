//! The solver against a plain breadth-first search.

use std::collections::{HashSet, VecDeque};

use bitgym_gym::{Budget, Env, Rng, Start, Status, Verdict};
use proptest::prelude::*;

use crate::model::Model;
use crate::{env_on, lava, level, moves, plain};

/// The length of a shortest win, if there is one; `Err` if that takes too many states to tell.
fn plain_search(start: Box<dyn Env>) -> Result<Option<u32>, ()> {
    let (mut queue, mut seen) = (VecDeque::from([(start, 1)]), HashSet::new());
    while let Some((env, length)) = queue.pop_front() {
        for action in env.legal_actions() {
            let mut next = env.clone();
            match next.step(action).unwrap().status {
                Status::Won => return Ok(Some(length)),
                Status::Playing if seen.insert(next.state_hash()) => {
                    queue.push_back((next, length + 1))
                }
                _ => {}
            }
        }
        if seen.len() > 20_000 {
            return Err(());
        }
    }
    Ok(None)
}

#[track_caller]
fn assert_optimal(mut env: Box<dyn Env>) -> Result<(), ()> {
    let expected = plain_search(env.clone())?;
    assert_eq!(plain::search(env.as_mut()).0, expected);
    let solution = env.solve(&Budget::default(), 0);
    assert_eq!(solution.par(), expected, "{}", env.scene().to_text());
    assert_ne!(solution.verdict, Verdict::Unknown);
    assert!(solution.actions.iter().all(|&action| !env.step(action).unwrap().illegal));
    assert_eq!(env.episode().status == Status::Won, expected.is_some());
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(600))]

    #[test]
    fn it_is_optimal_from_any_state_of_any_level(seed: u64, opening in 0..4) {
        let mut rng = Rng::new(seed);
        let mut env = env_on(level(&Model::random(&mut rng, 3..=9).to_json().to_string()));
        (0..opening).for_each(|_| _ = env.step(rng.below(4) as u16));
        prop_assume!(!env.episode().status.is_over() && assert_optimal(env).is_ok());
    }
}

#[test]
fn it_is_optimal_on_generated_levels() {
    let mut env = lava().build().unwrap().env(0);
    let settled = (0..200).filter(|&index| {
        env.reset(Start::next().on_level(index)).unwrap();
        assert_optimal(env.clone()).is_ok()
    });
    assert!(settled.count() > 180);
}

#[test]
fn it_is_optimal_with_more_orbs_than_its_bound_tracks() {
    assert_optimal(env_on(level("* * * * * / * # U # * / * * G * *"))).unwrap();
}

#[test]
fn threads_change_neither_the_solution_nor_the_states_that_it_takes() {
    let mut env = env_on(level(plain::YARD));
    let alone = env.solve(&Budget::default(), 0);
    assert_eq!(alone.par(), plain::search(env.as_mut()).0);
    assert!(alone.states > 300_000, "too few to be shared out: {}", alone.states);
    let budgets = [
        (Budget::default(), Verdict::Solved),
        (Budget::default().states(alone.states), Verdict::Solved),
        (Budget::default().states(alone.states - 1), Verdict::Unknown),
        (Budget::default().memory(12_000_000), Verdict::Solved),
        (Budget::default().memory(3_000_000), Verdict::Unknown),
    ];
    for (budget, verdict) in budgets {
        let [one, two, many] = [1, 2, 64].map(|threads| env.solve(&budget.threads(threads), 0));
        assert_eq!((one.verdict, &two, &many), (verdict, &one, &one));
    }
}

#[test]
fn it_waits_out_the_longest_timer() {
    let solution = env_on(level("U . 255 G")).solve(&Budget::default(), 0);
    assert_eq!(solution.par(), Some(257));
}

#[test]
fn a_spent_budget_is_unknown_with_a_lower_bound() {
    let env = env_on(level(
        "U . . . . . / . B . B . . / . . B . B . / . . . . . . / # # # # 40 # / # # # # . G",
    ));
    let zero = std::time::Duration::ZERO;
    let budgets = [
        Budget::default().states(500),
        Budget::default().memory(9000),
        Budget::default().time(zero),
    ];
    for (budget, limit) in budgets.iter().zip(["state", "memory", "time"]) {
        let solution = env.solve(budget, 0);
        assert_eq!(solution.verdict, Verdict::Unknown);
        assert_eq!(solution.details["lower_bound"], 43);
        assert!(solution.reason.unwrap().contains(limit));
    }
}

#[test]
fn a_finished_game_needs_no_search() {
    for (letters, verdict) in [("l", Verdict::Solved), ("r", Verdict::Unsolvable)] {
        let mut env = env_on(level("G U L"));
        moves(letters).for_each(|action| _ = env.step(action));
        let solution = env.solve(&Budget::default(), 0);
        assert_eq!((solution.verdict, solution.actions), (verdict, vec![]));
    }
}
