//! The file of `--replies`: JSON Lines with the settings first, and then each reply as it arrives.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use bitgym::gym::text::printable;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Completion;
use crate::files;
use crate::output::{merged, printable_path};

const VERSION: u64 = 1;
const KIND: &str = "bitgym replies";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct LoggedReply {
    pub episode: u64,
    /// The steps of the episode before it.
    pub step: u32,
    /// A hash of the level and the state that it answers, in hexadecimal.
    pub state: String,
    #[serde(flatten)]
    pub completion: Completion,
}

/// The replies of each episode, in order.
pub(super) type Replies = HashMap<u64, Vec<LoggedReply>>;

pub(super) struct ReplyLog {
    path: PathBuf,
    /// The file, and what must be written before the next reply.
    out: Mutex<(File, String)>,
}

impl ReplyLog {
    /// Opens or creates the file, and returns the replies that it has. It must have these settings.
    pub(super) fn open(path: &Path, settings: Value) -> Result<(Self, Replies)> {
        let (name, cannot_write) = (printable_path(path), || files::cannot_write(path));
        files::make_parent(path)?;
        let file = File::options().read(true).append(true).create(true).open(path);
        let file = file.with_context(cannot_write)?;
        let is_busy = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        ensure!(!is_busy, "{}: another evaluation is writing there", cannot_write());
        let header = merged(json!({"format": KIND, "version": VERSION}), settings);
        let (replies, pending) = match file.metadata()?.len() {
            0 => (Replies::new(), format!("{header}\n")),
            _ => read(&file, &header).with_context(|| format!("cannot go on from {name}"))?,
        };
        Ok((Self { path: path.into(), out: Mutex::new((file, pending)) }, replies))
    }

    /// Nothing is written before the first reply, so wrong settings do not claim the file.
    pub(super) fn add(&self, reply: &LoggedReply) -> Result<()> {
        let (file, pending) = &mut *self.out.lock().unwrap_or_else(PoisonError::into_inner);
        let (text, length) = (format!("{pending}{}\n", json!(reply)), file.metadata()?.len());
        let written = file.write_all(text.as_bytes());
        match written {
            Ok(()) => pending.clear(),
            Err(_) => _ = file.set_len(length),
        }
        written.with_context(|| files::cannot_write(&self.path))
    }
}

/// Also returns the line end that the file lacks, if it does. It removes a last line that an
/// interruption has cut short.
fn read(file: &File, header: &Value) -> Result<(Replies, String)> {
    let (mut reader, mut replies) = (BufReader::new(file), Replies::new());
    let (mut line, mut offset, mut has_header, mut is_ended) = (Vec::new(), 0, false, true);
    for number in 1.. {
        line.clear();
        if reader.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !text.is_empty() && !has_header {
            check_header(&serde_json::from_slice(text).unwrap_or_default(), header)?;
            has_header = true;
        } else if !text.is_empty() {
            match serde_json::from_slice::<LoggedReply>(text) {
                Ok(reply) => replies.entry(reply.episode).or_default().push(reply),
                Err(error) if error.is_eof() && !line.ends_with(b"\n") => {
                    file.set_len(offset)?;
                    break;
                }
                Err(error) => bail!("line {number} is no reply: {}", printable(&error.to_string())),
            }
        }
        (offset, is_ended) = (offset + line.len() as u64, line.ends_with(b"\n"));
    }
    ensure!(has_header, "it is not a file of replies; choose another name");
    Ok((replies, if is_ended { "" } else { "\n" }.into()))
}

fn check_header(found: &Value, wanted: &Value) -> Result<()> {
    ensure!(found["format"] == KIND, "it is not a file of replies; choose another name");
    ensure!(found["version"].as_u64() <= Some(VERSION), "it is from a newer release of bitgym");
    for (name, wanted) in wanted.as_object().into_iter().flatten() {
        ensure!(
            found[name] == *wanted,
            "it has {name} {}, and this command has {wanted}; give --replies another file",
            printable(&found[name].to_string())
        );
    }
    Ok(())
}
