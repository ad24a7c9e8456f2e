//! `bitgym serve`

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bitgym::gym::text;
use bitgym::play::{GameRequest, Player};
use bitgym::replay::service::{Config, Service};
use bitgym::replay::{About, Client, Error};
use serde_json::json;

use crate::cli::{PlayArgs, ServeArgs, TokenFlags};
use crate::files::data_folder;
use crate::native::{self, NativePlatform};
use crate::output::{Exit, Output, note, printable_path};
use crate::signals::on_signal;
use crate::web::{PlayRouter, Players};

pub(super) fn run(args: ServeArgs, out: &Output) -> Result<Exit> {
    let data = args.data.map_or_else(|| data_folder("service"), Ok)?;
    let config = Config::new(&data)
        .address(args.host, args.port)
        .private(args.private)
        .log(|entry| note(entry));
    let config = args.token.read()?.into_iter().fold(config, Config::token);
    let config = args.rate.into_iter().fold(config, Config::rate);
    let config = args.timeout.map(Duration::from_secs).into_iter().fold(config, Config::timeout);
    let config = args.allow_host.into_iter().fold(config, Config::allow_host);
    let service = match Service::bind(config, bitgym::registry()) {
        Err(Error::Invalid(cause)) if cause.ends_with("needs a token") => {
            bail!("{cause}; give --token-file")
        }
        service => service?,
    };
    let (url, port) = (format!("http://{}", service.address()), service.address().port());
    let line = json!({"url": url, "port": port, "data": data.to_string_lossy()});
    let stop = on_signal()?;
    out.result(&line, format_args!("Serving {} at {url}. Ctrl-C stops.", printable_path(&data)))?;
    let platform = NativePlatform::new(bitgym::registry(), "solver");
    let players = Players::PerBrowser(platform, data.join("players"));
    run_with_play(service, stop, players, native::person(), None)?;
    Ok(Exit::Yes)
}

/// `play --web`: the service on loopback, with no log. Without a data folder it keeps no game.
pub(super) fn play_locally(
    player: Player,
    about: About,
    given: Option<GameRequest>,
    args: &PlayArgs,
    out: &Output,
) -> Result<()> {
    let usable = data_folder("service").ok().filter(|data| std::fs::create_dir_all(data).is_ok());
    let spare = usable.is_none().then(tempfile::tempdir).transpose()?;
    let data = usable.or(spare.as_ref().map(|spare| spare.path().into())).unwrap_or_default();
    let service =
        Service::bind(Config::new(data).address("127.0.0.1", args.port), bitgym::registry())?;
    let query = args.lang.map_or(String::new(), |language| format!("?lang={}", language.code()));
    let (url, stop) = (format!("http://{}/play{query}", service.address()), on_signal()?);
    let line = json!({"url": url, "port": service.address().port()});
    out.result(&line, format_args!("Open {url} in a browser. Ctrl-C stops."))?;
    run_with_play(service, stop, Players::Local(player), about, given)
}

/// Serves the router of `/play` beside the service's own, and uploads the games played there.
fn run_with_play(
    service: Service,
    stop: Arc<AtomicBool>,
    players: Players,
    about: About,
    given: Option<GameRequest>,
) -> Result<()> {
    let uploader = service.uploader();
    // A game that cannot be stored still goes on, so the failure is only shown as a notice.
    let upload = move |file| uploader(file).unwrap_or_else(|it| json!({"error": it.to_string()}));
    let router = Arc::new(PlayRouter::new(players, about, given, Arc::new(upload)));
    let mounted = router.clone();
    let served = service.mount("/play", move |request| mounted.respond(&request)).run(stop);
    router.close();
    Ok(served?)
}

impl TokenFlags {
    /// A client of the service at `url`, with this token.
    pub(super) fn client(&self, url: &str) -> Result<Client> {
        let token = self.read()?;
        let is_word =
            |token: &String| !token.is_empty() && token.bytes().all(|b| b.is_ascii_graphic());
        let source = self.token_file.as_deref().map_or("BITGYM_TOKEN".into(), printable_path);
        ensure!(
            token.iter().all(is_word),
            "{source}: the token must be one word of ASCII letters, digits and signs"
        );
        Ok(Client::new(url, token)?)
    }

    fn read(&self) -> Result<Option<String>> {
        let from_file = self.token_file.as_deref().map(text::read).transpose()?;
        let token = from_file
            .or_else(|| std::env::var("BITGYM_TOKEN").ok().filter(|token| !token.is_empty()));
        Ok(token.map(|token| token.trim().to_owned()))
    }
}
