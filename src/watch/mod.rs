//! `bitgym watch`: recorded episodes, or an agent as it plays.

mod recorded;
mod reel;
mod viewer;

use std::path::Path;

use anyhow::{Context, Result, bail};
use bitgym::agents::Agent;
use bitgym::{Env, Task};

use self::recorded::Recorded;
use self::reel::Reel;
use self::viewer::Viewer;
use crate::cli::Watch;
use crate::human::Feed;
use crate::output::{Exit, printable_path};
use crate::terminal::{self, Screen};

/// The episodes to show, by their place from 0.
trait Programme {
    fn reel(&mut self, index: u64) -> Result<Option<Reel>>;
}

pub(crate) fn run(args: Watch) -> Result<Exit> {
    let mut programme: Box<dyn Programme> = match &args.agent {
        Some(name) => Box::new(Live::new(&args, name)?),
        None => Box::new(Recorded::new(&args)?),
    };
    let first = programme.reel(0)?.context("there is no episode to show")?;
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

impl Live {
    fn new(args: &Watch, name: &Path) -> Result<Self> {
        let [id] = &args.sources[..] else { bail!("with --agent, name one game and no files") };
        let game = bitgym::registry().task(&id.to_string_lossy())?.option("split", "test");
        let task = args.levels.apply(game.options(args.options.pairs.iter().cloned()))?.build()?;
        let (agent, first) = (args.search.agent(name, &task)?, args.choice.episode.unwrap_or(0));
        Ok(Self { task, agent, name: printable_path(name), seed: args.seed, first })
    }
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
