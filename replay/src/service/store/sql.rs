//! Small helpers for running queries and turning their rows into JSON.

use std::time::{Duration, UNIX_EPOCH};

use bitgym_gym::Registry;
use rusqlite::{Connection, Params, Row};
use serde_json::Value;

use crate::service::problem::ApiResult;

pub(super) fn query_all<T>(
    db: &Connection,
    query: &str,
    values: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> ApiResult<Vec<T>> {
    Ok(db.prepare_cached(query)?.query_map(values, read)?.collect::<Result<_, _>>()?)
}

/// A game that the service no longer has is taken to be winnable, so that its wins still show.
pub(super) fn is_winnable(registry: &Registry, env: &str) -> bool {
    registry.specs().find(|spec| spec.id == env).is_none_or(|spec| spec.winnable)
}

/// A stored time in RFC 3339.
pub(super) fn date(millis: i64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(millis as u64)).to_string()
}

/// The fields of both objects.
pub(super) fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}
