//! Interpreting the response to an upload, from the service or a proxy, and deciding whether to
//! retry.

use std::io::ErrorKind;

use bitgym_gym::text::printable;
use serde_json::Value;
use ureq::http::{Response, StatusCode, header};
use ureq::{Body, Timeout};

use super::limits;
use crate::{Error, http};

/// Advice for TLS errors that rustls reports only by name.
const TLS_ADVICE: [(&str, &str); 3] = [
    (
        "UnknownIssuer",
        "add its authority to the system's certificates, or name it in SSL_CERT_FILE",
    ),
    ("CaUsedAsEndEntity", "make the server's certificate with basicConstraints=CA:FALSE"),
    ("InvalidContentType", "it does not speak TLS, so try http://"),
];

/// A failed request, with what the retry loop needs to know.
pub(super) struct PushFailure {
    pub error: Error,
    pub status: Option<StatusCode>,
    /// Whether a retry within seconds may succeed.
    pub is_transient: bool,
    /// The answer's `Retry-After`, in seconds.
    pub retry_after: Option<u32>,
}

impl From<Error> for PushFailure {
    fn from(error: Error) -> Self {
        Self { error, status: None, is_transient: false, retry_after: None }
    }
}

/// Returns the JSON body of a successful response. `url` names the service in error messages.
pub(super) fn read(
    url: &str,
    sent: Result<Response<Body>, ureq::Error>,
) -> Result<Value, PushFailure> {
    let mut response = sent.map_err(|cause| unreachable(url, &cause))?;
    let (status, body) = (response.status(), response.body_mut().read_to_vec());
    // For an error response the status is enough, even if the body is cut off.
    let body = match body {
        Err(cause) if status.is_success() => return Err(unreachable(url, &cause)),
        body => body.unwrap_or_default(),
    };
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    if status.is_success() {
        return Ok(json);
    }
    let text = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let service_message = json["error"].as_str().filter(|_| json["code"].is_string());
    let code = status.as_u16();
    let is_transient = matches!(code, 408 | 429 | 502..=504) || json["code"] == "missing_piece";
    let may_work_later = is_transient || status.is_server_error();
    let proxy_message = || {
        format!("{url} answers {status}: {}", explain_proxy_status(code, text(header::LOCATION)))
    };
    let error = match (service_message.map(printable), may_work_later) {
        (Some(text), false) => Error::Refused { status: code, reason: format!("{url}: {text}") },
        (Some(text), true) => {
            Error::Unreachable(format!("the service at {url} cannot take the upload now: {text}"))
        }
        (None, false) => Error::Undelivered { status: code, reason: proxy_message() },
        (None, true) => Error::Unreachable(proxy_message()),
    };
    let retry_after = text(header::RETRY_AFTER).and_then(http::retry_after);
    let retry_after = retry_after.map(|pause| pause.as_secs_f64().ceil() as u32);
    Err(PushFailure { error, status: Some(status), is_transient, retry_after })
}

/// Explains an error status that came from a proxy or another server, not from a bitgym service.
fn explain_proxy_status(status: u16, location: Option<&str>) -> String {
    match (status, location) {
        (300..=399, Some(location)) => {
            let target = location.split("/api/v1/replays").next().unwrap_or_default();
            format!(
                "it redirects to {}; push there if you trust it with the token",
                printable(target)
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

fn unreachable(url: &str, cause: &ureq::Error) -> PushFailure {
    let (text, is_transient) = match cause {
        // This is how rustls reports a certificate that it does not accept.
        ureq::Error::Io(cause) => (cause.to_string(), cause.kind() != ErrorKind::InvalidData),
        ureq::Error::Timeout(Timeout::Connect)
        | ureq::Error::HostNotFound
        | ureq::Error::ConnectionFailed => (cause.to_string(), true),
        _ => (cause.to_string(), false),
    };
    let advice = TLS_ADVICE.iter().find(|(fault, _)| text.contains(fault));
    let advice = advice.map(|(_, advice)| format!("; {advice}")).unwrap_or_default();
    let message = format!("cannot reach the service at {url}: {}{advice}", printable(&text));
    PushFailure { is_transient, ..Error::Unreachable(message).into() }
}
