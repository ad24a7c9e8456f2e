//! How a batch stores a block of states and steps them together.

use crate::{Action, Bits, Canvas, Game, Outcome, Sketch, Status};

/// The number of states in a block. That many fit in the L1 cache from the step to the observation,
/// and a set of lanes fits in a `u64`.
pub const LANES: usize = 64;

/// The indices of the lanes in `set`, which has a bit for each lane.
#[inline(always)]
pub fn lane_indices(set: u64) -> impl Iterator<Item = usize> {
    // The remainder changes no value, but lets the compiler drop bounds checks on lane arrays.
    Bits([set]).indices().map(|lane| lane % LANES)
}

/// The set of the lanes for which `holds` is true, computed without branches.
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

/// The [`Outcome`] of each lane's action, with an array for each field.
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

/// The states of a block of up to [`LANES`] environments. A *lane* is an index into the block.
///
/// Implementing this is optional. By default the states are an array of structs, and [`Game::step`]
/// plays them one by one. To step them with SIMD instructions, store an array for each field
/// instead, implement this trait, and pass the type to
/// [`Rules::with_lanes`](crate::Rules::with_lanes). Mark the methods `#[inline(always)]`, so that
/// they are compiled for each instruction set.
///
/// # Example
///
/// In this game an action adds its number to a count, and reaching 10 wins. A state with several
/// fields would have an array for each. To test your lanes, compare a batch with single
/// environments of the same seeds, which always use [`Game::step`].
///
/// ```
/// use bitgym_gym::{Action, LANES, Lanes, Outcome, Outcomes, Rules, Solver, Status};
///
/// struct Counts([u16; LANES]);
///
/// // A game would name its own type here, and not `G`.
/// impl<G: Solver<State = u16>> Lanes<G> for Counts {
///     fn new(state: &u16, _count: usize) -> Self {
///         Self([*state; LANES])
///     }
///
///     #[inline(always)]
///     fn with<R>(&self, lane: usize, read: impl FnOnce(&u16) -> R) -> R {
///         read(&self.0[lane])
///     }
///
///     #[inline(always)]
///     fn set(&mut self, lane: usize, state: &u16) {
///         self.0[lane] = *state;
///     }
///
///     #[inline(always)]
///     fn step<'a>(
///         &mut self,
///         _game: &G,
///         _level: impl Fn(usize) -> &'a G::Level,
///         actions: &[Action; LANES],
///         playing: &[bool; LANES],
///         outcomes: &mut Outcomes,
///     ) {
///         // A loop of fixed length without branches is one that the compiler vectorises.
///         for lane in 0..LANES {
///             self.0[lane] += actions[lane] * u16::from(playing[lane]);
///             let won = self.0[lane] >= 10;
///             let status = if won { Status::Won } else { Status::Playing };
///             outcomes.set(lane, Outcome::new(f32::from(won), status));
///         }
///     }
/// }
///
/// /// What the game's `Definition::rules` returns, in place of `Rules::new(game)`.
/// fn rules<G: Solver<State = u16>>(game: G) -> Rules {
///     Rules::with_lanes::<G, Counts>(game)
/// }
/// ```
pub trait Lanes<G: Game>: Send + Sync + 'static {
    /// The words of the game's bitboards. Set it if the [`packed`](Self::packed) columns have only the
    /// first planes, or the game has features. [`observe_rest`](Self::observe_rest) then adds those.
    const WORDS: Option<usize> = None;

    /// At least `count` lanes, which all hold `state`.
    fn new(state: &G::State, count: usize) -> Self;

    /// Calls `read` with the state of a lane, which may have to be gathered from the arrays.
    fn with<R>(&self, lane: usize, read: impl FnOnce(&G::State) -> R) -> R;

    /// [`Game::observe`] on a lane. Override it to draw from the arrays without gathering the
    /// state.
    #[inline(always)]
    fn observe(&self, game: &G, level: &G::Level, lane: usize, canvas: &mut impl Canvas) {
        self.with(
            lane,
            #[inline(always)]
            |state| game.observe(level, state, canvas),
        );
    }

    /// An optional fast path for `obs=packed`, if the lanes already store exactly those bits.
    /// Element `[w][lane]` is word `w` of that lane's planes.
    #[inline(always)]
    fn packed(&self) -> Option<&[[u64; LANES]]> {
        None
    }

    /// An optional fast path for a game whose planes are nearly empty. It draws single cells and all
    /// the features for every lane at once, and returns true.
    #[inline(always)]
    fn sketch(&self, _game: &G, _sketch: &mut Sketch<'_>) -> bool {
        false
    }

    /// Draws what a fast path leaves out. After [`packed`](Self::packed), the canvas is at the first
    /// plane that the columns lack. After [`sketch`](Self::sketch) it is at the first plane of all,
    /// [`blank`](Canvas::blank) skips planes at no cost, and the last ones may be left out.
    #[inline(always)]
    fn observe_rest(&self, _lane: usize, _canvas: &mut impl Canvas) {}

    /// [`Game::score`] on a lane.
    #[inline(always)]
    fn score(&self, game: &G, lane: usize) -> Option<i64> {
        self.with(lane, |state| game.score(state))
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

    /// Must do exactly what [`Game::step`] does, in each lane that is `playing`. The other lanes
    /// must stay as they are, and their outcomes are ignored. `level` gives a lane's level.
    fn step<'a>(
        &mut self,
        game: &G,
        level: impl Fn(usize) -> &'a G::Level,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    );
}

/// The default [`Lanes`]: a plain array of states.
pub(crate) struct StateArray<G: Game>(Box<[G::State]>);

impl<G: Game> Lanes<G> for StateArray<G> {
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
