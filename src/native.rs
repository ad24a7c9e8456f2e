//! What the `play` crate is given on a desktop: threads, clocks, agents and files.

use std::any::Any;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bitgym::agents::{Agent, Network};
use bitgym::gym::text::{self, printable_path};
use bitgym::play::{Bot, BotKind, Job, Platform, Reply, Storage};
use bitgym::replay::About;
use bitgym::{Budget, Error, Registry, Task};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::files;

/// What the solver may spend on a hint or a par.
const SEARCH_TIME: Duration = Duration::from_secs(10);
const SEARCH_MEMORY: u64 = 500 << 20;
/// Jobs beyond this many wait, so that a service's many players cannot use up its memory.
const JOB_THREADS: usize = 4;

#[derive(Clone)]
pub(crate) struct NativePlatform {
    registry: Registry,
    /// The value of `--agent`.
    agent: PathBuf,
    /// The metadata of the person's recordings.
    about: About,
    started: Instant,
    thread_pool: Arc<ThreadPool>,
}

impl NativePlatform {
    pub(crate) fn new(
        registry: Registry,
        agent: impl Into<PathBuf>,
        about: About,
    ) -> anyhow::Result<Arc<Self>> {
        let thread_pool = Arc::new(ThreadPoolBuilder::new().num_threads(JOB_THREADS).build()?);
        let (agent, started) = (agent.into(), Instant::now());
        Ok(Arc::new(Self { registry, agent, about, started, thread_pool }))
    }
}

impl Platform for NativePlatform {
    fn registry(&self) -> &Registry {
        &self.registry
    }

    fn bot(&self, task: &Task, kind: BotKind) -> bitgym::Result<Bot> {
        let name =
            if kind == BotKind::Usual { &self.agent } else { Path::new(Network::PRETRAINED) };
        Ok(Box::new(Agent::find_privileged(name, task).map_err(as_gym_error)?))
    }

    fn has_pretrained(&self, id: &str) -> bool {
        Network::ships_for(id)
    }

    fn search_budget(&self) -> Budget {
        Budget::default().time(SEARCH_TIME).memory(SEARCH_MEMORY)
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    fn system_time(&self) -> SystemTime {
        SystemTime::now()
    }

    fn start(&self, job: Job, reply: Reply) {
        let platform = self.clone();
        self.thread_pool
            .spawn_fifo(move || job.run(&platform, reply.cancel_flag(), &|it| reply.send(it)));
    }

    fn about(&self) -> About {
        self.about.clone()
    }
}

pub(crate) fn as_gym_error(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}

/// Saves as the files of a folder. It is `None` on a system that has no data folder.
pub(crate) struct SaveFolder(pub Option<PathBuf>);

impl SaveFolder {
    fn path(&self, name: &str) -> io::Result<PathBuf> {
        Ok(self.0.as_ref().ok_or_else(|| io::Error::other("there is no data folder."))?.join(name))
    }

    fn lock_file(&self) -> io::Result<File> {
        fs::create_dir_all(self.path("")?)?;
        // Windows may refuse to truncate a file that another process has locked.
        let file =
            File::options().write(true).create(true).truncate(false).open(self.path(".lock")?)?;
        file.lock().map(|()| file)
    }
}

impl Storage for SaveFolder {
    fn read(&self, name: &str) -> io::Result<Option<String>> {
        let Some(path) = self.path(name).ok().filter(|path| path.exists()) else { return Ok(None) };
        match text::read(&path) {
            Err(error @ Error::Read { .. }) => Err(io::Error::other(error)),
            // Bytes that are not text are a damaged save, like any other content that is not JSON.
            text => Ok(Some(text.unwrap_or_default())),
        }
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        files::write(&self.path(name)?, text.as_bytes()).map_err(|error| {
            let folder = self.0.as_deref().map(printable_path).unwrap_or_default();
            io::Error::other(format!("{}. {folder}", error.root_cause()))
        })
    }

    fn set_aside(&self, name: &str) -> io::Result<String> {
        let (path, mut names) = (self.path(name)?, (1..).map(|n| format!("{name}.damaged-{n}")));
        let new = names.find(|new| !path.with_file_name(new).exists()).unwrap_or_default();
        fs::rename(&path, path.with_file_name(&new)).map(|()| new)
    }

    fn lock(&self) -> Box<dyn Any> {
        Box::new(self.lock_file())
    }
}

#[cfg(test)]
mod tests {
    use bitgym::play::{Language, SaveStore};
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_damaged_file_is_set_aside_and_a_newer_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let mut saves = SaveStore::new(SaveFolder(Some(folder.path().into())));
        let path = |name| folder.path().join(name);
        for (name, content) in [("cut", "{\"version\": 1"), ("new", "{\"version\": 2}")] {
            fs::write(path(name), content).unwrap();
            assert!(
                saves.load::<Value>(name).is_none() && saves.take_notice(Language::En).is_some()
            );
            saves.save(name, &json!({"best": 7}));
            assert_eq!(saves.load::<Value>(name).unwrap()["best"], 7);
        }
        let kept = ["cut.damaged-1", "new"].map(|name| fs::read_to_string(path(name)).unwrap());
        assert_eq!(kept, ["{\"version\": 1", "{\"version\": 2}"]);
    }

    #[test]
    fn with_nowhere_to_save_it_says_so_once_and_remembers_meanwhile() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut saves = SaveStore::new(SaveFolder(Some(file.path().join("no-folder"))));
        let told = [1, 2].map(|best| {
            saves.save("a", &json!({"best": best}));
            saves.take_notice(Language::En).is_some()
        });
        assert!(told == [true, false] && saves.load::<Value>("a").unwrap()["best"] == 2);
    }
}
