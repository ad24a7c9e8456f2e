//! Which runs count as seeds of one method, and what their row is called.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bitgym::agents::RunInfo;

use super::columns::Played;
use super::recordings::Recorded;
use super::runs::Player;
use crate::output::printable_path;

/// One run of an agent: a player, or the episodes of one in a recording.
pub(super) struct Entry {
    pub source: PathBuf,
    /// Its learner, its player's name in a recording, or else its source.
    pub family: String,
    /// All else that decides it, but for its seed.
    pub method: BTreeMap<String, String>,
    /// What tells it from other runs of its method. Without it, it has a row to itself.
    pub seed: Option<String>,
    pub steps: Option<u64>,
    pub info: Option<RunInfo>,
    pub player: Option<Player>,
    pub recorded: Option<Recorded>,
    pub played: Played,
}

impl Entry {
    /// A part of its method, as a row's name shows it.
    fn label(&self, key: &str) -> Option<String> {
        let (value, sources) = (self.method.get(key)?, self.info.as_ref());
        let value = match sources.map(|info| &info.history.level_sources[..]) {
            Some([source]) if key == "levels" => crate::commands::hints::relative(source),
            // The details in brackets are too long for a name.
            _ => value.split(" (").next()?.to_owned(),
        };
        Some(format!("{key}={value}"))
    }
}

pub(super) struct Row {
    pub name: String,
    pub entries: Vec<Entry>,
}

impl Row {
    /// The name as Markdown.
    pub(super) fn shown_name(&self) -> String {
        printable_path(Path::new(&self.name)).replace('|', "\\|")
    }

    fn takes(&self, entry: &Entry) -> bool {
        // Two runs of one seed are not two draws of a method.
        self.entries.iter().all(|own| {
            (&own.family, &own.method, own.info.is_some())
                == (&entry.family, &entry.method, entry.info.is_some())
                && own.seed.as_ref().zip(entry.seed.as_ref()).is_some_and(|(a, b)| a != b)
        })
    }
}

pub(super) fn group(entries: Vec<Entry>) -> Vec<Row> {
    let mut rows = Vec::<Row>::new();
    for entry in entries {
        match rows.iter_mut().find(|row| row.takes(&entry)) {
            Some(row) => row.entries.push(entry),
            None => rows.push(Row { name: String::new(), entries: vec![entry] }),
        }
    }
    let firsts = Vec::from_iter(rows.iter().map(|row| &row.entries[0]));
    let names = Vec::from_iter(firsts.iter().map(|entry| name(entry, &firsts)));
    for (row, name) in rows.iter_mut().zip(&names) {
        let (first, is_shared) =
            (&row.entries[0], names.iter().filter(|&it| it == name).count() > 1);
        let run = first.recorded.as_ref().and_then(|recorded| recorded.run.as_ref());
        let run = run.map_or(String::new(), |run| format!("{run} in "));
        row.name = match is_shared {
            true => format!("{name} ({run}{})", first.source.display()),
            false => name.clone(),
        };
    }
    rows
}

/// The family, and the parts of the method in which another row differs. Learners have settings of
/// their own, so those are only compared within a family.
fn name(entry: &Entry, all: &[&Entry]) -> String {
    let is_setting = |key: &str| entry.info.iter().any(|info| info.settings.contains_key(key));
    let differs = |key: &&String| {
        let is_peer = |other: &&&Entry| match other.info.is_some() && entry.info.is_some() {
            true => other.family == entry.family || !is_setting(key),
            false => other.family == entry.family && other.info.is_some() == entry.info.is_some(),
        };
        let values = all.iter().filter(is_peer).map(|other| other.method.get(*key));
        BTreeSet::from_iter(values).len() > 1
    };
    let labels = entry.method.keys().filter(differs).filter_map(|key| entry.label(key));
    Vec::from_iter([entry.family.clone()].into_iter().chain(labels)).join(" ")
}
