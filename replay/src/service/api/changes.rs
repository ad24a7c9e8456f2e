//! The routes that write, and the stream that tells of it.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::queries::{Id, Name};
use super::{App, Shared, refuse};
use crate::service::problem::{Answer, Problem};
use crate::service::store::{self, Doomed};
use crate::service::{intake, limits};

pub(super) async fn upload(State(app): App, body: Body) -> Answer<(StatusCode, Json<Value>)> {
    let Ok(_place) = app.waiting.try_acquire() else {
        return Err(refuse(body, Problem::busy("too many uploads are waiting")).await);
    };
    // A body is only read once it has its turn, which bounds the memory.
    let turn = app.uploads.clone().acquire_owned().await;
    let late = |_| {
        Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the upload took too long to arrive")
    };
    let file = tokio::time::timeout(limits::TIME, read(body)).await.map_err(late)??;
    let receipt = app.work(turn, |shared| shared.take_in(file)).await?;
    Ok((
        if receipt["duplicate"] == true { StatusCode::OK } else { StatusCode::CREATED },
        Json(receipt),
    ))
}

impl Shared {
    pub(super) fn take_in(&self, file: Vec<u8>) -> Answer<Value> {
        let upload = intake::check(file, &self.registry, &self.pools)?;
        let receipt = self.store.write(|db| store::insert(db, &upload))?;
        if receipt["duplicate"] == false {
            _ = self.events.send(Some(("upload", receipt.clone())));
        }
        Ok(receipt)
    }
}

/// A game that cannot be stored still goes on, so that failure is only part of the answer.
pub(super) async fn call(
    State(app): App,
    request: Result<Json<Value>, JsonRejection>,
) -> Answer<Json<Value>> {
    let Json(request) = request.map_err(Problem::bad_request)?;
    let answer = app.work((), |shared| {
        let (extension, mut recorded) = (shared.extension.as_ref(), Vec::new());
        let answer =
            extension.ok_or_else(|| Problem::not_found("play here"))?.call(request, &mut recorded);
        let receipts = recorded.into_iter().map(|file| {
            shared.take_in(file).unwrap_or_else(|problem| json!({"error": problem.to_string()}))
        });
        let (receipt, mut answer) =
            (receipts.fold(Value::Null, |_, last| last), answer.map_err(Problem::bad_request)?);
        answer.as_object_mut().map(|answer| answer.insert("recorded".into(), receipt));
        Ok(answer)
    });
    answer.await.map(Json)
}

async fn read(body: Body) -> Answer<Vec<u8>> {
    let (mut chunks, mut file) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk
            .map_err(|cause| Problem::bad_request(format_args!("the upload broke off: {cause}")))?;
        if file.len() + chunk.len() > limits::BODY {
            let problem = Problem::too_large(
                "MiB; `bitgym replay push` sends a file in parts",
                limits::BODY >> 20,
            );
            return Err(refuse(Body::from_stream(chunks), problem).await);
        }
        file.extend_from_slice(&chunk);
    }
    Ok(file)
}

pub(super) async fn delete_upload(app: App, id: Id) -> Answer<Json<Value>> {
    forget(app, Doomed::Upload(id?.0)).await
}

pub(super) async fn delete_episode(app: App, id: Id) -> Answer<Json<Value>> {
    forget(app, Doomed::Episode(id?.0)).await
}

pub(super) async fn delete_run(app: App, name: Name) -> Answer<Json<Value>> {
    forget(app, Doomed::Run(name?.0)).await
}

async fn forget(State(app): App, doomed: Doomed) -> Answer<Json<Value>> {
    let turn = app.uploads.clone().acquire_owned().await;
    let gone = app.work(turn, |shared| {
        let gone = json!({"deleted": shared.store.write(|db| store::forget(db, doomed))?});
        _ = shared.events.send(Some(("delete", gone.clone())));
        Ok(gone)
    });
    gone.await.map(Json)
}

pub(super) async fn events(State(app): App) -> Answer<impl IntoResponse> {
    if app.events.receiver_count() >= limits::STREAMS {
        return Err(Problem::busy("too many event streams are open"));
    }
    let changes = stream::unfold(app.events.subscribe(), async |mut events| {
        let (name, data) = match events.recv().await {
            Ok(event) => event?,
            Err(RecvError::Lagged(missed)) => ("lagged", json!({"missed": missed})),
            Err(RecvError::Closed) => return None,
        };
        Some((Event::default().event(name).data(data.to_string()), events))
    });
    // The first words tell a client that from now on it misses nothing.
    let all = stream::iter([Event::default().comment("listening")]).chain(changes);
    Ok(Sse::new(all.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()))
}
