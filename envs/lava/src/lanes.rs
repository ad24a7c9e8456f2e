//! The rules for 64 states at once, in struct-of-arrays form.
//!
//! Each word of each plane is an array with one entry per lane. Walking, the fluids and the masks
//! are branchless loops over the lanes, which the compiler vectorises. Pushing a row of several
//! boxes would need an inner loop, so that rare case falls back to the scalar rules.

use std::array::from_fn;
use std::hint::select_unpredictable;

use bitgym_gym::{Action, Bits, Canvas, Game, Grid, LANES, Lanes, Outcome, Outcomes, Status};
use bitgym_gym::{lane_indices, lanes_where};

use crate::board::{Board, Entity, Timers};
use crate::game::{LoadedLevel, Rulebook};
use crate::observe::draw;
use crate::rules::{Countdown, State, count_down};

const LAYERS: usize = 9;

/// The fields of [`State`], by lane. The legal moves are widened to 64 bits, so that every vector
/// holds the same number of lanes.
#[repr(C, align(64))]
pub(crate) struct StateColumns<const N: usize> {
    planes: [[[u64; LANES]; N]; LAYERS],
    legal: [u64; LANES],
    /// Doors open early in an episode, so their fields are kept for each lane apart, and are only
    /// touched in the lanes of `with_doors`.
    countdowns: [Countdown<N>; LANES],
    timers: [Timers<N>; LANES],
    clock: [u8; LANES],
    with_doors: u64,
}

/// Flags that the vectorised stages set for a lane.
const WON: u64 = 1;
const LOST: u64 = 2;
const COLLECTED: u64 = 4;
const ILLEGAL: u64 = 8;
/// The move was made and did not end the game at once, so the fluids spread.
const FLOWS: u64 = 16;
/// The move pushes a row of boxes, so the scalar rules must make it.
const NEEDS_SCALAR_STEP: u64 = 32;
/// A row of boxes lies next to the player, so the scalar rules must find the legal moves.
const NEEDS_SCALAR_MASK: u64 = 64;

#[inline(always)]
fn flag(bit: u64, holds: bool) -> u64 {
    bit * u64::from(holds)
}

impl<const N: usize> StateColumns<N> {
    #[inline(always)]
    fn plane(&self, plane: usize, lane: usize) -> Bits<N> {
        Bits(from_fn(|word| self.planes[plane][word][lane]))
    }

    #[inline(always)]
    fn set_plane(&mut self, plane: usize, lane: usize, bits: Bits<N>) {
        for word in 0..N {
            self.planes[plane][word][lane] = bits.0[word];
        }
    }

    #[inline(always)]
    fn board(&self, lane: usize) -> Board<N> {
        Board {
            player: self.plane(Entity::Player as usize, lane),
            goals: self.plane(Entity::Goal as usize, lane),
            walls: self.plane(Entity::Wall as usize, lane),
            cracked: self.plane(Entity::Cracked as usize, lane),
            boxes: self.plane(Entity::Box as usize, lane),
            lava: self.plane(Entity::Lava as usize, lane),
            water: self.plane(Entity::Water as usize, lane),
            orbs: self.plane(Entity::Orb as usize, lane),
            doors: self.plane(Entity::Door as usize, lane),
        }
    }

    #[inline(always)]
    fn put(&mut self, lane: usize, entity: Entity, cells: Bits<N>) {
        self.set_plane(entity as usize, lane, cells);
    }

    /// The player's part of [`State::advance`], with masks in place of branches. `dir` is the
    /// action, or 4 and more for a lane that is not playing. Returns the lane's flags.
    #[inline(always)]
    fn walk(&mut self, grid: &Grid<N>, lane: usize, dir: u64) -> u64 {
        let mut board = self.board(lane);
        // A move that would cross the edge is illegal, so these are not used then.
        let ahead = grid.shift_inside(board.player, dir);
        let front = grid.shift_inside(ahead & board.boxes, dir);
        let (legal, row) = (self.legal[lane] >> (dir % 8) & 1 != 0, front.meets(board.boxes));
        let moves = legal & !row;
        let entered = ahead.when(moves);
        let collects = entered.meets(board.orbs);
        board.push(entered & board.boxes, front.when(moves));
        board.orbs -= entered;
        self.put(lane, Entity::Player, entered | board.player.when(!moves));
        self.put(lane, Entity::Box, board.boxes);
        self.put(lane, Entity::Lava, board.lava);
        self.put(lane, Entity::Water, board.water);
        self.put(lane, Entity::Orb, board.orbs);

        let (won, burns) = (board.wins_at(entered), entered.meets(board.lava));
        flag(WON, won)
            | flag(LOST, burns)
            | flag(COLLECTED, collects)
            | flag(ILLEGAL, !legal)
            | flag(FLOWS, moves & !won & !burns)
            | flag(NEEDS_SCALAR_STEP, legal & row)
    }

    #[inline(always)]
    fn flow(&mut self, grid: &Grid<N>, lane: usize, flows: bool) {
        let mut board = self.board(lane);
        board.flow_if(grid, flows);
        self.put(lane, Entity::Goal, board.goals);
        self.put(lane, Entity::Wall, board.walls);
        self.put(lane, Entity::Cracked, board.cracked);
        self.put(lane, Entity::Lava, board.lava);
        self.put(lane, Entity::Water, board.water);
    }

    /// Ticks the timers of a lane that has doors.
    #[inline(always)]
    fn count_down(&mut self, lane: usize) {
        let doors = self.plane(Entity::Door as usize, lane);
        let left = doors - count_down(&mut self.countdowns[lane], doors);
        self.put(lane, Entity::Door, left);
        self.clock[lane] += 1;
        self.with_doors ^= u64::from(left.is_empty()) << lane;
    }

    /// The fields of a lane's doors. Without a door they are constants, which stay in the cache.
    #[inline(always)]
    fn doors(&self, lane: usize) -> (&Countdown<N>, &Timers<N>) {
        let none = (const { &[Bits::EMPTY; 8] }, const { &[[0; 64]; N] });
        select_unpredictable(
            self.with_doors >> lane & 1 != 0,
            (&self.countdowns[lane], &self.timers[lane]),
            none,
        )
    }

    /// Finds the legal moves, and whether the game is lost.
    #[inline(always)]
    fn update_legal_moves(&mut self, grid: &Grid<N>, lane: usize, flows: bool) -> u64 {
        let board = self.board(lane);
        let (legal, row_ahead) = board.legal_past_one_box(grid);
        self.legal[lane] = select_unpredictable(flows, legal, self.legal[lane]);
        let lost = board.is_fatal() | (legal == 0) & !row_ahead;
        flag(LOST, flows & lost) | flag(NEEDS_SCALAR_MASK, flows & row_ahead)
    }

    /// Finds a lane's legal moves by the scalar rules, and returns whether there is one.
    #[inline(always)]
    fn update_legal_moves_scalar(&mut self, game: &Rulebook<N>, lane: usize) -> bool {
        self.legal[lane] = self.board(lane).legal_moves(&game.grid).into();
        self.legal[lane] != 0
    }
}

impl<const N: usize> Lanes<Rulebook<N>> for StateColumns<N> {
    const WORDS: Option<usize> = Some(N);

    fn new(state: &State<N>, _: usize) -> Self {
        let mut columns = Self {
            planes: [[[0; LANES]; N]; LAYERS],
            legal: [0; LANES],
            countdowns: [state.countdown; LANES],
            timers: [state.timers; LANES],
            clock: [0; LANES],
            with_doors: 0,
        };
        (0..LANES).for_each(|lane| columns.set(lane, state));
        columns
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&State<N>) -> R) -> R {
        read(&State {
            board: self.board(lane),
            timers: self.timers[lane],
            clock: self.clock[lane],
            countdown: self.countdowns[lane],
            legal: self.legal[lane] as u8,
        })
    }

    #[inline(always)]
    fn observe(&self, _: &Rulebook<N>, _: &LoadedLevel<N>, lane: usize, canvas: &mut impl Canvas) {
        let (countdown, timers) = self.doors(lane);
        draw(canvas, |i| self.plane(i, lane), |bit| countdown[bit], (timers, self.clock[lane]));
    }

    #[inline(always)]
    fn observe_rest(&self, lane: usize, canvas: &mut impl Canvas) {
        let countdown = *self.doors(lane).0;
        canvas.flags(countdown.len(), |bit| countdown[bit]);
    }

    #[inline(always)]
    fn packed(&self) -> Option<&[[u64; LANES]]> {
        Some(self.planes.as_flattened())
    }

    #[inline(always)]
    fn legal(&self, _: &Rulebook<N>, _: &LoadedLevel<N>, lane: usize, mask: &mut [u64]) {
        mask[0] = self.legal[lane];
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State<N>) {
        for (i, layer) in state.board.layers().into_iter().enumerate() {
            self.set_plane(i, lane, layer);
        }
        (self.countdowns[lane], self.clock[lane]) = (state.countdown, state.clock);
        self.with_doors =
            self.with_doors & !(1 << lane) | u64::from(state.board.doors.any()) << lane;
        (self.legal[lane], self.timers[lane]) = (state.legal.into(), state.timers);
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &Rulebook<N>,
        level: impl Fn(usize) -> &'a LoadedLevel<N>,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        // A local copy tells the compiler that stores to the columns cannot alias the rules.
        let (rules, mut flags) = (game.clone(), [0; LANES]);
        for lane in 0..LANES {
            flags[lane] = u64::from(actions[lane] | u16::from(!playing[lane]) << 2);
        }
        for (lane, flag) in flags.iter_mut().enumerate() {
            *flag = self.walk(&rules.grid, lane, *flag);
        }
        let mut flowing = 0;
        for (lane, flag) in flags.iter().enumerate() {
            self.flow(&rules.grid, lane, flag & FLOWS != 0);
            flowing |= ((flag / FLOWS) & 1) << lane;
        }
        for lane in lane_indices(flowing & self.with_doors) {
            self.count_down(lane);
        }
        for (lane, flag) in flags.iter_mut().enumerate() {
            *flag |= self.update_legal_moves(&rules.grid, lane, *flag & FLOWS != 0);
        }
        for (lane, flag) in flags.into_iter().enumerate() {
            let has = |bit| flag as u8 & bit as u8 != 0;
            let unless_won = select_unpredictable(has(LOST), Status::Lost, Status::Playing);
            let status = select_unpredictable(has(WON), Status::Won, unless_won);
            outcomes.set(lane, Outcome::new(rules.rewards.of(has(WON), has(COLLECTED)), status));
            outcomes.legal[lane] = !has(ILLEGAL);
        }
        for lane in lane_indices(lanes_where(|lane| flags[lane] as u8 >= NEEDS_SCALAR_STEP as u8)) {
            if flags[lane] & NEEDS_SCALAR_STEP != 0 {
                let mut state = self.with(lane, |state| *state);
                outcomes.set(lane, game.step(level(lane), &mut state, actions[lane], &mut ()));
                self.set(lane, &state);
            } else if !self.update_legal_moves_scalar(game, lane) {
                outcomes.statuses[lane] = Status::Lost;
            }
        }
    }
}
