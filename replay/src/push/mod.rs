//! Sending a replay file to a service, also while it is still being written.

pub(crate) mod limits;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bitgym_gym::CancelFlag;
use bitgym_gym::text::printable;
use serde::{Deserialize, Serialize};
use ureq::Agent;
use ureq::http::Uri;

use crate::format::{Framer, Place, Segment};
use crate::{Error, Reader, Result};

/// A portion is sent once it has a quarter of what any limit allows. One more segment still fits.
const SHARE: u64 = 4;

/// What a service has taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pushed {
    /// The episodes that it has verified.
    pub episodes: u64,
    /// Their steps.
    pub steps: u64,
    /// Those of the episodes that it did not have before.
    pub stored: u64,
    /// The leaderboard entries that they make.
    pub ranked: u64,
}

/// Pushes one replay file to a service, and keeps its place in it.
#[derive(Debug, Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    /// The first segment that has not been acknowledged.
    next: Place,
    pushed: Pushed,
    cancel: CancelFlag,
}

impl Client {
    /// `url` is where the viewer is, as in `http://localhost:7474`.
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        let url = url.split('#').next().unwrap_or_default();
        let url = url
            .trim()
            .trim_end_matches('/')
            .trim_end_matches("/replays")
            .trim_end_matches("/api/v1");
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let host =
            uri.as_ref().and_then(Uri::host).filter(|host| !host.is_empty()).ok_or_else(|| {
                Error::Invalid(format!(
                    "`{}` is no address such as http://localhost:7474",
                    printable(&url)
                ))
            })?;
        let is_local = host == "localhost" || host.starts_with("127.") || host == "[::1]";
        // A redirect would take the token elsewhere.
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_global(Some(3 * limits::TIME));
        Ok(Self {
            agent: config.build().into(),
            url,
            token,
            next: Place::START,
            pushed: Pushed::default(),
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
        self.pushed
    }

    /// Sends the whole segments that have not been sent, in portions within the service's limits.
    /// It can be called again after any error, and when the file has grown. A file that has no end
    /// yet gives [`Error::Cut`], after all before the cut has been sent.
    pub fn push(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let mut reader = Reader::open(path)?;
        let (mut segments, mut end) = (reader.segments(self.next), None);
        while end.is_none() {
            let ((mut framer, mut file), mut after) = (Framer::start(), self.next);
            let (mut unpacked, mut setups) = (0, 0);
            // A step takes a byte or more, so what is unpacked bounds the steps too.
            while end.is_none()
                && SHARE * (file.len() as u64) < limits::BODY as u64
                && SHARE * unpacked < limits::STEPS.min(limits::UNPACKED)
                && SHARE * (after.episodes - self.next.episodes) < limits::EPISODES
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
                self.cancel.check().map_err(|cause| Error::Invalid(cause.to_string()))?;
                self.post(&[file, framer.close()].concat())?;
                self.next = after;
            }
        }
        end.unwrap_or(Ok(()))
    }

    fn post(&mut self, file: &[u8]) -> Result<()> {
        let url = printable(&self.url);
        let away = |cause: &dyn std::fmt::Display| Error::Unreachable(format!("{url}: {cause}"));
        let mut request = self.agent.post(format!("{}/api/v1/replays", self.url));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let mut response =
            request.content_type("application/octet-stream").send(file).map_err(|e| away(&e))?;
        let (status, text) =
            (response.status(), response.body_mut().read_to_string().map_err(|e| away(&e))?);
        let answer: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        if let (true, Ok(more)) = (status.is_success(), Pushed::deserialize(&answer)) {
            let Pushed { episodes, steps, stored, ranked } = &mut self.pushed;
            for (sum, more) in [
                (episodes, more.episodes),
                (steps, more.steps),
                (stored, more.stored),
                (ranked, more.ranked),
            ] {
                *sum = sum.saturating_add(more);
            }
            return Ok(());
        }
        let mut reason =
            printable(answer["error"].as_str().unwrap_or("this is not a bitgym service"))
                .into_owned();
        if self.next.episodes > 0 && reason.starts_with("episode") {
            reason += &format!(" (counted from episode {} of the file)", self.next.episodes);
        }
        Err(match status.as_u16() {
            408 | 429 | 500.. => away(&format_args!("{status}: {reason}")),
            status => Error::Refused { status, reason: format!("{url}: {reason}") },
        })
    }
}
