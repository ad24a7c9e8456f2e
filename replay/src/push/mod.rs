//! Sending a replay file to a service, also while it is still being written.

pub(crate) mod limits;
mod receipt;
mod response;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use std::{process, thread};

use bitgym_gym::CancelFlag;
use bitgym_gym::text::printable;
use serde::Deserialize;
use serde_json::Value;
use ureq::Agent;
use ureq::http::StatusCode;

use self::receipt::Receipt;
pub use self::receipt::{Pushed, Unranked};
use self::response::PushFailure;
use crate::format::{Framer, RecordPosition, Segment};
use crate::{Error, Reader, Result, http};

/// Exponential backoff starts at the first pause and doubles up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// The retries for one upload. A `Retry-After` header lifts this limit.
const RETRIES: u32 = 4;
/// The limit on the sum of the pauses for one upload.
const MAX_TOTAL_PAUSE: Duration = Duration::from_secs(120);

/// Pushes one replay file to a service, and remembers how much of it has been acknowledged.
///
/// It trusts the system's certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, and honours
/// `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.
#[derive(Debug, Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    /// The first segment that has not been acknowledged.
    next: RecordPosition,
    /// An upload is sent once it reaches `1 / divisor` of any limit. With a divisor of 4 or more,
    /// the segment that crosses that mark still fits.
    divisor: u64,
    /// No request is made before this moment.
    not_before: Instant,
    receipts: Receipt,
    cancel: CancelFlag,
}

impl Client {
    /// `url` is where the viewer is, as in `http://localhost:7474`.
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        let (url, uri) = http::address(url)?;
        Ok(Self {
            agent: http::agent(&uri, 3 * limits::TIME)?,
            url,
            token,
            next: RecordPosition::START,
            divisor: 4,
            not_before: Instant::now(),
            receipts: Receipt::default(),
            cancel: CancelFlag::default(),
        })
    }

    /// Makes a push fail before its next request once another thread sets `flag`.
    pub fn cancel_on(self, flag: &'static AtomicBool) -> Self {
        Self { cancel: CancelFlag::new(flag), ..self }
    }

    /// The service's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// What has been acknowledged so far.
    pub fn pushed(&self) -> Pushed {
        self.receipts.counts
    }

    /// The pushed evaluations that were not ranked on a leaderboard, with the reasons.
    pub fn unranked(&self) -> &[Unranked] {
        &self.receipts.unranked
    }

    /// Sends the complete segments that have not been sent yet, in uploads within the service's
    /// limits. Transient failures are retried for a few seconds, or for up to two minutes if the
    /// responses have a `Retry-After`.
    ///
    /// Call it again to resume after an error, or when the file has grown. For a file that is still
    /// being written, it sends what is there and returns [`Error::Cut`].
    pub fn push(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (mut retries, mut paused) = (0, Duration::ZERO);
        loop {
            let start = self.next;
            let Err(failure) = self.send_rest(path.as_ref()) else { return Ok(()) };
            let PushFailure { error, status, is_transient, retry_after } = failure;
            if self.next != start {
                (retries, paused) = (0, Duration::ZERO);
            }
            if !is_transient || retry_after.is_none() && retries >= RETRIES {
                return Err(error);
            }
            if status == Some(StatusCode::GATEWAY_TIMEOUT) {
                // A proxy timed out while the service was verifying, so send smaller uploads.
                self.divisor = (4 * self.divisor).min(1 << 12);
            }
            let backoff = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE);
            let pause = backoff.max(Duration::from_secs(retry_after.unwrap_or(0).into()));
            self.not_before = Instant::now() + pause;
            (retries, paused) = (retries + 1, paused + pause);
            if paused > MAX_TOTAL_PAUSE {
                return Err(error.with_note(format_args!("try again in {} s", pause.as_secs())));
            }
        }
    }

    fn send_rest(&mut self, path: &Path) -> Result<(), PushFailure> {
        let mut reader = Reader::open(path)?;
        let (mut segments, mut end) = (reader.segments(self.next), None);
        while end.is_none() {
            let ((mut framer, mut file), mut after) = (Framer::start(), self.next);
            let (mut unpacked, mut setups) = (0, 0);
            // A step takes at least one byte, so the decompressed size also bounds the steps.
            while end.is_none()
                && self.divisor * (file.len() as u64) < limits::BODY as u64
                && self.divisor * unpacked < limits::STEPS.min(limits::UNPACKED)
                && self.divisor * (after.episodes - self.next.episodes) < limits::EPISODES
                && setups < limits::SETUPS - Segment::MAX_SETUPS
            {
                match segments.next().map(|packed| packed.and_then(|p| Ok((p.unpack()?.1, p)))) {
                    Some(Ok((segment, packed))) => {
                        file.extend(framer.segment(packed.episodes, &packed.body));
                        unpacked += Segment::unpacked_len(&packed.body);
                        setups += segment.setups.len();
                        after = packed.position.after(packed.body.len() as u32, packed.episodes);
                    }
                    other => end = Some(other.transpose().map(drop)),
                }
            }
            if after != self.next {
                self.upload(&[file, framer.close()].concat())?;
                self.next = after;
            }
        }
        Ok(end.unwrap_or(Ok(()))?)
    }

    fn upload(&mut self, file: &[u8]) -> Result<(), PushFailure> {
        let body_json =
            if file.len() > limits::PIECE { self.post_pieces(file) } else { self.post("", file) }?;
        let receipt = Receipt::deserialize(&body_json).map_err(|_| {
            let reason = format!("{} answers, but is no bitgym service", self.url_for_errors());
            Error::Undelivered { status: 200, reason }
        })?;
        self.receipts.add(receipt);
        Ok(())
    }

    /// Sends one upload in requests that are small enough for a proxy. Re-encoding it as smaller
    /// segments would change the hashes by which the service detects duplicates.
    fn post_pieces(&self, file: &[u8]) -> Result<Value, PushFailure> {
        // The process id is hashed because a forked child inherits the same `RandomState` keys.
        let (key, total) = (RandomState::new().hash_one(process::id()), file.len());
        let mut body_json = Value::Null;
        for (offset, piece) in (0..).step_by(limits::PIECE).zip(file.chunks(limits::PIECE)) {
            body_json = self.post(&format!("?key={key:x}&offset={offset}&total={total}"), piece)?;
        }
        Ok(body_json)
    }

    fn post(&self, query: &str, body: &[u8]) -> Result<Value, PushFailure> {
        self.wait_for_backoff()?;
        let mut request = self.agent.post(format!("{}/api/v1/replays{query}", self.url));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let sent = request.content_type("application/octet-stream").send(body);
        response::read(&self.url_for_errors(), sent).map_err(|failure| match self.next.episodes {
            first @ 1.. if matches!(failure.error, Error::Refused { status: 422, .. }) => failure
                .error
                .with_note(format_args!("counted from episode {first} of the file"))
                .into(),
            _ => failure,
        })
    }

    /// The URL for error messages. It names any proxy from the environment, which is easily
    /// forgotten.
    fn url_for_errors(&self) -> String {
        let proxy = self.agent.config().proxy();
        let via =
            proxy.map(|proxy| format!(" (through the proxy {}:{})", proxy.host(), proxy.port()));
        printable(&format!("{}{}", self.url, via.unwrap_or_default())).into_owned()
    }

    fn wait_for_backoff(&self) -> Result<()> {
        loop {
            self.cancel.check().map_err(|cause| Error::Invalid(cause.to_string()))?;
            match self.not_before.saturating_duration_since(Instant::now()) {
                Duration::ZERO => return Ok(()),
                left if left > MAX_TOTAL_PAUSE => {
                    let (url, seconds) = (printable(&self.url), left.as_secs());
                    let reason = format!("{url} has asked for no upload in the next {seconds} s");
                    return Err(Error::Unreachable(reason));
                }
                left => thread::sleep(left.min(Duration::from_millis(20))),
            }
        }
    }
}

impl Error {
    /// Appends a note in brackets to the message of a service or a proxy.
    fn with_note(mut self, note: std::fmt::Arguments<'_>) -> Self {
        if let Self::Refused { reason, .. } | Self::Unreachable(reason) = &mut self {
            *reason += &format!(" ({note})");
        }
        self
    }
}
