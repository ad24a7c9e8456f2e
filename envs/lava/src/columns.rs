//! The rules for 64 states at once.
//!
//! Each word of each field is a column, and the move is one loop with no branch, which the
//! compiler turns into vector instructions. What would need a loop of its own (a row of boxes, the
//! choice of the next door) is rare, and is left to the plain rules afterward.

use std::array::from_fn;
use std::hint::select_unpredictable;

use bitgym_gym::{Action, Bits, Canvas, Game, LANES, Lanes, Outcome, Outcomes, Status};

use crate::board::{Board, Timers};
use crate::game::{Rulebook, Stage, draw};
use crate::rules::{State, next_due};

/// One bitboard of every lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column<const N: usize>([[u64; LANES]; N]);

impl<const N: usize> Column<N> {
    #[inline(always)]
    fn get(&self, lane: usize) -> Bits<N> {
        Bits(from_fn(|word| self.0[word][lane]))
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, bits: Bits<N>) {
        for word in 0..N {
            self.0[word][lane] = bits.0[word];
        }
    }
}

/// The fields of [`State`]. The small ones are as wide as a bitboard's word, so that one vector
/// holds as many of them.
pub(crate) struct Columns<const N: usize> {
    layers: [Column<N>; 9],
    due: Column<N>,
    clock: [u64; LANES],
    due_at: [u64; LANES],
    legal: [u64; LANES],
    timers: [Timers<N>; LANES],
}

/// What the vector loop notes about a lane, as bits.
const WON: u64 = 1;
const LOST: u64 = 2;
const COLLECTED: u64 = 4;
const ILLEGAL: u64 = 8;
/// The move pushes a row of boxes, and has not been made.
const UNPLAYED: u64 = 16;
/// A row of boxes lies ahead, or doors went and others remain.
const UNSETTLED: u64 = 32;

#[inline(always)]
fn note(bit: u64, holds: bool) -> u64 {
    bit * u64::from(holds)
}

impl<const N: usize> Columns<N> {
    #[inline(always)]
    fn board(&self, lane: usize) -> Board<N> {
        let [player, goals, walls, cracked, boxes, lava, water, orbs, doors] = &self.layers;
        Board {
            player: player.get(lane),
            goals: goals.get(lane),
            walls: walls.get(lane),
            cracked: cracked.get(lane),
            boxes: boxes.get(lane),
            lava: lava.get(lane),
            water: water.get(lane),
            orbs: orbs.get(lane),
            doors: doors.get(lane),
        }
    }

    #[inline(always)]
    fn set_board(&mut self, lane: usize, board: &Board<N>) {
        let layers = board.layers();
        for (i, column) in self.layers.iter_mut().enumerate() {
            column.set(lane, layers[i]);
        }
    }

    /// [`State::advance`] with every choice made by masks. `chosen` has the action's bit, or none
    /// for a lane that is not playing.
    #[inline(always)]
    fn advance(&mut self, game: &Rulebook<N>, lane: usize, chosen: u64) -> u64 {
        let (grid, before) = (&game.grid, self.board(lane));
        let toward = |cells| {
            let [up, right, down, left] = grid.shifts(cells);
            up.when(chosen == 1)
                | right.when(chosen == 2)
                | down.when(chosen == 4)
                | left.when(chosen == 8)
        };
        let ahead = toward(before.player);
        let front = toward(ahead & before.boxes);
        let (legal, row) = (self.legal[lane] & chosen != 0, front.meets(before.boxes));
        let moves = legal & !row;

        let mut moved = before;
        moved.push((ahead & before.boxes).when(moves), front.when(moves));
        moved.player = ahead.when(moves) | before.player.when(!moves);
        moved.orbs -= ahead.when(moves);
        let won = moved.wins_at(moved.player);
        let flows = moves & !won & !moved.player.meets(moved.lava);

        let mut board = moved;
        board.flow_if(grid, flows);
        self.clock[lane] += u64::from(flows & board.doors.any());
        let opened = self.due.get(lane).when(self.clock[lane] == self.due_at[lane]);
        board.doors -= opened;
        self.due.set(lane, self.due.get(lane) - opened);
        self.set_board(lane, &board);

        let (now_legal, row_ahead) = board.legal_past_one_box(grid);
        self.legal[lane] = select_unpredictable(flows, now_legal, self.legal[lane]);
        let lost = board.is_fatal() | (now_legal == 0) & !row_ahead;
        note(WON, moves & won)
            | note(LOST, moves & !won & lost)
            | note(COLLECTED, board.orbs != before.orbs)
            | note(ILLEGAL, !legal)
            | note(UNPLAYED, legal & row)
            | note(UNSETTLED, flows & (row_ahead | opened.any() & board.doors.any()))
    }

    /// Finishes a move that left a lane [`UNSETTLED`]. Returns whether a legal move remains.
    #[inline(always)]
    fn settle(&mut self, game: &Rulebook<N>, lane: usize) -> bool {
        let board = self.board(lane);
        let (due, due_at) = next_due(board.doors, &self.timers[lane]);
        self.due.set(lane, due);
        (self.due_at[lane], self.legal[lane]) =
            (due_at.into(), board.legal_moves(&game.grid).into());
        self.legal[lane] != 0
    }
}

impl<const N: usize> Lanes<Rulebook<N>> for Columns<N> {
    fn new(state: &State<N>, _: usize) -> Self {
        let (column, numbers) = (Column([[0; LANES]; N]), [0; LANES]);
        let mut columns = Self {
            layers: [column; 9],
            due: column,
            clock: numbers,
            due_at: numbers,
            legal: numbers,
            timers: [state.timers; LANES],
        };
        (0..LANES).for_each(|lane| columns.set(lane, state));
        columns
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&State<N>) -> R) -> R {
        read(&State {
            board: self.board(lane),
            timers: self.timers[lane],
            clock: self.clock[lane] as u8,
            due: self.due.get(lane),
            due_at: self.due_at[lane] as u8,
            legal: self.legal[lane] as u8,
        })
    }

    #[inline(always)]
    fn observe(&self, _: &Rulebook<N>, _: &Stage<N>, lane: usize, canvas: &mut impl Canvas) {
        let layer = |thing| self.layers[thing as usize].get(lane);
        draw(canvas, layer, &self.timers[lane], self.clock[lane] as u8);
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State<N>) {
        self.set_board(lane, &state.board);
        self.due.set(lane, state.due);
        (self.clock[lane], self.due_at[lane]) = (state.clock.into(), state.due_at.into());
        (self.legal[lane], self.timers[lane]) = (state.legal.into(), state.timers);
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &Rulebook<N>,
        level: impl Fn(usize) -> &'a Stage<N>,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        // A local copy shows the compiler that no store to a column can change it.
        let (rules, mut notes) = (game.clone(), [0; LANES]);
        for lane in 0..LANES {
            notes[lane] = u64::from(playing[lane]) << (actions[lane] % 4);
        }
        for (lane, note) in notes.iter_mut().enumerate() {
            *note = self.advance(&rules, lane, *note);
        }
        let mut rare = 0;
        for (lane, &note) in notes.iter().enumerate() {
            rare |= u64::from(note >= UNPLAYED) << lane;
        }
        for (lane, note) in notes.into_iter().enumerate() {
            let has = |bit| note as u8 & bit as u8 != 0;
            let unless_won = select_unpredictable(has(LOST), Status::Lost, Status::Playing);
            let status = select_unpredictable(has(WON), Status::Won, unless_won);
            outcomes.set(lane, Outcome::new(rules.rewards.of(has(WON), has(COLLECTED)), status));
            outcomes.legal[lane] = !has(ILLEGAL);
        }
        for lane in Bits([rare]).indices() {
            if notes[lane] & UNPLAYED != 0 {
                let mut state = self.with(lane, |state| *state);
                outcomes.set(lane, game.step(level(lane), &mut state, actions[lane], &mut ()));
                self.set(lane, &state);
            } else if !self.settle(game, lane) {
                outcomes.statuses[lane] = Status::Lost;
            }
        }
    }
}
