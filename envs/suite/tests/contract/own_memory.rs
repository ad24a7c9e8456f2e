//! Stepping into the caller's memory.

use bitgym_gym::{Rng, VecOptions};

use super::{MODES, games, random_actions, slot_steps};

#[test]
fn it_gets_the_observations_of_a_plain_step_and_the_batch_catches_up() {
    let forms = [("obs", "planes"), ("obs", "packed"), ("obs", "flat"), ("crop", "3")];
    for game in games() {
        for ((name, value), mode) in forms.into_iter().zip(MODES.into_iter().cycle()) {
            let Ok(task) = game.clone().option("max_steps", 5).option(name, value).build() else {
                assert_eq!((game.spec().id, name), ("Blast-v0", "crop"));
                continue;
            };
            let [mut ours, mut plain] =
                [(); 2].map(|()| task.vec_env(VecOptions::new(70).autoreset(mode)).unwrap());
            let mut rng = Rng::new(1);
            for _ in 0..12 {
                let actions = random_actions(plain.as_ref(), &mut rng);
                let expected = plain.step(&actions).unwrap().obs;
                let (mut planes, mut features) =
                    (vec![0xAB; expected.planes.len()], vec![-7.0; expected.features.len()]);
                assert!(ours.step_into(&actions, &mut [0], &mut features).is_err());
                ours.step_into(&actions, &mut planes, &mut features).unwrap();
                assert!(planes.iter().eq(expected.planes) && features.iter().eq(expected.features));
            }
            ours.observe();
            assert_eq!(slot_steps(ours.as_ref()), slot_steps(plain.as_ref()));
        }
    }
}
