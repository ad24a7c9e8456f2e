//! The routes that read.

use std::time::Duration;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use bitgym_gym::{Budget, Daily, Diagnosis};
use serde_json::{Value, json};

use super::state::{App, ServiceState};
use crate::service::parameters::Parameters;
use crate::service::problem::{ApiResult, Problem};
use crate::service::store::{self, EpisodeQuery, ListQuery, Paging};

pub(super) const OPENAPI: &str = include_str!("openapi.json");

/// The solver's budget for one plan, and the most steps that it plays.
const SOLVER_TIME: Duration = Duration::from_secs(3);
const SOLVER_MEMORY: u64 = 48_000_000;
const SOLVER_STEPS: usize = 10_000;
/// Its time for each of the few states that a diagnosis asks about.
const DIAGNOSIS_TIME: Duration = Duration::from_millis(500);

pub(super) type Id = Result<Path<i64>, PathRejection>;
pub(super) type Name = Result<Path<String>, PathRejection>;

pub(super) async fn openapi() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], OPENAPI)
}

pub(super) async fn summary(State(app): App) -> ApiResult<Json<Value>> {
    let mut summary = app.read(store::summary).await?;
    summary["winnable"] =
        app.registry.specs().filter(|spec| spec.winnable).map(|spec| spec.id).collect();
    Ok(Json(summary))
}

pub(super) async fn uploads(State(app): App, given: Parameters) -> ApiResult<Json<Value>> {
    let paging = given.parse(Paging::parse)?;
    app.read(move |db| store::uploads(db, &paging)).await.map(Json)
}

pub(super) async fn episodes(State(app): App, given: Parameters) -> ApiResult<Json<Value>> {
    let search = given.parse(|given| EpisodeQuery::parse(given, &app.registry))?;
    app.read(move |db| store::search(db, &search)).await.map(Json)
}

pub(super) async fn episode(State(app): App, id: Id) -> ApiResult<Json<Value>> {
    let Path(id) = id?;
    let whole = move |db: &_| {
        let mut episode = store::episode(db, id)?;
        episode["actions"] = store::replay(db, id)?.actions.into();
        Ok(episode)
    };
    app.read(whole).await.map(Json)
}

pub(super) async fn frames(app: App, id: Id) -> ApiResult<impl IntoResponse> {
    playback(app, id?.0, None).await
}

pub(super) async fn solver(app: App, id: Id, given: Parameters) -> ApiResult<impl IntoResponse> {
    let from =
        given.parse(|given| given.value("from", "a number of steps", |it| it.parse().ok()))?;
    playback(app, id?.0, Some(from.unwrap_or(0))).await
}

pub(super) async fn diagnosis(State(app): App, id: Id) -> ApiResult<Json<Value>> {
    let (Path(id), turn) = (id?, app.players.clone().acquire_owned().await);
    let answer = app.work(turn, move |ServiceState { store, registry, .. }| {
        let replay = store.read(|db| store::replay(db, id))?;
        let budget = Budget::default().states(Diagnosis::SOLVER_STATES).memory(SOLVER_MEMORY);
        let (start, budget) = (replay.start(registry)?, budget.time(DIAGNOSIS_TIME));
        let found =
            Diagnosis::of(start.as_ref(), &replay.actions, &budget).map_err(Problem::internal)?;
        let spec = start.task().spec();
        let found = found
            .map(|it| json!({"cause": it.cause, "mistake": it.mistake, "text": it.describe(spec)}));
        Ok(json!({"diagnosis": found}))
    });
    answer.await.map(Json)
}

/// With `solver_from`, the solver takes over after so many steps.
async fn playback(
    State(app): App,
    id: i64,
    solver_from: Option<usize>,
) -> ApiResult<impl IntoResponse> {
    let turn = app.players.clone().acquire_owned().await;
    let playback = app.work(turn, move |ServiceState { store, registry, .. }| {
        let mut replay = store.read(|db| store::replay(db, id))?;
        if let Some(steps) = solver_from {
            let budget = Budget::default().time(SOLVER_TIME).memory(SOLVER_MEMORY);
            replay = replay.by_solver_after(steps, registry, &budget, SOLVER_STEPS)?;
        }
        serde_json::to_string(&replay.playback(registry)?).map_err(Problem::internal)
    });
    Ok(([(header::CONTENT_TYPE, "application/json")], playback.await?))
}

pub(super) async fn download(State(app): App, id: Id) -> ApiResult<impl IntoResponse> {
    let Path(id) = id?;
    let file = app.read(move |db| Ok(store::replay(db, id)?.to_bytes()?)).await?;
    // The file name uses only the id, so that no uploaded text reaches a header.
    let name = format!("attachment; filename=\"episode-{id}.bgr\"");
    let kind = "application/octet-stream".to_owned();
    Ok(([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, name)], file))
}

pub(super) async fn runs(State(app): App, given: Parameters) -> ApiResult<Json<Value>> {
    let registry = app.registry.clone();
    let list_query = given.parse(|given| ListQuery::parse(given, &registry))?;
    app.read(move |db| store::runs(db, &registry, &list_query)).await.map(Json)
}

pub(super) async fn run(State(app): App, name: Name) -> ApiResult<Json<Value>> {
    let (Path(name), registry) = (name?, app.registry.clone());
    app.read(move |db| store::run(db, &registry, &name)).await.map(Json)
}

pub(super) async fn levels(State(app): App, given: Parameters) -> ApiResult<Json<Value>> {
    let registry = app.registry.clone();
    let list_query = given.parse(|given| ListQuery::parse(given, &registry))?;
    app.read(move |db| store::levels(db, &registry, &list_query)).await.map(Json)
}

pub(super) async fn leaderboards(State(app): App, given: Parameters) -> ApiResult<Json<Value>> {
    let registry = app.registry.clone();
    let game = given.parse(|given| given.game(&registry))?;
    app.read(move |db| store::leaderboards(db, &registry, game.as_deref())).await.map(Json)
}

pub(super) async fn daily(State(app): App, given: Parameters) -> ApiResult<Json<Value>> {
    let date = given.parse(|given| given.text("date"))?;
    let day = date
        .map_or(Ok(Daily::at(std::time::SystemTime::now())), |date| Daily::on(&date))
        .map_err(Problem::bad_request)?;
    let registry = app.registry.clone();
    let boards = move |db: &_| {
        let tasks = registry.specs().filter_map(|spec| Daily::task(&registry, spec.id).ok());
        let boards = tasks.map(|task| {
            Ok(json!({"env": task.spec().id, "episodes": store::daily(db, &day, &task)?}))
        });
        Ok(json!({"date": day.date(), "boards": boards.collect::<ApiResult<Vec<_>>>()?}))
    };
    app.read(boards).await.map(Json)
}
