//! The bitboard rules equal the plain model, on every size, view and instruction set.

use bitgym_castle::Castle;
use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Action, Autoreset, Budget, Definition, Isa, Rng, Start, Status, VecOptions};
use proptest::prelude::*;

use crate::model::{Model, random_plan};
use crate::{castle, env_on, level};

/// Plays two random plans in one batch, which pads the smaller one.
fn compare(seed: u64, longest_side: usize, view: Option<i32>, isa: Isa) {
    let mut rng = Rng::new(seed);
    let plans = std::iter::repeat_with(|| random_plan(&mut rng, longest_side, 3 * longest_side));
    let plans = Vec::from_iter(plans.filter(|p| Castle.prove(&level(p)).unwrap().accepted).take(2));
    let rewards_guards = rng.percent(50);
    let task = (castle().levels(plans.iter().map(|plan| level(plan)).collect()).isa(isa))
        .option("reward", if rewards_guards { "score" } else { "rescue" })
        .options(view.map(|radius| ("view", radius)))
        .build()
        .unwrap();
    let mut batch = task.vec_env(VecOptions::new(2).autoreset(Autoreset::Disabled)).unwrap();
    batch.reset_each(&[0, 1].map(|index| Start::seed(seed).on_level(index))).unwrap();
    let mut models = [0, 1].map(|i| Model::new(&plans[i], seed));
    let mut statuses = [Status::Playing; 2];
    for _ in 0..60 {
        // Slot 0 plays at random, which covers losses. Slot 1 mostly plans, which covers doors and
        // wins.
        let purposeful = batch.env(1).unwrap().plan(&Budget::default(), 0).first().copied();
        let purposeful = purposeful.filter(|_| rng.percent(80));
        let actions = [None, purposeful].map(|action| action.unwrap_or(rng.below(6) as Action));
        batch.step(&actions).unwrap();
        let step = batch.current();
        for (i, model) in models.iter_mut().enumerate() {
            let paid = |m: &Model| m.score - if rewards_guards { 0 } else { 150 * m.shot_guards };
            let before = paid(model);
            if !statuses[i].is_over() {
                statuses[i] = model.step(actions[i]);
            }
            let episode = batch.episode(i).unwrap();
            assert_eq!((episode.status, episode.score), (statuses[i], Some(model.score.into())));
            assert_eq!(step.rewards[i], (paid(model) - before) as f32 / 1000.0);
            assert!(step.masks.row(i).iter().all(|&legal| legal) && !step.illegal[i]);
            assert_eq!(step.obs.features.row(i).to_vec(), model.features());
            let planes = model.planes(task.spaces().planes_shape(), view);
            assert_eq!(step.obs.planes.index_axis(Axis(0), i), planes, "{}", plans[i]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn rules_and_observations_agree(seed: u64, radius in 1..=15) {
        // These reach each width of bitboard.
        for longest_side in [4, 7, 16, 20, 32] {
            for isa in Isa::available() {
                compare(seed, longest_side, None, isa);
                compare(seed, longest_side, Some(if seed % 2 == 0 { radius } else { radius % 5 + 1 }), isa);
            }
        }
    }
}

#[test]
fn a_plan_with_very_many_things_shows_them_all_until_they_go() {
    let plan = "SaPbPcPdPAPBPCPDPPPPX\n";
    let mut env = env_on(plan);
    let (mut model, shape) = (Model::new(plan, 0), env.task().spaces().planes_shape());
    while !env.episode().status.is_over() {
        assert_eq!(env.observe().planes, model.planes(shape, None));
        assert_eq!(env.step(1).unwrap().status, model.step(1));
    }
    assert_eq!(env.episode().status, Status::Won);
}
