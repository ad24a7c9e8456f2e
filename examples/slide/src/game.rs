//! The rules as an environment.

use bitgym_gym::scene::Scene;
use bitgym_gym::serde_json::{Value, json};
use bitgym_gym::{Action, Canvas, Decoder, Dir, Encoder, Error, Game, Grid, Layout, Outcome};
use bitgym_gym::{Plane, Result, Sink, Solver, Status};

use crate::board::{Board, Cells, WORDS};
use crate::rules::glide;
use crate::scene;

pub(crate) struct Rulebook {
    pub grid: Grid<WORDS>,
}

impl Game for Rulebook {
    type Level = Board;
    /// The player's cell, since nothing else moves.
    type State = Cells;
    type Event = ();

    const ACTIONS: usize = 4;

    fn layout(&self) -> Layout {
        let planes = ["player", "rock", "flag"].map(Plane::flag);
        Layout::new(self.grid.size(), planes, []).with_player_plane(0).symmetric()
    }

    fn observe(&self, board: &Board, player: &Cells, canvas: &mut impl Canvas) {
        for plane in [*player, self.grid.all() - board.ice, board.flag] {
            canvas.flag(plane);
        }
    }

    fn load(&self, data: &[u8]) -> Result<Board> {
        Board::decode(&self.grid, data)
    }

    fn start(&self, board: &Board, _seed: u64) -> Cells {
        board.start
    }

    fn step(
        &self,
        board: &Board,
        player: &mut Cells,
        action: Action,
        _: &mut impl Sink<()>,
    ) -> Outcome {
        let rest = glide(&self.grid, board, *player, Dir::from_index(action.into()));
        if rest == *player {
            return Outcome::ILLEGAL;
        }
        *player = rest;
        match rest == board.flag {
            true => Outcome::new(1.0, Status::Won),
            false => Outcome::new(0.0, Status::Playing),
        }
    }

    fn legal(&self, board: &Board, player: &Cells, mask: &mut [u64]) {
        let is_open = |dir| u64::from(self.grid.shift(*player, dir).meets(board.ice));
        mask[0] = Dir::ALL.into_iter().map(|dir| is_open(dir) << dir as u8).sum();
    }

    fn encode(&self, board: &Board, player: &Cells, out: &mut Encoder) {
        self.grid.encode(*player, board.size, out);
    }

    fn decode(&self, board: &Board, input: &mut Decoder<'_>) -> Result<Cells> {
        match self.grid.decode(board.size, input)? {
            player if board.can_stand_on(&self.grid, player) => Ok(player),
            _ => Err(Error::Damaged("the player is not on the ice".into())),
        }
    }

    fn describe(&self, _: &Board, player: &Cells) -> Value {
        json!({"player": self.grid.cells(*player).next()})
    }

    fn scene(&self, board: &Board, player: &Cells) -> Scene {
        scene::draw(&self.grid, board, *player)
    }
}

impl Solver for Rulebook {}
