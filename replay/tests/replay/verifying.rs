//! Verification names the first episode that differs, and how.

use bitgym_gym::{Registry, Start, Trajectory};
use bitgym_replay::{About, Error, Renderer};

use crate::support::*;
use crate::trek::{self, Bug, DIG, LEFT, RIGHT, Trek};

fn with_bug(bug: Bug) -> Registry {
    Registry::new().with(Trek::new("Trek-v0", Some(bug)))
}

#[test]
fn each_change_to_the_rules_is_named() {
    let bytes = episodes(&[(4, &[]), (4, &[LEFT]), (4, &[DIG, DIG, DIG, RIGHT, RIGHT])]);
    for (bug, episode, how) in [
        (Bug::OtherEncoding, 0, "its final state has the hash"),
        (Bug::NoPit, 1, "its status is playing, recorded as lost"),
        (Bug::NearGoal, 2, "it is won at step 4 of the 5 recorded"),
        (Bug::DoubleScore, 2, "its score is 6, recorded as 3"),
        (Bug::DoubleReward, 2, "its return is 2.0, recorded as 1.0"),
    ] {
        let error = open(&bytes).unwrap().verify(&with_bug(bug)).unwrap_err();
        let expected = format!("episode {episode} differs when played again: {how}");
        assert!(error.is_failed_verification(), "{error}");
        assert!(error.to_string().starts_with(&expected), "{error}");
    }
}

#[test]
fn a_changed_seed_or_action_is_noticed_and_not_drawn() {
    let (registry, honest) = (trek::registry(), replays(&episodes(&[(4, &[DIG, LEFT])])).remove(0));
    let (mut reseeded, mut wild) = (honest.clone(), honest);
    reseeded.seed += 1;
    wild.actions[1] = 300;
    assert!(matches!(reseeded.verify(&registry), Err(Error::Differs { .. })));
    let error = Renderer::new().gif(&[wild], &registry).unwrap_err().to_string();
    assert!(error.ends_with("step 2 has action 300, which is out of range"), "{error}");
}

#[test]
fn an_unknown_game_is_not_a_failed_verification() {
    let others = Registry::new().with(Trek::new("Trek-v1", None));
    let error = open(&episodes(&[(4, &[LEFT])])).unwrap().verify(&others).unwrap_err();
    assert!(!error.is_failed_verification());
    let expected = "episode 0 cannot be played here: unknown environment `Trek-v0`";
    assert!(error.to_string().starts_with(expected), "{error}");
}

#[test]
fn a_refused_level_is_blamed_on_the_first_episode_that_has_it() {
    let (task, about) = (pool_task(&[]), About::new("ada"));
    let bytes = file(|writer| {
        let mut env = task.env(0);
        for level in 0..4 {
            env.reset(Start::next().on_level(level)).unwrap();
            writer.record(&task, &Trajectory::of(env.as_ref(), &[]), &about).unwrap();
        }
    });
    let error = open(&bytes).unwrap().verify(&with_bug(Bug::RefusesLongRows)).unwrap_err();
    assert_eq!(error.to_string(), "episode 2 cannot be played here: level `rows-2`: too long");
}
