//! Blast's words in each language. A text has `{name}` where a value goes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

static TABLES: LazyLock<[BTreeMap<String, String>; 3]> = LazyLock::new(|| {
    let files = [include_str!("en.json"), include_str!("de.json"), include_str!("es.json")];
    files.map(|file| serde_json::from_str(file).expect("a test reads these"))
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    En,
    De,
    Es,
}

impl Language {
    const ALL: [Self; 3] = [Self::En, Self::De, Self::Es];

    /// That of the system, or else English.
    pub(crate) fn of_system() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        match ["LC_ALL", "LC_MESSAGES", "LANG"]
            .into_iter()
            .find_map(set)
            .unwrap_or_default()
            .get(..2)
        {
            Some("de") => Self::De,
            Some("es") => Self::Es,
            _ => Self::En,
        }
    }

    pub(crate) fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    pub(crate) fn words(self) -> &'static BTreeMap<String, String> {
        &TABLES[self as usize]
    }

    pub(crate) fn word(self, key: &'static str) -> &'static str {
        self.words().get(key).map_or(key, String::as_str)
    }

    pub(crate) fn say(self, key: &'static str, values: &[(&str, &dyn Display)]) -> String {
        let fill = |text: String, (name, value): &(&str, &dyn Display)| {
            text.replace(&format!("{{{name}}}"), &value.to_string())
        };
        values.iter().fold(self.word(key).to_owned(), fill)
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
