//! The registry of bitgym's games.
