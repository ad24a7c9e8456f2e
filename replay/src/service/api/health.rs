//! `/healthz`: whether the service can store what it is sent.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{App, Shared};
use crate::service::problem::{Answer, Problem};

/// `/healthz` needs no token, so the result of a probe write is cached for this long.
const PROBE_TTL: Duration = Duration::from_secs(1);
/// A nearly full disk may accept a probe but no upload, so a real failure is reported for this
/// long.
const FAILURE_TTL: Duration = Duration::from_secs(60);

/// The time and the result of a probe write.
type Probe = (Instant, Answer<()>);

#[derive(Default)]
pub(super) struct Health {
    /// The last probe. The mutex is held while a probe runs.
    probe: Arc<tokio::sync::Mutex<Option<Probe>>>,
    /// The last write, if it failed because of the server.
    failure: Mutex<Option<(Instant, Problem)>>,
}

impl Health {
    /// Records the result of a write, and returns it unchanged.
    pub(super) fn observe<T>(&self, outcome: Answer<T>) -> Answer<T> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        match &outcome {
            Ok(_) => *failure = None,
            Err(problem) if matches!(problem.code, "internal" | "disk_full") => {
                *failure = Some((Instant::now(), problem.clone()));
            }
            Err(_) => {}
        }
        outcome
    }

    fn last_write(&self) -> Answer<()> {
        match &*self.failure.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((time, problem)) if time.elapsed() < FAILURE_TTL => Err(problem.clone()),
            _ => Ok(()),
        }
    }
}

pub(super) async fn health(State(app): App) -> Answer<Json<Value>> {
    let tried = tokio::time::timeout(app.timeout, probe_write(&app)).await;
    let tried = tried.unwrap_or_else(|_| Err(Problem::internal("the database stays locked")));
    tried.and_then(|()| app.health.last_write()).map_err(|cause| {
        let message = format_args!("the service cannot write: {cause}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "unhealthy", message)
    })?;
    Ok(Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
}

async fn probe_write(app: &Arc<Shared>) -> Answer<()> {
    let mut probe = app.health.probe.clone().lock_owned().await;
    if let Some((_, outcome)) = probe.as_ref().filter(|(time, _)| time.elapsed() < PROBE_TTL) {
        return outcome.clone();
    }
    let written = app.work((), move |shared| {
        // Rewriting the version forces a write to disk without changing any data.
        let outcome = shared.store.write(|db| {
            let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok(db.pragma_update(None, "user_version", version)?)
        });
        let outcome = outcome.and_then(|()| shared.inbox.check());
        probe.insert((Instant::now(), outcome)).1.clone()
    });
    written.await
}
