//! The rules, as a batch plays them, equal the plain model on every instruction set.

use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Afterstates, Autoreset, Isa, Rng, Start, Status, VecOptions};
use proptest::prelude::*;

use crate::model::{Model, Next};
use crate::{blast, level, random_position};

const GAMES: usize = 6;

fn compare(seed: u64, isa: Isa) {
    let mut rng = Rng::new(seed);
    let (dealer, offers) = (["original", "blind", "fair"][rng.below(3)], rng.percent(80));
    let levels = (0..GAMES).map(|_| level(&random_position(&mut rng))).collect();
    let game = blast().options([("dealer", dealer), ("reward", "score")]).option("revives", offers);
    let task = game.levels(levels).isa(isa).build().unwrap();
    let mut batch = task.vec_env(VecOptions::new(GAMES).autoreset(Autoreset::Disabled)).unwrap();
    batch.reset_each(&Vec::from_iter((0..GAMES).map(|i| Start::seed(seed).on_level(i)))).unwrap();

    let (mut actions, mut afterstates) = ([0; GAMES], Afterstates::default());
    for _ in 0..25 {
        let before: Vec<_> = (0..GAMES).map(|i| batch.env(i).unwrap()).collect();
        batch.afterstates(&mut afterstates).unwrap();
        batch.sample_legal(&mut rng, &mut actions).unwrap();
        // Taking a clear where there is one brings combos, levels and long games.
        for (env, action) in before.iter().zip(&mut actions) {
            let model = Model::read(&env.describe());
            let clears = model.legal().into_iter().find(|&a| a < 192 && model.clone().place(a) > 0);
            *action = clears.filter(|_| rng.percent(70)).unwrap_or(*action);
        }
        batch.step(&actions).unwrap();
        for (i, env) in before.iter().enumerate().filter(|(_, env)| !env.episode().status.is_over())
        {
            let (mut model, step) = (Model::read(&env.describe()), batch.current());
            assert_eq!(env.legal_actions(), model.legal());
            assert_eq!(afterstates.actions()[afterstates.of_slot(i)], model.legal());
            let (score, mut next) = (model.score, model.act(actions[i], offers));
            let reward = (model.score - score) as f32 / 1000.0;

            let mut rows = afterstates.of_slot(i);
            let row = rows.find(|&row| afterstates.actions()[row] == actions[i]).unwrap();
            assert!(afterstates.obs().planes.index_axis(Axis(0), row).iter().eq(&model.planes()));
            assert_eq!(afterstates.rewards()[row], reward);
            assert_eq!(afterstates.statuses()[row].is_over(), next == Next::Over);

            let now = Model::read(&batch.env(i).unwrap().describe());
            if next == Next::Deal || next == Next::DealRevive {
                assert!(now.tray.iter().all(Option::is_some));
                (model.tray, model.cleared) = (now.tray.clone(), false);
                next = model.look_for_a_move(offers);
            }
            assert_eq!((&now, step.rewards[i]), (&model, reward));
            assert_eq!(batch.episode(i).unwrap().status == Status::Lost, next == Next::Over);
            assert!(step.obs.planes.index_axis(Axis(0), i).iter().eq(&model.planes()));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(150))]

    #[test]
    fn rules_masks_planes_and_afterstates_agree(seed: u64) {
        Isa::available().into_iter().for_each(|isa| compare(seed, isa));
    }
}
