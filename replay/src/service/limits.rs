//! What the service takes on. `docs/service.md` states these.

use std::time::Duration;

/// Of one upload: its bytes as sent and unpacked, its episodes, their steps and their setups.
pub(super) const BODY: usize = 32 << 20;
pub(super) const UNPACKED: u64 = 128 << 20;
pub(super) const EPISODES: u64 = 200_000;
pub(super) const STEPS: u64 = 50_000_000;
pub(super) const SETUPS: usize = 256;
/// How long an upload may take to arrive, and to be played again.
pub(super) const TIME: Duration = Duration::from_secs(120);
/// The bytes of a player's, run's or level's name or of a tag, and the tags of an episode.
pub(super) const NAME: usize = 256;
pub(super) const TAGS: usize = 32;

/// The uploads that are read and verified at once, and those that may wait for their turn.
pub(super) const UPLOADS: usize = 2;
pub(super) const WAITING: usize = 64;
pub(super) const STREAMS: usize = 256;

pub(super) const PAGE: usize = 50;
pub(super) const LONGEST_PAGE: usize = 1000;
/// Requests a second from one address.
pub(super) const RATE: u32 = 1000;
