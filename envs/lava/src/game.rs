//! The rules as an environment, with its rewards.

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, Budget, Canvas, Decoder, Dir, Encoder, Game, Grid, Layout, Outcome};
use bitgym_gym::{Result, Sink, Size, Solution, Solver, Status};

use crate::board::Puzzle;
use crate::rules::{Event, State};
use crate::{files, observe, scene, solve};

/// Optional reward shaping, on top of the reward of 1 for a win.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rewards {
    pub orb: f32,
    pub step_cost: f32,
}

impl Rewards {
    #[inline(always)]
    pub(crate) fn of(self, won: bool, collected: bool) -> f32 {
        f32::from(u8::from(won)) + self.orb * f32::from(u8::from(collected))
    }
}

/// Lava on bitboards of `N` words.
#[derive(Clone)]
pub(crate) struct Rulebook<const N: usize> {
    pub grid: Grid<N>,
    pub rewards: Rewards,
}

/// A decoded level. Its first state is precomputed, so that a reset is one copy.
pub(crate) struct LoadedLevel<const N: usize> {
    start: State<N>,
    size: Size,
}

impl<const N: usize> Rulebook<N> {
    pub(crate) fn new(size: Size, rewards: Rewards) -> Self {
        Self { grid: Grid::new(size), rewards }
    }
}

impl<const N: usize> Game for Rulebook<N> {
    type Level = LoadedLevel<N>;
    type State = State<N>;
    type Event = Event;

    const ACTIONS: usize = 4;

    fn layout(&self) -> Layout {
        observe::layout(self.grid.size())
    }

    fn load(&self, data: &[u8]) -> Result<LoadedLevel<N>> {
        let puzzle = Puzzle::decode(&self.grid, data)?;
        let start = State::new(&self.grid, &puzzle, puzzle.board, 0);
        Ok(LoadedLevel { start, size: puzzle.size })
    }

    #[inline(always)]
    fn start(&self, level: &LoadedLevel<N>, _seed: u64) -> State<N> {
        level.start
    }

    #[inline(always)]
    fn step(
        &self,
        _: &LoadedLevel<N>,
        state: &mut State<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Outcome {
        let (dir, orbs) = (Dir::from_index(action.into()), state.board.orbs);
        if !state.allows(dir) {
            return Outcome::ILLEGAL;
        }
        let status = state.advance(&self.grid, dir, events);
        Outcome::new(self.rewards.of(status == Status::Won, state.board.orbs != orbs), status)
    }

    #[inline(always)]
    fn afterstate(
        &self,
        level: &LoadedLevel<N>,
        state: &mut State<N>,
        action: Action,
    ) -> Option<Outcome> {
        Some(self.step(level, state, action, &mut ()))
    }

    #[inline(always)]
    fn legal(&self, _: &LoadedLevel<N>, state: &State<N>, mask: &mut [u64]) {
        mask[0] = state.legal.into();
    }

    #[inline(always)]
    fn observe(&self, _: &LoadedLevel<N>, state: &State<N>, canvas: &mut impl Canvas) {
        let layers = state.board.layers();
        let timers = (&state.timers, state.clock);
        observe::draw(canvas, |i| layers[i], |bit| state.countdown[bit], timers);
    }

    #[inline(always)]
    fn step_cost(&self) -> f32 {
        self.rewards.step_cost
    }

    fn encode(&self, level: &LoadedLevel<N>, state: &State<N>, out: &mut Encoder) {
        state.encode(&self.grid, level.size, out);
    }

    fn decode(&self, level: &LoadedLevel<N>, input: &mut Decoder<'_>) -> Result<State<N>> {
        State::decode(&self.grid, &level.start.as_puzzle(level.size), input)
    }

    fn describe(&self, level: &LoadedLevel<N>, state: &State<N>) -> serde_json::Value {
        files::json::to_value(&self.grid, &state.as_puzzle(level.size))
    }

    fn scene(&self, level: &LoadedLevel<N>, state: &State<N>) -> Scene {
        scene::draw(&self.grid, &level.start.as_puzzle(level.size), state)
    }
}

impl<const N: usize> Solver for Rulebook<N> {
    fn solve(&self, level: &LoadedLevel<N>, state: &State<N>, budget: &Budget) -> Solution {
        solve::shortest_win(&self.grid, &state.as_puzzle(level.size), usize::MAX, budget)
    }
}
