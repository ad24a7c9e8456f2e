//! What an answer to an upload means, whoever gave it, and whether another try may fare better.

use std::io::ErrorKind;
use std::time::SystemTime;

use bitgym_gym::text::printable;
use serde_json::Value;
use ureq::http::{Response, StatusCode, header};
use ureq::{Body, Timeout};

use super::limits;
use crate::Error;

/// What to do about the faults that rustls only names.
const TLS_ADVICE: [(&str, &str); 3] = [
    (
        "UnknownIssuer",
        "add its authority to the system's certificates, or name it in SSL_CERT_FILE",
    ),
    ("CaUsedAsEndEntity", "make the server's certificate with basicConstraints=CA:FALSE"),
    ("InvalidContentType", "it does not speak TLS, so try http://"),
];

/// A push that has failed.
pub(super) struct Failure {
    pub error: Error,
    pub status: Option<StatusCode>,
    /// Whether the trouble may pass within moments.
    pub is_transient: bool,
    /// The answer's `Retry-After`, in seconds.
    pub retry_after: Option<u32>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, status: None, is_transient: false, retry_after: None }
    }
}

/// The JSON of a success. `url` is the service's address, as it is shown.
pub(super) fn read(url: &str, sent: Result<Response<Body>, ureq::Error>) -> Result<Value, Failure> {
    let mut response = sent.map_err(|cause| unreachable(url, &cause))?;
    let (status, body) = (response.status(), response.body_mut().read_to_vec());
    // The status of a refusal says enough, also if its body breaks off.
    let body = match body {
        Err(cause) if status.is_success() => return Err(unreachable(url, &cause)),
        body => body.unwrap_or_default(),
    };
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    if status.is_success() {
        return Ok(answer);
    }
    let text = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let own_words = answer["error"].as_str().filter(|_| answer["code"].is_string());
    let code = status.as_u16();
    let is_transient = matches!(code, 408 | 429 | 502..=504) || answer["code"] == "missing_piece";
    let may_work_later = is_transient || status.is_server_error();
    let foreign =
        || format!("{url} answers {status}: {}", foreign_meaning(code, text(header::LOCATION)));
    let error = match (own_words.map(printable), may_work_later) {
        (Some(words), false) => Error::Refused { status: code, reason: format!("{url}: {words}") },
        (Some(words), true) => {
            Error::Unreachable(format!("the service at {url} cannot take the upload now: {words}"))
        }
        (None, false) => Error::Undelivered { status: code, reason: foreign() },
        (None, true) => Error::Unreachable(foreign()),
    };
    let retry_after = text(header::RETRY_AFTER).and_then(delay);
    Err(Failure { error, status: Some(status), is_transient, retry_after })
}

/// Explains a status that did not come from a service.
fn foreign_meaning(status: u16, location: Option<&str>) -> String {
    match (status, location) {
        (300..=399, Some(location)) => {
            let place = location.split("/api/v1/replays").next().unwrap_or_default();
            format!(
                "it redirects to {}; push there if you trust it with the token",
                printable(place)
            )
        }
        (401 | 403 | 407, _) => "a proxy before the service denies access".into(),
        (413, _) => format!(
            "a proxy before the service must take bodies of {} MB; in nginx, raise client_max_body_size",
            limits::PIECE / 1_000_000
        ),
        (408 | 429, _) => "a proxy before the service is busy".into(),
        (502..=504, _) => "a proxy is there, but the service behind it is down or slow".into(),
        (507, _) => "a proxy before the service has no room to store the upload".into(),
        (500.., _) => "a proxy before the service has failed; its log says why".into(),
        _ => "no bitgym service is at this address; check its scheme, port and path".into(),
    }
}

fn unreachable(url: &str, cause: &ureq::Error) -> Failure {
    let (words, is_transient) = match cause {
        // This is how rustls reports a certificate that it does not accept.
        ureq::Error::Io(cause) => (cause.to_string(), cause.kind() != ErrorKind::InvalidData),
        ureq::Error::Timeout(Timeout::Connect)
        | ureq::Error::HostNotFound
        | ureq::Error::ConnectionFailed => (cause.to_string(), true),
        _ => (cause.to_string(), false),
    };
    let advice = TLS_ADVICE.iter().find(|(fault, _)| words.contains(fault));
    let advice = advice.map(|(_, advice)| format!("; {advice}")).unwrap_or_default();
    let message = format!("cannot reach the service at {url}: {}{advice}", printable(&words));
    Failure { is_transient, ..Error::Unreachable(message).into() }
}

/// `Retry-After` is a number of seconds or a date.
fn delay(value: &str) -> Option<u32> {
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().or_else(|| Some(until()?.as_secs_f64().ceil() as u32))
}
