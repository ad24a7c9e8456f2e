//! `--record` and `--push`. What is pushed is always read from a file, so a service that is slow or
//! away never holds up the episodes, and loses none.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bitgym::Rng;
use bitgym::replay::{About, Client, Error, Writer};

use super::replay::amount;
use crate::cli::Recording;
use crate::files::{self, data_folder};
use crate::output::{count, note, shown};

const BETWEEN_PUSHES: Duration = Duration::from_secs(2);

/// When episodes are pushed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// As they come.
    Live,
    /// All in one go, as a leaderboard needs them.
    AtEnd,
}

/// A recording that is under way.
pub(crate) struct Tape {
    pub writer: Arc<Writer>,
    courier: Option<Courier>,
}

struct Courier {
    path: PathBuf,
    /// If the file is in the outbox and not the user's own: a lock that says that it is in use.
    lock: Option<File>,
    /// Dropping this ends the thread.
    alive: mpsc::Sender<()>,
    thread: JoinHandle<Client>,
}

impl Recording {
    /// `about`, with what the flags say over it.
    pub(crate) fn label(&self, about: About) -> About {
        let about = self.player.iter().fold(about, About::player);
        self.tags.iter().fold(self.run.iter().fold(about, About::run), About::tag)
    }

    pub(crate) fn open(&self, pace: Pace) -> Result<Option<Tape>> {
        let client = self
            .push
            .as_ref()
            .map(|url| anyhow::Ok(Client::new(url, self.token.read()?)?))
            .transpose()?;
        let (path, lock) = match (&self.record, &client) {
            (Some(path), _) => (path.clone(), None),
            (None, Some(client)) => {
                let (file, path) = new_in_outbox(client)
                    .context("cannot keep the episodes to push; give --record")?;
                (path, Some(file))
            }
            (None, None) if self.player.is_none() && self.run.is_none() && self.tags.is_empty() => {
                return Ok(None);
            }
            (None, None) => {
                bail!("--player, --run and --tag label a recording; add --record or --push")
            }
        };
        let writer = match &lock {
            Some(file) => Writer::new(file.try_clone()?)?,
            None => files::writer(&path, self.overwrite)?,
        };
        let courier = client.map(|client| {
            let ((alive, ended), file) = (mpsc::channel(), path.clone());
            let thread =
                thread::Builder::new().spawn(move || deliver(client, &file, pace, &ended))?;
            anyhow::Ok(Courier { path, lock, alive, thread })
        });
        Ok(Some(Tape { writer: Arc::new(writer), courier: courier.transpose()? }))
    }
}

impl Tape {
    /// Closes the file and pushes the rest. A push that fails is only a warning: the work is done,
    /// and its episodes are kept.
    pub(crate) fn finish(self) -> Result<()> {
        Arc::into_inner(self.writer).context("a game is still being recorded")?.finish()?;
        let Some(Courier { path, lock, alive, thread }) = self.courier else { return Ok(()) };
        drop(alive);
        let mut client = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        match client.push(&path) {
            Ok(()) => {
                note(in_words(&client));
                lock.map(|_| fs::remove_file(&path)).transpose()?;
            }
            Err(error) => {
                let later = if lock.is_some() && !is_final(&error) {
                    "follow with the next --push there, or with"
                } else {
                    "can be sent with"
                };
                let (path, url) = (shown(&path), client.url());
                note(format_args!(
                    "warning: {error}\nThe episodes {later}: bitgym replay push {path} --to {url}"
                ));
            }
        }
        Ok(())
    }
}

/// Sends what earlier commands left, and then a growing file until `ended`.
fn deliver(mut client: Client, path: &Path, pace: Pace, ended: &mpsc::Receiver<()>) -> Client {
    send_leftovers(&client);
    let mut is_failing = false;
    while pace == Pace::Live && ended.recv_timeout(BETWEEN_PUSHES) == Err(RecvTimeoutError::Timeout)
    {
        match client.push(path) {
            Ok(()) | Err(Error::Cut { .. }) => is_failing = false,
            Err(_) if is_failing => {}
            Err(error) => {
                is_failing = true;
                note(format_args!("warning: {error}; the episodes are kept, and follow later"));
            }
        }
    }
    client
}

/// Where episodes wait for one service.
fn outbox(client: &Client) -> Result<PathBuf> {
    let hash = client
        .url()
        .replace("//localhost", "//127.0.0.1")
        .bytes()
        .map(u64::from)
        .fold(0, Rng::derive);
    Ok(data_folder("outbox")?.join(format!("{hash:016x}")))
}

fn new_in_outbox(client: &Client) -> Result<(File, PathBuf)> {
    let folder = outbox(client)?;
    fs::create_dir_all(&folder)?;
    let (file, path) =
        tempfile::Builder::new().prefix("episodes-").suffix(".bgr").tempfile_in(folder)?.keep()?;
    file.lock()?;
    Ok((file, path))
}

/// A file that is locked is still being written. One that is cut was left by a killed command.
fn send_leftovers(client: &Client) {
    for entry in outbox(client).into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let (path, mut client) = (entry.path(), client.clone());
        let Some(_lock) = File::open(&path).ok().filter(|file| file.try_lock().is_ok()) else {
            continue;
        };
        match client.push(&path) {
            Ok(()) | Err(Error::Cut { .. }) => {
                note(format_args!("From an earlier command: {}", in_words(&client)));
                _ = fs::remove_file(path);
            }
            Err(error) if is_final(&error) => {
                note(format_args!(
                    "warning: {} stays unsent until you delete it: {error}",
                    shown(&path)
                ));
            }
            Err(_) => {}
        }
    }
}

/// Whether the service objects to the episodes themselves, so that no later try can work.
fn is_final(error: &Error) -> bool {
    matches!(error, Error::Refused { status: 400 | 413 | 422, .. })
}

pub(super) fn in_words(client: &Client) -> String {
    let pushed = client.pushed();
    let known = match pushed.episodes.saturating_sub(pushed.stored) {
        0 => String::new(),
        known => format!("; it had {} already", count(known, "episode")),
    };
    let ranked = if pushed.ranked > 0 { "; they are on a leaderboard" } else { "" };
    format!("pushed {} to {}{known}{ranked}", amount(pushed.episodes, pushed.steps), client.url())
}
