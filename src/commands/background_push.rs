//! Pushing a recording on a background thread. Without `--record`, episodes are kept in an outbox
//! folder until the service has accepted them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, process, thread};

use anyhow::{Result, bail};
use bitgym::Rng;
use bitgym::replay::{Client, Error, LockedFile, Writer};

use crate::cli::RecordFlags;
use crate::files::data_folder;
use crate::output::{count, episodes_and_steps, note, printable_path};
use crate::signals;

const PUSH_INTERVAL: Duration = Duration::from_secs(2);
/// How long a push may go on after a signal.
const SIGNAL_GRACE: Duration = Duration::from_millis(1500);
/// After this long, the user is told what the command is waiting for.
const SLOW_NOTICE: Duration = Duration::from_secs(5);

/// When episodes are pushed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PushMode {
    /// Every few seconds, while they are recorded.
    Live,
    /// Once, when the recording is finished.
    AtEnd,
}

/// A push that runs on its own thread. The thread returns the client, which knows what the service
/// has accepted.
pub(super) struct PushThread {
    url: String,
    outcome: Receiver<(Client, Result<(), Error>)>,
}

impl PushThread {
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

    /// Waits for the push. Returns `None` if a signal came and the push did not end within
    /// [`SIGNAL_GRACE`]. The caller must have called [`signals::on_signal`].
    pub(super) fn wait(&self) -> Result<Option<(Client, Result<(), Error>)>> {
        let (began, mut deadline, mut has_told) = (Instant::now(), None, false);
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            match self.outcome.recv_timeout(Duration::from_millis(20)) {
                Ok(outcome) => return Ok(Some(outcome)),
                Err(RecvTimeoutError::Disconnected) => bail!("the push to {} broke off", self.url),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if signals::is_stopped() {
                deadline.get_or_insert(Instant::now() + SIGNAL_GRACE);
            } else if !has_told && began.elapsed() > SLOW_NOTICE {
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

/// Pushes what earlier commands left in the outbox, and then this command's recording.
pub(super) struct BackgroundPush {
    push: PushThread,
    /// Tells the thread that the file is finished. Dropping it ends the thread.
    finished: Sender<()>,
    path: PathBuf,
    is_in_outbox: bool,
    /// The command that sends the file later.
    retry: String,
}

impl BackgroundPush {
    /// The episodes are in `growing` until the recording is finished, and then at `path`.
    pub(super) fn start(
        client: Client,
        flags: &RecordFlags,
        growing: &Path,
        path: &Path,
        mode: PushMode,
    ) -> Result<Self> {
        let (url, token_file) =
            (client.url(), flags.token.token_file.as_deref().map(printable_path));
        let token = token_file.map(|file| format!(" --token-file {file}")).unwrap_or_default();
        let retry = format!("bitgym replay push {} --to {url}{token}", printable_path(path));
        let ((finished, end), growing, final_path) =
            (mpsc::channel(), growing.to_owned(), path.to_owned());
        let push = PushThread::start(client, move |client| {
            send_leftovers(client, &final_path);
            if follow(client, &growing, mode, &end) { client.push(&final_path) } else { Ok(()) }
        })?;
        Ok(Self { push, finished, path: path.into(), is_in_outbox: flags.record.is_none(), retry })
    }

    /// Pushes the rest of the finished file, or says how to do so later.
    pub(super) fn finish(self) -> Result<()> {
        let lock = self.is_in_outbox.then(|| LockedFile::open(&self.path));
        if let Some(Err(error)) = &lock
            && matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::NotFound)
        {
            note(format_args!("Another command is pushing the episodes to {}.", self.push.url));
            return Ok(());
        }
        signals::on_signal()?;
        _ = self.finished.send(());
        let (cause, is_permanent) = match self.push.wait()? {
            Some((client, Ok(()))) => {
                note(describe_push(&client));
                warn_unranked(&client);
                return Ok(lock.iter().try_for_each(|_| fs::remove_file(&self.path))?);
            }
            Some((_, Err(error))) => (error.to_string(), is_permanent(&error)),
            None => (format!("stopped before {} had taken all the episodes", self.push.url), false),
        };
        let later = match self.is_in_outbox && !is_permanent {
            true => "follow with the next --push there, or with",
            false => "can be sent with",
        };
        note(format_args!("warning: {cause}\nThe episodes {later}: {}", self.retry));
        Ok(())
    }
}

/// Waits until the recording ends, and returns whether it was finished properly. In live mode it
/// pushes the file as it grows.
fn follow(client: &mut Client, path: &Path, mode: PushMode, end: &Receiver<()>) -> bool {
    let mut is_failing = false;
    loop {
        match end.recv_timeout(PUSH_INTERVAL) {
            Err(RecvTimeoutError::Timeout) if mode != PushMode::Live => continue,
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

/// The outbox folder for the client's service, named by a hash of its URL.
fn outbox(client: &Client) -> Result<PathBuf> {
    let url = client.url().replace("//localhost", "//127.0.0.1");
    let hash = url.bytes().map(u64::from).fold(0, Rng::derive);
    Ok(data_folder("outbox")?.join(format!("{hash:016x}")))
}

pub(super) fn new_in_outbox(client: &Client) -> Result<(Writer, PathBuf)> {
    let folder = outbox(client)?;
    fs::create_dir_all(&folder)?;
    let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = folder.join(format!("episodes-{time}-{}.bgr", process::id()));
    Ok((Writer::create(&path)?, path))
}

/// Sends every file in the outbox except `own`. A truncated one was left by a killed command.
fn send_leftovers(client: &Client, own: &Path) {
    for entry in outbox(client).into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let (path, mut client) = (entry.path(), client.clone());
        if path == own {
            continue;
        }
        // Without a lock, a file that is still being written cannot be told from a leftover.
        let Some(_lock) = LockedFile::open(&path).ok().filter(LockedFile::is_held) else {
            continue;
        };
        match client.push(&path) {
            Ok(()) | Err(Error::Cut { .. }) => {
                note(format_args!("From an earlier command: {}", describe_push(&client)));
                warn_unranked(&client);
                _ = fs::remove_file(path);
            }
            Err(error) if is_permanent(&error) => {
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

/// Whether the service rejected the episodes themselves, so that no retry can succeed.
fn is_permanent(error: &Error) -> bool {
    matches!(error, Error::Refused { status: 400 | 413 | 422, .. })
}

/// Warns of each pushed test that is on no leaderboard.
pub(super) fn warn_unranked(client: &Client) {
    client.unranked().iter().for_each(|test| note(format_args!("warning: {test}")));
}

pub(super) fn describe_push(client: &Client) -> String {
    let pushed = client.pushed();
    let known = match pushed.episodes.saturating_sub(pushed.stored) {
        0 => String::new(),
        known => format!("; it had {} already", count(known, "episode")),
    };
    let ranked = if pushed.ranked > 0 { "; they are on a leaderboard" } else { "" };
    format!(
        "pushed {} to {}{known}{ranked}",
        episodes_and_steps(pushed.episodes, pushed.steps),
        client.url()
    )
}
