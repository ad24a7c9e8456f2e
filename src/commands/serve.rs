//! `bitgym serve`

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bitgym::gym::text;
use bitgym::play::{GameRecord, GameRequest, Player, person};
use bitgym::replay::service::{Config, Service};
use bitgym::replay::{Client, Error};
use serde_json::{Value, json};

use crate::cli::{PlayArgs, ServeArgs, TokenFlags};
use crate::files::data_folder;
use crate::native::NativePlatform;
use crate::output::{Exit, Output, merged, note, printable_path};
use crate::signals::on_signal;
use crate::web::{PlayRouter, Players};

pub(super) fn run(args: ServeArgs, out: &Output) -> Result<Exit> {
    let data = args.data.map_or_else(|| data_folder("service"), Ok)?;
    let config = Config::new(&data)
        .address(args.host, args.port)
        .private(args.private)
        .log(|entry| note(entry));
    let config = args.token.read()?.into_iter().fold(config, Config::token);
    let play_token = args.play_token_file.as_deref().map(text::read).transpose()?;
    let config = play_token.iter().map(|token| token.trim()).fold(config, Config::mounted_token);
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
    let platform = NativePlatform::new(bitgym::registry(), "solver", person())?;
    let players = Players::PerBrowser(platform, data.join("players"));
    run_with_play(service, stop, players, None)?;
    Ok(Exit::Yes)
}

/// `play --web`: the service on loopback, with no log. Without a data folder it keeps no game.
pub(super) fn play_locally(
    player: Player,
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
    run_with_play(service, stop, Players::Local(player), given)
}

/// Serves the router of `/play` beside the service's own, and uploads the games played there.
fn run_with_play(
    service: Service,
    stop: Arc<AtomicBool>,
    players: Players,
    given: Option<GameRequest>,
) -> Result<()> {
    let (uploader, daily_board) = (service.uploader(), service.daily_board());
    let upload = move |file, game: &GameRecord<'_>| -> Result<Value> {
        let board = |day| daily_board(day, game.task);
        let (receipt, board) = (uploader(file)?, game.daily.map(board).transpose()?);
        let is_own = |entry: &Value| entry["player"].as_str() == game.player_name;
        let rank = board.iter().flatten().position(is_own).map(|index| index + 1);
        Ok(merged(receipt, json!({"rank": rank})))
    };
    let router = Arc::new(PlayRouter::new(players, given, Arc::new(upload)));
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
