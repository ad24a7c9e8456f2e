//! How a batch keeps a block of states, and steps them together.

use crate::{Action, Bits, Canvas, Game, Outcome, Status};

/// The states in a block. That many stay in the first-level cache from the rules to the drawing,
/// and a set of them is one word.
pub const LANES: usize = 64;

/// The lanes of a set, which has a bit for each.
#[inline(always)]
pub fn lane_indices(set: u64) -> impl Iterator<Item = usize> {
    // The remainder changes nothing, and spares every bounds check on a column.
    Bits([set]).indices().map(|lane| lane % LANES)
}

/// The set of the lanes for which `holds`.
#[inline(always)]
pub fn lanes_where(holds: impl Fn(usize) -> bool) -> u64 {
    let mut marks = [0; LANES];
    for (lane, mark) in marks.iter_mut().enumerate() {
        *mark = u8::from(holds(lane));
    }
    let mut set = 0;
    for (i, eight) in marks.as_chunks().0.iter().enumerate() {
        // The product gathers the lowest bit of each byte in the top byte.
        set |= u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * i);
    }
    set
}

/// What the rules say about each lane's action: the fields of an [`Outcome`], as columns.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcomes {
    /// See [`Outcome::reward`].
    pub rewards: [f32; LANES],
    /// See [`Outcome::status`].
    pub statuses: [Status; LANES],
    /// See [`Outcome::legal`].
    pub legal: [bool; LANES],
}

impl Outcomes {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { rewards: [0.0; LANES], statuses: [Status::Playing; LANES], legal: [true; LANES] }
    }

    /// Sets one lane.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, outcome: Outcome) {
        let Outcome { reward, status, legal } = outcome;
        (self.rewards[lane], self.statuses[lane], self.legal[lane]) = (reward, status, legal);
    }

    #[inline(always)]
    pub(crate) fn get(&self, lane: usize) -> Outcome {
        Outcome { reward: self.rewards[lane], status: self.statuses[lane], legal: self.legal[lane] }
    }
}

/// Up to [`LANES`] states of a game.
///
/// By default they lie one after another and [`Game::step`] plays each. A game that can do better,
/// by keeping each field as a column for vector instructions, implements this and passes it to
/// [`Rules::with_lanes`](crate::Rules::with_lanes). Mark the methods `#[inline(always)]`.
pub trait Lanes<G: Game>: Send + Sync + 'static {
    /// At least `count` lanes, which all hold `state`.
    fn new(state: &G::State, count: usize) -> Self;

    /// Lends the state of a lane.
    fn with<R>(&self, lane: usize, read: impl FnOnce(&G::State) -> R) -> R;

    /// [`Game::observe`] on a lane. Drawing straight from the columns spares gathering the state.
    #[inline(always)]
    fn observe(&self, game: &G, level: &G::Level, lane: usize, canvas: &mut impl Canvas) {
        self.with(
            lane,
            #[inline(always)]
            |state| game.observe(level, state, canvas),
        );
    }

    /// The packed observations of all lanes, with a column for each word, if they are kept so and
    /// the game has no features. Transposing them is faster than drawing lane by lane.
    #[inline(always)]
    fn packed(&self) -> Option<&[[u64; LANES]]> {
        None
    }

    /// [`Game::legal`] on a lane.
    #[inline(always)]
    fn legal(&self, game: &G, level: &G::Level, lane: usize, mask: &mut [u64]) {
        self.with(
            lane,
            #[inline(always)]
            |state| game.legal(level, state, mask),
        );
    }

    /// Replaces the state of a lane.
    fn set(&mut self, lane: usize, state: &G::State);

    /// Does exactly what [`Game::step`] does, in each lane that is `playing`. The other lanes must
    /// stay as they are, and their outcomes are not read.
    fn step<'a>(
        &mut self,
        game: &G,
        level: impl Fn(usize) -> &'a G::Level,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    );
}

/// The default [`Lanes`].
pub(crate) struct Rows<G: Game>(Box<[G::State]>);

impl<G: Game> Lanes<G> for Rows<G> {
    fn new(state: &G::State, count: usize) -> Self {
        Self(vec![*state; count].into())
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&G::State) -> R) -> R {
        read(&self.0[lane])
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &G::State) {
        self.0[lane] = *state;
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &G,
        level: impl Fn(usize) -> &'a G::Level,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        for (lane, state) in (0..LANES).zip(&mut self.0) {
            if playing[lane] {
                outcomes.set(lane, game.step(level(lane), state, actions[lane], &mut ()));
            }
        }
    }
}
