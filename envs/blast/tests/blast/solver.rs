//! The solver's shortcuts against plain searches.

use std::collections::HashMap;

use bitgym_blast::{Objective, Position, Round};
use bitgym_gym::{Budget, Env, Isa, Rng, Status};
use proptest::prelude::*;

use crate::model::Model;
use crate::{blast, env_on, level, plain, random_position};

fn bits(model: &Model, wanted: &str) -> u64 {
    let cells = model.board.iter().flatten().zip(0..);
    cells.map(|(&symbol, i)| u64::from(wanted.contains(symbol)) << i).sum()
}

/// The best score at which each end (blocks, jewels, pieces placed) can be reached, by the model.
fn plain_ends(model: &Model, placed: u32, ends: &mut HashMap<(u64, u64, u32), u64>) {
    let moves = model.legal();
    if moves.is_empty() {
        let best = ends.entry((bits(model, "#*"), bits(model, "*"), placed)).or_default();
        *best = model.score.max(*best);
    }
    for action in moves {
        let mut next = model.clone();
        next.place(action);
        plain_ends(&next, placed + 1, ends);
    }
}

/// The round's actions really lead to its figures.
fn assert_playable(start: &Model, round: &Round) {
    let mut model = start.clone();
    let lines: u64 = round.actions.iter().map(|&action| model.place(action)).sum();
    assert_eq!((round.actions.len() as u32, lines as u32), (round.placed, round.lines));
    assert_eq!((model.score - start.score, bits(&model, "#*")), (round.points, round.board));
}

fn assert_best_by_lines(env: &dyn Env) {
    let position = Position::of(env).unwrap();
    let best = position.solve(Objective::Lines);
    let expected = plain::search(position.board(), position.tray());
    assert_eq!((best.placed, best.lines, best.quality), expected, "\n{position}");
    assert_playable(&Model::read(&env.describe()), &best);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1500))]

    #[test]
    fn it_finds_the_most_pieces_lines_and_quality_with_any_pieces(seed: u64) {
        let level = level(&random_position(&mut Rng::new(seed)));
        for isa in Isa::available() {
            assert_best_by_lines(blast().levels(vec![level.clone()]).isa(isa).build().unwrap().env(0).as_ref());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn it_lists_every_end_board_and_finds_the_most_points(seed: u64) {
        let mut rng = Rng::new(seed);
        let mut envs = std::iter::repeat_with(|| env_on(&random_position(&mut rng)));
        // The model is slow, so the boards are tight ones.
        let env = envs.find(|env| env.legal_actions().len() < 30).unwrap();
        let position = Position::of(env.as_ref()).unwrap();
        let (start, mut expected) = (Model { offer: None, ..Model::read(&env.describe()) }, HashMap::new());
        plain_ends(&start, 0, &mut expected);

        let ends = position.end_boards();
        ends.iter().for_each(|end| assert_playable(&start, end));
        let found = ends.iter().map(|end| ((end.board, end.jewels, end.placed), start.score + end.points));
        prop_assert_eq!((found.collect::<HashMap<_, _>>(), ends.len()), (expected.clone(), expected.len()));
        let (best, rank) = (position.solve(Objective::Points), |r: &Round| (r.points, r.placed, r.quality));
        assert_playable(&start, &best);
        prop_assert_eq!(Some(rank(&best)), ends.iter().map(rank).max());
    }
}

#[test]
fn the_solver_player_plays_best_rounds_and_outlasts_the_original_dealers_time_limit() {
    let mut env = blast().build().unwrap().env(1);
    while !env.episode().status.is_over() {
        assert_best_by_lines(env.as_ref());
        env.plan(&Budget::default(), 0).into_iter().for_each(|action| _ = env.step(action));
    }
    assert_eq!((env.episode().status, env.episode().length), (Status::Truncated, 1000));
}
