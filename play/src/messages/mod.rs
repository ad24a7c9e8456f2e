//! The messages of play in each language. A text has `{name}` where a value goes.

mod translator;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub(crate) use self::translator::Translator;

static TABLES: LazyLock<[BTreeMap<String, String>; 3]> = LazyLock::new(|| {
    let files = [include_str!("en.json"), include_str!("de.json"), include_str!("es.json")];
    files.map(|file| serde_json::from_str(file).expect("a test reads these"))
});

/// A language that the messages exist in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// English.
    En,
    /// German.
    De,
    /// Spanish.
    Es,
}

impl Language {
    const ALL: [Self; 3] = [Self::En, Self::De, Self::Es];
    /// The ISO 639-1 code of each language.
    pub const CODES: [&str; 3] = ["en", "de", "es"];

    /// The language of a code or a locale, such as `de` or `de_AT.UTF-8`.
    pub fn from_locale(locale: &str) -> Option<Self> {
        let code = locale.get(..2)?;
        Self::ALL.into_iter().find(|language| language.code().eq_ignore_ascii_case(code))
    }

    /// The ISO 639-1 code.
    pub fn code(self) -> &'static str {
        Self::CODES[self as usize]
    }

    /// The next language, in a cycle.
    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    pub(crate) fn messages(self) -> &'static BTreeMap<String, String> {
        &TABLES[self as usize]
    }

    /// A number with its thousands separated, as in `12,345` or `12.345`.
    pub fn number(self, number: u64) -> String {
        let mark = if self == Self::En { ',' } else { '.' };
        match number {
            ..1000 => number.to_string(),
            _ => format!("{}{mark}{:03}", self.number(number / 1000), number % 1000),
        }
    }

    /// The message with this key.
    pub fn text(self, key: &'static str) -> &'static str {
        self.messages().get(key).map_or(key, String::as_str)
    }

    /// The message with this key, with `values` filled in by name.
    pub fn format(self, key: &'static str, values: &[(&str, &dyn Display)]) -> String {
        let fill = |text: String, (name, value): &(&str, &dyn Display)| {
            text.replace(&format!("{{{name}}}"), &value.to_string())
        };
        values.iter().fold(self.text(key).to_owned(), fill)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn all_languages_have_the_same_keys_and_placeholders() {
        let [english, german, spanish] = TABLES.each_ref().map(|table| {
            let names = |text: &'static String| {
                BTreeSet::from_iter(text.split(['{', '}']).skip(1).step_by(2))
            };
            Vec::from_iter(table.iter().map(|(key, text)| (key, names(text))))
        });
        assert!(english.iter().any(|(_, names)| names.len() == 4));
        assert_eq!([&german, &spanish], [&english; 2]);
    }
}
