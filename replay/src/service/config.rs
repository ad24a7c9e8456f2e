//! The settings of a service.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::limits;

pub(super) type Log = Box<dyn Fn(&Value) + Send + Sync>;

/// How to run a [`Service`](super::Service).
#[must_use]
pub struct Config {
    pub(super) data: PathBuf,
    pub(super) address: (String, u16),
    pub(super) token: Option<String>,
    pub(super) mounted_token: Option<String>,
    pub(super) private: bool,
    pub(super) hosts: Vec<String>,
    pub(super) rate: u32,
    pub(super) timeout: Duration,
    pub(super) log: Log,
}

impl Config {
    /// The port on which a service listens unless it is told another.
    pub const PORT: u16 = 7474;

    /// A service on loopback that keeps its data in this folder, needs no token and logs nothing.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self {
            data: data.into(),
            address: ("127.0.0.1".into(), Self::PORT),
            token: None,
            mounted_token: None,
            private: false,
            hosts: Vec::new(),
            rate: limits::RATE,
            timeout: limits::TIMEOUT,
            log: Box::new(|_| {}),
        }
    }

    /// Sets where it listens. Port 0 picks a free port. Any host but loopback needs a token.
    pub fn address(self, host: impl Into<String>, port: u16) -> Self {
        Self { address: (host.into(), port), ..self }
    }

    /// Requires this token for every request to the API that changes anything.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Requires this token, or else the service's own, to post to a [mounted](super::Service::mount)
    /// router. It opens nothing else. Without it, only a private service asks for a token there.
    pub fn mounted_token(self, token: impl Into<String>) -> Self {
        Self { mounted_token: Some(token.into()), ..self }
    }

    /// Requires the token for reading the API too.
    pub fn private(self, private: bool) -> Self {
        Self { private, ..self }
    }

    /// Allows a name in the `Host` header. `localhost` and IP addresses are always allowed.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.hosts.push(name.into());
        self
    }

    /// Sets the requests a second that one address may make, in bursts of up to twice as many.
    pub fn rate(self, rate: u32) -> Self {
        Self { rate: rate.max(1), ..self }
    }

    /// Sets how long a client may take over its headers, stay idle, or pause in sending a body or
    /// in reading an answer. It is 30 seconds by default, and from 0.1 seconds to an hour.
    pub fn timeout(self, timeout: Duration) -> Self {
        let timeout = timeout.clamp(Duration::from_millis(100), Duration::from_secs(3600));
        Self { timeout, ..self }
    }

    /// Gives `log` a JSON object for each request, and for the start and the stop. The summary,
    /// which the viewer polls, is logged only if it fails.
    pub fn log(self, log: impl Fn(&Value) + Send + Sync + 'static) -> Self {
        Self { log: Box::new(log), ..self }
    }
}
