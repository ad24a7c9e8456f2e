//! Cursor-based pagination.

use bitgym_gym::Registry;
use serde_json::{Value, json};

use crate::service::limits::{LONGEST_PAGE, PAGE};
use crate::service::parameters::Parameters;
use crate::service::problem::{ApiResult, Problem};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Paging {
    pub(super) size: usize,
    pub(super) cursor: Option<i64>,
}

impl Paging {
    pub(crate) fn parse(given: &mut Parameters) -> ApiResult<Self> {
        let cursor = given.text("cursor")?.map(|cursor| cursor.parse().map_err(|_| bad_cursor()));
        Ok(Self { size: page_size(given)?, cursor: cursor.transpose()? })
    }

    /// Builds a page from rows with their cursors. The caller fetches one row more than `size`,
    /// which shows whether another page follows.
    pub(super) fn page(&self, name: &str, mut rows: Vec<(i64, Value)>) -> Value {
        let next = (rows.len() > self.size).then(|| rows[self.size - 1].0.to_string());
        rows.truncate(self.size);
        json!({name: Vec::from_iter(rows.into_iter().map(|(_, row)| row)), "next": next})
    }
}

/// A request for a page of runs or of levels.
#[derive(Debug)]
pub(crate) struct ListQuery {
    pub(super) game: Option<String>,
    /// What the name starts with.
    pub(super) prefix: Option<String>,
    pub(super) paging: Paging,
}

impl ListQuery {
    pub(crate) fn parse(given: &mut Parameters, registry: &Registry) -> ApiResult<Self> {
        let (game, prefix) = (given.game(registry)?, given.text("prefix")?);
        Ok(Self { game, prefix, paging: Paging::parse(given)? })
    }
}

pub(super) fn page_size(given: &mut Parameters) -> ApiResult<usize> {
    let size = |text: &str| text.parse().ok().filter(|size| (1..=LONGEST_PAGE).contains(size));
    Ok(given.value("limit", &format!("from 1 to {LONGEST_PAGE}"), size)?.unwrap_or(PAGE))
}

pub(super) fn bad_cursor() -> Problem {
    Problem::bad_request("`cursor` is not the `next` of such a page")
}
