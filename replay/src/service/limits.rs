//! The service's limits. `docs/limits.md` lists them.

use std::time::Duration;

use crate::About;
pub(super) use crate::push::limits::*;

/// The bytes of a player's, run's or level's name or of a tag, and the tags of an episode.
pub(super) const NAME: usize = About::MAX_NAME;
pub(super) const TAGS: usize = About::MAX_TAGS;

/// How many uploads are verified at once, and how many may queue behind them.
pub(super) const UPLOADS: usize = 2;
pub(super) const WAITING: usize = 64;
/// How long an upload may queue. Proxies time out after a minute, and verifying takes time too.
pub(super) const QUEUE_TIME: Duration = Duration::from_secs(20);
/// The total bytes of spooled uploads, and the number of uploads that wait for another piece.
pub(super) const INBOX: usize = 1 << 30;
pub(super) const UNFINISHED: usize = 64;

/// The open connections, and the event streams among them.
pub(super) const CONNECTIONS: usize = 512;
pub(super) const STREAMS: usize = 256;
/// The bytes of a request's headers.
pub(super) const HEADERS: usize = 64 << 10;
/// How long a client may keep the service waiting.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) const PAGE: usize = 50;
pub(super) const LONGEST_PAGE: usize = 1000;
/// Requests a second from one address.
pub(super) const RATE: u32 = 1000;
