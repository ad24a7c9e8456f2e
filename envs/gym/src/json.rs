//! Errors with a line and a column, for level files that serde reads.
//!
//! A reader keeps a field as a [`RawValue`] if it may have to point at that field in an error.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::{Error, ParseError};
use crate::text::whole_number;

/// Whether a file is meant to be JSON, even if other text comes before its first brace.
pub fn is_json(text: &str) -> bool {
    let opens_an_object = |rest: &str| rest.trim_start().starts_with(['"', '\'']);
    text.trim_start().starts_with('{') || text.split('{').skip(1).any(opens_an_object)
}

/// Deserialises `part`, which is a slice of `file`. An unknown key's error suggests a known one.
pub fn parse<'a, T: Deserialize<'a>>(file: &str, part: &'a str) -> Result<T, ParseError> {
    serde_json::from_str(part).map_err(|error| {
        let line = part.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(part);
        let (before, at) =
            line.split_at(line.floor_char_boundary(error.column().saturating_sub(1)));
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let mut quoted = cause.split('`').skip(1).step_by(2);
        match quoted.next() {
            Some(key) if cause.starts_with("unknown field") => {
                let at = before.rfind(&format!("\"{key}")).map_or(at, |start| &line[start..]);
                ParseError::at(file, at, Error::unknown("key", key, quoted))
            }
            _ if error.is_data() => ParseError::at(file, at, cause),
            _ => ParseError::at(file, at, format!("invalid JSON: {cause}")),
        }
    })
}

/// Reads a whole number within `range`. `14.0` and `"14"` count as 14.
pub fn integer(
    file: &str,
    value: &RawValue,
    name: &str,
    range: RangeInclusive<i64>,
) -> Result<i64, ParseError> {
    whole_number(value.get().trim_matches('"')).filter(|n| range.contains(n)).ok_or_else(|| {
        let (low, high) = range.into_inner();
        ParseError::at(
            file,
            value.get(),
            format!("{name} must be a whole number from {low} to {high}"),
        )
    })
}

/// Refuses a file whose `version` is newer than the `latest` that its reader knows.
pub fn check_version(
    file: &str,
    version: Option<&RawValue>,
    latest: i64,
) -> Result<(), ParseError> {
    let cause = format!("this bitgym reads this format up to version {latest}");
    let unknown = version.filter(|version| integer(file, version, "", 1..=latest).is_err());
    unknown.map_or(Ok(()), |version| Err(ParseError::at(file, version.get(), cause)))
}
