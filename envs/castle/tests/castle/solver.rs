//! Par against a plain search, and the planner against the guards.

use std::collections::HashSet;

use bitgym_castle::Castle;
use bitgym_gym::{Budget, Definition, Env, Rng, Start, Status, Verdict};
use proptest::prelude::*;

use crate::model::{Model, random_plan};
use crate::{actions, castle, env_on, level, on};

/// Breadth first over whole states of the model, open doors and all.
fn plain_par(plan: &str) -> u32 {
    let mut start = Model::new(&plan.replace('G', "."), 0);
    start.rows[start.player.1 as usize][start.player.0 as usize] = '.';
    let (mut seen, mut layer) = (HashSet::new(), vec![start]);
    for steps in 1.. {
        let mut next = Vec::new();
        for (model, dir) in layer.iter().flat_map(|model| (0..4).map(move |dir| (model, dir))) {
            let mut model = model.clone();
            if model.walk(dir) {
                return steps;
            }
            model.facing = 0;
            if seen.insert(model.clone()) {
                next.push(model);
            }
        }
        assert!(!next.is_empty(), "{plan}");
        layer = next;
    }
    unreachable!()
}

/// Lets the planner play the episode to its end.
pub(crate) fn play_planner(env: &mut dyn Env, rng: &mut Rng) -> Status {
    while !env.episode().status.is_over() {
        let plan = env.plan(&Budget::default(), rng.next_u64());
        assert!(!plan.is_empty(), "{}", env.describe());
        plan.into_iter().for_each(|action| _ = env.step(action).unwrap());
    }
    env.episode().status
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1500))]

    #[test]
    fn par_is_the_shortest_raid_without_guards(seed: u64) {
        let mut rng = Rng::new(seed);
        let mut plans = std::iter::repeat_with(|| random_plan(&mut rng, 7, 14));
        let has_doors = |plan: &String| plan.contains(['A', 'B', 'C', 'D']);
        let plan = plans.find(|p| has_doors(p) && Castle.prove(&level(p)).unwrap().accepted).unwrap();
        let solution = env_on(&plan).solve(&Budget::default(), 0);
        prop_assert_eq!(solution.par(), Some(plain_par(&plan)), "{}", plan);
        let mut empty = env_on(&plan.replace('G', "."));
        solution.actions.iter().for_each(|&action| _ = empty.step(action).unwrap());
        prop_assert_eq!(empty.episode().status, Status::Won);
    }
}

#[test]
fn a_door_that_is_passed_twice_is_paid_once() {
    // Going round the door takes 2 more steps each way.
    assert_eq!(env_on("XSaA.P/##...#").solve(&Budget::default(), 0).par(), Some(10));
}

#[test]
fn a_plan_full_of_doors_is_solved_within_a_small_budget() {
    let rooms = "A.A.A.A.A.A.A.A./#A#A#A#A#A#A#A#A/".repeat(8);
    let plan = format!("Sa##############/#.{}", rooms.replacen("A.", "", 1)) + "X..P############";
    assert_eq!(env_on(&plan).solve(&Budget::default().states(200_000), 0).verdict, Verdict::Solved);
}

#[test]
fn a_crowd_of_prisoners_has_no_known_par_but_is_freed() {
    let mut rng = Rng::new(0);
    let cell = |i| if i % 25 == 24 { '/' } else { ['P', '#', '.'][rng.below(9).min(2)] };
    let plan = format!("S.....G...X/{}", String::from_iter((0..500).map(cell)));
    let mut env = env_on(&plan);
    assert_eq!(env.solve(&Budget::default().states(500), 0).verdict, Verdict::Unknown);
    assert_eq!(play_planner(env.as_mut(), &mut rng), Status::Won);
}

#[test]
fn the_planner_shoots_a_guard_that_blocks_the_corridor() {
    let mut env = env_on("S........G.X");
    play_planner(env.as_mut(), &mut Rng::new(0));
    assert_eq!(env.episode().score, Some(1650));
}

#[test]
fn the_planner_does_not_see_the_guards_future_draws() {
    let task = on("S..../..G../....X").build().unwrap();
    let plans = (0..50).map(|hidden| {
        let mut env = task.env(hidden);
        // No guard draws in step 0.
        actions("r").for_each(|action| _ = env.step(action).unwrap());
        Vec::from_iter((0..20).map(|own| env.plan(&Budget::default(), own)))
    });
    assert_eq!(HashSet::<_>::from_iter(plans).len(), 1);
}

#[test]
fn the_planner_wins_each_drawn_plan() {
    let (game, drawn) = (castle(), Castle.builtin_levels());
    let levels = Vec::from_iter(drawn.iter().map(|plan| game.builtin_level(plan).unwrap()));
    let sizes = Vec::from_iter(levels.iter().map(|level| level.size().to_string()));
    assert!(sizes.len() >= 6 && sizes[..3] == ["15x11", "17x13", "19x17"]);
    let mut env = game.levels(levels).build().unwrap().env(0);
    for (index, seed) in (0..drawn.len()).flat_map(|index| (0..5).map(move |seed| (index, seed))) {
        env.reset(Start::seed(seed).on_level(index)).unwrap();
        let status = play_planner(env.as_mut(), &mut Rng::new(seed));
        assert_eq!(status, Status::Won, "{}", drawn[index].name);
    }
}
