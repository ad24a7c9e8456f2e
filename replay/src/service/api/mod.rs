//! The routes, and what stands before all of them.

mod bodies;
mod changes;
mod health;
mod inbox;
mod queries;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, delete, get, post};
use bitgym_gym::Registry;
use rusqlite::Connection;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, broadcast};

use self::health::Health;
use self::inbox::Inbox;
use super::guard::Guard;
use super::intake::Pools;
use super::problem::{Answer, Problem};
use super::store::Store;
use super::{Config, Extension, Log, assets, limits};

/// The queries that run at once, and the episodes that are filmed or solved at once.
const READERS: usize = 4;
const PLAYERS: usize = 2;

/// Only the service's own files can be run, and no other site can frame a page.
const POLICY: &str =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Each open tab of the viewer asks for this every two seconds, so only its failures are logged.
const POLLED: &str = "/api/v1/summary";

type App = State<Arc<Shared>>;

pub(super) struct Shared {
    registry: Registry,
    store: Store,
    pools: Pools,
    guard: Guard,
    inbox: Inbox,
    health: Health,
    /// How long a client may keep the service waiting.
    pub timeout: Duration,
    log: Log,
    extension: Option<Box<dyn Extension>>,
    /// What the live streams say. `None` ends them.
    events: broadcast::Sender<Option<(&'static str, Value)>>,
    readers: Arc<Semaphore>,
    players: Arc<Semaphore>,
    uploads: Arc<Semaphore>,
    deletes: Arc<Semaphore>,
    waiting: Semaphore,
}

impl Shared {
    pub(super) fn new(registry: Registry, store: Store, guard: Guard, config: Config) -> Self {
        let Config { data, timeout, log, extension, .. } = config;
        let [readers, players, uploads, deletes] =
            [READERS, PLAYERS, limits::UPLOADS, 1].map(|n| Arc::new(Semaphore::new(n)));
        let (events, waiting) =
            (broadcast::Sender::new(64), Semaphore::new(limits::UPLOADS + limits::WAITING));
        Self {
            registry,
            store,
            pools: Pools::default(),
            guard,
            inbox: Inbox::new(data, timeout),
            health: Health::default(),
            timeout,
            log,
            extension,
            events,
            readers,
            players,
            uploads,
            deletes,
            waiting,
        }
    }

    pub(super) fn log(&self, mut entry: Value) {
        entry["time"] = humantime::format_rfc3339_millis(SystemTime::now()).to_string().into();
        (self.log)(&entry);
    }

    pub(super) fn close_extension(&self) {
        let mut recorded = Vec::new();
        self.extension.iter().for_each(|extension| extension.close(&mut recorded));
        recorded.into_iter().for_each(|file| _ = self.take_in(file));
    }

    pub(super) fn end_streams(&self) {
        _ = self.events.send(None);
    }

    /// Does `work` on a thread of its own, so that no other request waits for it. It holds `turn`
    /// to the end, also if the client goes away.
    async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        turn: impl Send + 'static,
        work: impl FnOnce(&Self) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let shared = self.clone();
        let task = tokio::task::spawn_blocking(move || (work(&shared), turn).0);
        task.await.map_err(Problem::internal)?
    }

    async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Connection) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let turn = self.readers.clone().acquire_owned().await;
        self.work(turn, |shared| shared.store.read(query)).await
    }
}

/// `openapi.json` describes exactly these.
fn routes() -> [(&'static str, MethodRouter<Arc<Shared>>); 16] {
    [
        ("/healthz", get(health::health)),
        ("/api/v1/openapi.json", get(queries::openapi)),
        ("/api/v1/summary", get(queries::summary)),
        ("/api/v1/replays", post(changes::upload).get(queries::uploads)),
        ("/api/v1/replays/{id}", delete(changes::delete_upload)),
        ("/api/v1/episodes", get(queries::episodes)),
        ("/api/v1/episodes/{id}", get(queries::episode).delete(changes::delete_episode)),
        ("/api/v1/episodes/{id}/frames", get(queries::frames)),
        ("/api/v1/episodes/{id}/solver", get(queries::solver)),
        ("/api/v1/episodes/{id}/download", get(queries::download)),
        ("/api/v1/runs", get(queries::runs)),
        ("/api/v1/runs/{name}", get(queries::run).delete(changes::delete_run)),
        ("/api/v1/levels", get(queries::levels)),
        ("/api/v1/leaderboards", get(queries::leaderboards)),
        ("/api/v1/daily", get(queries::daily)),
        ("/api/v1/events", get(changes::events)),
    ]
}

pub(super) fn router(shared: Arc<Shared>) -> Router {
    let wrong_method = async || {
        Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method",
            "this route does not take that method",
        )
    };
    routes()
        .into_iter()
        .fold(Router::new(), |router, (path, methods)| router.route(path, methods))
        .route("/play/call", post(changes::call))
        .method_not_allowed_fallback(wrong_method)
        .fallback(async |State(app): App, uri| assets::get(&uri, app.extension.as_deref()))
        .layer(middleware::from_fn_with_state(shared.clone(), admit))
        .with_state(shared)
}

/// Checks a request, gives its answer the headers that all have, and logs it.
async fn admit(
    State(shared): App,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let ((head, body), began) = (request.into_parts(), Instant::now());
    let mut entry = json!({"event": "request", "client": client.ip(), "method": head.method.as_str(), "path": head.uri.path()});
    let mut response = match shared.guard.check(&head, client.ip()) {
        Ok(()) => {
            next.run(Request::from_parts(head, bodies::with_timeout(body, shared.timeout))).await
        }
        Err(problem) => bodies::refuse(body, problem).await.into_response(),
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    entry["status"] = response.status().as_u16().into();
    entry["ms"] = (began.elapsed().as_micros() as f64 / 1000.0).into();
    if let Some(problem) = response.extensions().get::<Problem>() {
        (entry["code"], entry["error"]) = (problem.code.into(), problem.to_string().into());
    }
    if !(entry["path"] == POLLED && response.status().is_success()) {
        shared.log(entry);
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_openapi_document_has_every_route_and_no_other() {
        let document: Value = serde_json::from_str(queries::OPENAPI).unwrap();
        assert!(document["paths"].as_object().unwrap().keys().eq(routes().map(|(path, _)| path)));
    }
}
