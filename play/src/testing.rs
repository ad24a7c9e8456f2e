//! A platform for tests, with no threads, no files and a clock that stands still.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bitgym_gym::{RandomPolicy, Registry, Result, Task};

use crate::platform::{BackgroundJob, Bot, Platform};
use crate::player::Player;
use crate::saves::Storage;

struct Inline(Registry);

impl Platform for Inline {
    fn registry(&self) -> &Registry {
        &self.0
    }

    fn bot(&self, _: &Task) -> Result<Bot> {
        Ok(Box::new(RandomPolicy::default()))
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    fn system_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn spawn(&self, job: BackgroundJob) {
        job();
    }
}

struct NoStorage;

impl Storage for NoStorage {
    fn read(&self, _: &str) -> io::Result<Option<String>> {
        Ok(None)
    }

    fn write(&self, _: &str, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn set_aside(&self, name: &str) -> io::Result<String> {
        Ok(name.into())
    }
}

pub(crate) fn player() -> Player {
    Player::new(Arc::new(Inline(bitgym_suite::registry())), NoStorage, Arc::new(|_| Ok(())))
}
