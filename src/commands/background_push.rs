//! Pushing a recording on a thread of its own, and the outbox in which episodes wait for a service.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, process, thread};

use anyhow::{Result, bail};
use bitgym::Rng;
use bitgym::replay::{Client, Error, Writer, lock};

use super::replay::amount;
use crate::cli::Recording;
use crate::files::data_folder;
use crate::output::{count, note, printable_path};
use crate::signals;

const BETWEEN_PUSHES: Duration = Duration::from_secs(2);
/// How long a push may go on after a signal.
const GRACE: Duration = Duration::from_millis(1500);
/// After this long, the user is told what the command is waiting for.
const PATIENCE: Duration = Duration::from_secs(5);

/// When episodes are pushed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// As they come.
    Live,
    /// All in one go.
    AtEnd,
}

/// A push that is under way. The client knows what the service has taken.
pub(super) struct Push {
    url: String,
    outcome: Receiver<(Client, Result<(), Error>)>,
}

impl Push {
    pub(super) fn start(
        mut client: Client,
        work: impl FnOnce(&mut Client) -> Result<(), Error> + Send + 'static,
    ) -> Result<Self> {
        let (url, (sender, outcome)) = (client.url().to_owned(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            let end = work(&mut client);
            _ = sender.send((client, end));
        })?;
        Ok(Self { url, outcome })
    }

    /// The outcome, or `None` if a signal came and the service did not answer soon after it. The
    /// caller has called [`signals::on_signal`].
    pub(super) fn wait(&self) -> Result<Option<(Client, Result<(), Error>)>> {
        let (began, mut deadline, mut has_told) = (Instant::now(), None, false);
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            match self.outcome.recv_timeout(Duration::from_millis(20)) {
                Ok(outcome) => return Ok(Some(outcome)),
                Err(RecvTimeoutError::Disconnected) => bail!("the push to {} broke off", self.url),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if signals::is_stopped() {
                deadline.get_or_insert(Instant::now() + GRACE);
            } else if !has_told && began.elapsed() > PATIENCE {
                has_told = true;
                note(format_args!(
                    "Still pushing to {}. Ctrl-C stops, and loses nothing.",
                    self.url
                ));
            }
        }
        Ok(None)
    }
}

/// Pushes what earlier commands left, and then the recording of this one.
pub(super) struct Courier {
    push: Push,
    /// Tells the thread that the file is finished. Dropping it ends the thread.
    finished: Sender<()>,
    path: PathBuf,
    is_in_outbox: bool,
    /// The command that sends the file later.
    retry: String,
}

impl Courier {
    /// The episodes are in `growing` until the recording is finished, and then at `path`.
    pub(super) fn start(
        client: Client,
        flags: &Recording,
        growing: &Path,
        path: &Path,
        pace: Pace,
    ) -> Result<Self> {
        let token = flags
            .token
            .token_file
            .iter()
            .map(|file| format!(" --token-file {}", printable_path(file)));
        let (url, token) = (client.url(), String::from_iter(token));
        let retry = format!("bitgym replay push {} --to {url}{token}", printable_path(path));
        let ((finished, end), growing, whole) =
            (mpsc::channel(), growing.to_owned(), path.to_owned());
        let push = Push::start(client, move |client| {
            send_leftovers(client, &whole);
            if follow(client, &growing, pace, &end) { client.push(&whole) } else { Ok(()) }
        })?;
        Ok(Self { push, finished, path: path.into(), is_in_outbox: flags.record.is_none(), retry })
    }

    /// Pushes the rest of the finished file, or says how to do so later.
    pub(super) fn finish(self) -> Result<()> {
        let lock = self.is_in_outbox.then(|| lock::existing(&self.path));
        if let Some(Err(error)) = &lock
            && matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::NotFound)
        {
            note(format_args!("Another command is pushing the episodes to {}.", self.push.url));
            return Ok(());
        }
        signals::on_signal()?;
        _ = self.finished.send(());
        let (cause, is_final) = match self.push.wait()? {
            Some((client, Ok(()))) => {
                note(in_words(&client));
                tell_unranked(&client);
                return Ok(lock.iter().try_for_each(|_| fs::remove_file(&self.path))?);
            }
            Some((_, Err(error))) => (error.to_string(), is_final(&error)),
            None => (format!("stopped before {} had taken all the episodes", self.push.url), false),
        };
        let later = match self.is_in_outbox && !is_final {
            true => "follow with the next --push there, or with",
            false => "can be sent with",
        };
        note(format_args!("warning: {cause}\nThe episodes {later}: {}", self.retry));
        Ok(())
    }
}

/// Waits for the end of a recording, and returns whether it was finished. A live one is pushed as
/// it grows.
fn follow(client: &mut Client, path: &Path, pace: Pace, end: &Receiver<()>) -> bool {
    let mut is_failing = false;
    loop {
        match end.recv_timeout(BETWEEN_PUSHES) {
            Err(RecvTimeoutError::Timeout) if pace != Pace::Live => continue,
            Err(RecvTimeoutError::Timeout) => {}
            end => return end.is_ok(),
        }
        match client.push(path) {
            // A file that cannot be opened has just been finished, and renamed.
            Ok(()) | Err(Error::Cut { .. } | Error::Open { .. }) => is_failing = false,
            Err(_) if is_failing => {}
            Err(error) => {
                is_failing = true;
                note(format_args!("warning: {error}; the episodes are kept, and follow later"));
            }
        }
    }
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

pub(super) fn new_in_outbox(client: &Client) -> Result<(Writer, PathBuf)> {
    let folder = outbox(client)?;
    fs::create_dir_all(&folder)?;
    let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = folder.join(format!("episodes-{time}-{}.bgr", process::id()));
    Ok((Writer::create(&path)?, path))
}

/// Sends the files of the outbox but `own`. One that is cut was left by a killed command.
fn send_leftovers(client: &Client, own: &Path) {
    for entry in outbox(client).into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let (path, mut client) = (entry.path(), client.clone());
        if path == own {
            continue;
        }
        // Without a lock, a file that is still being written cannot be told from a leftover.
        let Some(_lock) = lock::existing(&path).ok().filter(|lock| lock.is_held) else {
            continue;
        };
        match client.push(&path) {
            Ok(()) | Err(Error::Cut { .. }) => {
                note(format_args!("From an earlier command: {}", in_words(&client)));
                tell_unranked(&client);
                _ = fs::remove_file(path);
            }
            Err(error) if is_final(&error) => {
                note(format_args!(
                    "warning: {} stays unsent until you delete it: {error}",
                    printable_path(&path)
                ));
            }
            Err(Error::Unreachable(_) | Error::Undelivered { .. }) => break,
            Err(_) => {}
        }
    }
}

/// Whether the service objects to the episodes themselves, so that no later try can work.
fn is_final(error: &Error) -> bool {
    matches!(error, Error::Refused { status: 400 | 413 | 422, .. })
}

/// Says why a test that was pushed is on no leaderboard.
pub(super) fn tell_unranked(client: &Client) {
    client.unranked().iter().for_each(|test| note(format_args!("warning: {test}")));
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
