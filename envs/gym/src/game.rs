//! The rules of a game, which know nothing of batches, time limits or recording.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::scene::Scene;
use crate::{Canvas, Decoder, Encoder, Layout, Result};

/// An action's number, from 0.
pub type Action = u16;

/// What a player plays who names no action, as a language model may. It is illegal in every state,
/// and so only uses up a step. An [`Env`](crate::Env) takes it, and a batch does not.
// A -1 that was cast becomes `Action::MAX`, which must stay an error.
pub const NO_ACTION: Action = Action::MAX - 1;

/// Whether an episode is still playing, or how it ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub enum Status {
    /// It is not over.
    Playing = 0,
    /// The rules ended it with a win.
    Won = 1,
    /// The rules ended it without a win.
    Lost = 2,
    /// The time limit ended it. The rules never report this.
    Truncated = 3,
}

impl Status {
    pub(crate) const ALL: [Self; 4] = [Self::Playing, Self::Won, Self::Lost, Self::Truncated];

    /// Whether the rules ended the episode.
    #[inline(always)]
    pub const fn is_terminated(self) -> bool {
        matches!(self, Self::Won | Self::Lost)
    }

    /// Whether the episode has ended, in any way.
    #[inline(always)]
    pub const fn is_over(self) -> bool {
        !matches!(self, Self::Playing)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["playing", "won", "lost", "truncated"][*self as usize])
    }
}

/// The result of one action according to the rules, before the time limit and the step cost.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The reward.
    pub reward: f32,
    /// Playing, won or lost.
    pub status: Status,
    /// Whether the action was legal.
    pub legal: bool,
}

impl Outcome {
    /// An action that was not legal, and so changed nothing.
    pub const ILLEGAL: Self = Self { reward: 0.0, status: Status::Playing, legal: false };

    /// A legal action.
    #[inline(always)]
    pub const fn new(reward: f32, status: Status) -> Self {
        Self { reward, status, legal: true }
    }
}

/// Receives the events of a step. `()` discards them at no cost, and a `Vec` collects them.
pub trait Sink<E> {
    /// False if events are thrown away. The rules can then skip working them out.
    const LISTENS: bool = true;

    /// Takes one event.
    fn emit(&mut self, event: E);
}

impl<E> Sink<E> for () {
    const LISTENS: bool = false;

    #[inline(always)]
    fn emit(&mut self, _: E) {}
}

impl<E> Sink<E> for Vec<E> {
    fn emit(&mut self, event: E) {
        self.push(event);
    }
}

/// A game's rules: a pure function of level, state and action.
///
/// `start`, `step`, `legal` and `observe` are the hot path. They must not allocate, and should be
/// `#[inline(always)]`, which compiles them for each instruction set.
pub trait Game: Send + Sync + Sized + 'static {
    /// The data that is constant during an episode, such as the walls.
    type Level: Send + Sync;
    /// The data that changes during an episode, including the state of any random generator.
    type State: Copy + Send + Sync;
    /// Something that happens in a step, for sounds and effects.
    type Event: Serialize;

    /// The number of actions.
    const ACTIONS: usize;

    /// What [`observe`](Self::observe) draws.
    fn layout(&self) -> Layout;

    /// Decodes and validates the [`data`](crate::Level::data) of a level, which may come from
    /// anywhere.
    fn load(&self, data: &[u8]) -> Result<Self::Level>;

    /// The first state of an episode. All of its random events must follow from `seed`.
    fn start(&self, level: &Self::Level, seed: u64) -> Self::State;

    /// Calls [`prefetch`](crate::prefetch) on what [`start`](Self::start) will read through a pointer
    /// in the level. It only makes resets faster.
    fn prefetch(&self, _level: &Self::Level) {}

    /// The status of a first state. Implement it only if a game can be over at its start, as it can
    /// from a position that a user wrote.
    fn start_status(&self, _state: &Self::State) -> Status {
        Status::Playing
    }

    /// Reseeds the state's random generator, so that a search cannot see the real future. A game
    /// with random events must implement it.
    fn reseed(&self, _state: &mut Self::State, _seed: u64) {}

    /// Plays an action that is in range, in a state that is not over. An illegal one must leave
    /// the state as it is and return [`Outcome::ILLEGAL`].
    fn step(
        &self,
        level: &Self::Level,
        state: &mut Self::State,
        action: Action,
        events: &mut impl Sink<Self::Event>,
    ) -> Outcome;

    /// Plays the deterministic part of a legal action, without using the random generator. It
    /// returns `None` if the game has no [afterstates](crate::Afterstates).
    fn afterstate(
        &self,
        _level: &Self::Level,
        _state: &mut Self::State,
        _action: Action,
    ) -> Option<Outcome> {
        None
    }

    /// Writes every word of `mask`: action `a` is legal if bit `a % 64` of word `a / 64` is set.
    /// A state that is not over has at least one legal action. One that is over may be asked too,
    /// and the answer is ignored.
    fn legal(&self, level: &Self::Level, state: &Self::State, mask: &mut [u64]);

    /// Draws the planes and features of the [`layout`](Self::layout).
    fn observe(&self, level: &Self::Level, state: &Self::State, canvas: &mut impl Canvas);

    /// The points so far, in a game that keeps a score.
    fn score(&self, _state: &Self::State) -> Option<i64> {
        None
    }

    /// What each step costs, legal or not. A loss is also charged for every step left before the
    /// time limit, so that dying early never pays.
    fn step_cost(&self) -> f32 {
        0.0
    }

    /// Writes the state canonically: equal positions give equal bytes, whatever the machine, the
    /// width of the bitboards or the padding. Hashes and snapshots are made of this.
    fn encode(&self, level: &Self::Level, state: &Self::State, out: &mut Encoder);

    /// Reads what [`encode`](Self::encode) wrote, and refuses what the rules could not handle.
    fn decode(&self, level: &Self::Level, input: &mut Decoder<'_>) -> Result<Self::State>;

    /// The state for people and scripts: in the game's JSON file format, if it has one.
    fn describe(&self, level: &Self::Level, state: &Self::State) -> serde_json::Value;

    /// The picture of the state, for terminals, browsers and images.
    fn scene(&self, level: &Self::Level, state: &Self::State) -> Scene;

    /// Describes a legal action in plain text. Implement it if neither the action's name nor the
    /// scene after it would tell a person what to do.
    fn explain(
        &self,
        _level: &Self::Level,
        _state: &Self::State,
        _action: Action,
    ) -> Option<String> {
        None
    }
}
