//! What a service takes in one upload. `docs/limits.md` states these.

use std::time::Duration;

/// Its bytes as sent and unpacked, its episodes, their steps and their setups.
pub(crate) const BODY: usize = 32 << 20;
pub(crate) const UNPACKED: u64 = 128 << 20;
pub(crate) const EPISODES: u64 = 200_000;
pub(crate) const STEPS: u64 = 50_000_000;
pub(crate) const SETUPS: usize = 256;
/// How long it may take to arrive, and to be played again.
pub(crate) const TIME: Duration = Duration::from_secs(120);
/// The most bytes that the client puts in one request. By default nginx takes 1 MiB.
pub(crate) const PIECE: usize = 1_000_000;
