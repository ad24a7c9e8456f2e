//! `bitgym watch`: recorded episodes, or an agent as it plays.

mod reel;
mod viewer;

use anyhow::{Result, bail};
use bitgym::agents::Agent;
use bitgym::replay::{Reader, Selection};
use bitgym::{Env, Task};

use self::reel::Reel;
use self::viewer::Viewer;
use crate::cli::Watch;
use crate::commands::replay;
use crate::human::Feed;
use crate::output::{Exit, shown};
use crate::terminal::{self, Screen};

/// The episodes to show, by their place from 0.
trait Programme {
    fn reel(&mut self, index: u64) -> Result<Option<Reel>>;
}

pub(crate) fn run(args: Watch) -> Result<Exit> {
    let mut programme: Box<dyn Programme> = match &args.agent {
        Some(name) => {
            let game =
                bitgym::registry().task(&args.source.to_string_lossy())?.option("split", "test");
            let task =
                args.levels.apply(game.options(args.options.pairs.iter().cloned()))?.build()?;
            let (agent, first) =
                (args.search.agent(name, &task)?, args.choice.episode.unwrap_or(0));
            Box::new(Live { task, agent, name: shown(name), seed: args.seed, first })
        }
        None if !args.source.exists()
            && bitgym::registry().task(&args.source.to_string_lossy()).is_ok() =>
        {
            bail!("say who plays, as in `bitgym watch {} --agent solver`", shown(&args.source))
        }
        None => {
            let (reader, selection) = (replay::open(&args.source)?, args.choice.selection(None));
            Box::new(Recorded { reader, selection, numbers: Vec::new(), is_whole: false })
        }
    };
    let first = programme.reel(0).map_err(|error| replay::in_file(error, &args.source))?;
    let Some(first) = first else { bail!("{}: no episode to show", shown(&args.source)) };
    terminal::require("watch", "`bitgym replay render` makes pictures without one")?;
    terminal::show(&mut Viewer::new(programme, first), args.plain).map(|()| Exit::Yes)
}

struct Live {
    task: Task,
    agent: Agent,
    name: String,
    seed: u64,
    first: u64,
}

impl Programme for Live {
    fn reel(&mut self, index: u64) -> Result<Option<Reel>> {
        let number = self.first.saturating_add(index);
        let ((start, own_seed), mut env) =
            (self.task.listed_episode(self.seed, number), self.task.env(0));
        env.reset(start)?;
        let (game, level) = (self.task.spec().id, self.task.level(env.episode().level)?);
        let title = format!("{game} {} by {}, live episode {number}", level.name(), self.name);
        let feed = Feed::new(env.as_ref(), self.agent.clone(), own_seed)?;
        Ok(Some(Reel::live(title, env, feed)))
    }
}

/// A programme of one episode, which the viewer has from the start.
struct Single;

impl Programme for Single {
    fn reel(&mut self, _: u64) -> Result<Option<Reel>> {
        Ok(None)
    }
}

/// A screen on which an agent plays the episode that `start` is at the start of.
pub(crate) fn agent_on(
    title: String,
    start: Box<dyn Env>,
    agent: Agent,
) -> Result<Box<dyn Screen>> {
    let feed = Feed::new(start.as_ref(), agent, 0)?;
    Ok(Box::new(Viewer::new(Box::new(Single), Reel::live(title, start, feed))))
}

struct Recorded {
    reader: Reader,
    selection: Selection,
    /// Of the episodes that have been found so far, and whether that is all.
    numbers: Vec<u64>,
    is_whole: bool,
}

impl Programme for Recorded {
    fn reel(&mut self, index: u64) -> Result<Option<Reel>> {
        if index as usize >= self.numbers.len() && !self.is_whole {
            // Each search goes twice as far as the one before, so a long file opens at once.
            let wanted = (2 * index + 16).min(self.selection.limit.unwrap_or(u64::MAX));
            let mut selection = self.selection.clone();
            selection.limit = Some(wanted);
            self.numbers.clear();
            for replay in self.reader.select(&selection) {
                match replay {
                    // It is met again, and told, when the episodes before it have been shown.
                    Err(_) if self.numbers.len() > index as usize => break,
                    replay => self.numbers.push(replay?.number),
                }
            }
            self.is_whole = Some(self.numbers.len() as u64) == self.selection.limit;
        }
        let Some(&number) = self.numbers.get(index as usize) else { return Ok(None) };
        Reel::of_replay(self.reader.episode(number)?).map(Some)
    }
}
