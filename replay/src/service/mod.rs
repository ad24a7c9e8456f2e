//! The replay service: it stores a lab's episodes, and verifies each by playing it again.
//!
//! A [`Service`] answers the API and the web viewer, and a [`Client`](crate::Client) pushes
//! recordings to one. `docs/service-api.md` has the routes, and `docs/service.md` what a
//! leaderboard proves.

mod api;
mod assets;
mod config;
mod connections;
mod guard;
mod intake;
mod limits;
mod mount;
mod parameters;
mod problem;
mod store;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
pub use axum::http;
use bitgym_gym::text::{printable, printable_path};
use bitgym_gym::{Daily, Registry, Task};
use serde_json::{Value, json};

use self::api::ServiceState;
pub use self::config::Config;
use self::guard::Guard;
pub use self::mount::MountedResponse;
use self::store::Store;
use crate::{Error, Result};

/// A service that has its port and its database, and is ready to run.
pub struct Service {
    listener: TcpListener,
    address: SocketAddr,
    state: Arc<ServiceState>,
    mounted: Router,
}

impl Service {
    /// Takes the port, and opens the database, making or migrating it if need be. Uploads are
    /// played by the games of `registry`.
    pub fn bind(config: Config, registry: Registry) -> Result<Self> {
        let (host, port) = (config.address.0.trim_matches(['[', ']']), config.address.1);
        let refused = |cause: io::Error| {
            Error::Invalid(format!("cannot listen on {}:{port}: {cause}", printable(host)))
        };
        let listener = TcpListener::bind((host, port)).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let guard = Guard::new(&config, address.ip())?;
        let store = Store::open(&config.data, &registry).map_err(|problem| {
            Error::Invalid(format!(
                "cannot use the data folder {}: {problem}",
                printable_path(&config.data)
            ))
        })?;
        let state = Arc::new(ServiceState::new(registry, store, guard, config));
        Ok(Self { listener, address, state, mounted: Router::new() })
    }

    /// Has `handler` answer the path `prefix` and all paths under it. It runs on a thread of its
    /// own, and only for requests that pass the checks of host, origin and rate, and
    /// of any [token](Config::mounted_token).
    #[must_use]
    pub fn mount(
        self,
        prefix: &str,
        handler: impl Fn(http::Request<Vec<u8>>) -> MountedResponse + Send + Sync + 'static,
    ) -> Self {
        Self { mounted: self.mounted.merge(mount::router(prefix, handler)), ..self }
    }

    /// A function that verifies and stores a replay file as an upload does, and returns the
    /// receipt. It still works after the service has stopped.
    pub fn uploader(&self) -> impl Fn(Vec<u8>) -> Result<Value> + Send + Sync + use<> {
        let state = self.state.clone();
        move |file| state.take_in(file).map_err(|problem| Error::Invalid(problem.to_string()))
    }

    /// A function that gives the leaderboard of a day's challenge in a game, best first.
    pub fn daily_board(
        &self,
    ) -> impl Fn(&Daily, &Task) -> Result<Vec<Value>> + Send + Sync + use<> {
        let state = self.state.clone();
        move |day, task| {
            let board = state.store.read(|db| store::daily(db, day, task));
            board.map_err(|problem| Error::Invalid(problem.to_string()))
        }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers requests until `stop` is set, and then finishes those that are under way.
    pub fn run(self, stop: Arc<AtomicBool>) -> io::Result<()> {
        // Handlers only wait: all work is done on the runtime's blocking threads.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let Self { listener, address, state, mounted } = self;
        listener.set_nonblocking(true)?;
        state.log(json!({"event": "started", "address": address.to_string()}));
        let served = tokio::task::LocalSet::new().block_on(&runtime, async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let stopped = async {
                while !stop.load(Ordering::Relaxed) {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                state.end_streams();
            };
            let router = api::router(state.clone(), mounted);
            connections::serve(listener, router, state.timeout, stopped).await;
            Ok(())
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        state.log(json!({"event": "stopped"}));
        served
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Service({})", self.address)
    }
}
