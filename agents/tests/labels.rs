//! The solver's labels, against what the diagnostic games are known to be.

mod common;

use bitgym_agents::Label;
use bitgym_gym::{Budget, VecOptions};
use common::{game, walk};

#[test]
fn the_best_actions_of_a_walk_are_those_toward_the_goal() {
    let env = walk(&[6]).vec_env(VecOptions::new(100)).unwrap();
    for (slot, label) in
        Label::of_batch(env.as_ref(), &Budget::default(), 0).unwrap().into_iter().enumerate()
    {
        let [x, y, goal_x, goal_y]: [u8; 4] =
            serde_json::from_value(env.env(slot).unwrap().describe()).unwrap();
        let toward = [goal_y < y, goal_x > x, goal_y > y, goal_x < x];
        assert_eq!(
            label.best_actions,
            Vec::from_iter((0..4).filter(|&action| toward[usize::from(action)]))
        );
        assert_eq!((label.winnable, label.moves_to_win), (Some(true), Some(5)));
    }
}

#[test]
fn an_unwinnable_state_differs_from_a_spent_budget() {
    let mut env = game("lock").build().unwrap().env(0);
    assert_eq!(Label::of(env.as_ref(), &Budget::default().states(1), 0).unwrap(), Label::default());
    let right = Label::of(env.as_ref(), &Budget::default(), 0).unwrap().best_actions[0];
    env.step(if right == 62 { 63 } else { 62 }).unwrap();
    let label = Label::of(env.as_ref(), &Budget::default(), 0).unwrap();
    assert_eq!(
        (label.winnable, label.moves_to_win, label.best_actions),
        (Some(false), None, vec![])
    );
}
