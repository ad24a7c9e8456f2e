//! Saved files. No trouble with one ever stops a game: it only leaves a notice.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::Context;
use bitgym::gym::text::{self, printable_path};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::files;
use crate::output::merged;

const VERSION: u64 = 1;

pub(crate) struct Shelf {
    folder: Option<PathBuf>,
    /// What could not be written, which then lasts as long as the process.
    unsaved: BTreeMap<&'static str, Value>,
    /// Files that are not ours to replace: from a newer bitgym, or not readable.
    sealed: BTreeSet<&'static str>,
    notice: Option<String>,
}

impl Shelf {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, unsaved: BTreeMap::new(), sealed: BTreeSet::new(), notice: None }
    }

    /// What the player has not been told yet.
    pub(crate) fn take_notice(&mut self) -> Option<String> {
        self.notice.take()
    }

    pub(super) fn tell(&mut self, words: impl Into<String>) {
        self.notice =
            Some(self.notice.take().map_or(String::new(), |told| told + " ") + &words.into());
    }

    /// Keeps other processes from changing anything until it is dropped.
    pub(super) fn lock(&self) -> Option<File> {
        let folder = self.folder.as_ref().filter(|folder| fs::create_dir_all(folder).is_ok())?;
        // Windows may refuse to truncate a file that another process has locked.
        let file =
            File::options().write(true).create(true).truncate(false).open(folder.join(".lock"));
        file.ok().filter(|file| file.lock().is_ok())
    }

    pub(crate) fn load<T: DeserializeOwned>(&mut self, name: &'static str) -> Option<T> {
        if self.sealed.contains(name) || self.unsaved.contains_key(name) {
            return T::deserialize(self.unsaved.get(name)?).ok();
        }
        let path = Some(self.folder.as_ref()?.join(name)).filter(|path| path.exists())?;
        let content = match text::read(&path) {
            Err(error @ bitgym::Error::Read { .. }) => return self.seal(name, error.to_string()),
            text => text
                .ok()
                .and_then(|text| serde_json::from_str::<Value>(&text).ok())
                .unwrap_or_default(),
        };
        match (content["version"].as_u64(), T::deserialize(&content)) {
            (Some(VERSION), Ok(saved)) => Some(saved),
            (Some(version), _) if version > VERSION => {
                self.seal(name, format!("{name} is from a newer bitgym"))
            }
            _ => {
                self.set_aside(name);
                None
            }
        }
    }

    fn seal<T>(&mut self, name: &'static str, cause: String) -> Option<T> {
        self.tell(format!("{cause}, so it is left alone and nothing is saved there."));
        self.sealed.insert(name);
        None
    }

    /// Renames a file that cannot be understood.
    pub(crate) fn set_aside(&mut self, name: &'static str) {
        let Some(folder) = &self.folder else { return };
        let free =
            (1..).map(|n| format!("{name}.damaged-{n}")).find(|free| !folder.join(free).exists());
        let free = free.unwrap_or_default();
        match fs::rename(folder.join(name), folder.join(&free)) {
            Ok(()) => self.tell(format!("A save was damaged. It is set aside as {free}.")),
            Err(_) => _ = self.seal::<()>(name, format!("{name} is damaged")),
        }
    }

    /// The file is the old one or the new one at every moment.
    pub(crate) fn save(&mut self, name: &'static str, content: &impl Serialize) {
        let content = merged(json!({"version": VERSION}), content);
        if !self.sealed.contains(name) {
            let Err(cause) = self.write(name, &content) else {
                return drop(self.unsaved.remove(name));
            };
            if self.unsaved.is_empty() {
                let place = self.folder.as_deref().map(printable_path).unwrap_or_default();
                self.tell(format!("Nothing can be saved: {}. {place}", cause.root_cause()));
            }
        }
        self.unsaved.insert(name, content);
    }

    fn write(&self, name: &str, content: &Value) -> anyhow::Result<()> {
        let folder = self.folder.as_ref().context("there is no data folder")?;
        files::write(&folder.join(name), format!("{content}\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_is_set_aside_and_a_newer_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (mut shelf, path) =
            (Shelf::new(Some(folder.path().into())), |name| folder.path().join(name));
        for (name, content) in [("cut", "{\"version\": 1"), ("new", "{\"version\": 2}")] {
            fs::write(path(name), content).unwrap();
            assert!(shelf.load::<Value>(name).is_none() && shelf.take_notice().is_some());
            shelf.save(name, &json!({"best": 7}));
            assert_eq!(shelf.load::<Value>(name).unwrap()["best"], 7);
        }
        let kept = ["cut.damaged-1", "new"].map(|name| fs::read_to_string(path(name)).unwrap());
        assert_eq!(kept, ["{\"version\": 1", "{\"version\": 2}"]);
    }

    #[test]
    fn with_nowhere_to_save_it_says_so_once_and_remembers_meanwhile() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut shelf = Shelf::new(Some(file.path().join("no-folder")));
        let told = [1, 2].map(|best| {
            shelf.save("a", &json!({"best": best}));
            shelf.take_notice().is_some()
        });
        assert!(told == [true, false] && shelf.load::<Value>("a").unwrap()["best"] == 2);
    }
}
