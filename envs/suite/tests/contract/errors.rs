//! Bad input is an error that names its cause and changes nothing.

use bitgym_gym::{Action, Result, Start, VecOptions};

use crate::{games, run, slot_steps};

#[track_caller]
fn assert_error<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_refused_call_changes_no_environment() {
    for game in games() {
        let task = game.build().unwrap();
        let (beyond, levels) = (task.spaces().actions as Action, task.num_levels());
        let mut batch = task.vec_env(VecOptions::new(3)).unwrap();
        let before = (run(batch.as_mut(), 0, 2).pop().unwrap(), batch.snapshot());
        assert_error(batch.step(&[0, 0, beyond]), "for slot 2 is out of range");
        assert_error(batch.step(&[0, 0]), "got 2 actions for 3 environments");
        assert_error(batch.reset_each(&[Start::next(); 4]), "got 4 starts");
        let starts = [Start::next(), Start::next(), Start::next().on_level(levels)];
        assert_error(batch.reset_each(&starts), "no level");
        assert_error(batch.reset_slot(3, Start::next()), "no slot 3");
        assert_error(batch.restore(&task.env(0).snapshot()), "got 1 saved states for 3");
        assert!((slot_steps(batch.as_ref()), batch.snapshot()) == before);

        let mut env = task.env(0);
        assert_error(env.step(beyond), "out of range");
        assert_error(env.reset(Start::seed(1).on_level(levels)), "no level");
        assert_eq!(env.snapshot(), task.env(0).snapshot());
    }
}

#[test]
fn names_are_forgiving_and_typos_get_the_nearest() {
    let registry = bitgym_suite::registry();
    for game in games() {
        let spec = game.spec();
        for name in [spec.id.to_uppercase(), spec.name().to_lowercase()] {
            assert_eq!(registry.task(&name).unwrap().spec().id, spec.id);
        }
        let name = spec.name();
        assert_error(registry.task(&format!("{name}x")), &format!("did you mean `{name}"));
        let loose =
            game.clone().options([("Max-Steps", " 14.0"), ("OBS", "Packed")]).build().unwrap();
        assert_eq!((loose.max_steps(), loose.options().get("obs")), (14, Some("packed")));
        assert_error(game.clone().option("max_step", 3).build(), "did you mean `max_steps`?");
        assert_error(game.clone().option("obs", "paked").build(), "did you mean `packed`?");
        assert_error(game.clone().option("max_steps", 0).build(), "from 1 to 1000000, not `0`");
    }
}

#[test]
fn limits_are_refused_before_anything_is_allocated() {
    for game in games() {
        let task = game.clone().build().unwrap();
        assert_error(task.vec_env(VecOptions::new(0)), "number of environments");
        assert_error(task.vec_env(VecOptions::new(usize::MAX)), "number of environments");
        assert_error(task.vec_env(VecOptions::new(1).threads(0)), "threads");
        assert_error(game.levels(Vec::new()).build(), "empty");
    }
}
