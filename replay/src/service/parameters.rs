//! The parameters of a query, and what is wrong with them in plain words.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use bitgym_gym::text::printable;
use bitgym_gym::{Error, Registry};

use super::problem::{Answer, Problem};

/// The name of a parameter or of a choice may be followed by other spellings, as in `game|env`.
pub(super) struct Parameters {
    /// Those that have not been asked for yet.
    given: Vec<(String, String)>,
    known: Vec<&'static str>,
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let given = Query::try_from_uri(&parts.uri);
        let Query(given) = given.map_err(|_| Problem::bad_request("the query cannot be read"))?;
        Ok(Self { given, known: Vec::new() })
    }
}

impl Parameters {
    /// Refuses any parameter that `read` does not ask for.
    pub(super) fn parse<T>(mut self, read: impl FnOnce(&mut Self) -> Answer<T>) -> Answer<T> {
        let parsed = read(&mut self)?;
        match self.given.first() {
            Some((name, _)) => {
                Err(Problem::bad_request(Error::unknown("parameter", name, self.known)))
            }
            None => Ok(parsed),
        }
    }

    pub(super) fn text(&mut self, name: &'static str) -> Answer<Option<String>> {
        self.known.push(usual(name));
        let mut values = self.given.extract_if(.., |(given, _)| is_spelling(given, name));
        match (values.next(), values.next()) {
            (first, None) => Ok(first.map(|(_, value)| value)),
            _ => Err(Problem::bad_request(format_args!("`{}` is given twice", usual(name)))),
        }
    }

    pub(super) fn number(&mut self, name: &'static str) -> Answer<Option<i64>> {
        self.value(name, "a whole number", |text| text.parse().ok())
    }

    pub(super) fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Answer<Option<T>> {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("`{}`", usual(name))));
        self.value(name, &format!("one of {}", names.join(", ")), |text| {
            choices.iter().find(|(name, _)| is_spelling(text, name)).map(|&(_, choice)| choice)
        })
    }

    /// The id of a game, which may be asked for by its bare name, in any letter case.
    pub(super) fn game(&mut self, registry: &Registry) -> Answer<Option<String>> {
        let id =
            |name: String| Ok(registry.task(&name).map_err(Problem::bad_request)?.spec().id.into());
        self.text("game|env")?.map(id).transpose()
    }

    /// `expected` says in words what `read` takes.
    pub(super) fn value<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Answer<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        let found =
            if text.is_empty() { "empty".into() } else { format!("`{}`", printable(&text)) };
        let wrong = || format!("`{}` must be {expected}, and is {found}", usual(name));
        read(&text).map(Some).ok_or_else(|| Problem::bad_request(wrong()))
    }
}

fn usual(name: &str) -> &str {
    name.split_once('|').map_or(name, |(usual, _)| usual)
}

fn is_spelling(text: &str, name: &str) -> bool {
    name.split('|').any(|spelling| spelling == text)
}
