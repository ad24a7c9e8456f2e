//! JSON read by hand, a value at a time, so that any complaint can point at its line and column.

use std::fmt;
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::whole_number;
use crate::{Error, ParseError};

/// Whether a file is meant to be JSON, also if something stands before its first brace.
pub fn is_meant(text: &str) -> bool {
    let opens_an_object = |rest: &str| rest.trim_start().starts_with(['"', '\'']);
    text.trim_start().starts_with('{') || text.split('{').skip(1).any(opens_an_object)
}

/// A JSON value that knows where it stands in its file.
#[derive(Debug, Clone, Copy)]
pub struct Node<'a> {
    file: &'a str,
    raw: &'a str,
}

impl<'a> Node<'a> {
    /// Checks the syntax of `text` and returns its top value.
    pub fn parse(text: &'a str) -> Result<Self, ParseError> {
        match serde_json::from_str::<&RawValue>(text) {
            Ok(raw) => Ok(Self { file: text, raw: raw.get() }),
            Err(error) => {
                let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(text);
                let part = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
                let message = error.to_string();
                let cause = message.split(" at line ").next().unwrap_or_default();
                Err(ParseError::at(text, part, format!("invalid JSON: {cause}")))
            }
        }
    }

    /// An error that points at this value.
    pub fn error(self, message: impl fmt::Display) -> ParseError {
        ParseError::at(self.file, self.raw, message)
    }

    /// Whether this is `null`.
    pub fn is_null(self) -> bool {
        self.raw == "null"
    }

    /// The items of a list. `what` names the value in an error.
    pub fn list(self, what: &str) -> Result<Vec<Self>, ParseError> {
        let items: Vec<&RawValue> = self.read(what, "a list")?;
        Ok(items.into_iter().map(|raw| self.child(raw)).collect())
    }

    /// A string.
    pub fn string(self, what: &str) -> Result<String, ParseError> {
        self.read(what, "a string")
    }

    /// A number, word or simple string as it is written, without quotes.
    pub fn text(self) -> &'a str {
        self.raw.trim_matches('"')
    }

    /// Checks a file's `version` against the `latest` that the reader knows.
    pub fn version(self, latest: i64) -> Result<i64, ParseError> {
        let unknown =
            |_| self.error(format!("this bitgym reads this format up to version {latest}"));
        self.integer("", 1..=latest).map_err(unknown)
    }

    /// A whole number within `range`. `14.0` and `"14"` count as 14.
    pub fn integer(self, what: &str, range: RangeInclusive<i64>) -> Result<i64, ParseError> {
        let (low, high) = (range.start(), range.end());
        whole_number(self.text()).filter(|number| range.contains(number)).ok_or_else(|| {
            self.error(format!("{what} must be a whole number from {low} to {high}"))
        })
    }

    /// The values of an object under the keys `names`, in that order; `null` counts as missing.
    ///
    /// Keys match in any letter case. Those in `notes` are passed over, and any other is an error
    /// that suggests the nearest name, because a misspelt key would silently change the meaning.
    pub fn fields<const K: usize>(
        self,
        what: &str,
        names: [&str; K],
        notes: &[&str],
    ) -> Result<[Option<Self>; K], ParseError> {
        let Entries(entries) = self.read(what, "an object")?;
        let mut values = [None; K];
        for (key, value) in entries {
            let key = self.child(key);
            let name = key.string("a key")?;
            let matches = |known: &&str| known.eq_ignore_ascii_case(name.trim());
            match names.iter().position(matches) {
                Some(i) if values[i].replace(self.child(value)).is_some() => {
                    return Err(key.error(format!("`{name}` appears twice in {what}")));
                }
                None if !notes.iter().any(matches) => {
                    return Err(
                        key.error(format!("in {what}: {}", Error::unknown("key", &name, names)))
                    );
                }
                _ => {}
            }
        }
        Ok(values.map(|value| value.filter(|value| !value.is_null())))
    }

    fn child(self, raw: &'a RawValue) -> Self {
        Self { file: self.file, raw: raw.get() }
    }

    fn read<T: Deserialize<'a>>(self, what: &str, kind: &str) -> Result<T, ParseError> {
        serde_json::from_str(self.raw).map_err(|_| self.error(format!("{what} must be {kind}")))
    }
}

/// An object's keys and values in file order, repeated keys included.
struct Entries<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: serde::Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn width(text: &str) -> Result<i64, ParseError> {
        let [width] = Node::parse(text)?.fields("the level", ["width"], &["name"])?;
        width.unwrap().integer("`width`", 1..=32)
    }

    #[test]
    fn other_spellings_read_the_same() {
        for text in [r#"{"Width": 14.0}"#, r#"{"name": [], "width": "14"}"#] {
            assert_eq!(width(text), Ok(14));
        }
    }

    #[test]
    fn faults_have_a_place() {
        for (text, place, cause) in [
            ("{\n \"width\": 33}", (2, 11), "from 1 to 32"),
            ("{\n \"widht\": 3}", (2, 2), "did you mean `width`?"),
            ("{\"width\": 3,\n\"width\": 4}", (2, 1), "appears twice"),
            ("{\n\"width\": 3 3}", (2, 12), "invalid JSON"),
            ("[]", (1, 1), "must be an object"),
        ] {
            let error = width(text).unwrap_err();
            assert_eq!(error.position(), Some(place), "{error}");
            assert!(error.message().contains(cause), "{error}");
        }
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let deep = format!("{{\"width\": {}{}}}", "[".repeat(500_000), "]".repeat(500_000));
        assert!(width(&deep).unwrap_err().message().contains("whole number"));
    }
}
