//! `/healthz`: whether the service can store what it is sent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::state::{App, ServiceState};
use crate::service::problem::{ApiResult, Problem};

/// `/healthz` needs no token, so the result of a probe write is cached for this long.
const PROBE_TTL: Duration = Duration::from_secs(1);

pub(super) async fn get(State(app): App) -> ApiResult<Json<Value>> {
    let tried = tokio::time::timeout(app.timeout, probe_write(&app)).await;
    let tried = tried.unwrap_or_else(|_| Err(Problem::internal("the database stays locked")));
    tried.and_then(|()| app.health.last_write()).map_err(|cause| {
        let message = format_args!("the service cannot write: {cause}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "unhealthy", message)
    })?;
    Ok(Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
}

async fn probe_write(app: &Arc<ServiceState>) -> ApiResult<()> {
    let mut probe = app.health.probe.clone().lock_owned().await;
    if let Some((_, outcome)) = probe.as_ref().filter(|(time, _)| time.elapsed() < PROBE_TTL) {
        return outcome.clone();
    }
    let written = app.work((), move |state| {
        // Rewriting the version forces a write to disk without changing any data.
        let outcome = state.store.write(|db| {
            let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok(db.pragma_update(None, "user_version", version)?)
        });
        let outcome = outcome.and_then(|()| state.inbox.check());
        probe.insert((Instant::now(), outcome)).1.clone()
    });
    written.await
}
