//! The bitboard rules equal the plain model, on every size and instruction set.

use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Action, Autoreset, Budget, Isa, Rng, Status, VecOptions};
use proptest::prelude::*;

use crate::model::Model;
use crate::text_board::TextBoard;
use crate::{level, spark};

/// Plays a random board, or a run of them in which the smaller ones are padded.
fn compare(seed: u64, longest_side: usize) {
    let mut rng = Rng::new(seed);
    let is_run = rng.percent(60);
    let count = if is_run { rng.range(1..=4) } else { 1 };
    let boards = Vec::from_iter((0..count).map(|_| TextBoard::random(&mut rng, longest_side, 8)));
    let text = Vec::from_iter(boards.iter().map(TextBoard::text)).join("---\n");
    let game =
        spark().option("mode", if is_run { "run" } else { "board" }).levels(vec![level(&text)]);
    let options = VecOptions::new(1).autoreset(Autoreset::Disabled);
    let tasks = Isa::available().into_iter().map(|isa| game.clone().isa(isa).build().unwrap());
    let mut batches = Vec::from_iter(tasks.map(|task| task.vec_env(options).unwrap()));
    let (mut model, mut status) = (Model::new(&boards, is_run), Status::Playing);

    // Random play seldom clears a board, so some games begin with the planner's moves.
    let budget = Budget::default().states(if rng.percent(40) { 20_000 } else { 0 });
    let mut plan = batches[0].env(0).unwrap().plan(&budget, 0).into_iter();
    while status == Status::Playing {
        let action = plan.next().unwrap_or(rng.below(16) as Action);
        let before = model.score;
        status = model.step(action);
        let (planes, features) =
            (model.planes(batches[0].task().spaces().planes_shape()), model.features());
        for batch in &mut batches {
            let step = batch.step(&[action]).unwrap();
            assert_eq!(step.obs.features.row(0).to_vec(), features, "{text}");
            assert_eq!(step.obs.planes.index_axis(Axis(0), 0), planes, "{text}");
            assert_eq!(step.rewards[0], (model.score - before) as f32 / 100.0);
            assert!(step.masks.iter().all(|&legal| legal) && !step.illegal[0]);
            assert_eq!(batch.episode(0).unwrap().status, status, "{text}");
        }
        // A snapshot must restore the whole state, including hot and broken switches.
        let snapshot = batches[0].snapshot();
        batches[0].restore(&snapshot).unwrap();
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]

    #[test]
    fn rules_and_observations_agree(seed: u64) {
        // These reach each width of bitboard.
        for longest_side in [3, 5, 8, 12, 18, 32] {
            compare(seed, longest_side);
        }
    }
}
