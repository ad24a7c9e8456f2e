//! A task as text: its rules as a prompt, its states, and the moves in a reply.

use std::str::FromStr;
use std::sync::Arc;

use bitgym_gym::{Action, Env, Error, ObsKind, Result, Task};
use serde::Serialize;

use crate::moves::Moves;
use crate::state::StateWriter;
use crate::{TextEnv, answer};

/// How a board is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Rows of symbols, with a legend.
    #[default]
    Grid,
    /// The coordinates of each kind of thing.
    List,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "grid" => Ok(Self::Grid),
            "list" => Ok(Self::List),
            _ => Err(Error::unknown("format", name, ["grid", "list"])),
        }
    }
}

/// How often a model is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// It sees the state again after each reply.
    Turns,
    /// Its one reply is the whole episode.
    OneShot,
}

/// How a model sees a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TextOptions {
    /// How often it is asked.
    pub mode: Mode,
    /// How a board is written.
    pub format: Format,
    /// How many earlier turns a prompt repeats.
    pub history: usize,
}

impl TextOptions {
    /// The default of [`history`](Self::history). It lets a model notice that it is going in circles.
    pub const HISTORY: usize = 4;

    /// A grid, with the default history.
    pub fn new(mode: Mode) -> Self {
        let history = if mode == Mode::Turns { Self::HISTORY } else { 0 };
        Self { mode, format: Format::Grid, history }
    }

    /// Sets the [`format`](Self::format).
    pub fn format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Sets the [`history`](Self::history).
    pub fn history(self, history: usize) -> Self {
        Self { history, ..self }
    }
}

/// A task as text. Cloning is cheap.
#[derive(Clone)]
pub struct TextView(Arc<Parts>);

struct Parts {
    task: Task,
    options: TextOptions,
    rules: String,
    moves: Moves,
    writer: StateWriter,
}

impl TextView {
    /// It fails if the task's options change the form of its observations.
    pub fn new(task: &Task, options: TextOptions) -> Result<Self> {
        let spaces = task.spaces();
        if spaces.obs != ObsKind::Planes || spaces.unit_scale {
            let cause =
                "text takes the place of the options `obs` and `unit_scale`; leave them out";
            return Err(Error::Invalid(cause.into()));
        }
        let guide = task.to_builder().definition().text_guide(task.options());
        let (moves, writer) = (Moves::new(task, &guide), StateWriter::new(spaces, &guide)?);
        let rules = format!(
            "You are playing {}. {}\n\n{}\n\n{}",
            task.spec().name(),
            guide.rules,
            writer.explanation(options.format),
            instructions(task, &moves, options.mode),
        );
        Ok(Self(Arc::new(Parts { task: task.clone(), options, rules, moves, writer })))
    }

    /// The game, options and levels.
    pub fn task(&self) -> &Task {
        &self.0.task
    }

    /// How the model sees it.
    pub fn options(&self) -> TextOptions {
        self.0.options
    }

    /// The system prompt: the game's rules, how to read a state, and how to answer.
    pub fn rules(&self) -> &str {
        &self.0.rules
    }

    /// All that the observation of `env` holds, with the steps that are left and the legal moves.
    /// It fails for an environment of a task with other spaces.
    pub fn state(&self, env: &mut dyn Env) -> Result<String> {
        if !env.task().ptr_eq(self.task()) && env.task().spaces() != self.task().spaces() {
            return Err(Error::Invalid(format!("{} is not played as {}", env.task(), self.task())));
        }
        Ok(self.state_after("", env))
    }

    /// The state, after some opening lines.
    pub(crate) fn state_after(&self, opening: &str, env: &mut dyn Env) -> String {
        let (episode, limit) = (env.episode(), env.task().max_steps());
        let (seen, mut text) = (env.observe(), String::with_capacity(2048));
        text += opening;
        self.0.writer.write(&seen, self.0.options.format, &mut text);
        if !episode.status.is_over() {
            text += &format!("Steps left: {}\nLegal moves: ", limit - episode.length);
            let legal = (0..).zip(seen.mask).filter_map(|(action, &is)| is.then_some(action));
            self.0.moves.write_all(legal, &mut text);
        }
        text.truncate(text.trim_end().len());
        text
    }

    /// What an action is called in text.
    pub fn move_name(&self, action: Action) -> Option<&str> {
        self.0.moves.name(action)
    }

    /// The moves of a reply, or else a message that tells the model what to change. Moves beyond
    /// the time limit are dropped.
    pub fn parse(&self, reply: &str) -> Result<Vec<Action>, String> {
        answer::find(&self.0.moves, reply).map_err(|fault| self.0.moves.advice(&fault))
    }

    /// The reply that plays these actions.
    pub(crate) fn answer(&self, actions: &[Action]) -> String {
        self.0.moves.answer(actions)
    }

    /// An environment, at the start of the episode with this seed.
    pub fn env(&self, seed: u64) -> TextEnv {
        TextEnv::new(self.clone(), seed)
    }
}

fn instructions(task: &Task, moves: &Moves, mode: Mode) -> String {
    let aim = if task.spec().winnable { "Win in as few moves as you can. " } else { "" };
    let request = match mode {
        Mode::Turns => {
            "Give one move, or several to play in a row. You then see what happened. A move that \
             is not legal does nothing but use up a step, and the moves after it are dropped."
        }
        Mode::OneShot if moves.pieces > 0 => {
            "You have only one reply, so give one move for each piece, in the order of play."
        }
        Mode::OneShot => {
            "You have only one reply, so give every move from here to the end. A move that is not \
             legal does nothing but use up a step."
        }
    };
    let (names, answer) = (moves.explanation(), moves.how_to_answer());
    format!("{names} {aim}{request} You may think first. {answer}")
}
