//! Routes that another part of a program serves on the service's port.

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::http::{Request, Response, StatusCode};
use axum::response::IntoResponse;
use axum::routing::any;

use super::problem::{ApiResult, Problem};

const MAX_BODY_BYTES: usize = 2 << 20;

/// What a [mounted](super::Service::mount) router answers. An error is a status and a message,
/// which the service sends and logs as it does its own errors.
pub type MountedResponse = Result<Response<Vec<u8>>, (StatusCode, String)>;

pub(super) fn router(
    prefix: &str,
    handler: impl Fn(Request<Vec<u8>>) -> MountedResponse + Send + Sync + 'static,
) -> Router {
    let handler = Arc::new(handler);
    let route = any(async move |request: axum::extract::Request| -> ApiResult<_> {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(Problem::bad_request)?;
        let request = Request::from_parts(head, body.into());
        let response = tokio::task::spawn_blocking(move || handler(request)).await;
        let response = response.map_err(Problem::internal)?.map_err(|(status, message)| {
            let code = match status {
                StatusCode::NOT_FOUND => "not_found",
                StatusCode::METHOD_NOT_ALLOWED => "method",
                _ => "bad_request",
            };
            Problem::new(status, code, message)
        })?;
        Ok(response.map(axum::body::Body::from).into_response())
    });
    Router::new().route(prefix, route.clone()).route(&format!("{prefix}/{{*rest}}"), route)
}
