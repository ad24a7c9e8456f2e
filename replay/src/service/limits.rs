//! What the service takes on. `docs/limits.md` states these.

pub(super) use crate::push::limits::*;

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
