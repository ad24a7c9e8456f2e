//! `--record` and `--push`. Episodes are always written to a file first and pushed from there, so a
//! slow or unreachable service neither blocks nor loses them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bitgym::replay::{About, Client, Writer};

pub(crate) use super::background_push::PushMode;
use super::background_push::{BackgroundPush, new_in_outbox};
use crate::cli::RecordFlags;
use crate::files;
use crate::output::{note, printable_path};

/// A recording in progress. If it is dropped unfinished, an old file at its path is kept.
pub(crate) struct ActiveRecording {
    pub writer: Arc<Writer>,
    pusher: Option<BackgroundPush>,
    /// Declared after the writer, which must be dropped first.
    _partial: Option<PartialNotice>,
}

impl RecordFlags {
    /// Applies `--player`, `--run` and `--tag` to `about`, and checks it against the service's
    /// limits.
    pub(crate) fn label(&self, about: About) -> Result<About> {
        let about = self.player.iter().fold(about, About::player);
        let about = self.tags.iter().fold(self.run.iter().fold(about, About::run), About::tag);
        if self.is_on() {
            about.check()?;
        }
        Ok(about)
    }

    /// Whether `--record` or `--push` is given.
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
    pub(crate) fn open(&self, mode: PushMode) -> Result<Option<ActiveRecording>> {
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
        let pusher =
            client.map(|client| BackgroundPush::start(client, self, &growing, &path, mode));
        let pusher = pusher.transpose()?;
        let _partial = (growing != path).then(|| PartialNotice { partial: growing, old: path });
        Ok(Some(ActiveRecording { writer: Arc::new(writer), pusher, _partial }))
    }
}

impl ActiveRecording {
    /// Finishes the file and pushes what remains. A failed push is only a warning, since the
    /// episodes are kept. After a signal, the push gets less than two seconds.
    pub(crate) fn finish(self) -> Result<()> {
        Arc::into_inner(self.writer).context("a game is still being recorded")?.finish()?;
        self.pusher.map_or(Ok(()), BackgroundPush::finish)
    }
}

/// When dropped, tells the user about a `.partial` file that did not replace the old recording.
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
