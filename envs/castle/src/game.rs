//! The rules as an environment.

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, Budget, Canvas, Decoder, Encoder, Error, Game, Grid, Layout, Outcome};
use bitgym_gym::{Result, Sink, Size, Solution, Solver};

use crate::board::FloorPlan;
use crate::observe::{self, CastleView};
use crate::rules::{Event, LoadedLevel, State};
use crate::solve::{self, DistanceMaps};
use crate::{prover, scene};

/// The points that make a reward of 1.
const POINTS: f32 = 1000.0;

/// Castle on bitboards of `N` words.
pub(crate) struct Rulebook<const N: usize, V> {
    pub grid: Grid<N>,
    view: V,
    /// Whether the points for guards are rewarded.
    rewards_guards: bool,
}

impl<const N: usize, V> Rulebook<N, V> {
    pub(crate) fn new(size: Size, view: V, rewards_guards: bool) -> Self {
        Self { grid: Grid::new(size), view, rewards_guards }
    }

    #[inline(always)]
    pub(crate) fn reward(&self, points: u32, guard_points: u32) -> f32 {
        // A signed number converts faster.
        (points + u32::from(self.rewards_guards) * guard_points) as i32 as f32 / POINTS
    }
}

impl<const N: usize, V: CastleView> Game for Rulebook<N, V> {
    /// Boxed, so that a pool's levels take no memory until they are played.
    type Level = Box<LoadedLevel<N>>;
    type State = State<N>;
    type Event = Event;

    const ACTIONS: usize = 6;

    fn layout(&self) -> Layout {
        self.view.layout(&self.grid)
    }

    fn load(&self, data: &[u8]) -> Result<Self::Level> {
        let plan = FloorPlan::decode(&self.grid, data)?;
        match prover::rejection(&self.grid, &plan) {
            Some(rejection) => Err(Error::rejected(rejection)),
            None => {
                Ok(Box::new(LoadedLevel { start: State::new(&self.grid, &plan), size: plan.size }))
            }
        }
    }

    #[inline(always)]
    fn start(&self, level: &Self::Level, seed: u64) -> State<N> {
        let mut state = level.start;
        self.reseed(&mut state, seed);
        state
    }

    #[inline(always)]
    fn prefetch(&self, level: &Self::Level) {
        bitgym_gym::prefetch(&level.start);
    }

    #[inline(always)]
    fn reseed(&self, state: &mut State<N>, seed: u64) {
        state.seed = seed;
    }

    #[inline(always)]
    fn step(
        &self,
        _: &Self::Level,
        state: &mut State<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Outcome {
        let (points, guard_points) = (state.points, state.guard_points);
        let status = state.advance(&self.grid, action, events);
        Outcome::new(self.reward(state.points - points, state.guard_points - guard_points), status)
    }

    #[inline(always)]
    fn legal(&self, _: &Self::Level, _: &State<N>, mask: &mut [u64]) {
        mask[0] = (1 << Self::ACTIONS) - 1;
    }

    #[inline(always)]
    fn observe(&self, _: &Self::Level, state: &State<N>, canvas: &mut impl Canvas) {
        self.view.draw(&self.grid, state, canvas);
        observe::features(state, canvas);
    }

    #[inline(always)]
    fn score(&self, state: &State<N>) -> Option<i64> {
        Some((state.points + state.guard_points).into())
    }

    fn encode(&self, level: &Self::Level, state: &State<N>, out: &mut Encoder) {
        state.encode(&self.grid, level.size, out);
    }

    fn decode(&self, level: &Self::Level, input: &mut Decoder<'_>) -> Result<State<N>> {
        State::decode(&self.grid, level, input)
    }

    fn describe(&self, level: &Self::Level, state: &State<N>) -> serde_json::Value {
        state.describe(&self.grid, level.size)
    }

    fn scene(&self, level: &Self::Level, state: &State<N>) -> Scene {
        scene::draw(&self.grid, level, state, self.view.shown(&self.grid, state))
    }
}

impl<const N: usize, V: CastleView> Solver for Rulebook<N, V> {
    fn solve(&self, level: &Self::Level, state: &State<N>, budget: &Budget) -> Solution {
        solve::par(&DistanceMaps::new(&self.grid, &level.start), state, budget)
    }

    fn plan(&self, level: &Self::Level, state: &State<N>, budget: &Budget) -> Vec<Action> {
        solve::plan(&DistanceMaps::new(&self.grid, &level.start), state, budget)
    }
}
