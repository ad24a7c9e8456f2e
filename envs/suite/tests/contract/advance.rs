//! The step that draws no observation, and the masks as bits.

use bitgym_gym::{Advance, Rng, VecOptions};

use super::{MODES, random_actions, short_tasks, slot_steps};

#[test]
fn it_plays_as_a_step_does_and_the_batch_catches_up() {
    for (task, mode) in short_tasks().zip(MODES.into_iter().cycle()) {
        let [mut ours, mut plain] =
            [(); 2].map(|()| task.vec_env(VecOptions::new(70).autoreset(mode)).unwrap());
        let mut rng = Rng::new(1);
        for _ in 0..30 {
            let actions = random_actions(ours.as_ref(), &mut rng);
            let (found, step) = (ours.advance(&actions).unwrap(), plain.step(&actions).unwrap());
            for ((slot, action), &is_legal) in step.masks.indexed_iter() {
                assert_eq!(
                    found.packed_masks[[slot, action / 64]] >> (action % 64) & 1 != 0,
                    is_legal
                );
            }
            let expected = Advance::from(step);
            assert_eq!(
                (found.rewards, found.packed_masks),
                (expected.rewards, expected.packed_masks)
            );
            let flags =
                |it: &Advance<'_>| [it.terminated, it.truncated, it.illegal].map(|it| it.to_vec());
            assert_eq!(flags(&found), flags(&expected), "{task}");
            assert!(found.episodes().eq(expected.episodes()), "{task}");
        }
        ours.observe();
        for (found, expected) in
            slot_steps(ours.as_ref()).into_iter().zip(slot_steps(plain.as_ref()))
        {
            assert_eq!((found.obs, found.mask), (expected.obs, expected.mask), "{task}");
        }
    }
}
