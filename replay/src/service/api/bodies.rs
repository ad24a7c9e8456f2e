//! Reading the body of a request from a client that may stall.

use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout, timeout_at};

use crate::service::limits;
use crate::service::problem::Problem;

/// Wraps `body` so that it fails if no data arrives for `quiet`, or if it takes too long overall.
pub(super) fn with_timeout(body: Body, quiet: Duration) -> Body {
    let deadline = Instant::now() + limits::TIME;
    Body::from_stream(stream::try_unfold(body.into_data_stream(), move |mut chunks| async move {
        let chunk = timeout_at(deadline.min(Instant::now() + quiet), chunks.next()).await?;
        io::Result::Ok(chunk.transpose().map_err(io::Error::other)?.map(|chunk| (chunk, chunks)))
    }))
}

/// Turns an error in reading a body into the response for it.
pub(super) fn broken(error: &axum::Error) -> Problem {
    let mut causes = iter::successors(error.source(), |&cause| cause.source());
    let is_timeout = |cause: &io::Error| cause.kind() == io::ErrorKind::TimedOut;
    match causes.any(|cause| cause.downcast_ref().is_some_and(is_timeout)) {
        true => Problem::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            "the upload took too long to arrive",
        ),
        false => Problem::bad_request(format_args!("the upload broke off: {error}")),
    }
}

/// Drains the body for a moment before returning `problem`, because a client that is cut off while
/// sending never reads the response.
pub(super) async fn refuse(body: Body, problem: Problem) -> Problem {
    let mut chunks = body.into_data_stream();
    let drain = async { while let Some(Ok(_)) = chunks.next().await {} };
    _ = timeout(Duration::from_secs(2), drain).await;
    problem
}
