//! The rules as an environment.

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, Budget, Canvas, Decoder, Encoder, Error, Game, Grid, Layout, Outcome};
use bitgym_gym::{Result, Sink, Size, Solution, Solver};

use crate::board::Board;
use crate::events::Event;
use crate::run::{LIVES, LoadedBoard, State};
use crate::{codec, observe, scene, solve};

/// The points that make a reward of 1.
const POINTS: f32 = 100.0;

#[inline(always)]
pub(crate) fn reward(points: u32) -> f32 {
    points as f32 / POINTS
}

/// Spark on bitboards of `N` words.
pub(crate) struct Rulebook<const N: usize> {
    pub grid: Grid<N>,
    is_run: bool,
}

impl<const N: usize> Rulebook<N> {
    pub(crate) fn new(size: Size, is_run: bool) -> Self {
        Self { grid: Grid::new(size), is_run }
    }

    #[inline(always)]
    fn lives(&self) -> u8 {
        if self.is_run { LIVES } else { 1 }
    }
}

impl<const N: usize> Game for Rulebook<N> {
    type Level = Box<[LoadedBoard<N>]>;
    type State = State<N>;
    type Event = Event;

    const ACTIONS: usize = 16;

    fn layout(&self) -> Layout {
        observe::layout(self.grid.size())
    }

    fn load(&self, data: &[u8]) -> Result<Self::Level> {
        let boards = Board::all(&self.grid, data)?;
        if boards.len() > 1 && !self.is_run {
            let count = boards.len();
            return Err(Error::Invalid(format!("a run of {count} boards needs `mode=run`")));
        }
        Ok(boards.into_iter().map(|board| LoadedBoard::new(&self.grid, board)).collect())
    }

    #[inline(always)]
    fn start(&self, boards: &Self::Level, _: u64) -> State<N> {
        State::new(boards, self.lives())
    }

    #[inline(always)]
    fn prefetch(&self, boards: &Self::Level) {
        bitgym_gym::prefetch(&boards[0]);
    }

    #[inline(always)]
    fn step(
        &self,
        boards: &Self::Level,
        state: &mut State<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Outcome {
        let before = state.play.score;
        let status = state.advance(&self.grid, boards, self.is_run, action, events);
        Outcome::new(reward(state.play.score - before), status)
    }

    #[inline(always)]
    fn legal(&self, _: &Self::Level, _: &State<N>, mask: &mut [u64]) {
        mask[0] = u16::MAX.into();
    }

    #[inline(always)]
    fn observe(&self, _: &Self::Level, state: &State<N>, canvas: &mut impl Canvas) {
        observe::draw(state, canvas);
    }

    #[inline(always)]
    fn score(&self, state: &State<N>) -> Option<i64> {
        Some(state.play.score.into())
    }

    fn encode(&self, boards: &Self::Level, state: &State<N>, out: &mut Encoder) {
        state.encode(&self.grid, boards, out);
    }

    fn decode(&self, boards: &Self::Level, input: &mut Decoder<'_>) -> Result<State<N>> {
        State::decode(&self.grid, boards, self.lives(), input)
    }

    fn describe(&self, boards: &Self::Level, state: &State<N>) -> serde_json::Value {
        codec::describe(&self.grid, state.current_board(boards), state)
    }

    fn scene(&self, boards: &Self::Level, state: &State<N>) -> Scene {
        scene::draw(&self.grid, boards, state, self.is_run)
    }
}

impl<const N: usize> Solver for Rulebook<N> {
    fn solve(&self, boards: &Self::Level, state: &State<N>, budget: &Budget) -> Solution {
        solve::witness(&self.grid, &boards[state.board.into()..], &state.play, budget)
    }

    /// Plans only the current board.
    fn plan(&self, boards: &Self::Level, state: &State<N>, budget: &Budget) -> Vec<Action> {
        let board = std::slice::from_ref(state.current_board(boards));
        solve::witness(&self.grid, board, &state.play, budget).actions
    }
}
