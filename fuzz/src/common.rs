//! What the targets share: the games, and the checks on whatever a parser returns.

use std::sync::LazyLock;

use bitgym_gym::{Env, Rng, TaskBuilder};
use bitgym_suite::registry;

/// Every game with its defaults, and with each option that changes its state's encoding or its
/// observation.
pub(crate) static GAMES: LazyLock<Vec<TaskBuilder>> = LazyLock::new(|| {
    let registry = registry();
    let plain = registry.specs().map(|spec| (spec.id, ("obs", "planes")));
    let others = [
        ("lava", ("difficulty", "hard")),
        ("castle", ("view", "3")),
        ("spark", ("difficulty", "hard")),
        ("spark", ("mode", "run")),
    ];
    plain.chain(others).map(|(id, option)| registry.task(id).unwrap().options([option])).collect()
});

/// Calls every query on the state, and plays a few legal steps.
pub(crate) fn play(env: &mut dyn Env) {
    let mut rng = Rng::new(env.state_hash());
    env.scene().to_text();
    env.describe();
    for _ in 0..12 {
        assert!(env.observe().mask.iter().any(|&legal| legal));
        let legal = env.legal_actions();
        assert!(!env.step(legal[rng.below(legal.len())]).unwrap().illegal);
    }
}

/// The value, if a parser accepted its input. An error must be safe to print on a terminal.
pub(crate) fn accepted<T>(result: Result<T, impl ToString>) -> Option<T> {
    let is_plain = |message: String| !message.contains(|c: char| c.is_control() && c != '\n');
    result.inspect_err(|error| assert!(is_plain(error.to_string()), "{:?}", error.to_string())).ok()
}
