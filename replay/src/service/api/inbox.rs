//! Uploads on their way in. Each waits in a temporary file until it is whole, so a slow one takes
//! neither much memory nor a turn to be verified.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, BodyDataStream, Bytes};
use axum::http::StatusCode;
use futures_util::StreamExt;
use hashbrown::HashMap;
use tempfile::SpooledTempFile;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::bodies::{broken, refuse};
use crate::service::limits;
use crate::service::parameters::Parameters;
use crate::service::problem::{Answer, Problem};

/// An upload up to this size needs no file.
const IN_MEMORY: usize = 64 << 10;

/// Where a body belongs in an upload that comes in several requests. A whole one has none of these.
pub(super) struct Piece {
    key: Option<String>,
    offset: Option<usize>,
    total: Option<usize>,
}

impl Piece {
    pub(super) fn parse(given: &mut Parameters) -> Answer<Self> {
        let key = given.text("key")?;
        let mut bytes = |name| given.value(name, "a number of bytes", |text| text.parse().ok());
        Ok(Self { key, offset: bytes("offset")?, total: bytes("total")? })
    }
}

pub(super) enum Arrival {
    Whole(Spool),
    /// So many bytes have come, and more must follow.
    Partial(usize),
}

pub(super) struct Inbox {
    folder: PathBuf,
    timeout: Duration,
    /// A permit for each byte that may be held.
    room: Arc<Semaphore>,
    /// By key: the uploads that wait for their next piece, and since when.
    unfinished: Mutex<HashMap<String, (Spool, Instant)>>,
}

impl Inbox {
    pub(super) fn new(folder: PathBuf, timeout: Duration) -> Self {
        let room = Arc::new(Semaphore::new(limits::INBOX));
        Self { folder, timeout, room, unfinished: Mutex::default() }
    }

    /// Fails if an upload could get no file, as when the folder has been removed.
    pub(super) fn check(&self) -> Answer<()> {
        tempfile::tempfile_in(&self.folder).map(drop).map_err(cannot_hold)
    }

    pub(super) async fn receive(&self, piece: Answer<Piece>, body: Body) -> Answer<Arrival> {
        let mut chunks = body.into_data_stream();
        match self.take(piece, &mut chunks).await {
            Err(problem) if problem.code != "timeout" => {
                Err(refuse(Body::from_stream(chunks), problem).await)
            }
            arrival => arrival,
        }
    }

    async fn take(&self, piece: Answer<Piece>, chunks: &mut BodyDataStream) -> Answer<Arrival> {
        self.unfinished.lock().await.retain(|_, (_, since)| since.elapsed() < limits::TIME);
        let (key, offset, total) = match piece? {
            Piece { key: None, offset: None, total: None } => {
                return self.append(self.spool(), chunks).await.map(Arrival::Whole);
            }
            Piece { key: Some(key), offset: Some(offset), total: Some(total) }
                if (1..=64).contains(&key.len()) =>
            {
                (key, offset, total)
            }
            _ => {
                let message = "a piece needs `offset`, `total` and a `key` of 1 to 64 bytes";
                return Err(Problem::bad_request(message));
            }
        };
        check_size(total)?;
        let spool = self.append(self.resume(&key, offset).await?, chunks).await?;
        match spool.len {
            len if len > total => Err(Problem::bad_request("the pieces are longer than `total`")),
            len if len == total => Ok(Arrival::Whole(spool)),
            len => {
                self.unfinished.lock().await.insert(key, (spool, Instant::now()));
                Ok(Arrival::Partial(len))
            }
        }
    }

    /// The upload that a piece goes on with, or a new one for a first piece.
    async fn resume(&self, key: &str, offset: usize) -> Answer<Spool> {
        let mut unfinished = self.unfinished.lock().await;
        let known = unfinished.remove(key).map(|(spool, _)| spool);
        if offset > 0 {
            return known.filter(|spool| spool.len == offset).ok_or_else(|| {
                let message = "the pieces before this one are not here; start again at offset 0";
                Problem::new(StatusCode::CONFLICT, "missing_piece", message)
            });
        }
        if unfinished.len() >= limits::UNFINISHED {
            unfinished.retain(|_, (_, since)| since.elapsed() < self.timeout);
        }
        match unfinished.len() < limits::UNFINISHED {
            true => Ok(self.spool()),
            false => Err(Problem::busy("too many uploads are unfinished")),
        }
    }

    fn spool(&self) -> Spool {
        Spool { file: tempfile::spooled_tempfile_in(IN_MEMORY, &self.folder), len: 0, room: None }
    }

    async fn append(&self, mut spool: Spool, chunks: &mut BodyDataStream) -> Answer<Spool> {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| broken(&error))?;
            check_size(spool.len + chunk.len())?;
            let room = self.room.clone().try_acquire_many_owned(chunk.len() as u32);
            let room = room.map_err(|_| Problem::busy("too many uploads are arriving"))?;
            let written = tokio::task::spawn_blocking(move || spool.write(&chunk, room));
            spool = written.await.map_err(Problem::internal)?.map_err(cannot_hold)?;
        }
        Ok(spool)
    }
}

/// The bytes of an upload so far. The file has no name, so not even a kill leaves it behind.
pub(super) struct Spool {
    file: SpooledTempFile,
    len: usize,
    room: Option<OwnedSemaphorePermit>,
}

impl Spool {
    fn write(mut self, chunk: &Bytes, room: OwnedSemaphorePermit) -> io::Result<Self> {
        self.file.write_all(chunk)?;
        self.len += chunk.len();
        match &mut self.room {
            Some(held) => held.merge(room),
            none => *none = Some(room),
        }
        Ok(self)
    }

    pub(super) fn into_bytes(mut self) -> Answer<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.len);
        self.file.rewind().and_then(|()| self.file.read_to_end(&mut bytes)).map_err(cannot_hold)?;
        Ok(bytes)
    }
}

fn check_size(bytes: usize) -> Answer<()> {
    if bytes > limits::BODY {
        let what = "MiB; `bitgym replay push` sends a file in parts";
        return Err(Problem::too_large(what, limits::BODY >> 20));
    }
    Ok(())
}

fn cannot_hold(cause: io::Error) -> Problem {
    let message = format!("no file can be written in the data folder: {cause}");
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            Problem::new(StatusCode::INSUFFICIENT_STORAGE, "disk_full", message)
        }
        _ => Problem::internal(message),
    }
}
