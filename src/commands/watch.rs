//! `bitgym watch`: recorded episodes, or an agent as it plays.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bitgym::replay::Selection;

use super::replay::inputs::{in_file, open};
use super::replay::recordings::{FileEpisode, Recordings};
use crate::cli::WatchArgs;
use crate::output::{Exit, printable_path};
use crate::terminal::{self, Playlist, Timeline, Viewer};

pub(super) fn run(args: WatchArgs) -> Result<Exit> {
    let mut playlist: Playlist = match &args.agent {
        Some(name) => live_episodes(&args, name)?,
        None => {
            let mut recorded = RecordedEpisodes::new(&args)?;
            Box::new(move |index| recorded.episode(index))
        }
    };
    let first = playlist(0)?.context("there is no episode to show")?;
    terminal::require("watch", "`bitgym replay render` makes pictures without one")?;
    terminal::show(&mut Viewer::new(playlist, first), args.plain).map(|()| Exit::Yes)
}

/// The episodes that `eval` would play with the agent `name`.
fn live_episodes(args: &WatchArgs, name: &Path) -> Result<Playlist> {
    let [id] = &args.sources[..] else { bail!("with --agent, name one game and no files") };
    let game = bitgym::registry().task(&id.to_string_lossy())?.option("split", "test");
    let task = args.levels.apply(game.options(args.options.pairs.iter().cloned()))?.build()?;
    let (agent, first) = (args.search.agent(name, &task)?, args.choice.episode.unwrap_or(0));
    let (name, seed) = (printable_path(name), args.seed);
    Ok(Box::new(move |index| {
        let number = first.saturating_add(index);
        let ((start, agent_seed), mut env) = (task.listed_episode(seed, number), task.env(0));
        env.reset(start)?;
        let (game, level) = (task.spec().id, task.level(env.episode().level)?);
        let title = format!("{game} {} by {name}, live episode {number}", level.name());
        Timeline::live(title, env, Box::new(agent.clone()), agent_seed).map(Some)
    }))
}

/// The episodes of replay files, which are searched for as they are needed.
struct RecordedEpisodes {
    recordings: Recordings,
    selection: Selection,
    /// The file and the number of each episode that has been found so far.
    found: Vec<(usize, u64)>,
}

impl RecordedEpisodes {
    fn new(args: &WatchArgs) -> Result<Self> {
        if let [only] = &args.sources[..]
            && !only.exists()
            && bitgym::registry().task(&only.to_string_lossy()).is_ok()
        {
            bail!("say who plays, as in `bitgym watch {} --agent solver`", printable_path(only));
        }
        ensure!(
            args.options.pairs.is_empty() && !args.levels.is_given(),
            "-o and --level set up a game for --agent; a recording has its own, and --on-level picks one"
        );
        let selection = args.choice.selection(&args.sources, None)?;
        Ok(Self { recordings: Recordings::open(&args.sources)?, selection, found: Vec::new() })
    }

    /// Each search goes twice as far as the one before, so a long file opens at once.
    fn search(&mut self, index: u64) -> Result<()> {
        let mut selection = self.selection.clone();
        selection.limit = Some((2 * index + 16).min(selection.limit.unwrap_or(u64::MAX)));
        let locate = |FileEpisode { file, replay }| (file, replay.number);
        self.found = self.recordings.select(&selection)?.map(locate).collect();
        if self.found.is_empty() { Err(self.recordings.no_match(&selection)) } else { Ok(()) }
    }

    fn episode(&mut self, index: u64) -> Result<Option<Timeline>> {
        if index as usize >= self.found.len() && Some(index) != self.selection.limit {
            self.search(index)?;
        }
        // A truncated or damaged file is reported after its readable episodes were shown.
        let Some(&(file, number)) = self.found.get(index as usize) else {
            return self.recordings.check_whole().map(|()| None);
        };
        let path = self.recordings.path(file);
        let replay = open(path)?.episode(number).map_err(Into::into);
        let mut timeline =
            replay.and_then(Timeline::of_replay).map_err(|error| in_file(error, path))?;
        if self.recordings.are_several() {
            timeline.title += &format!(" of {}", printable_path(path));
        }
        Ok(Some(timeline))
    }
}
