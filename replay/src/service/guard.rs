//! Access control: the checks of host, origin, token and request rate.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use axum::http::uri::Authority;
use axum::http::{HeaderName, StatusCode, header, request::Parts};
use hashbrown::HashMap;

use super::config::Config;
use super::problem::{ApiResult, Problem};
use crate::{Error, Result};

/// When this many addresses are tracked, those whose bucket is full again are forgotten.
const MAX_CLIENTS: usize = 10_000;

pub(super) struct Guard {
    /// The hash of the token, since hashes are compared in constant time.
    token: Option<blake3::Hash>,
    mounted_token: Option<blake3::Hash>,
    private: bool,
    hosts: Vec<String>,
    rate: f64,
    /// A token bucket for each address: the requests that it had left, and when that was.
    buckets: Mutex<HashMap<IpAddr, (f64, Instant)>>,
}

impl Guard {
    pub(super) fn new(config: &Config, listens_on: IpAddr) -> Result<Self> {
        let is_word =
            |it: &String| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic());
        let hashed = |token: &Option<String>| token.as_ref().map(|it| blake3::hash(it.as_bytes()));
        let fault = match &config.token {
            None if config.private => "a private service needs a token",
            None if !listens_on.is_loopback() => {
                "a service that other machines can reach needs a token"
            }
            token if !token.iter().chain(&config.mounted_token).all(is_word) => {
                "the token must be one word of ASCII letters, digits and signs"
            }
            Some(_) if config.token == config.mounted_token => {
                "the token for playing must differ from the service's own"
            }
            _ => "",
        };
        if !fault.is_empty() {
            return Err(Error::Invalid(fault.into()));
        }
        let is_plain = |name: String| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._[:]".contains(&byte))
        };
        if let Some(host) = config.hosts.iter().find(|host| !name_of(host).is_some_and(is_plain)) {
            let host = bitgym_gym::text::printable(host);
            return Err(Error::Invalid(format!("`{host}` is no host name such as lab.example")));
        }
        let hosts = config
            .hosts
            .iter()
            .chain([&config.address.0])
            .map(|host| name_of(host).unwrap_or_default());
        Ok(Self {
            token: hashed(&config.token),
            mounted_token: hashed(&config.mounted_token),
            private: config.private,
            hosts: hosts.chain(["localhost".into()]).collect(),
            rate: config.rate.into(),
            buckets: Mutex::default(),
        })
    }

    pub(super) fn check(&self, request: &Parts, client: IpAddr) -> ApiResult<()> {
        let text = |name: HeaderName| {
            Some(String::from_utf8_lossy(request.headers.get(name)?.as_bytes()).into_owned())
        };
        self.check_rate(client)?;
        // This stops DNS rebinding, which needs a host name. An IP address is therefore safe.
        let host = text(header::HOST).unwrap_or_default();
        let is_known = |name: String| {
            self.hosts.contains(&name) || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        };
        if !name_of(&host).is_some_and(is_known) {
            let message =
                format!("the host `{host}` is not this service's; --allow-host adds a name");
            return Err(Problem::new(StatusCode::FORBIDDEN, "foreign_host", message));
        }
        if let Some(origin) = text(header::ORIGIN)
            && !is_same_origin(&origin, &host, text(HeaderName::from_static("sec-fetch-site")))
        {
            let message = format!(
                "a page from the origin `{origin}` may not use this service; if that is a proxy \
                 before it, have it pass on `Host`"
            );
            return Err(Problem::new(StatusCode::FORBIDDEN, "foreign_origin", message));
        }
        let (is_api, is_safe) = (request.uri.path().starts_with("/api/"), request.method.is_safe());
        let accepted = match is_api {
            true if self.private || !is_safe => [self.token, None],
            false if !is_safe && (self.private || self.mounted_token.is_some()) => {
                [self.token, self.mounted_token]
            }
            _ => [None, None],
        };
        if accepted == [None, None] {
            return Ok(());
        }
        let given = text(header::AUTHORIZATION);
        let message = match given.as_ref().and_then(|given| given.split_once(' ')) {
            Some((scheme, given)) if scheme.eq_ignore_ascii_case("bearer") => {
                if accepted.contains(&Some(blake3::hash(given.trim().as_bytes()))) {
                    return Ok(());
                }
                "the token is wrong"
            }
            _ => "a token is needed: `Authorization: Bearer TOKEN`, or --token-file for a command",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, "token", message))
    }

    fn check_rate(&self, client: IpAddr) -> ApiResult<()> {
        let (mut buckets, now) =
            (self.buckets.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        let left = |&(left, then): &(f64, Instant)| {
            (left + (now - then).as_secs_f64() * self.rate).min(2.0 * self.rate)
        };
        if buckets.len() >= MAX_CLIENTS && !buckets.contains_key(&client) {
            buckets.retain(|_, bucket| left(bucket) < 2.0 * self.rate);
        }
        let bucket = buckets.entry(client).or_insert((f64::INFINITY, now));
        let left @ 1.0.. = left(bucket) else {
            let message = format!("over the limit of {} requests a second", self.rate);
            return Err(Problem::busy(message));
        };
        *bucket = (left - 1.0, now);
        Ok(())
    }
}

/// Whether a request comes from one of the service's own pages. A proxy may have replaced `host`,
/// so `Sec-Fetch-Site`, which no page can forge, decides if it is present. Browsers send it only
/// over TLS and to loopback.
fn is_same_origin(origin: &str, host: &str, fetch_site: Option<String>) -> bool {
    let Some((_, origin)) = origin.split_once("://") else { return false };
    fetch_site.map_or(origin.eq_ignore_ascii_case(host), |site| site == "same-origin")
}

/// The host name without its port, in lower case.
fn name_of(host: &str) -> Option<String> {
    let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}
