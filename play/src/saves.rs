//! Versioned saves. Trouble with a save never stops a game: it only leaves a notice.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const VERSION: u64 = 1;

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
    unsaved: BTreeMap<&'static str, Value>,
    /// Saves that must not be replaced, since they are from a newer bitgym or cannot be read.
    protected: BTreeSet<&'static str>,
    notice: Option<String>,
}

impl SaveStore {
    /// The saves in `storage`.
    pub fn new(storage: impl Storage + 'static) -> Self {
        let (unsaved, protected, notice) = Default::default();
        Self { storage: Box::new(storage), unsaved, protected, notice }
    }

    /// The news about saves that the player has not been shown yet.
    pub fn take_notice(&mut self) -> Option<String> {
        self.notice.take()
    }

    pub(crate) fn notify(&mut self, text: &str) {
        self.notice = Some(self.notice.take().map_or(text.into(), |old| format!("{old} {text}")));
    }

    pub(crate) fn lock(&self) -> Box<dyn Any> {
        self.storage.lock()
    }

    /// Reads a save. One that is damaged is set aside.
    pub fn load<T: DeserializeOwned>(&mut self, name: &'static str) -> Option<T> {
        if self.protected.contains(name) || self.unsaved.contains_key(name) {
            return T::deserialize(self.unsaved.get(name)?).ok();
        }
        let text = self.storage.read(name).map_err(|cause| self.protect(name, &cause.to_string()));
        let content: Value = serde_json::from_str(&text.ok()??).unwrap_or_default();
        match (content["version"].as_u64(), T::deserialize(&content)) {
            (Some(VERSION), Ok(saved)) => return Some(saved),
            (Some(version), _) if version > VERSION => {
                self.protect(name, &format!("{name} is from a newer bitgym"));
            }
            _ => self.set_aside(name),
        }
        None
    }

    fn protect(&mut self, name: &'static str, cause: &str) {
        self.notify(&format!("{cause}, so it is left alone and nothing is saved there."));
        self.protected.insert(name);
    }

    pub(crate) fn set_aside(&mut self, name: &'static str) {
        match self.storage.set_aside(name) {
            Ok(new) => self.notify(&format!("A save was damaged. It is set aside as {new}.")),
            Err(_) => self.protect(name, &format!("{name} is damaged")),
        }
    }

    /// Writes a save, or keeps it in memory if that fails.
    pub fn save(&mut self, name: &'static str, content: &impl Serialize) {
        let content = merged(json!({"version": VERSION}), json!(content));
        if !self.protected.contains(name) {
            let Err(cause) = self.storage.write(name, &format!("{content}\n")) else {
                self.unsaved.remove(name);
                return;
            };
            if self.unsaved.is_empty() {
                self.notify(&format!("Nothing can be saved: {cause}"));
            }
        }
        self.unsaved.insert(name, content);
    }
}

/// The fields of two JSON objects in one.
pub(crate) fn merged(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}
