//! Versioned saves. Trouble with a save never stops a game: it only leaves a notice.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::messages::Language;

pub(crate) const VERSION: u64 = 1;

/// Named texts that outlast the program, such as the files of a folder.
pub trait Storage: Send {
    /// The text called `name`, or `None` if there is none.
    fn read(&self, name: &str) -> io::Result<Option<String>>;

    /// Replaces a text atomically, so that a crash leaves the old one or the new one.
    fn write(&self, name: &str, text: &str) -> io::Result<()>;

    /// Renames a damaged text, and returns its new name.
    fn set_aside(&self, name: &str) -> io::Result<String>;

    /// Makes other processes wait in this call until the returned guard is dropped.
    fn lock(&self) -> Box<dyn Any> {
        Box::new(())
    }
}

/// A person's saves, as JSON objects with a `version`.
pub struct SaveStore {
    storage: Box<dyn Storage>,
    /// Saves that could not be written, and so last only as long as the process.
    unsaved: BTreeMap<String, Value>,
    /// Saves that must not be replaced, since they are from a newer bitgym or cannot be read.
    protected: BTreeSet<String>,
    /// The key of each message that is still to be shown, and its `detail`.
    notices: Vec<(&'static str, String)>,
}

impl SaveStore {
    /// The saves in `storage`.
    pub fn new(storage: impl Storage + 'static) -> Self {
        let (unsaved, protected, notices) = Default::default();
        Self { storage: Box::new(storage), unsaved, protected, notices }
    }

    /// The news that the player has not been shown yet.
    pub fn take_notice(&mut self, language: Language) -> Option<String> {
        let text = |(key, detail)| language.format(key, &[("detail", &detail)]);
        self.notices.drain(..).map(text).reduce(|all, next| format!("{all} {next}"))
    }

    pub(crate) fn notify(&mut self, key: &'static str, detail: &str) {
        self.notices.push((key, detail.into()));
    }

    /// Reads a save. One that is damaged is set aside.
    pub fn load<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        if self.protected.contains(name) || self.unsaved.contains_key(name) {
            return T::deserialize(self.unsaved.get(name)?).ok();
        }
        let text = self.storage.read(name);
        let text = text.map_err(|cause| self.protect(name, "save_unreadable", &cause.to_string()));
        let content: Value = serde_json::from_str(&text.ok()??).unwrap_or_default();
        match (content["version"].as_u64(), T::deserialize(&content)) {
            (Some(VERSION), _) if content["is_cleared"] == true => {}
            (Some(VERSION), Ok(saved)) => return Some(saved),
            (Some(version), _) if version > VERSION => self.protect(name, "save_newer", name),
            _ => self.set_aside(name),
        }
        None
    }

    fn protect(&mut self, name: &str, key: &'static str, detail: &str) {
        self.notify(key, detail);
        self.protected.insert(name.into());
    }

    pub(crate) fn set_aside(&mut self, name: &str) {
        match self.storage.set_aside(name) {
            Ok(new) => self.notify("save_damaged", &new),
            Err(cause) => self.protect(name, "save_unreadable", &format!("{name}: {cause}")),
        }
    }

    /// Writes a save, or keeps it in memory if that fails.
    pub fn save(&mut self, name: &str, content: &impl Serialize) {
        let content = merged(json!({"version": VERSION}), json!(content));
        if !self.protected.contains(name) {
            let Err(cause) = self.storage.write(name, &format!("{content}\n")) else {
                self.unsaved.remove(name);
                return;
            };
            if self.unsaved.is_empty() {
                self.notify("cannot_save", &cause.to_string());
            }
        }
        self.unsaved.insert(name.into(), content);
    }

    /// Reads, changes and writes a save under a lock, so that two games at once lose nothing.
    pub(crate) fn update<T>(&mut self, name: &str, change: impl FnOnce(&mut T)) -> T
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let _lock = self.storage.lock();
        let mut content = self.load(name).unwrap_or_default();
        change(&mut content);
        self.save(name, &content);
        content
    }

    /// Makes a save count as missing.
    pub(crate) fn clear(&mut self, name: &str) {
        if self.load::<Value>(name).is_some() {
            self.save(name, &json!({"is_cleared": true}));
        }
    }
}

/// The fields of two JSON objects in one.
pub(crate) fn merged(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}
