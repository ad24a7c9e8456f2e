//! A platform for tests, with no threads, no files and a clock that stands still.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use bitgym_gym::{Budget, Registry, Result, SolverPolicy, Task};

use crate::job::Job;
use crate::mailbox::Reply;
use crate::platform::{Bot, BotKind, Platform};
use crate::player::Player;
use crate::saves::Storage;

struct Inline(Registry);

impl Platform for Inline {
    fn registry(&self) -> &Registry {
        &self.0
    }

    fn bot(&self, _: &Task, _: BotKind) -> Result<Bot> {
        Ok(Box::new(SolverPolicy::new(self.search_budget())))
    }

    fn has_pretrained(&self, _: &str) -> bool {
        false
    }

    fn search_budget(&self) -> Budget {
        Budget::default().states(1_000_000)
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    fn system_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn start(&self, job: Job, reply: Reply) {
        job.run(self, reply.cancel_flag(), &|answer| reply.send(answer));
    }
}

#[derive(Default)]
struct Memory(Mutex<BTreeMap<String, String>>);

impl Storage for Memory {
    fn read(&self, name: &str) -> io::Result<Option<String>> {
        Ok(self.0.lock().unwrap().get(name).cloned())
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        self.0.lock().unwrap().insert(name.into(), text.into());
        Ok(())
    }

    fn set_aside(&self, name: &str) -> io::Result<String> {
        panic!("{name} is damaged")
    }
}

pub(crate) fn player() -> Player {
    Player::new(Arc::new(Inline(bitgym_suite::registry())), Memory::default(), Arc::new(|_| Ok(())))
}
