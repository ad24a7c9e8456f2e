//! The stored segments. A segment's body is rewritten when episodes are deleted from it.

use rusqlite::{Connection, params};

use super::sql::query_all;
use crate::format::Segment;
use crate::service::problem::{ApiResult, Problem};

/// The ids of the episodes that are left of the segment that starts at `first`.
pub(super) fn kept(db: &Connection, first: i64) -> ApiResult<Vec<i64>> {
    let query = "SELECT id FROM episodes WHERE id >= ?1
                 AND id < ?1 + (SELECT episodes FROM segments WHERE first = ?1) ORDER BY id";
    query_all(db, query, [first], |row| row.get(0))
}

/// `count` is how many episodes the body holds.
pub(super) fn read(db: &Connection, first: i64, count: usize) -> ApiResult<Segment> {
    let mut query = db.prepare_cached("SELECT body FROM segments WHERE first = ?")?;
    let body: Vec<u8> = query.query_row([first], |row| row.get(0))?;
    Segment::decode(&body, count).map_err(Problem::internal)
}

/// The digest stays that of the original segment, so that it is recognised if it is uploaded again.
pub(super) fn write(db: &Connection, first: i64, segment: &Segment) -> ApiResult<()> {
    let body = segment.encode().map_err(Problem::internal)?;
    db.execute("UPDATE segments SET body = ? WHERE first = ?", params![body, first])?;
    Ok(())
}
