//! The routes that upload and delete, and the event stream that announces those changes.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::inbox::{Arrival, UploadPiece};
use super::queries::{Id, Name};
use super::state::{App, ServiceState};
use crate::service::parameters::Parameters;
use crate::service::problem::{ApiResult, Problem};
use crate::service::store::{self, DeleteTarget};
use crate::service::{intake, limits};

pub(super) async fn upload(
    State(app): App,
    given: ApiResult<Parameters>,
    body: Body,
) -> ApiResult<(StatusCode, Json<Value>)> {
    let arrival =
        app.inbox.receive(given.and_then(|given| given.parse(UploadPiece::parse)), body).await;
    let spool = match arrival {
        Ok(Arrival::Whole(spool)) => spool,
        Ok(Arrival::Partial(bytes)) => {
            return Ok((StatusCode::ACCEPTED, Json(json!({"received": bytes}))));
        }
        Err(problem) => return app.health.observe(Err(problem)),
    };
    let busy = || Problem::busy("too many uploads are waiting");
    let _queue_slot = app.waiting.try_acquire().map_err(|_| busy())?;
    // The upload is read into memory only once it has a permit to be verified.
    let turn = tokio::time::timeout(limits::QUEUE_TIME, app.uploads.clone().acquire_owned());
    let turn = turn.await.map_err(|_| busy())?;
    let receipt = app.work(turn, |shared| shared.take_in(spool.into_bytes()?)).await?;
    Ok((
        if receipt["duplicate"] == true { StatusCode::OK } else { StatusCode::CREATED },
        Json(receipt),
    ))
}

impl ServiceState {
    pub(crate) fn take_in(&self, file: Vec<u8>) -> ApiResult<Value> {
        let upload = intake::check(file, &self.registry, &self.pools)?;
        let receipt = self.health.observe(self.store.write(|db| store::insert(db, &upload)))?;
        if receipt["duplicate"] == false {
            _ = self.events.send(Some(("upload", receipt.clone())));
        }
        Ok(receipt)
    }
}

pub(super) async fn delete_upload(app: App, id: Id, given: Parameters) -> ApiResult<Json<Value>> {
    delete(app, DeleteTarget::Upload(id?.0), given).await
}

pub(super) async fn delete_episode(app: App, id: Id, given: Parameters) -> ApiResult<Json<Value>> {
    delete(app, DeleteTarget::Episode(id?.0), given).await
}

pub(super) async fn delete_run(app: App, name: Name, given: Parameters) -> ApiResult<Json<Value>> {
    delete(app, DeleteTarget::Run(name?.0), given).await
}

async fn delete(
    State(app): App,
    target: DeleteTarget,
    given: Parameters,
) -> ApiResult<Json<Value>> {
    let is_dry =
        given.parse(|given| given.choice("dry_run", &[("true", true), ("false", false)]))?;
    let turn = app.deletes.clone().acquire_owned().await;
    let deleted = app.work(turn, move |shared| {
        if is_dry == Some(true) {
            return shared.store.write(|db| store::dry_run(db, target));
        }
        let deleted = shared.health.observe(shared.store.delete(target))?;
        _ = shared.events.send(Some(("delete", deleted.clone())));
        Ok(deleted)
    });
    deleted.await.map(Json)
}

pub(super) async fn events(State(app): App) -> ApiResult<impl IntoResponse> {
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
    // The opening comment tells a client that it is subscribed and will miss no later event.
    let all = stream::iter([Event::default().comment("listening")]).chain(changes);
    let stream = Sse::new(all.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Without this header, nginx buffers the events.
    Ok(([("x-accel-buffering", "no")], stream))
}
