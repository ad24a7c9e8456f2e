//! The rules of one move.

use std::hint::select_unpredictable;

use bitgym_gym::{Bits, Cell, Dir, Grid, Sink, Size, Status};
use serde::Serialize;

use crate::board::{Board, Puzzle, Timers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct State<const N: usize> {
    pub board: Board<N>,
    /// The doors' initial timers. They never change, but a copy here saves observations a cache
    /// miss on the level.
    pub timers: Timers<N>,
    /// The number of moves made while a door remained. It stops when the last door opens, so that
    /// equal positions have equal states.
    pub clock: u8,
    /// The moves until each door opens, bit-sliced: bitboard `i` holds bit `i` of every count.
    pub countdown: Countdown<N>,
    /// One bit per legal direction. Every move computes it anyway, to detect being stuck.
    pub legal: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Moved { to: Cell, dir: Dir },
    Pushed { to: Cell },
    Smothered { at: Cell },
    Collected { at: Cell },
    Hardened { at: Cell },
    DoorOpened { at: Cell },
    Won,
    Lost { cause: Loss },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Loss {
    Burned,
    Buried,
    NoGoal,
    OrbWalledIn,
    Stuck,
}

impl Loss {
    pub(crate) fn explain(self) -> &'static str {
        match self {
            Self::Burned => "caught by the lava",
            Self::Buried => "buried in a new wall",
            Self::NoGoal => "no goal is left",
            Self::OrbWalledIn => "an orb is walled in",
            Self::Stuck => "no move is left",
        }
    }
}

/// Emits an event for each of `cells`, unless the sink discards events.
#[inline(always)]
fn emit_each<const N: usize, S: Sink<Event>>(
    events: &mut S,
    grid: &Grid<N>,
    cells: Bits<N>,
    event: impl Fn(Cell) -> Event,
) {
    if S::LISTENS {
        grid.cells(cells).for_each(|cell| events.emit(event(cell)));
    }
}

impl<const N: usize> Board<N> {
    /// The first cell without a box, going from `from` in `dir`. Empty if that is off the board.
    #[inline(always)]
    pub(crate) fn past_boxes(&self, grid: &Grid<N>, mut from: Bits<N>, dir: Dir) -> Bits<N> {
        while from.meets(self.boxes) {
            from = grid.shift(from, dir);
        }
        from
    }

    /// A bit for each direction in which the first cell without a box can be entered.
    #[inline(always)]
    pub(crate) fn legal_moves(&self, grid: &Grid<N>) -> u8 {
        match self.legal_past_one_box(grid) {
            (legal, false) => legal as u8,
            _ => self.legal_past_rows(grid),
        }
    }

    /// The legal moves, without branches. The second value is true if a row of boxes lies next to
    /// the player, in which case the moves may be incomplete.
    #[inline(always)]
    pub(crate) fn legal_past_one_box(&self, grid: &Grid<N>) -> (u64, bool) {
        // The directions are spelt out, since a loop that is not unrolled is not vectorised.
        let ([up, right, down, left], boxes) = (grid.shifts(self.player), self.boxes);
        let [far_up, ..] = grid.shifts(up & boxes);
        let [_, far_right, ..] = grid.shifts(right & boxes);
        let [.., far_down, _] = grid.shifts(down & boxes);
        let [.., far_left] = grid.shifts(left & boxes);
        let free = grid.all() - self.solid() - boxes;
        let legal = u64::from((up | far_up).meets(free))
            | u64::from((right | far_right).meets(free)) << 1
            | u64::from((down | far_down).meets(free)) << 2
            | u64::from((left | far_left).meets(free)) << 3;
        (legal, (far_up | far_right | far_down | far_left).meets(boxes))
    }

    #[cold]
    fn legal_past_rows(&self, grid: &Grid<N>) -> u8 {
        let landing = |dir| self.past_boxes(grid, grid.shift(self.player, dir), dir) - self.solid();
        Dir::ALL.into_iter().map(|dir| u8::from(landing(dir).any()) << dir as u8).sum()
    }

    /// Shifts the row of boxes that starts at `first` so that it ends at `front`. Only its two ends
    /// change.
    #[inline(always)]
    pub(crate) fn push(&mut self, first: Bits<N>, front: Bits<N>) {
        self.boxes ^= first | front;
        self.lava -= front;
        self.water -= front;
    }

    /// Spreads the water, then the lava. Returns the new walls.
    #[inline(always)]
    pub(crate) fn flow(&mut self, grid: &Grid<N>) -> Bits<N> {
        self.flow_if(grid, true)
    }

    /// Does [`flow`](Self::flow) if `flows` is true, without a branch.
    #[inline(always)]
    pub(crate) fn flow_if(&mut self, grid: &Grid<N>, flows: bool) -> Bits<N> {
        let open = (grid.all() - (self.walls | self.boxes | self.doors)).when(flows);
        let wet = grid.beside(self.water) & open;
        let quenched = wet & self.lava;
        let (water, lava) = ((self.water | wet) - quenched, self.lava - quenched);
        let hot = grid.beside(lava) & open;
        let hardened = quenched | hot & water;
        self.water = water - hardened;
        self.lava = (lava | hot) - hardened;
        self.walls |= hardened;
        self.cracked -= hardened;
        self.goals -= hardened;
        hardened
    }

    /// Whether the level can no longer be won, wherever the player is.
    #[inline(always)]
    pub(crate) fn is_unwinnable(&self) -> bool {
        self.goals.is_empty() | self.orbs.meets(self.walls)
    }

    /// Whether the player has lost in any way other than being stuck.
    #[inline(always)]
    pub(crate) fn is_fatal(&self) -> bool {
        self.player.meets(self.lava | self.walls) | self.is_unwinnable()
    }

    /// Whether stepping on one of `cells` wins.
    #[inline(always)]
    pub(crate) fn wins_at(&self, cells: Bits<N>) -> bool {
        self.orbs.is_empty() & (cells - self.lava).meets(self.goals)
    }
}

/// The moves that each door has left.
#[inline(always)]
pub(crate) fn moves_left<const N: usize>(timers: &Timers<N>, clock: u8) -> Timers<N> {
    let mut left = [[0; 64]; N];
    for (left, timer) in left.as_flattened_mut().iter_mut().zip(timers.as_flattened()) {
        *left = timer.saturating_sub(clock);
    }
    left
}

pub(crate) type Countdown<const N: usize> = [Bits<N>; 8];

/// Subtracts 1 from the bit-sliced count of each of `doors`, and returns those that reach 0.
#[inline(always)]
pub(crate) fn count_down<const N: usize>(countdown: &mut Countdown<N>, doors: Bits<N>) -> Bits<N> {
    let (mut borrowing, mut done) = (doors, doors);
    for bit in countdown {
        *bit ^= borrowing;
        borrowing &= *bit;
        done -= *bit;
    }
    done
}

impl<const N: usize> State<N> {
    /// The state with this board, `clock` moves after the start of `puzzle`.
    pub(crate) fn new(grid: &Grid<N>, puzzle: &Puzzle<N>, board: Board<N>, clock: u8) -> Self {
        let mut countdown = [Bits::EMPTY; 8];
        for door in puzzle.board.doors.indices() {
            let left = puzzle.timer(door).saturating_sub(clock);
            Bits([left.into()]).indices().for_each(|bit| countdown[bit].insert(door));
        }
        let board = Board { doors: Bits::union(countdown), ..board };
        Self { board, timers: puzzle.timers, clock, countdown, legal: board.legal_moves(grid) }
    }

    /// The position as a level of its own.
    pub(crate) fn as_puzzle(&self, size: Size) -> Puzzle<N> {
        Puzzle { board: self.board, timers: moves_left(&self.timers, self.clock), size }
    }

    #[inline(always)]
    pub(crate) fn allows(&self, dir: Dir) -> bool {
        self.legal >> dir as u8 & 1 != 0
    }

    /// Makes a move, which must be [legal](Self::allows).
    #[inline(always)]
    pub(crate) fn advance<S: Sink<Event>>(
        &mut self,
        grid: &Grid<N>,
        dir: Dir,
        events: &mut S,
    ) -> Status {
        let board = &mut self.board;
        let player = grid.shift(board.player, dir);
        emit_each(events, grid, player, |to| Event::Moved { to, dir });
        if player.meets(board.boxes) {
            let front = board.past_boxes(grid, player, dir);
            emit_each(events, grid, front, |to| Event::Pushed { to });
            let smothered = front & (board.lava | board.water);
            emit_each(events, grid, smothered, |at| Event::Smothered { at });
            board.push(player, front);
        }
        emit_each(events, grid, player & board.orbs, |at| Event::Collected { at });
        board.player = player;
        board.orbs -= player;

        let won = board.wins_at(player);
        let status = if won | player.meets(board.lava) {
            select_unpredictable(won, Status::Won, Status::Lost)
        } else {
            emit_each(events, grid, board.flow(grid), |at| Event::Hardened { at });
            if board.doors.any() {
                let opened = count_down(&mut self.countdown, board.doors);
                emit_each(events, grid, opened, |at| Event::DoorOpened { at });
                board.doors -= opened;
                self.clock += 1;
            }
            self.legal = board.legal_moves(grid);
            let lost = board.is_fatal() | (self.legal == 0);
            select_unpredictable(lost, Status::Lost, Status::Playing)
        };
        if S::LISTENS && status.is_over() {
            events.emit(
                self.loss().filter(|_| !won).map_or(Event::Won, |cause| Event::Lost { cause }),
            );
        }
        status
    }

    /// Why the game is lost, if it is.
    pub(crate) fn loss(&self) -> Option<Loss> {
        let board = &self.board;
        let causes = [
            (Loss::Burned, board.player.meets(board.lava)),
            (Loss::Buried, board.player.meets(board.walls)),
            (Loss::NoGoal, board.goals.is_empty()),
            (Loss::OrbWalledIn, board.orbs.meets(board.walls)),
            (Loss::Stuck, self.legal == 0),
        ];
        causes.into_iter().find_map(|(loss, holds)| holds.then_some(loss))
    }
}
