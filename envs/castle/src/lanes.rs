//! The rules for 64 raids at once, in struct-of-arrays form.
//!
//! Walking, shots, the guards and hits are branchless loops over the lanes, which the compiler
//! vectorises. All that they need of a plan is the row and the column of its sight lines through
//! each mover. Few steps meet a key, a prisoner, a door or the exit, and the scalar rules make those.

use std::hint::select_unpredictable as select;

use bitgym_gym::{Action, Bits, Canvas, Dir, Game, LANES, Lanes, Outcome, Outcomes, Rng, Status};
use bitgym_gym::{Size, Sketch, lane_indices, lanes_where};

use crate::board::{LETTERS, MAX_GUARDS};
use crate::game::Rulebook;
use crate::lines::PackedCell;
use crate::observe::FullView;
use crate::rules::{DAMAGE, Effect, GUARD_POINTS, Guard, LoadedLevel, PROTECTION, RANGE, RELOAD};
use crate::rules::{SHOOT, SIGHT, State};
use crate::sparse::{CAPACITY, FIRST_SPARSE_PLANE, GUARDS, TARGETS};

/// Every field has 32 bits, as a line of the plan has, so that all vectors hold the same lanes.
type Column = [u32; LANES];

/// The loops take as long for one lane as for all, so a smaller block plays by the scalar rules.
const FEWEST_LANES: usize = 6;

#[repr(C, align(64))]
pub(crate) struct StateColumns<const N: usize> {
    /// A [`PackedCell`].
    player: Column,
    facing: Column,
    health: Column,
    reload: Column,
    protection: Column,
    effect: Column,
    step: Column,
    alive: Column,
    guard_points: Column,
    /// The generator of the patrols, at the first draw of this step.
    rng: [u64; LANES],
    guards: [GuardColumns; MAX_GUARDS],
    /// Copies of fields that only the scalar rules change: the held keys, the plane and the cell of
    /// each entry of the sparse list, the rows and then the columns of the plan, and two bitboards.
    held: Column,
    items: [[Column; 2]; CAPACITY],
    lines: [[u32; 2 * Size::MAX_SIDE]; LANES],
    walls: [Bits<N>; LANES],
    landmarks: [Bits<N>; LANES],
    /// The other fields. Those that change in every step are stale here.
    rest: Box<[State<N>]>,
    /// The most that any lane has had. Loops of these lengths are predictable.
    most_guards: usize,
    most_items: usize,
    /// The lanes that have more items than their list holds.
    partial: u64,
}

#[derive(Clone, Copy)]
struct GuardColumns {
    pos: Column,
    facing: Column,
    chase: Column,
}

/// A cell, and a direction from it along one of its sight lines.
#[derive(Clone, Copy)]
struct Ray {
    pos: u32,
    line: u32,
    /// Where the coordinate that changes lies in a [`PackedCell`], and what a step adds to it.
    shift: u32,
    sign: u32,
}

impl Ray {
    #[inline(always)]
    fn new(pos: u32, dir: u32, [row, column]: [u32; 2]) -> Self {
        let is_across = dir & 1 != 0;
        let sign = ((dir + 1) & 2).wrapping_sub(1);
        Self { pos, line: select(is_across, row, column), shift: select(is_across, 0, 8), sign }
    }

    #[inline(always)]
    fn at(self) -> u32 {
        self.pos >> self.shift & 0xff
    }

    #[inline(always)]
    fn after(self, steps: u32) -> u32 {
        self.pos.wrapping_add(self.sign.wrapping_mul(steps) << self.shift)
    }

    /// How many open cells lie ahead, up to `most`.
    #[inline(always)]
    fn clearance(self, most: u8) -> u32 {
        let (mut at, mut is_open, mut count) = (self.at(), 1, 0);
        for _ in 0..most {
            at = at.wrapping_add(self.sign);
            is_open &= self.line.unbounded_shr(at);
            count += is_open;
        }
        count
    }

    /// The steps to `other` if it lies ahead or here, and otherwise more than any board has.
    #[inline(always)]
    fn steps_to(self, other: u32) -> u32 {
        let apart =
            select(self.sign == 1, other.wrapping_sub(self.pos), self.pos.wrapping_sub(other));
        select(apart >> self.shift << self.shift == apart, apart >> self.shift, u32::MAX)
    }

    /// Whether the next `steps` cells are open. They must be from 1 to 31, and on the board.
    #[inline(always)]
    fn is_clear_for(self, steps: u32) -> bool {
        let first = select(self.sign == 1, self.at() + 1, self.at().wrapping_sub(steps));
        (!self.line).unbounded_shr(first).unbounded_shl(32u32.wrapping_sub(steps)) == 0
    }
}

/// A bit for each open direction, from the lines through `pos`.
#[inline(always)]
fn neighbours(pos: u32, [row, column]: [u32; 2]) -> u32 {
    let (x, y) = (pos & 0xff, pos >> 8);
    let before = |line: u32, at| (line << 1).unbounded_shr(at) & 1;
    let after = |line: u32, at| (line >> 1).unbounded_shr(at) & 1;
    before(column, y) | after(row, x) << 1 | after(column, y) << 2 | before(row, x) << 3
}

/// A uniform choice among the open `neighbours` other than back, or back in a dead end.
#[inline(always)]
fn patrol_direction(facing: u32, neighbours: u32, mut rng: Rng) -> u32 {
    // Two bits for each set of directions: how many it has, and the lowest of them.
    const COUNTS: u32 = 0x3ee9_e994;
    const LOWEST: u32 = 0x1213_1210;
    let onward = neighbours & !(1 << ((facing ^ 2) & 3));
    let mut left = select(onward == 0, neighbours, onward);
    let choice = rng.below_u32(COUNTS >> (2 * left) & 3);
    for skipped in 0..2 {
        left &= left.wrapping_sub(u32::from(choice > skipped));
    }
    LOWEST >> (2 * left) & 3
}

impl<const N: usize> StateColumns<N> {
    /// The rows and the columns through a cell of each lane.
    #[inline(always)]
    fn lines_through(&self, cells: &Column) -> [Column; 2] {
        let mut lines = [[0; LANES]; 2];
        for (lane, (own, cell)) in self.lines.iter().zip(cells).enumerate() {
            let [x, y, ..] = cell.to_le_bytes().map(|it| usize::from(it) % Size::MAX_SIDE);
            (lines[0][lane], lines[1][lane]) = (own[y], own[Size::MAX_SIDE + x]);
        }
        lines
    }

    /// Sets `moves` to 0 in each lane whose player walks at an item or the exit, and returns those.
    #[inline(always)]
    fn set_aside(&self, width: u32, actions: &Column, moves: &mut Column) -> u64 {
        let (mut ahead, mut index) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            ahead[lane] = Ray::new(self.player[lane], actions[lane], [0; 2]).after(1);
            // Off the board this is some other cell, for which the scalar rules are right too.
            index[lane] =
                ((ahead[lane] >> 8 & 31) * width + (ahead[lane] & 31)).min(64 * N as u32 - 1);
        }
        let mut finds = [0; LANES];
        for (lane, landmarks) in self.landmarks.iter().enumerate() {
            finds[lane] = (landmarks.0[index[lane] as usize / 64 % N] >> (index[lane] % 64)) as u32;
        }
        for lane in 0..LANES {
            finds[lane] &= moves[lane] & u32::from(actions[lane] < u32::from(SHOOT));
            moves[lane] ^= finds[lane];
        }
        lanes_where(|lane| finds[lane] != 0)
    }

    /// The player's walk or shot. Returns the lanes with a guard on the player's cell after it, as
    /// 1, and the points for the shot.
    #[inline(always)]
    fn act(&mut self, actions: &Column, moves: &Column) -> [Column; 2] {
        let [rows, columns] = self.lines_through(&self.player);
        // Each shot's end, as its length and then the number of the guard that it hits, if any.
        let (mut ends, mut touched, mut points) = ([0; LANES], [0; LANES], [0; LANES]);
        for lane in 0..LANES {
            let walks = (moves[lane] != 0) & (actions[lane] < u32::from(SHOOT));
            self.facing[lane] = select(walks, actions[lane], self.facing[lane]);
            let ray = Ray::new(self.player[lane], self.facing[lane], [rows[lane], columns[lane]]);
            let range = ray.clearance(RANGE);
            self.player[lane] = select(walks & (range > 0), ray.after(1), ray.pos);
            ends[lane] = range << 8 | 0xff;
        }
        for (number, guard) in (0..).zip(&self.guards[..self.most_guards]) {
            for lane in 0..LANES {
                let steps = Ray::new(self.player[lane], self.facing[lane], [0; 2])
                    .steps_to(guard.pos[lane]);
                let steps = select(self.alive[lane] >> number & 1 != 0, steps.min(0xff), 0xff);
                touched[lane] |= u32::from(steps == 0);
                ends[lane] = select(steps == 0, ends[lane], ends[lane].min(steps << 8 | number));
            }
        }
        let [nothing, refused, shot] =
            [Effect::None, Effect::Refused, Effect::Shot(0)].map(Effect::code);
        for lane in 0..LANES {
            let (reload, effect) = (self.reload[lane], self.effect[lane]);
            let fires = (moves[lane] != 0) & (actions[lane] == u32::from(SHOOT)) & (reload == 0);
            let stays =
                (moves[lane] == 0) | (actions[lane] >= u32::from(SHOOT)) & (effect == refused);
            self.effect[lane] =
                select(fires, shot + (ends[lane] >> 8), select(stays, effect, nothing));
            self.reload[lane] = select(fires, RELOAD.into(), reload.saturating_sub(moves[lane]));
            let hit = u32::from(fires).unbounded_shl(ends[lane] & 0xff);
            self.alive[lane] &= !hit;
            points[lane] = select(hit != 0, GUARD_POINTS, 0);
            self.guard_points[lane] += points[lane];
        }
        [touched, points]
    }

    /// One guard looks and moves, in the lanes where `moves` is 1.
    #[inline(always)]
    fn move_guard(&mut self, number: usize, moves: &Column, touched: &mut Column) {
        let [rows, columns] = self.lines_through(&self.guards[number].pos);
        let (guard, mut turns) = (&mut self.guards[number], [0; LANES]);
        for lane in 0..LANES {
            let rng = Rng::from_state(self.rng[lane]).skipping(number);
            let neighbours = neighbours(guard.pos[lane], [rows[lane], columns[lane]]);
            turns[lane] = select(
                neighbours == 0,
                u32::MAX,
                patrol_direction(guard.facing[lane], neighbours, rng),
            );
        }
        for lane in 0..LANES {
            let (player, step) = (self.player[lane], self.step[lane]);
            let acts = moves[lane] & self.alive[lane] >> number != 0;
            let ray = Ray::new(guard.pos[lane], guard.facing[lane], [rows[lane], columns[lane]]);
            let steps = ray.steps_to(player);
            let sees = acts & (steps.wrapping_sub(1) < SIGHT.into()) & ray.is_clear_for(steps);
            let chase = select(sees, steps, guard.chase[lane]);
            let chases = acts & (chase > 0) & (step % 4 != 3);
            let patrols = acts & (chase == 0) & (step % 2 == 1) & (turns[lane] != u32::MAX);
            guard.chase[lane] = chase - u32::from(chases);
            guard.facing[lane] = select(patrols, turns[lane], guard.facing[lane]);
            let next = Ray::new(ray.pos, guard.facing[lane], [0; 2]).after(1);
            guard.pos[lane] = select(chases | patrols, next, ray.pos);
            touched[lane] |= u32::from(acts & (guard.pos[lane] == player));
        }
    }

    /// Steps the lanes that are playing, and returns those that it leaves to the scalar rules.
    #[inline(always)]
    fn step_columns(
        &mut self,
        game: &Rulebook<N, FullView>,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) -> u64 {
        let (mut wanted, mut moves, mut guards_move) = ([0; LANES], [0; LANES], [0; LANES]);
        for lane in 0..LANES {
            (wanted[lane], moves[lane]) = (actions[lane].into(), playing[lane].into());
        }
        let aside = self.set_aside(game.grid.size().width as u32, &wanted, &mut moves);
        let [mut touched, points] = self.act(&wanted, &moves);
        for lane in 0..LANES {
            // A fatal hit ends the episode before the guards move.
            let is_frail = (self.protection[lane] == 0) & (self.health[lane] <= DAMAGE.into());
            guards_move[lane] = moves[lane] & !(touched[lane] & u32::from(is_frail));
        }
        for number in 0..self.most_guards.min(MAX_GUARDS) {
            self.move_guard(number, &guards_move, &mut touched);
        }
        for lane in 0..LANES {
            let (health, protection) = (self.health[lane], self.protection[lane]);
            let is_hit = (touched[lane] & moves[lane] != 0) & (protection == 0);
            self.health[lane] = health.saturating_sub(select(is_hit, DAMAGE.into(), 0));
            self.protection[lane] =
                select(is_hit, PROTECTION.into(), protection.saturating_sub(moves[lane]));
            self.step[lane] += moves[lane];
            let status = select(self.health[lane] == 0, Status::Lost, Status::Playing);
            outcomes.set(lane, Outcome::new(game.reward(0, points[lane]), status));
            let next = Rng::from_state(self.rng[lane]).skipping(MAX_GUARDS).state();
            self.rng[lane] = select(moves[lane] != 0, next, self.rng[lane]);
        }
        aside
    }

    #[inline(always)]
    fn guard(&self, number: usize, lane: usize) -> Guard {
        let GuardColumns { pos, facing, chase } = &self.guards[number];
        let (pos, facing) = (PackedCell(pos[lane] as u16), Dir::from_index(facing[lane] as usize));
        Guard { pos, facing, chase: chase[lane] as u8 }
    }

    /// Copies the columns of a lane into its state.
    #[inline(always)]
    fn read(&self, lane: usize, state: &mut State<N>) {
        state.player = PackedCell(self.player[lane] as u16);
        state.facing = Dir::from_index(self.facing[lane] as usize);
        (state.health, state.reload) = (self.health[lane] as u8, self.reload[lane] as u8);
        state.protection = self.protection[lane] as u8;
        state.effect = Effect::from_code(self.effect[lane]);
        (state.step, state.guard_points) = (self.step[lane], self.guard_points[lane]);
        state.alive = self.alive[lane] as u16;
        for (number, _) in state.guard_slots() {
            state.guards[number] = self.guard(number, lane);
        }
    }
}

impl<const N: usize> Lanes<Rulebook<N, FullView>> for StateColumns<N> {
    fn new(state: &State<N>, count: usize) -> Self {
        let column = [0; LANES];
        let mut columns = Self {
            player: column,
            facing: column,
            health: column,
            reload: column,
            protection: column,
            effect: column,
            step: column,
            alive: column,
            guard_points: column,
            rng: [0; LANES],
            guards: [GuardColumns { pos: column, facing: column, chase: column }; MAX_GUARDS],
            rest: vec![*state; count].into(),
            most_guards: 0,
            most_items: 0,
            partial: 0,
            held: column,
            items: [[column; 2]; CAPACITY],
            lines: [[0; _]; LANES],
            walls: [Bits::EMPTY; LANES],
            landmarks: [Bits::EMPTY; LANES],
        };
        (0..count).for_each(|lane| columns.set(lane, state));
        columns
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&State<N>) -> R) -> R {
        let mut state = self.rest[lane];
        self.read(lane, &mut state);
        read(&state)
    }

    #[inline(always)]
    fn score(&self, _: &Rulebook<N, FullView>, lane: usize) -> Option<i64> {
        Some((self.rest[lane].points + self.guard_points[lane]).into())
    }

    #[inline(always)]
    fn legal(
        &self,
        _: &Rulebook<N, FullView>,
        _: &Box<LoadedLevel<N>>,
        _: usize,
        mask: &mut [u64],
    ) {
        mask[0] = (1 << Rulebook::<N, FullView>::ACTIONS) - 1;
    }

    #[inline(always)]
    fn sketch(&self, game: &Rulebook<N, FullView>, sketch: &mut Sketch<'_>) -> bool {
        if self.partial != 0 {
            return false;
        }
        let width = game.grid.size().width as u32;
        let index = |pos: u32| (pos >> 8) * width + (pos & 0xff);
        sketch.mark(
            0,
            #[inline(always)]
            |lane| (true, 0, index(self.player[lane])),
        );
        for [planes, cells] in &self.items[..self.most_items] {
            sketch.mark(
                FIRST_SPARSE_PLANE,
                #[inline(always)]
                |lane| (true, planes[lane], cells[lane]),
            );
        }
        for (number, GuardColumns { pos, facing, chase }) in
            (0..).zip(&self.guards[..self.most_guards])
        {
            let is_alive = |lane: usize| self.alive[lane] >> number & 1 != 0;
            sketch.mark(
                FIRST_SPARSE_PLANE + GUARDS,
                #[inline(always)]
                |lane| (is_alive(lane), facing[lane], index(pos[lane])),
            );
            sketch.mark(
                FIRST_SPARSE_PLANE + TARGETS,
                #[inline(always)]
                |lane| {
                    let target = Ray::new(pos[lane], facing[lane], [0; 2]).after(chase[lane]);
                    (is_alive(lane) & (chase[lane] > 0), 0, index(target))
                },
            );
        }
        // Signed integers convert to floats faster.
        let float = |count: u32| count as i32 as f32;
        for letter in 0..LETTERS {
            sketch.feature(
                #[inline(always)]
                |lane| float(self.held[lane] >> letter & 1),
            );
        }
        for dir in 0..4 {
            sketch.feature(
                #[inline(always)]
                |lane| float((self.facing[lane] == dir).into()),
            );
        }
        for counts in [&self.health, &self.reload, &self.protection] {
            sketch.feature(
                #[inline(always)]
                |lane| float(counts[lane]),
            );
        }
        sketch.feature(
            #[inline(always)]
            |lane| float(self.step[lane] % 4),
        );
        true
    }

    #[inline(always)]
    fn observe_rest(&self, lane: usize, canvas: &mut impl Canvas) {
        canvas.blank(1, 1);
        canvas.flag(self.walls[lane]);
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State<N>) {
        (self.player[lane], self.facing[lane]) = (state.player.0.into(), state.facing as u32);
        (self.health[lane], self.reload[lane]) = (state.health.into(), state.reload.into());
        (self.protection[lane], self.effect[lane]) = (state.protection.into(), state.effect.code());
        (self.step[lane], self.guard_points[lane]) = (state.step, state.guard_points);
        self.alive[lane] = state.alive.into();
        self.rng[lane] = Rng::new(state.seed).skipping(state.step as usize * MAX_GUARDS).state();
        for (number, _) in state.guard_slots() {
            let (Guard { pos, facing, chase }, own) =
                (state.guards[number], &mut self.guards[number]);
            (own.pos[lane], own.facing[lane], own.chase[lane]) =
                (pos.0.into(), facing as u32, chase.into());
            self.most_guards = self.most_guards.max(number + 1);
        }
        self.most_items = self.most_items.max(state.sparse.len());
        self.partial = self.partial & !(1 << lane) | u64::from(state.sparse.is_partial) << lane;
        for ([planes, cells], (plane, cell)) in self.items.iter_mut().zip(state.sparse.list) {
            (planes[lane], cells[lane]) = (plane.into(), cell.into());
        }
        let (rows, columns) = self.lines[lane].split_at_mut(Size::MAX_SIDE);
        rows.copy_from_slice(&state.lines.rows);
        columns.copy_from_slice(&state.lines.columns);
        (self.walls[lane], self.landmarks[lane]) = (state.walls, state.landmarks);
        (self.held[lane], self.rest[lane]) = (state.held.into(), *state);
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &Rulebook<N, FullView>,
        level: impl Fn(usize) -> &'a Box<LoadedLevel<N>>,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        let aside = match self.rest.len() {
            ..FEWEST_LANES => lanes_where(|lane| playing[lane]),
            _ => self.step_columns(game, actions, playing, outcomes),
        };
        for lane in lane_indices(aside) {
            let mut state = self.with(lane, |state| *state);
            outcomes.set(lane, game.step(level(lane), &mut state, actions[lane], &mut ()));
            self.set(lane, &state);
        }
    }
}
