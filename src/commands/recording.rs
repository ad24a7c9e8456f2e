//! `--record` and `--push`. What is pushed is always read from a file, so a service that is slow or
//! away never holds up the episodes, and loses none.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bitgym::replay::{About, Client, Writer};

pub(crate) use super::courier::Pace;
use super::courier::{Courier, new_in_outbox};
use crate::cli::Recording;
use crate::files;
use crate::output::{note, printable_path};

/// A recording that is under way. If it is dropped unfinished, it replaces no old file.
pub(crate) struct Tape {
    pub writer: Arc<Writer>,
    courier: Option<Courier>,
    /// It comes after the writer, which must be dropped first.
    _partial: Option<PartialNotice>,
}

impl Recording {
    /// `about`, with what the flags say over it. It refuses what a service would refuse.
    pub(crate) fn label(&self, about: About) -> Result<About> {
        let about = self.player.iter().fold(about, About::player);
        let about = self.tags.iter().fold(self.run.iter().fold(about, About::run), About::tag);
        if self.is_on() {
            about.check()?;
        }
        Ok(about)
    }

    /// Whether the episodes go anywhere.
    pub(crate) fn is_on(&self) -> bool {
        self.record.is_some() || self.push.is_some()
    }

    /// Checks the flags and writes nothing. `inputs` are the files and folders that the command
    /// reads.
    pub(crate) fn check(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        ensure!(
            self.is_on() || self.player.is_none() && self.run.is_none() && self.tags.is_empty(),
            "--player, --run and --tag label a recording; add --record or --push"
        );
        ensure!(
            self.push.is_some() || self.token.token_file.is_none(),
            "--token-file is for a service; add --push"
        );
        self.client()?;
        let Some(path) = &self.record else { return Ok(()) };
        files::check_not_input(path, inputs)?;
        files::check_not_input(path, &self.token.token_file)?;
        files::check_for_recording(path, self.overwrite)
    }

    fn client(&self) -> Result<Option<Client>> {
        self.push.as_ref().map(|url| self.token.client(url)).transpose()
    }

    /// Starts the recording, if the flags ask for one. Call [`check`](Self::check) first with the
    /// command's inputs.
    pub(crate) fn open(&self, pace: Pace) -> Result<Option<Tape>> {
        self.check(None::<&Path>)?;
        let client = self.client()?;
        let (writer, path) = match (&self.record, &client) {
            (Some(path), _) => {
                files::make_parent(path)?;
                (Writer::overwrite(path)?, path.clone())
            }
            (None, Some(client)) => {
                new_in_outbox(client).context("cannot keep the episodes to push; give --record")?
            }
            (None, None) => return Ok(None),
        };
        let growing = writer.path().unwrap_or(&path).to_owned();
        let courier = client.map(|client| Courier::start(client, self, &growing, &path, pace));
        let courier = courier.transpose()?;
        let _partial = (growing != path).then(|| PartialNotice { partial: growing, old: path });
        Ok(Some(Tape { writer: Arc::new(writer), courier, _partial }))
    }
}

impl Tape {
    /// Closes the file, puts it in the place of an old one, and pushes the rest. A push that fails
    /// is only a warning: the work is done, and its episodes are kept. After a signal the push gets
    /// less than two seconds.
    pub(crate) fn finish(self) -> Result<()> {
        Arc::into_inner(self.writer).context("a game is still being recorded")?.finish()?;
        self.courier.map_or(Ok(()), Courier::finish)
    }
}

/// Says where the episodes are, if they have not replaced the old recording when it is dropped.
struct PartialNotice {
    partial: PathBuf,
    old: PathBuf,
}

impl Drop for PartialNotice {
    fn drop(&mut self) {
        if self.partial.exists() {
            let (partial, old) = (printable_path(&self.partial), printable_path(&self.old));
            note(format_args!("{old} is unchanged. The new episodes so far are in {partial}."));
        }
    }
}
