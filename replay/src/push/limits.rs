//! The limits on one upload, which the client and the service share. `docs/limits.md` lists them.

use std::time::Duration;

/// Bytes, as sent.
pub(crate) const BODY: usize = 32 << 20;
/// Bytes, decompressed.
pub(crate) const UNPACKED: u64 = 128 << 20;
pub(crate) const EPISODES: u64 = 200_000;
pub(crate) const STEPS: u64 = 50_000_000;
pub(crate) const SETUPS: usize = 256;
/// How long an upload may take to arrive, and then again to be verified.
pub(crate) const TIME: Duration = Duration::from_secs(120);
/// The most bytes that the client puts in one request. By default nginx takes 1 MiB.
pub(crate) const PIECE: usize = 1_000_000;
