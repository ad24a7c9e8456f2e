//! The bitboard rules equal the plain model, on every size and instruction set.

use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Action, Autoreset, Isa, Rng, Start, Status, VecOptions};
use proptest::prelude::*;

use crate::model::Model;
use crate::{lava, level};

/// Plays a few random levels in one batch, which pads the smaller ones.
fn compare(seed: u64, longest_side: usize, isa: Isa) {
    let mut rng = Rng::new(seed);
    let mut models = [(); 3].map(|()| Model::random(&mut rng, 3..=longest_side));
    let levels = models.iter().map(|model| level(&model.to_json().to_string())).collect();
    let task = lava().levels(levels).isa(isa).build().unwrap();
    let size = task.spaces().layout.size;
    let mut batch = task.vec_env(VecOptions::new(3).autoreset(Autoreset::Disabled)).unwrap();
    batch.reset_each(&[0, 1, 2].map(|index| Start::next().on_level(index))).unwrap();

    let mut statuses = [Status::Playing; 3];
    for _ in 0..40 {
        let (mut actions, mut rewards, mut illegal) = ([0; 3], [0.0; 3], [false; 3]);
        let playing = statuses.map(|status| !status.is_over());
        for (i, model) in models.iter_mut().enumerate().filter(|&(i, _)| playing[i]) {
            // Mostly avoiding the worst move makes the games last.
            let mut draws = [(); 3].map(|()| rng.below(4) as Action).into_iter();
            let survives = |&action: &Action| model.clone().step(action) != Status::Lost;
            actions[i] = draws.clone().find(survives).or(draws.next()).unwrap();
            illegal[i] = !model.legal().contains(&actions[i]);
            statuses[i] = model.step(actions[i]);
            rewards[i] = f32::from(u8::from(statuses[i] == Status::Won));
        }
        batch.step(&actions).unwrap();
        let step = batch.current();
        assert_eq!(step.rewards.to_vec(), rewards);
        assert_eq!(step.illegal.to_vec(), illegal);
        for (i, model) in models.iter().enumerate() {
            let legal = if statuses[i].is_over() { vec![0, 1, 2, 3] } else { model.legal() };
            assert_eq!(batch.episode(i).unwrap().status, statuses[i]);
            assert_eq!(step.masks.row(i).to_vec(), [0, 1, 2, 3].map(|a| legal.contains(&a)));
            let planes = model.planes(size.width, size.height);
            assert_eq!(step.obs.planes.index_axis(Axis(0), i), planes);
        }
    }
    for (i, model) in models.iter().enumerate() {
        assert_eq!(batch.env(i).unwrap().describe(), model.to_json());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(60))]

    #[test]
    fn rules_masks_and_planes_agree(seed: u64) {
        // These reach each width of bitboard.
        for longest_side in [5, 8, 11, 14, 19, 32] {
            Isa::available().into_iter().for_each(|isa| compare(seed, longest_side, isa));
        }
    }
}
