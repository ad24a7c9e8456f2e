//! The registry of bitgym's games.

use std::sync::LazyLock;

use bitgym_gym::Registry;

/// Every game that ships. A line here enrols a game in the commands, the contract tests, the
/// benchmarks and the replays.
pub fn registry() -> Registry {
    // Built once, so that all clones share the cached contents of the held-out pools.
    static GAMES: LazyLock<Registry> = LazyLock::new(|| {
        Registry::new()
            .with(bitgym_lava::Lava)
            .with(bitgym_blast::Blast)
            .with(bitgym_castle::Castle)
            .with(bitgym_spark::Spark)
            .with(bitgym_sokoban::Sokoban)
    });
    GAMES.clone()
}
