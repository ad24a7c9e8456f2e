//! A client for the chat completions of OpenAI's API, which most model servers also speak.
//!
//! Timeouts and retries follow OpenAI's own libraries.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use bitgym::gym::text::printable;
use bitgym::replay::http;
use bitgym::text::Message;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ureq::http::{HeaderMap, StatusCode, Uri};

use crate::cli::ModelFlags;
use crate::output::merged;

const KEY_VARIABLE: &str = "OPENAI_API_KEY";
/// Exponential backoff starts at the first pause and doubles up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A request fails if the server asks for a longer pause than this.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);
const MAX_RESPONSE_BYTES: u64 = 16 << 20;
/// Local servers are often given a placeholder such as `none`, which a reply may contain by chance.
const SHORTEST_SECRET: usize = 8;

/// The reasons with which servers say that the model or its limit of tokens has ended a reply.
const OWN_ENDINGS: [&str; 7] =
    ["stop", "length", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"];

/// What the model wrote.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Completion {
    /// Reasoning that the server returns apart comes first, in `<think>` tags.
    pub reply: String,
    pub finish_reason: Option<String>,
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
}

/// Why there is no completion.
pub(super) struct RequestFailure {
    pub message: String,
    /// Whether every other request would fail too, as with a wrong key.
    pub is_fatal: bool,
    /// Whether the same request may succeed later.
    pub is_transient: bool,
    retry_after: Option<Duration>,
}

impl RequestFailure {
    fn transient(message: String) -> Self {
        Self { message, is_fatal: false, is_transient: true, retry_after: None }
    }
}

pub(super) struct ChatClient {
    agent: ureq::Agent,
    url: String,
    key: Option<String>,
    model: String,
    params: Map<String, Value>,
    retries: u32,
}

impl ChatClient {
    pub(super) fn new(model: &str, flags: &ModelFlags) -> Result<Self> {
        let base = flags.base_url.as_deref().context("--model needs --base-url")?;
        let (url, uri) = address(base)?;
        ensure!(!flags.timeout.is_zero(), "--timeout must be more than 0 seconds");
        Ok(Self {
            agent: http::agent(&uri, flags.timeout)?,
            url,
            key: key(flags.api_key_env.as_deref(), &uri)?,
            model: model.into(),
            params: params(&flags.params)?,
            retries: flags.retries,
        })
    }

    pub(super) fn params(&self) -> &Map<String, Value> {
        &self.params
    }

    pub(super) fn complete(&self, messages: &[Message]) -> Result<Completion, RequestFailure> {
        let body = merged(json!({"model": self.model, "messages": messages}), &self.params);
        let (body, mut retries) = (body.to_string(), 0);
        loop {
            let failure = match self.request(&body) {
                Ok(it) => return Ok(Completion { reply: self.without_key(&it.reply), ..it }),
                Err(failure) => failure,
            };
            let jitter = 1.0 - 0.25 * (RandomState::new().hash_one(retries) % 1000) as f64 / 1000.0;
            let backoff = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE);
            let pause = failure.retry_after.unwrap_or(backoff.mul_f64(jitter));
            if !failure.is_transient || retries == self.retries || pause > LONGEST_RETRY_AFTER {
                let message = self.without_key(&format!("{}: {}", self.url, failure.message));
                let message = format!("{:.600}", printable(&message));
                return Err(RequestFailure { message, ..failure });
            }
            thread::sleep(pause);
            retries += 1;
        }
    }

    /// A server may quote the key that it was sent.
    fn without_key(&self, text: &str) -> String {
        let secret = self.key.as_ref().filter(|key| key.len() >= SHORTEST_SECRET);
        secret.map_or(text.into(), |key| text.replace(key, "[the key]"))
    }

    fn request(&self, body: &str) -> Result<Completion, RequestFailure> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let unreachable = |cause: ureq::Error| RequestFailure::transient(cause.to_string());
        let mut response = request.send(body).map_err(unreachable)?;
        let bytes = response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec();
        let json = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| json!(String::from_utf8_lossy(&bytes)))
        };
        match response.status() {
            status if status.is_success() => completion(&json(bytes.map_err(unreachable)?)),
            status => Err(refusal(status, response.headers(), &json(bytes.unwrap_or_default()))),
        }
    }
}

/// The address of chat completions, from a base URL such as `http://localhost:8000/v1`.
fn address(base: &str) -> Result<(String, Uri)> {
    let base = base.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    // The address is not repeated here, since a key may have been put into it.
    ensure!(
        !base.contains(['@', '?', '#']),
        "--base-url takes no user, password or query; a key comes from {KEY_VARIABLE}"
    );
    let url = format!("{base}/chat/completions");
    match url.parse::<Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => Ok((url, uri)),
        _ => bail!("`{}` is no address such as http://localhost:8000/v1", printable(base)),
    }
}

/// The default variable may hold a key that is meant for another server, so it only crosses a
/// network unencrypted if the user names it.
fn key(named: Option<&str>, server: &Uri) -> Result<Option<String>> {
    let key = env::var(named.unwrap_or(KEY_VARIABLE)).unwrap_or_default().trim().to_owned();
    // The name is not repeated here, since the key itself may have been given in its place.
    ensure!(named.is_none() || !key.is_empty(), "the variable that --api-key-env names is not set");
    ensure!(
        key.bytes().all(|byte| byte.is_ascii_graphic()),
        "the key has a space, or a character that is not ASCII"
    );
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    ensure!(
        key.is_empty() || named.is_some() || is_local || server.scheme_str() == Some("https"),
        "{KEY_VARIABLE} would reach {host} unencrypted; unset it, use https, or allow that with \
         --api-key-env {KEY_VARIABLE}"
    );
    Ok(Some(key).filter(|key| !key.is_empty()))
}

/// A value is JSON if it can be read as that, and otherwise text.
fn params(pairs: &[(String, String)]) -> Result<Map<String, Value>> {
    let mut params = Map::new();
    for (name, value) in pairs.iter().map(|(name, value)| (name.trim(), value)) {
        let is_ours = ["model", "messages", "stream", "n"].contains(&name);
        ensure!(!is_ours, "--param cannot set `{name}`");
        params.insert(name.into(), serde_json::from_str(value).unwrap_or_else(|_| json!(value)));
    }
    params.sort_keys();
    Ok(params)
}

/// The servers differ in where they put it.
fn error_message(json: &Value) -> Option<&str> {
    let json = json.get(0).unwrap_or(json);
    let places =
        [&json["error"]["message"], &json["error"], &json["message"], &json["detail"], json];
    places.into_iter().find_map(Value::as_str).filter(|it| !it.is_empty())
}

fn refusal(status: StatusCode, headers: &HeaderMap, json: &Value) -> RequestFailure {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let millis = header("retry-after-ms").and_then(http::retry_after).map(|it| it / 1000);
    let retry_after = millis.or_else(|| http::retry_after(header("retry-after")?));
    // A spent quota has the status of a rate limit, but waiting does not help.
    let is_fatal = matches!(status.as_u16(), 300..=399 | 401 | 402 | 404 | 405 | 407)
        || json["error"]["code"] == "insufficient_quota";
    let is_transient = match header("x-should-retry") {
        Some(advice) => advice == "true",
        None => !is_fatal && matches!(status.as_u16(), 408 | 409 | 429 | 500..),
    };
    let usual =
        if status == StatusCode::NOT_FOUND { "; the address usually ends in /v1" } else { "" };
    let message = error_message(json).map(|it| format!(": {it}")).unwrap_or_default();
    RequestFailure {
        message: format!("it answers {status}{message}{usual}"),
        is_fatal,
        is_transient,
        retry_after: retry_after.filter(|it| !it.is_zero()),
    }
}

fn completion(json: &Value) -> Result<Completion, RequestFailure> {
    let choice = &json["choices"][0];
    let (message, finish_reason) = (&choice["message"], choice["finish_reason"].as_str());
    // Some gateways report a failure with the status 200. Its text is not the model's answer.
    if let Some(error) = error_message(json).or(error_message(choice)) {
        return Err(RequestFailure::transient(format!("it reports an error: {error}")));
    } else if let Some(reason) = finish_reason.filter(|it| !OWN_ENDINGS.contains(it)) {
        return Err(RequestFailure::transient(format!("it ended the reply with `{reason}`")));
    } else if !message.is_object() || finish_reason.is_none() && message["content"].is_null() {
        return Err(RequestFailure::transient("its answer is no chat completion".into()));
    }
    let content = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned(),
    };
    let thought = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    Ok(Completion {
        reply: match thought.filter(|it| !it.is_empty()) {
            Some(thought) => format!("<think>{thought}</think>\n{content}"),
            None => content,
        },
        finish_reason: finish_reason.map(String::from),
        prompt_tokens: json["usage"]["prompt_tokens"].as_u64(),
        completion_tokens: json["usage"]["completion_tokens"].as_u64(),
    })
}
