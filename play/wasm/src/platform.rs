//! What the `play` crate is given in a browser: web workers, its clocks and its local storage.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use bitgym_agents::Network;
use bitgym_gym::{Budget, Error, Registry, Result, SolverPolicy, Task};
use bitgym_play::{Bot, BotKind, Job, Platform, Reply, Storage};
use serde_json::json;

use crate::host::{self, ask, ask_for_text};

/// What the solver may spend on a hint or a par. It is in states, since `std` has no clock here.
const SEARCH_STATES: u64 = 3_000_000;
/// A phone ends a tab that takes much more.
const SEARCH_MEMORY: u64 = 200 << 20;

pub(crate) struct Browser {
    registry: Registry,
    /// The id of the latest job, and the jobs that have not ended.
    jobs: Mutex<(u32, BTreeMap<u32, Reply>)>,
}

impl Browser {
    pub(crate) fn new() -> Self {
        Self { registry: bitgym_suite::registry(), jobs: Mutex::default() }
    }

    pub(crate) fn jobs(&self) -> MutexGuard<'_, (u32, BTreeMap<u32, Reply>)> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn network_file(id: &str) -> String {
    format!("networks/{id}.safetensors")
}

/// Has the host repeat the call in the full module.
fn lacks_the_code() -> Error {
    ask(("file", "full.wasm"));
    Error::Invalid("the site lacks its full module".into())
}

impl Platform for Browser {
    fn registry(&self) -> &Registry {
        &self.registry
    }

    fn bot(&self, task: &Task, kind: BotKind) -> Result<Bot> {
        if kind == BotKind::Usual {
            return Ok(Box::new(SolverPolicy::new(self.search_budget())));
        } else if !cfg!(feature = "full") {
            return Err(lacks_the_code());
        }
        let file = ask(("file", network_file(task.spec().id))).unwrap_or_default();
        let policy = Network::from_bytes(&file).and_then(|network| network.policy(task));
        Ok(Box::new(policy.map_err(|error| Error::Invalid(error.to_string()))?))
    }

    #[cfg(not(feature = "full"))]
    fn read_replay(&self, _: Vec<u8>, _: u64) -> Result<(bitgym_gym::Playback, u64)> {
        Err(lacks_the_code())
    }

    fn has_pretrained(&self, id: &str) -> bool {
        ask(("address", network_file(id))).is_some()
    }

    fn search_budget(&self) -> Budget {
        Budget::default().states(SEARCH_STATES).memory(SEARCH_MEMORY)
    }

    fn elapsed(&self) -> Duration {
        Duration::from_secs_f64(host::elapsed() / 1000.0)
    }

    fn system_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(host::system_time() as u64)
    }

    fn start(&self, job: Job, reply: Reply) {
        let (id, replies) = &mut *self.jobs();
        *id += 1;
        replies.insert(*id, reply);
        // It travels as text, since JavaScript would round its seed.
        ask(("startJob", *id, json!(job).to_string()));
    }
}

pub(crate) struct LocalStorage;

impl LocalStorage {
    /// Writes or removes a save.
    fn set(name: &str, text: Option<&str>) -> io::Result<()> {
        ask_for_text(("writeSave", name, text)).map_or(Ok(()), |cause| Err(io::Error::other(cause)))
    }
}

impl Storage for LocalStorage {
    fn read(&self, name: &str) -> io::Result<Option<String>> {
        Ok(ask_for_text(("readSave", name)))
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        Self::set(name, Some(text))
    }

    fn set_aside(&self, name: &str) -> io::Result<String> {
        let mut names = (1..).map(|n| format!("{name}.damaged-{n}"));
        let new = names.find(|new| ask(("readSave", new)).is_none()).unwrap_or_default();
        Self::set(&new, self.read(name)?.as_deref())?;
        Self::set(name, None).map(|()| new)
    }
}
