//! The registry of bitgym's games.

use std::sync::LazyLock;

use bitgym_gym::Registry;

/// Every game that ships. A line here enrols a game in the commands, the contract tests, the
/// benchmarks and the replays.
pub fn registry() -> Registry {
    // Its clones share what it has learnt about the pools.
    static GAMES: LazyLock<Registry> = LazyLock::new(|| {
        Registry::new()
            .with(bitgym_lava::Lava)
            .with(bitgym_blast::Blast)
            .with(bitgym_castle::Castle)
            .with(bitgym_spark::Spark)
    });
    GAMES.clone()
}
