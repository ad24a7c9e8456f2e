//! The episodes of replay files, found as they are asked for.

use anyhow::{Result, bail, ensure};
use bitgym::replay::Selection;

use super::Programme;
use super::reel::Reel;
use crate::cli::Watch;
use crate::commands::replay::inputs::{in_file, open};
use crate::commands::replay::recordings::{FileEpisode, Recordings};
use crate::output::printable_path;

pub(super) struct Recorded {
    recordings: Recordings,
    selection: Selection,
    /// The file and the number of each episode that has been found so far.
    found: Vec<(usize, u64)>,
}

impl Recorded {
    pub(super) fn new(args: &Watch) -> Result<Self> {
        if let [only] = &args.sources[..]
            && !only.exists()
            && bitgym::registry().task(&only.to_string_lossy()).is_ok()
        {
            bail!("say who plays, as in `bitgym watch {} --agent solver`", printable_path(only));
        }
        ensure!(
            args.options.pairs.is_empty() && args.levels.paths.is_empty(),
            "-o and --level set up a game for --agent; a recording has its own, and --on-level picks one"
        );
        let selection = args.choice.selection(&args.sources, None)?;
        Ok(Self { recordings: Recordings::open(&args.sources)?, selection, found: Vec::new() })
    }

    /// Each search goes twice as far as the one before, so a long file opens at once.
    fn search(&mut self, index: u64) -> Result<()> {
        let mut selection = self.selection.clone();
        selection.limit = Some((2 * index + 16).min(selection.limit.unwrap_or(u64::MAX)));
        let place = |FileEpisode { file, replay }| (file, replay.number);
        self.found = self.recordings.select(&selection)?.map(place).collect();
        if self.found.is_empty() { Err(self.recordings.no_match(&selection)) } else { Ok(()) }
    }
}

impl Programme for Recorded {
    fn reel(&mut self, index: u64) -> Result<Option<Reel>> {
        if index as usize >= self.found.len() && Some(index) != self.selection.limit {
            self.search(index)?;
        }
        // A cut or damage is told when all the episodes that can be read have been shown.
        let Some(&(file, number)) = self.found.get(index as usize) else {
            return self.recordings.check_whole().map(|()| None);
        };
        let path = self.recordings.path(file);
        let replay = open(path)?.episode(number).map_err(Into::into);
        let mut reel = replay.and_then(Reel::of_replay).map_err(|error| in_file(error, path))?;
        if self.recordings.are_several() {
            reel.title += &format!(" of {}", printable_path(path));
        }
        Ok(Some(reel))
    }
}
