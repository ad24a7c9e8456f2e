//! An environment that is played by text.

use std::collections::VecDeque;

use bitgym_gym::{Action, Env, NO_ACTION, Reply, Result, Start, Status, Trajectory};
use serde::Serialize;

use crate::{Mode, TextView, answer, events};

/// A turn tells what this many of its moves did: the last ones.
const MOVES_TOLD: usize = 8;

/// Who says a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It gives the rules.
    System,
    /// It gives a state.
    User,
    /// The model.
    Assistant,
}

/// A message of a chat, as chat templates and OpenAI's API take it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Message {
    /// Who says it.
    pub role: Role,
    /// What is said.
    pub content: String,
}

impl Message {
    pub(crate) fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

/// The result of one reply.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Turn {
    /// The sum of the rewards of its steps.
    pub reward: f64,
    /// Whether the episode is still playing, or how it ended.
    pub status: Status,
    /// Whether the reply had an illegal move, or none at all.
    pub illegal: bool,
    /// Why the reply has no move, as the model is told.
    pub error: Option<String>,
}

/// An [`Env`] whose observations and actions are text. It comes from [`TextView::env`].
#[derive(Clone)]
pub struct TextEnv {
    pub(crate) view: TextView,
    pub(crate) env: Box<dyn Env>,
    pub(crate) actions: Vec<Action>,
    /// The steps that replies have played, which leaves out those after the end of a one-shot plan.
    pub(crate) moves: u32,
    pub(crate) illegal: u32,
    pub(crate) error: Option<String>,
    replies: Vec<Reply>,
    /// What the last reply did, as lines.
    feedback: String,
    /// The latest observations, each with the reply to it.
    history: VecDeque<[Message; 2]>,
}

impl TextEnv {
    pub(crate) fn new(view: TextView, seed: u64) -> Self {
        let env = view.task().env(seed);
        let (actions, moves, illegal, error, replies, feedback, history) = Default::default();
        Self { view, env, actions, moves, illegal, error, replies, feedback, history }
    }

    /// Its task as text.
    pub fn view(&self) -> &TextView {
        &self.view
    }

    /// The environment behind the text.
    pub fn env(&self) -> &dyn Env {
        self.env.as_ref()
    }

    /// Starts an episode. It fails only for a level index that does not exist.
    pub fn reset(&mut self, start: Start) -> Result<()> {
        self.env.reset(start)?;
        (self.moves, self.illegal, self.error) = (0, 0, None);
        self.actions.clear();
        self.replies.clear();
        self.feedback.clear();
        self.history.clear();
        Ok(())
    }

    /// What the last reply did, and then the [state](TextView::state).
    pub fn observation(&mut self) -> String {
        self.view.state_after(&self.feedback, self.env.as_mut())
    }

    /// The prompt for the next reply: the rules, the latest turns and the observation.
    pub fn messages(&mut self) -> Vec<Message> {
        let mut messages = vec![Message::new(Role::System, self.view.rules())];
        messages.extend(self.history.iter().flatten().cloned());
        messages.push(Message::new(Role::User, self.observation()));
        messages
    }

    /// Plays the moves of a reply. A reply without any counts as one illegal action. Once the
    /// episode is over, this changes nothing.
    ///
    /// Turn by turn, it stops after an illegal move. In one shot it plays on, and then lets the
    /// time run out, so that giving up early never pays.
    pub fn step(&mut self, reply: &str) -> Result<Turn> {
        let (before, illegal_before) = (self.env.episode(), self.illegal);
        if before.status.is_over() {
            return Ok(Turn { reward: 0.0, status: before.status, illegal: false, error: None });
        }
        self.remember(reply);
        let (plan, error) = match self.view.parse(reply) {
            Ok(plan) => (plan, None),
            Err(error) => (vec![NO_ACTION], Some(error)),
        };
        self.feedback.clear();
        match self.view.options().mode {
            Mode::Turns => self.play_turn(&plan)?,
            Mode::OneShot => self.play_to_the_end(&plan)?,
        }
        self.feedback.extend(error.iter().flat_map(|error| [error, "\n"]));
        let after = self.env.episode();
        self.feedback += match after.status {
            Status::Playing => "",
            Status::Won => "You have won.\n",
            Status::Lost => "The game is over.\n",
            Status::Truncated => "No steps are left.\n",
        };
        self.error.clone_from(&error);
        let (reward, illegal) =
            (after.total_reward - before.total_reward, self.illegal > illegal_before);
        Ok(Turn { reward, status: after.status, illegal, error })
    }

    /// The episode so far, with its replies, for a [`Recorder`](bitgym_gym::Recorder).
    pub fn trajectory(&self) -> Trajectory<'_> {
        Trajectory::of(self.env(), &self.actions).with_replies(&self.replies)
    }

    fn remember(&mut self, reply: &str) {
        self.replies.push(Reply { step: self.actions.len() as u32, text: reply.into() });
        let options = self.view.options();
        if options.mode == Mode::Turns && options.history > 0 {
            self.history.drain(..(self.history.len() + 1).saturating_sub(options.history));
            // Reasoning models expect earlier turns without their thoughts, and some servers refuse
            // an empty message.
            let said = answer::after_thought(reply).map(str::trim).filter(|it| !it.is_empty());
            let state = Message::new(Role::User, self.observation());
            self.history.push_back([state, Message::new(Role::Assistant, said.unwrap_or("..."))]);
        }
    }

    fn count(&mut self, action: Action, is_illegal: bool) {
        self.actions.push(action);
        self.moves += 1;
        self.illegal += u32::from(is_illegal);
    }

    fn play_turn(&mut self, plan: &[Action]) -> Result<()> {
        // Events tell of the whole board, so they would give away what a window hides.
        let task = self.view.task();
        let tells_events = !task.hides_state() && task.spaces().crop.is_none();
        let (mut told, mut played) = (VecDeque::new(), 0);
        for &action in plan {
            let (step, events) = self.env.step_with_events(action)?;
            self.count(action, step.illegal);
            played += 1;
            told.drain(..(told.len() + 1).saturating_sub(MOVES_TOLD));
            told.push_back((action, step.illegal, if tells_events { events } else { Vec::new() }));
            if step.illegal || step.status.is_over() {
                break;
            }
        }
        if played > told.len() {
            self.feedback += &format!("You played the first {} moves.\n", played - told.len());
        }
        for (action, is_illegal, events) in told {
            let Some(name) = self.view.move_name(action) else { continue };
            self.feedback += &match (is_illegal, events.is_empty()) {
                (true, _) => format!("{name} is not legal there, and did nothing.\n"),
                (_, true) => format!("You played {name}.\n"),
                _ => format!("You played {name}: {}.\n", events::describe(&events)),
            };
        }
        if played < plan.len() && !self.env.episode().status.is_over() {
            self.feedback += "The moves after it were dropped.\n";
        }
        Ok(())
    }

    fn play_to_the_end(&mut self, plan: &[Action]) -> Result<()> {
        // Placements beyond the pieces that are shown would be guesses, and guessing must not pay.
        let pieces = self.view.task().spaces().layout.piece_planes.len();
        for &action in plan.iter().take(if pieces > 0 { pieces } else { plan.len() }) {
            let step = self.env.step(action)?;
            self.count(action, step.illegal);
            if step.status.is_over() {
                return Ok(());
            }
        }
        self.actions.resize(self.view.task().max_steps() as usize, NO_ACTION);
        self.env.step_all(&self.actions[self.moves as usize..])
    }
}
