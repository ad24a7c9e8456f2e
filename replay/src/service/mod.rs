//! The replay service: one place for a lab's episodes, each played again before it is stored.
//!
//! A [`Service`] answers the API and the web viewer, and a [`Client`](crate::Client) pushes
//! recordings to one. `docs/service-api.md` has the routes, and `docs/service.md` what a
//! leaderboard proves.

mod api;
mod assets;
mod connections;
mod daily;
mod extension;
mod guard;
mod intake;
mod limits;
mod parameters;
mod problem;
mod store;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io};

use bitgym_gym::Registry;
use bitgym_gym::text::{printable, printable_path};
use serde_json::{Value, json};

pub use self::daily::Daily;
pub use self::extension::Extension;
use self::guard::Guard;
use self::store::Store;
use crate::{Error, Result};

type Log = Box<dyn Fn(&Value) + Send + Sync>;

/// How to run a [`Service`].
#[must_use]
pub struct Config {
    data: PathBuf,
    address: (String, u16),
    token: Option<String>,
    private: bool,
    hosts: Vec<String>,
    rate: u32,
    timeout: Duration,
    log: Log,
    extension: Option<Box<dyn Extension>>,
}

impl Config {
    /// The port on which a service listens unless it is told another.
    pub const PORT: u16 = 7474;

    /// A service on loopback that keeps its data in this folder, needs no token and logs nothing.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        let (data, address, log) =
            (data.into(), ("127.0.0.1".into(), Self::PORT), Box::new(|_: &_| {}));
        Self {
            data,
            address,
            token: None,
            private: false,
            hosts: Vec::new(),
            rate: limits::RATE,
            timeout: limits::TIMEOUT,
            log,
            extension: None,
        }
    }

    /// Sets where it listens. Port 0 is any that is free. Anything but loopback needs a token.
    pub fn address(self, host: impl Into<String>, port: u16) -> Self {
        Self { address: (host.into(), port), ..self }
    }

    /// Has it ask for this token before any change.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Has it ask for the token before reading too.
    pub fn private(self, private: bool) -> Self {
        Self { private, ..self }
    }

    /// Adds a name by which it may be asked for. `localhost` and plain addresses always may.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.hosts.push(name.into());
        self
    }

    /// Sets the requests a second that one address may make, in bursts of up to twice as many.
    pub fn rate(self, rate: u32) -> Self {
        Self { rate: rate.max(1), ..self }
    }

    /// Sets how long a client may take over its headers, stay idle, or pause in sending a body or
    /// in reading an answer. It is 30 seconds by default, and from 0.1 seconds to an hour.
    pub fn timeout(self, timeout: Duration) -> Self {
        let timeout = timeout.clamp(Duration::from_millis(100), Duration::from_secs(3600));
        Self { timeout, ..self }
    }

    /// Adds play in the browser.
    #[doc(hidden)]
    pub fn extension(self, extension: impl Extension) -> Self {
        Self { extension: Some(Box::new(extension)), ..self }
    }

    /// Gives `log` a JSON object for each request, and for the start and the stop. The summary,
    /// which the viewer polls, is logged only if it fails.
    pub fn log(self, log: impl Fn(&Value) + Send + Sync + 'static) -> Self {
        Self { log: Box::new(log), ..self }
    }
}

/// A service that has its port and its database, and is ready to run.
pub struct Service {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<api::Shared>,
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
        Ok(Self {
            listener,
            address,
            shared: Arc::new(api::Shared::new(registry, store, guard, config)),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers requests until `stop` is set, and then finishes those that are under way.
    pub fn run(self, stop: Arc<AtomicBool>) -> io::Result<()> {
        // Handlers only wait: all work is done on the runtime's blocking threads.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let Self { listener, address, shared } = self;
        listener.set_nonblocking(true)?;
        shared.log(json!({"event": "started", "address": address.to_string()}));
        let served = tokio::task::LocalSet::new().block_on(&runtime, async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let stopped = async {
                while !stop.load(Ordering::Relaxed) {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                shared.end_streams();
            };
            connections::serve(listener, api::router(shared.clone()), shared.timeout, stopped)
                .await;
            Ok(())
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        shared.close_extension();
        shared.log(json!({"event": "stopped"}));
        served
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Service({})", self.address)
    }
}
