//! What all requests share.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::State;
use bitgym_gym::Registry;
use rusqlite::Connection;
use serde_json::Value;
use tokio::sync::{Semaphore, broadcast};

use super::health::Health;
use super::inbox::Inbox;
use crate::service::config::{Config, Log};
use crate::service::guard::Guard;
use crate::service::intake::Pools;
use crate::service::limits;
use crate::service::problem::{ApiResult, Problem};
use crate::service::store::Store;

/// How many database queries run at once.
const READERS: usize = 4;
/// How many episodes are played back or solved at once.
const PLAYERS: usize = 2;

pub(super) type App = State<Arc<ServiceState>>;

pub(crate) struct ServiceState {
    pub(super) registry: Registry,
    pub(in crate::service) store: Store,
    pub(super) pools: Pools,
    pub(super) guard: Guard,
    pub(super) inbox: Inbox,
    pub(super) health: Health,
    /// How long a client may keep the service waiting.
    pub timeout: Duration,
    log: Log,
    /// The name and data of each server-sent event. `None` ends the streams.
    pub(super) events: broadcast::Sender<Option<(&'static str, Value)>>,
    /// Each of these limits how many requests of one kind run at once.
    pub(super) readers: Arc<Semaphore>,
    pub(super) players: Arc<Semaphore>,
    pub(super) uploads: Arc<Semaphore>,
    pub(super) deletes: Arc<Semaphore>,
    /// Limits the uploads that are running or waiting to run.
    pub(super) waiting: Semaphore,
}

impl ServiceState {
    pub(crate) fn new(registry: Registry, store: Store, guard: Guard, config: Config) -> Self {
        let Config { data, timeout, log, .. } = config;
        let permits = |count| Arc::new(Semaphore::new(count));
        Self {
            registry,
            store,
            pools: Pools::default(),
            guard,
            inbox: Inbox::new(data, timeout),
            health: Health::default(),
            timeout,
            log,
            events: broadcast::Sender::new(64),
            readers: permits(READERS),
            players: permits(PLAYERS),
            uploads: permits(limits::UPLOADS),
            deletes: permits(1),
            waiting: Semaphore::new(limits::UPLOADS + limits::WAITING),
        }
    }

    pub(crate) fn log(&self, mut entry: Value) {
        entry["time"] = humantime::format_rfc3339_millis(SystemTime::now()).to_string().into();
        (self.log)(&entry);
    }

    pub(crate) fn end_streams(&self) {
        _ = self.events.send(None);
    }

    /// Runs `work` on a blocking thread, so that no other request waits for it. `permit` is held
    /// until the work ends, even if the client disconnects.
    pub(super) async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        permit: impl Send + 'static,
        work: impl FnOnce(&Self) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        let state = self.clone();
        let task = tokio::task::spawn_blocking(move || (work(&state), permit).0);
        task.await.map_err(Problem::internal)?
    }

    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Connection) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        let permit = self.readers.clone().acquire_owned().await;
        self.work(permit, |state| state.store.read(query)).await
    }
}
