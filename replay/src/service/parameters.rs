//! Parsing query parameters, with errors that say what was expected.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use bitgym_gym::text::printable;
use bitgym_gym::{Error, Registry};

use super::problem::{ApiResult, Problem};

pub(super) struct Parameters {
    /// The parameters that have not been read yet.
    given: Vec<(String, String)>,
    known: Vec<&'static str>,
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let given = Query::try_from_uri(&parts.uri);
        let Query(given) = given.map_err(|_| Problem::bad_request("the query cannot be read"))?;
        Ok(Self { given, known: Vec::new() })
    }
}

impl Parameters {
    /// Runs `read`, and then rejects any parameter that it did not ask for.
    pub(super) fn parse<T>(mut self, read: impl FnOnce(&mut Self) -> ApiResult<T>) -> ApiResult<T> {
        let parsed = read(&mut self)?;
        match self.given.first() {
            Some((name, _)) => {
                Err(Problem::bad_request(Error::unknown("parameter", name, self.known)))
            }
            None => Ok(parsed),
        }
    }

    pub(super) fn text(&mut self, name: &'static str) -> ApiResult<Option<String>> {
        self.known.push(name);
        let mut values = self.given.extract_if(.., |(given, _)| given == name);
        match (values.next(), values.next()) {
            (first, None) => Ok(first.map(|(_, value)| value)),
            _ => Err(Problem::bad_request(format_args!("`{name}` is given twice"))),
        }
    }

    pub(super) fn number(&mut self, name: &'static str) -> ApiResult<Option<i64>> {
        self.value(name, "a whole number", |text| text.parse().ok())
    }

    pub(super) fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> ApiResult<Option<T>> {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("`{name}`")));
        self.value(name, &format!("one of {}", names.join(", ")), |text| {
            choices.iter().find(|(name, _)| *name == text).map(|&(_, choice)| choice)
        })
    }

    /// The id of a game, which may be asked for by its bare name, in any letter case.
    pub(super) fn game(&mut self, registry: &Registry) -> ApiResult<Option<String>> {
        let id =
            |name: String| Ok(registry.task(&name).map_err(Problem::bad_request)?.spec().id.into());
        self.text("game")?.map(id).transpose()
    }

    /// Parses a parameter with `read`. `expected` describes the valid values, for the error
    /// message.
    pub(super) fn value<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> ApiResult<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        let found =
            if text.is_empty() { "empty".into() } else { format!("`{}`", printable(&text)) };
        let wrong = || format!("`{name}` must be {expected}, and is {found}");
        read(&text).map(Some).ok_or_else(|| Problem::bad_request(wrong()))
    }
}
