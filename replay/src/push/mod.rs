//! Sending a replay file to a service, also while it is still being written.

mod answer;
pub(crate) mod limits;
mod receipt;
mod route;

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

use self::answer::Failure;
use self::receipt::Receipt;
pub use self::receipt::{Pushed, Unranked};
use crate::format::{Framer, Place, Segment};
use crate::{Error, Reader, Result};

/// The pause before the first retry. Each later one is twice as long, up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// How often an upload is sent again, unless the answer has a `Retry-After`.
const RETRIES: u32 = 4;
/// How long the pauses for one upload may be in all.
const PATIENCE: Duration = Duration::from_secs(120);

/// Pushes one replay file to a service, and keeps its place in it.
///
/// It trusts the system's certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, and honours
/// `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.
#[derive(Debug, Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    /// The first segment that has not been acknowledged.
    next: Place,
    /// An upload is sent once it has this fraction of what any limit allows. At a quarter, one
    /// more segment still fits.
    divisor: u64,
    /// No request is made before this moment.
    not_before: Instant,
    receipts: Receipt,
    cancel: CancelFlag,
}

impl Client {
    /// `url` is where the viewer is, as in `http://localhost:7474`.
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        let (url, uri) = route::address(url)?;
        Ok(Self {
            agent: route::agent(&uri)?,
            url,
            token,
            next: Place::START,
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

    /// The tests among those episodes that are on no leaderboard, with the reasons.
    pub fn unranked(&self) -> &[Unranked] {
        &self.receipts.unranked
    }

    /// Sends the whole segments that have not been sent, in uploads within the service's limits.
    /// One that fails for a passing reason is retried for a few seconds, or for up to two minutes
    /// if the answers have a `Retry-After`.
    ///
    /// It can be called again after any error, and when the file has grown. A file that has no end
    /// yet gives [`Error::Cut`], after all before the cut has been sent.
    pub fn push(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (mut retries, mut paused) = (0, Duration::ZERO);
        loop {
            let start = self.next;
            let Err(failure) = self.send_rest(path.as_ref()) else { return Ok(()) };
            let Failure { error, status, is_transient, retry_after } = failure;
            if self.next != start {
                (retries, paused) = (0, Duration::ZERO);
            }
            if !is_transient || retry_after.is_none() && retries >= RETRIES {
                return Err(error);
            }
            if status == Some(StatusCode::GATEWAY_TIMEOUT) {
                // A proxy has stopped waiting for the service, and less is verified sooner.
                self.divisor = (4 * self.divisor).min(1 << 12);
            }
            let backoff = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE);
            let pause = backoff.max(Duration::from_secs(retry_after.unwrap_or(0).into()));
            self.not_before = Instant::now() + pause;
            (retries, paused) = (retries + 1, paused + pause);
            if paused > PATIENCE {
                return Err(error.with_note(format_args!("try again in {} s", pause.as_secs())));
            }
        }
    }

    fn send_rest(&mut self, path: &Path) -> Result<(), Failure> {
        let mut reader = Reader::open(path)?;
        let (mut segments, mut end) = (reader.segments(self.next), None);
        while end.is_none() {
            let ((mut framer, mut file), mut after) = (Framer::start(), self.next);
            let (mut unpacked, mut setups) = (0, 0);
            // A step takes a byte or more, so what is unpacked bounds the steps too.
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
                        after = packed.place.after(packed.body.len() as u32, packed.episodes);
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

    fn upload(&mut self, file: &[u8]) -> Result<(), Failure> {
        let answer =
            if file.len() > limits::PIECE { self.post_pieces(file) } else { self.post("", file) }?;
        let receipt = Receipt::deserialize(&answer).map_err(|_| {
            let reason = format!("{} answers, but is no bitgym service", self.route());
            Error::Undelivered { status: 200, reason }
        })?;
        self.receipts.add(receipt);
        Ok(())
    }

    /// Sends a file in requests that a proxy takes. Cutting its segments instead would change what
    /// the service knows their episodes by.
    fn post_pieces(&self, file: &[u8]) -> Result<Value, Failure> {
        // A forked process has the same random keys.
        let (key, total) = (RandomState::new().hash_one(process::id()), file.len());
        let mut answer = Value::Null;
        for (offset, piece) in (0..).step_by(limits::PIECE).zip(file.chunks(limits::PIECE)) {
            answer = match self.post(&format!("?key={key:x}&offset={offset}&total={total}"), piece)
            {
                // The first release of the service takes a piece for a file that is cut.
                Err(Failure { error: Error::Refused { status: 400, .. }, .. }) if offset == 0 => {
                    return self.post("", file);
                }
                answer => answer?,
            };
        }
        Ok(answer)
    }

    fn post(&self, query: &str, body: &[u8]) -> Result<Value, Failure> {
        self.wait_for_turn()?;
        let mut request = self.agent.post(format!("{}/api/v1/replays{query}", self.url));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let sent = request.content_type("application/octet-stream").send(body);
        answer::read(&self.route(), sent).map_err(|failure| match self.next.episodes {
            first @ 1.. if matches!(failure.error, Error::Refused { status: 422, .. }) => failure
                .error
                .with_note(format_args!("counted from episode {first} of the file"))
                .into(),
            _ => failure,
        })
    }

    /// The address as an error shows it. A proxy from the environment is easily forgotten.
    fn route(&self) -> String {
        let proxy = self.agent.config().proxy();
        let via =
            proxy.map(|proxy| format!(" (through the proxy {}:{})", proxy.host(), proxy.port()));
        printable(&format!("{}{}", self.url, via.unwrap_or_default())).into_owned()
    }

    fn wait_for_turn(&self) -> Result<()> {
        loop {
            self.cancel.check().map_err(|cause| Error::Invalid(cause.to_string()))?;
            match self.not_before.saturating_duration_since(Instant::now()) {
                Duration::ZERO => return Ok(()),
                left if left > PATIENCE => {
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
    /// Adds words in brackets to what a service or a proxy has said.
    fn with_note(mut self, note: std::fmt::Arguments<'_>) -> Self {
        if let Self::Refused { reason, .. } | Self::Unreachable(reason) = &mut self {
            *reason += &format!(" ({note})");
        }
        self
    }
}
