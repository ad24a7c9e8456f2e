//! Receiving uploads. Each is spooled to a temporary file until it is complete, so a slow client
//! uses little memory and no verification permit.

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
use crate::service::problem::{ApiResult, Problem};

/// An upload up to this size needs no file.
const IN_MEMORY: usize = 64 << 10;

/// The position of a request's body in an upload that is sent in pieces. All fields are `None` for
/// an upload in one request.
pub(super) struct UploadPiece {
    key: Option<String>,
    offset: Option<usize>,
    total: Option<usize>,
}

impl UploadPiece {
    pub(super) fn parse(given: &mut Parameters) -> ApiResult<Self> {
        let key = given.text("key")?;
        let mut bytes = |name| given.value(name, "a number of bytes", |text| text.parse().ok());
        Ok(Self { key, offset: bytes("offset")?, total: bytes("total")? })
    }
}

pub(super) enum Arrival {
    Whole(Spool),
    /// The number of bytes received so far. More pieces must follow.
    Partial(usize),
}

pub(super) struct Inbox {
    folder: PathBuf,
    timeout: Duration,
    /// One permit for each byte that all spools together may hold.
    capacity: Arc<Semaphore>,
    /// The uploads that wait for their next piece, by key, each with the time of its last piece.
    unfinished: Mutex<HashMap<String, (Spool, Instant)>>,
}

impl Inbox {
    pub(super) fn new(folder: PathBuf, timeout: Duration) -> Self {
        let capacity = Arc::new(Semaphore::new(limits::INBOX));
        Self { folder, timeout, capacity, unfinished: Mutex::default() }
    }

    /// Fails if no temporary file can be created, as when the folder has been removed.
    pub(super) fn check(&self) -> ApiResult<()> {
        tempfile::tempfile_in(&self.folder).map(drop).map_err(cannot_spool)
    }

    pub(super) async fn receive(
        &self,
        piece: ApiResult<UploadPiece>,
        body: Body,
    ) -> ApiResult<Arrival> {
        let mut chunks = body.into_data_stream();
        match self.take(piece, &mut chunks).await {
            Err(problem) if problem.code != "timeout" => {
                Err(refuse(Body::from_stream(chunks), problem).await)
            }
            arrival => arrival,
        }
    }

    async fn take(
        &self,
        piece: ApiResult<UploadPiece>,
        chunks: &mut BodyDataStream,
    ) -> ApiResult<Arrival> {
        self.unfinished.lock().await.retain(|_, (_, since)| since.elapsed() < limits::TIME);
        let (key, offset, total) = match piece? {
            UploadPiece { key: None, offset: None, total: None } => {
                return self.append(self.spool(), chunks).await.map(Arrival::Whole);
            }
            UploadPiece { key: Some(key), offset: Some(offset), total: Some(total) }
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

    /// The spool that a piece continues, or a new one for a first piece.
    async fn resume(&self, key: &str, offset: usize) -> ApiResult<Spool> {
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
        Spool {
            file: tempfile::spooled_tempfile_in(IN_MEMORY, &self.folder),
            len: 0,
            capacity: None,
        }
    }

    async fn append(&self, mut spool: Spool, chunks: &mut BodyDataStream) -> ApiResult<Spool> {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| broken(&error))?;
            check_size(spool.len + chunk.len())?;
            let capacity = self.capacity.clone().try_acquire_many_owned(chunk.len() as u32);
            let capacity = capacity.map_err(|_| Problem::busy("too many uploads are arriving"))?;
            let written = tokio::task::spawn_blocking(move || spool.write(&chunk, capacity));
            spool = written.await.map_err(Problem::internal)?.map_err(cannot_spool)?;
        }
        Ok(spool)
    }
}

/// The bytes of an upload so far. The file is unnamed, so it disappears even if the process is
/// killed.
pub(super) struct Spool {
    file: SpooledTempFile,
    len: usize,
    capacity: Option<OwnedSemaphorePermit>,
}

impl Spool {
    fn write(mut self, chunk: &Bytes, capacity: OwnedSemaphorePermit) -> io::Result<Self> {
        self.file.write_all(chunk)?;
        self.len += chunk.len();
        match &mut self.capacity {
            Some(held) => held.merge(capacity),
            none => *none = Some(capacity),
        }
        Ok(self)
    }

    pub(super) fn into_bytes(mut self) -> ApiResult<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.len);
        self.file
            .rewind()
            .and_then(|()| self.file.read_to_end(&mut bytes))
            .map_err(cannot_spool)?;
        Ok(bytes)
    }
}

fn check_size(bytes: usize) -> ApiResult<()> {
    if bytes > limits::BODY {
        let what = "MiB; `bitgym replay push` sends a file in parts";
        return Err(Problem::too_large(what, limits::BODY >> 20));
    }
    Ok(())
}

fn cannot_spool(cause: io::Error) -> Problem {
    let message = format!("no file can be written in the data folder: {cause}");
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            Problem::new(StatusCode::INSUFFICIENT_STORAGE, "disk_full", message)
        }
        _ => Problem::internal(message),
    }
}
