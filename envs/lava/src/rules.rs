//! One move.

use std::hint::select_unpredictable;

use bitgym_gym::{Bits, Cell, Dir, Grid, Sink, Status};
use serde::Serialize;

use crate::board::{Board, Plan};

/// All that changes in play.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct State<const N: usize> {
    pub board: Board<N>,
    /// The moves that the doors have counted. It stops when the last door goes, so that a position
    /// has one state however it was reached.
    pub clock: u8,
    /// The clock at which the next door goes, or `NEVER`. Until then the timers are not read.
    next_door: u16,
    /// A bit for each legal direction. Every move has to work this out, to see if it has lost.
    pub legal: u8,
}

const NEVER: u16 = u16::MAX;

/// Something that a move does.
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

/// Why a game is lost.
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

/// Reports an event for each of `cells`, if anything listens.
#[inline(always)]
fn tell<const N: usize, S: Sink<Event>>(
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

    #[inline(always)]
    pub(crate) fn legal_moves(&self, grid: &Grid<N>) -> u8 {
        let (solid, mut legal) = (self.solid(), 0);
        let mut ahead = grid.shifts(self.player);
        if (ahead[0] | ahead[1] | ahead[2] | ahead[3]).meets(self.boxes) {
            // One box is passed without a branch, since which side it is on cannot be predicted.
            for (ahead, dir) in ahead.iter_mut().zip(Dir::ALL) {
                let next = (*ahead - self.boxes) | grid.shifts(*ahead & self.boxes)[dir as usize];
                *ahead = self.past_boxes(grid, next, dir);
            }
        }
        for (i, ahead) in ahead.into_iter().enumerate() {
            legal |= u8::from((ahead - solid).any()) << i;
        }
        legal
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
        let dams = self.walls | self.boxes | self.doors;
        let wet = grid.beside(self.water) - dams;
        let quenched = wet & self.lava;
        let (water, lava) = ((self.water | wet) - quenched, self.lava - quenched);
        let hot = grid.beside(lava) - dams;
        let hardened = quenched | hot & water;
        self.water = water - hardened;
        self.lava = (lava | hot) - hardened;
        self.walls |= hardened;
        self.cracked -= hardened;
        self.goals -= hardened;
        hardened
    }

    /// Whether no play can finish the level any more, wherever the player is.
    #[inline(always)]
    pub(crate) fn is_ruined(&self) -> bool {
        self.goals.is_empty() | self.orbs.meets(self.walls)
    }

    /// Whether one of `cells` would be a win to step on.
    #[inline(always)]
    pub(crate) fn wins_at(&self, cells: Bits<N>) -> bool {
        self.orbs.is_empty() & (cells - self.lava).meets(self.goals)
    }
}

impl<const N: usize> State<N> {
    /// The state with this board, after the doors of `plan` have counted `clock` moves.
    pub(crate) fn new(grid: &Grid<N>, plan: &Plan<N>, board: Board<N>, clock: u8) -> Self {
        let board = Board { doors: plan.board.doors, ..board };
        let mut state = Self { board, clock, next_door: NEVER, legal: 0 };
        state.open_doors(plan);
        state.legal = state.board.legal_moves(grid);
        state
    }

    /// Removes the doors whose time is up, and returns them.
    #[inline(always)]
    fn open_doors(&mut self, plan: &Plan<N>) -> Bits<N> {
        let mut opened = Bits::EMPTY;
        self.next_door = NEVER;
        for door in self.board.doors.indices() {
            let (timer, due) = (plan.timer(door), plan.timer(door) <= self.clock);
            opened |= Bits::single(door).when(due);
            self.next_door = self.next_door.min(select_unpredictable(due, NEVER, timer.into()));
        }
        self.board.doors -= opened;
        opened
    }

    /// The position as a level of its own: each door's timer is the moves that it has left.
    #[inline(always)]
    pub(crate) fn as_plan(&self, plan: &Plan<N>) -> Plan<N> {
        let mut timers = plan.timers;
        for timer in timers.as_flattened_mut() {
            *timer = timer.saturating_sub(self.clock);
        }
        Plan { board: self.board, timers, size: plan.size }
    }

    #[inline(always)]
    pub(crate) fn allows(&self, dir: Dir) -> bool {
        self.legal >> dir as u8 & 1 != 0
    }

    /// Makes a move that [`allows`](Self::allows) has passed.
    #[inline(always)]
    pub(crate) fn advance<S: Sink<Event>>(
        &mut self,
        grid: &Grid<N>,
        plan: &Plan<N>,
        dir: Dir,
        events: &mut S,
    ) -> Status {
        let board = &mut self.board;
        let player = grid.shift(board.player, dir);
        tell(events, grid, player, |to| Event::Moved { to, dir });
        if player.meets(board.boxes) {
            let front = board.past_boxes(grid, player, dir);
            tell(events, grid, front, |to| Event::Pushed { to });
            tell(events, grid, front & (board.lava | board.water), |at| Event::Smothered { at });
            board.push(player, front);
        }
        tell(events, grid, player & board.orbs, |at| Event::Collected { at });
        board.player = player;
        board.orbs -= player;

        let won = board.wins_at(player);
        let status = if won | player.meets(board.lava) {
            select_unpredictable(won, Status::Won, Status::Lost)
        } else {
            tell(events, grid, board.flow(grid), |at| Event::Hardened { at });
            self.clock += u8::from(self.next_door != NEVER);
            if u16::from(self.clock) == self.next_door {
                tell(events, grid, self.open_doors(plan), |at| Event::DoorOpened { at });
            }
            let board = &self.board;
            self.legal = board.legal_moves(grid);
            let dead = player.meets(board.lava | board.walls);
            let lost = dead | board.is_ruined() | (self.legal == 0);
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
