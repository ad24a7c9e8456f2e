//! The rules as an environment: rewards, observations and the canonical encoding.

use bitgym_gym::scene::Scene;
use bitgym_gym::{
    Action, Budget, Canvas, Decoder, Dir, Encoder, Error, Game, Grid, Layout, Outcome,
};
use bitgym_gym::{Bits, Plane, Result, Sink, Size, Solution, Solver, Status};

use crate::board::{Board, Plan, Timers};
use crate::rules::{Event, State, moves_left};
use crate::{files, scene, solve};

const TIMER: Plane = Plane::counter("door_timer", u8::MAX);
const FLAGS: [&str; 9] =
    ["player", "goal", "wall", "cracked_wall", "box", "lava", "water", "orb", "door"];

/// What is paid besides 1 for a win.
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

/// A level, with its first state worked out so that a reset is one copy.
pub(crate) struct Stage<const N: usize> {
    start: State<N>,
    size: Size,
}

impl<const N: usize> Rulebook<N> {
    pub(crate) fn new(size: Size, rewards: Rewards) -> Self {
        Self { grid: Grid::new(size), rewards }
    }
}

/// The observation, from a position's layers and its doors' counts in both their forms.
#[inline(always)]
pub(crate) fn draw<const N: usize, C: Canvas>(
    canvas: &mut C,
    layer: impl Fn(usize) -> Bits<N>,
    countdown: impl Fn(usize) -> Bits<N>,
    (timers, clock): (&Timers<N>, u8),
) {
    canvas.flags(FLAGS.len(), layer);
    match C::IS_PACKED {
        true => canvas.flags(TIMER.bits(), countdown),
        false => canvas.counter(TIMER, &moves_left(timers, clock)),
    }
}

impl<const N: usize> Game for Rulebook<N> {
    type Level = Stage<N>;
    type State = State<N>;
    type Event = Event;

    const ACTIONS: usize = 4;

    fn layout(&self) -> Layout {
        let planes: Vec<_> = FLAGS.into_iter().map(Plane::flag).chain([TIMER]).collect();
        Layout::new(self.grid.size(), planes, []).with_player_plane(0).symmetric()
    }

    fn load(&self, data: &[u8]) -> Result<Stage<N>> {
        let plan = Plan::decode(&self.grid, data)?;
        Ok(Stage { start: State::new(&self.grid, &plan, plan.board, 0), size: plan.size })
    }

    #[inline(always)]
    fn start(&self, level: &Stage<N>, _seed: u64) -> State<N> {
        level.start
    }

    #[inline(always)]
    fn step(
        &self,
        _: &Stage<N>,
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
        level: &Stage<N>,
        state: &mut State<N>,
        action: Action,
    ) -> Option<Outcome> {
        Some(self.step(level, state, action, &mut ()))
    }

    #[inline(always)]
    fn legal(&self, _: &Stage<N>, state: &State<N>, mask: &mut [u64]) {
        mask[0] = state.legal.into();
    }

    #[inline(always)]
    fn observe(&self, _: &Stage<N>, state: &State<N>, canvas: &mut impl Canvas) {
        let layers = state.board.layers();
        draw(canvas, |i| layers[i], |bit| state.countdown[bit], (&state.timers, state.clock));
    }

    #[inline(always)]
    fn step_cost(&self) -> f32 {
        self.rewards.step_cost
    }

    fn encode(&self, level: &Stage<N>, state: &State<N>, out: &mut Encoder) {
        for layer in state.board.layers() {
            self.grid.encode(layer, level.size, out);
        }
        out.number(state.clock.into());
    }

    fn decode(&self, level: &Stage<N>, input: &mut Decoder<'_>) -> Result<State<N>> {
        let board = Board::decode(&self.grid, level.size, input)?;
        let plan = level.start.as_plan(level.size);
        let last_door = plan.timers.as_flattened().iter().fold(0, |a, &b| b.max(a));
        let clock = input.number_to(last_door.into())? as u8;
        let state = State::new(&self.grid, &plan, board, clock);
        if board.player.count() != 1 || state.board != board {
            return Err(Error::Damaged("this is no position of its level".into()));
        }
        Ok(state)
    }

    fn describe(&self, level: &Stage<N>, state: &State<N>) -> serde_json::Value {
        files::json::to_value(&self.grid, &state.as_plan(level.size))
    }

    fn scene(&self, level: &Stage<N>, state: &State<N>) -> Scene {
        scene::draw(&self.grid, &level.start.as_plan(level.size), state)
    }
}

impl<const N: usize> Solver for Rulebook<N> {
    fn solve(&self, level: &Stage<N>, state: &State<N>, budget: &Budget) -> Solution {
        solve::shortest_win(&self.grid, &state.as_plan(level.size), usize::MAX, budget)
    }
}
