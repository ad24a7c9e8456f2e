//! Listing episodes under any filter and order, in a time that does not grow with the database.
//!
//! The filters select partitions, each of which is indexed for every order. Partitions are read in
//! the order of their best possible key, until none can improve the page.

mod query;
mod total;

use rusqlite::Connection;
use serde_json::{Value, json};

pub(crate) use self::query::EpisodeQuery;
use self::query::SortKey;
use super::episodes::episode;
use crate::service::problem::ApiResult;

pub(crate) fn search(db: &Connection, query: &EpisodeQuery) -> ApiResult<Value> {
    let (limit, after, partitions) = (query.limit, query.after()?, query.partitions(db)?);
    let mut page = Vec::<SortKey>::new();
    for partition in partitions.iter().filter(|partition| partition.bounds[1] > after) {
        if page.get(limit).is_some_and(|&last| last < partition.bounds[0]) {
            break;
        }
        page.extend(query.keys(db, partition, after, limit + 1)?);
        page.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        page.truncate(limit + 1);
    }
    let next = (page.len() > limit).then(|| query.cursor_after(page[limit - 1]));
    let episodes = page.iter().take(limit).map(|&(_, id)| episode(db, id.abs()));
    let episodes = episodes.collect::<ApiResult<Vec<_>>>()?;
    Ok(json!({"episodes": episodes, "total": query.total(db, &partitions)?, "next": next}))
}
