//! The registry of bitgym's games.

use bitgym_gym::Registry;

/// Every game that ships. A line here enrols a game in the commands, the contract tests, the
/// benchmarks and the replays.
pub fn registry() -> Registry {
    Registry::new()
        .with(bitgym_lava::Lava)
        .with(bitgym_blast::Blast)
        .with(bitgym_castle::Castle)
        .with(bitgym_spark::Spark)
}
