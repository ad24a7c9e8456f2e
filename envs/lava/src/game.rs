//! The rules as an environment: rewards, observations and the canonical encoding.

use bitgym_gym::scene::Scene;
use bitgym_gym::{
    Action, Budget, Canvas, Decoder, Dir, Encoder, Error, Game, Grid, Layout, Outcome,
};
use bitgym_gym::{Plane, Result, Sink, Size, Solution, Solver, Status};

use crate::board::{Board, Plan};
use crate::rules::{Event, State};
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

/// Lava on bitboards of `N` words.
pub(crate) struct Rulebook<const N: usize> {
    grid: Grid<N>,
    rewards: Rewards,
}

/// A level, with its first state worked out so that a reset is one copy.
pub(crate) struct Stage<const N: usize> {
    plan: Plan<N>,
    start: State<N>,
}

impl<const N: usize> Rulebook<N> {
    pub(crate) fn new(size: Size, rewards: Rewards) -> Self {
        Self { grid: Grid::new(size), rewards }
    }
}

impl<const N: usize> Game for Rulebook<N> {
    type Level = Stage<N>;
    type State = State<N>;
    type Event = Event;

    const ACTIONS: usize = 4;

    fn layout(&self) -> Layout {
        let planes: Vec<_> = FLAGS.into_iter().map(Plane::flag).chain([TIMER]).collect();
        Layout::new(self.grid.size(), planes, []).with_player_plane(0)
    }

    fn load(&self, data: &[u8]) -> Result<Stage<N>> {
        let plan = Plan::decode(&self.grid, data)?;
        Ok(Stage { start: State::new(&self.grid, &plan, plan.board, 0), plan })
    }

    #[inline(always)]
    fn start(&self, level: &Stage<N>, _seed: u64) -> State<N> {
        level.start
    }

    #[inline(always)]
    fn step(
        &self,
        level: &Stage<N>,
        state: &mut State<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Outcome {
        let (dir, orbs) = (Dir::from_index(action.into()), state.board.orbs);
        if !state.allows(dir) {
            return Outcome::ILLEGAL;
        }
        let status = state.advance(&self.grid, &level.plan, dir, events);
        let mut reward = f32::from(u8::from(status == Status::Won));
        if self.rewards.orb != 0.0 && state.board.orbs != orbs {
            reward += self.rewards.orb;
        }
        Outcome::new(reward, status)
    }

    #[inline(always)]
    fn legal(&self, _: &Stage<N>, state: &State<N>, mask: &mut [u64]) {
        mask[0] = state.legal.into();
    }

    #[inline(always)]
    fn observe(&self, level: &Stage<N>, state: &State<N>, canvas: &mut impl Canvas) {
        for layer in state.board.layers() {
            canvas.flag(layer);
        }
        canvas.counter(TIMER, &state.as_plan(&level.plan).timers);
    }

    #[inline(always)]
    fn step_cost(&self) -> f32 {
        self.rewards.step_cost
    }

    fn encode(&self, level: &Stage<N>, state: &State<N>, out: &mut Encoder) {
        for layer in state.board.layers() {
            self.grid.encode(layer, level.plan.size, out);
        }
        out.number(state.clock.into());
    }

    fn decode(&self, level: &Stage<N>, input: &mut Decoder<'_>) -> Result<State<N>> {
        let board = Board::decode(&self.grid, level.plan.size, input)?;
        let last_door = level.plan.timers.as_flattened().iter().fold(0, |a, &b| b.max(a));
        let clock = input.number_to(last_door.into())? as u8;
        let state = State::new(&self.grid, &level.plan, board, clock);
        if board.player.count() != 1 || state.board != board {
            return Err(Error::Damaged("this is no position of its level".into()));
        }
        Ok(state)
    }

    fn describe(&self, level: &Stage<N>, state: &State<N>) -> serde_json::Value {
        files::json::to_value(&self.grid, &state.as_plan(&level.plan))
    }

    fn scene(&self, level: &Stage<N>, state: &State<N>) -> Scene {
        scene::draw(&self.grid, &level.plan, state)
    }
}

impl<const N: usize> Solver for Rulebook<N> {
    fn solve(&self, level: &Stage<N>, state: &State<N>, budget: &Budget) -> Solution {
        solve::shortest_win(&self.grid, &state.as_plan(&level.plan), usize::MAX, budget)
    }
}
