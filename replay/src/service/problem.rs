//! The API's error responses.

use std::fmt;

use axum::Json;
use axum::extract::path::ErrorKind;
use axum::extract::rejection::PathRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bitgym_gym::text::printable;
use serde_json::json;

use crate::Error;

pub(super) type ApiResult<T> = Result<T, Problem>;

#[derive(Debug, Clone)]
pub(super) struct Problem {
    status: StatusCode,
    /// A stable identifier that clients can match on.
    pub code: &'static str,
    message: String,
}

impl Problem {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl fmt::Display) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub(super) fn bad_request(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub(super) fn not_found(what: impl fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format_args!("there is no {what}"))
    }

    pub(super) fn too_large(what: &str, limit: impl fmt::Display) -> Self {
        let message = format_args!("the upload is over the limit of {limit} {what}");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub(super) fn busy(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "busy", message)
    }

    pub(super) fn internal(cause: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", cause)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = Json(json!({"error": self.message, "code": self.code}));
        let mut response = match self.status {
            StatusCode::UNAUTHORIZED => {
                ([(header::WWW_AUTHENTICATE, "Bearer")], body).into_response()
            }
            StatusCode::TOO_MANY_REQUESTS => ([(header::RETRY_AFTER, "1")], body).into_response(),
            _ => body.into_response(),
        };
        *response.status_mut() = self.status;
        // The logging middleware reads it from here.
        response.extensions_mut().insert(self);
        response
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::NotAReplay => (StatusCode::BAD_REQUEST, "not_a_replay"),
            Error::Newer { .. } => (StatusCode::BAD_REQUEST, "newer_version"),
            Error::Cut { .. } | Error::Damaged { .. } => (StatusCode::BAD_REQUEST, "damaged"),
            Error::Unplayable { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "unplayable"),
            Error::Differs { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "differs"),
            _ => return Self::internal(error),
        };
        Self::new(status, code, error)
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => {
                Self::new(StatusCode::INSUFFICIENT_STORAGE, "disk_full", error)
            }
            _ => Self::internal(error),
        }
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        if let PathRejection::FailedToDeserializePathParams(cause) = &rejection
            && let ErrorKind::ParseError { value, .. } = cause.kind()
        {
            let value = printable(value);
            return Self::bad_request(format_args!(
                "an id is a whole number, and `{value}` is not"
            ));
        }
        Self::bad_request("the address is not valid UTF-8 text")
    }
}
