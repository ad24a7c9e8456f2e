//! `/healthz`: whether the service can store what it is sent.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{App, Shared};
use crate::service::problem::{Answer, Problem};

/// Anyone may ask, so one trial write answers for this long.
const TRIAL_HOLDS: Duration = Duration::from_secs(1);
/// A nearly full disk may take a trial and no upload, so a real failure counts for this long.
const FAILURE_HOLDS: Duration = Duration::from_secs(60);

/// When a trial write was made, and how it ended.
type Trial = (Instant, Answer<()>);

#[derive(Default)]
pub(super) struct Health {
    /// The last trial write. It is locked while one is under way.
    trial: Arc<tokio::sync::Mutex<Option<Trial>>>,
    /// The last change, if it failed through no fault of its client.
    failure: Mutex<Option<(Instant, Problem)>>,
}

impl Health {
    /// Takes note of how a change has ended, and passes that on.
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

    fn last_change(&self) -> Answer<()> {
        match &*self.failure.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((time, problem)) if time.elapsed() < FAILURE_HOLDS => Err(problem.clone()),
            _ => Ok(()),
        }
    }
}

pub(super) async fn health(State(app): App) -> Answer<Json<Value>> {
    let tried = tokio::time::timeout(app.timeout, try_writing(&app)).await;
    let tried = tried.unwrap_or_else(|_| Err(Problem::internal("the database stays locked")));
    tried.and_then(|()| app.health.last_change()).map_err(|cause| {
        let message = format_args!("the service cannot write: {cause}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "unhealthy", message)
    })?;
    Ok(Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
}

async fn try_writing(app: &Arc<Shared>) -> Answer<()> {
    let mut trial = app.health.trial.clone().lock_owned().await;
    if let Some((_, outcome)) = trial.as_ref().filter(|(time, _)| time.elapsed() < TRIAL_HOLDS) {
        return outcome.clone();
    }
    let written = app.work((), move |shared| {
        // SQLite writes the header's page even though the number stays the same.
        let outcome = shared.store.write(|db| {
            let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok(db.pragma_update(None, "user_version", version)?)
        });
        let outcome = outcome.and_then(|()| shared.inbox.check());
        trial.insert((Instant::now(), outcome)).1.clone()
    });
    written.await
}
