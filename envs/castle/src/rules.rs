//! The rules of one step.

use std::hint::select_unpredictable;

use bitgym_gym::{Action, Bits, Cell, Dir, Grid, Rng, Sink, Size, Status};
use serde::Serialize;

use crate::board::{FloorPlan, LETTERS, MAX_GUARDS, key_name};
use crate::lines::{PackedCell, SightLines};
use crate::sparse::{DOORS, KEYS, PRISONERS, SparseCells};

pub(crate) const SHOOT: Action = 4;
pub(crate) const WAIT: Action = 5;

pub(crate) const HEALTH: u8 = 100;
pub(crate) const DAMAGE: u8 = 20;
/// The number of steps after a hit in which the player takes no damage.
pub(crate) const PROTECTION: u8 = 6;
/// The number of steps after a shot in which the shoot action only waits.
pub(crate) const RELOAD: u8 = 2;
pub(crate) const RANGE: u8 = 5;
pub(crate) const SIGHT: u8 = 7;

const KEY_POINTS: u32 = 250;
const PRISONER_POINTS: u32 = 500;
pub(crate) const GUARD_POINTS: u32 = 150;
const EXIT_POINTS: u32 = 1000;
const POINTS_FOR_HEALTH: u32 = 5;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Walked { from: Cell, to: Cell },
    Bumped { facing: Dir },
    DoorLocked { cell: Cell, key: char, message: String },
    DoorOpened { cell: Cell, key: char },
    KeyTaken { cell: Cell, key: char },
    PrisonerFreed { cell: Cell, left: usize },
    ExitLocked { cell: Cell, prisoners: usize, message: String },
    Shot { from: Cell, to: Cell, guard: Option<usize> },
    Sighted { guard: usize, cell: Cell },
    Hit { cell: Cell, health: u8 },
    Won,
    Lost,
}

/// An effect of the player's last action that only the scene and the message show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    None,
    /// The player bumped into a locked door or the locked exit. This lasts while the player waits.
    Refused,
    /// The player fired a shot that flew this many cells.
    Shot(u8),
}

impl Effect {
    /// Its number in a snapshot and in a column.
    #[inline(always)]
    pub(crate) fn code(self) -> u32 {
        match self {
            Self::None => 0,
            Self::Refused => 1,
            Self::Shot(length) => 2 + u32::from(length),
        }
    }

    #[inline(always)]
    pub(crate) fn from_code(code: u32) -> Self {
        match code {
            0 => Self::None,
            1 => Self::Refused,
            shot => Self::Shot(shot as u8 - 2),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Guard {
    pub pos: PackedCell,
    pub facing: Dir,
    /// The distance to where it last saw the player, or 0 on patrol. A guard only sees straight
    /// ahead and doors never shut, so the target is always straight ahead.
    pub chase: u8,
}

impl Guard {
    #[inline(always)]
    pub(crate) fn target(self) -> PackedCell {
        self.pos.ahead(self.facing, self.chase)
    }
}

/// The state includes the walls, so that a step has no cache miss on the level. `repr(C)` keeps the
/// fields in this order, in which a step touches few cache lines.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct State<const N: usize> {
    pub lines: SightLines,
    pub sparse: SparseCells,
    /// One bit for each letter whose key the player holds.
    pub held: u8,
    pub walls: Bits<N>,
    /// The exit, and the items that are left.
    pub landmarks: Bits<N>,
    pub seed: u64,
    pub step: u32,
    /// The points for everything except shooting guards.
    pub points: u32,
    pub guard_points: u32,
    pub exit: PackedCell,
    pub player: PackedCell,
    pub facing: Dir,
    pub health: u8,
    pub reload: u8,
    pub protection: u8,
    pub effect: Effect,
    guard_count: u8,
    /// A bit for each guard that has not been shot.
    pub alive: u16,
    /// The guards, in the plan's reading order. The entry of a guard that was shot is meaningless.
    pub guards: [Guard; MAX_GUARDS],
    pub prisoners: Bits<N>,
    pub keys: Bits<N>,
    /// The doors that are still shut.
    pub doors: Bits<N>,
    /// The low and the high bit of the letter of each key and door.
    letters: [Bits<N>; 2],
}

/// A plan that the prover has accepted, with its first state precomputed.
pub(crate) struct LoadedLevel<const N: usize> {
    pub start: State<N>,
    pub size: Size,
}

/// For each facing and set of open directions: the directions that a patrol chooses from, and their
/// count in the last byte. A patrol turns back only in a dead end, so there are at most three.
static CHOICES: [[[u8; 4]; 16]; 4] = {
    let (mut table, mut i) = ([[[0; 4]; 16]; 4], 0);
    while i < 256 {
        let (facing, neighbours, dir) = (i / 64, i / 4 % 16, i % 4);
        let row = &mut table[facing][neighbours];
        if neighbours >> dir & 1 != 0 && (dir != facing ^ 2 || neighbours == 1 << dir) {
            row[row[3] as usize] = dir as u8;
            row[3] += 1;
        }
        i += 1;
    }
    table
};

impl<const N: usize> State<N> {
    /// The start of a plan that the prover accepts.
    pub(crate) fn new(grid: &Grid<N>, plan: &FloorPlan<N>) -> Self {
        let lines = SightLines::new(grid, plan.floor(grid));
        let pos = |bits| grid.cells(bits).next().map(PackedCell::of).unwrap_or_default();
        let lettered =
            |letters: [usize; 2]| Bits::union(letters.map(|i| plan.keys[i] | plan.doors[i]));
        let mut guards =
            [Guard { pos: PackedCell::default(), facing: Dir::Up, chase: 0 }; MAX_GUARDS];
        for (guard, cell) in guards.iter_mut().zip(grid.cells(plan.guards)) {
            guard.pos = PackedCell::of(cell);
            guard.facing = Dir::from_index(lines.neighbours(guard.pos).trailing_zeros() as usize);
        }
        let state = Self {
            sparse: SparseCells::default(),
            walls: plan.walls,
            landmarks: plan.exit
                | plan.prisoners
                | Bits::union(plan.keys)
                | Bits::union(plan.doors),
            prisoners: plan.prisoners,
            keys: Bits::union(plan.keys),
            doors: Bits::union(plan.doors),
            letters: [lettered([1, 3]), lettered([2, 3])],
            lines,
            guards,
            guard_count: plan.guards.count() as u8,
            alive: ((1u32 << plan.guards.count()) - 1) as u16,
            exit: pos(plan.exit),
            player: pos(plan.entrance),
            facing: Dir::Right,
            held: 0,
            health: HEALTH,
            reload: 0,
            protection: 0,
            effect: Effect::None,
            step: 0,
            points: 0,
            guard_points: 0,
            seed: 0,
        };
        let items = state.items().indices().map(|at| (state.plane_of(at), at));
        Self { sparse: SparseCells::new(grid.index(state.exit.cell()), items), ..state }
    }

    /// The sparse observation plane of the prisoner, key or door in a cell.
    pub(crate) fn plane_of(&self, at: usize) -> usize {
        match (self.keys.has(at), self.doors.has(at)) {
            (true, _) => KEYS + self.letter(at),
            (_, true) => DOORS + self.letter(at),
            _ => PRISONERS,
        }
    }

    /// The prisoners, keys and doors that are left.
    #[inline(always)]
    pub(crate) fn items(&self) -> Bits<N> {
        self.prisoners | self.keys | self.doors
    }

    /// The letter of the key or door that the plan has in a cell.
    #[inline(always)]
    pub(crate) fn letter(&self, index: usize) -> usize {
        usize::from(self.letters[0].has(index)) + 2 * usize::from(self.letters[1].has(index))
    }

    /// Splits a set of keys or doors by letter.
    #[inline(always)]
    pub(crate) fn by_letter(&self, items: Bits<N>) -> [Bits<N>; LETTERS] {
        let [low, high] = self.letters;
        let (even, odd) = (items - low, items & low);
        [even - high, odd - high, even & high, odd & high]
    }

    #[inline(always)]
    pub(crate) fn holds(&self, letter: usize) -> bool {
        self.held >> letter & 1 != 0
    }

    /// The indices of the guards that have not been shot.
    #[inline(always)]
    pub(crate) fn alive_indices(&self) -> impl Iterator<Item = usize> + use<N> {
        Bits([self.alive.into()]).indices().map(|number| number % MAX_GUARDS)
    }

    /// Every guard's index, and whether that guard is alive. The length of this loop is the same
    /// throughout a pool, so the CPU predicts it.
    #[inline(always)]
    pub(crate) fn guard_slots(&self) -> impl Iterator<Item = (usize, bool)> + use<N> {
        let (guard_count, alive) = (usize::from(self.guard_count).min(MAX_GUARDS), self.alive);
        (0..guard_count).map(move |number| (number, alive >> number & 1 != 0))
    }

    pub(crate) fn remove_guards(&mut self) {
        (self.guard_count, self.alive) = (0, 0);
    }

    #[inline(always)]
    pub(crate) fn guards(&self) -> impl Iterator<Item = Guard> {
        self.alive_indices().map(|number| self.guards[number])
    }

    pub(crate) fn status(&self) -> Status {
        match self.health {
            0 => Status::Lost,
            _ if self.player == self.exit => Status::Won,
            _ => Status::Playing,
        }
    }

    /// Recomputes the held keys and the score from what has been collected since `start`.
    pub(crate) fn recompute_score(&mut self, start: &Self) {
        let (keys, freed) = (start.keys - self.keys, start.prisoners - self.prisoners);
        self.held = keys.indices().fold(0, |held, key| held | 1 << self.letter(key));
        self.points = KEY_POINTS * keys.count() as u32 + PRISONER_POINTS * freed.count() as u32;
        self.points += if self.player == self.exit { self.exit_points() } else { 0 };
        (start.items() - self.items()).indices().for_each(|gone| self.remove_landmark(gone));
        self.guard_points = GUARD_POINTS * (start.alive ^ self.alive).count_ones();
    }

    fn remove_landmark(&mut self, at: usize) {
        self.landmarks.remove(at);
        self.sparse.remove(at);
    }

    #[inline(always)]
    fn exit_points(&self) -> u32 {
        EXIT_POINTS + POINTS_FOR_HEALTH * u32::from(self.health)
    }

    #[inline(always)]
    pub(crate) fn advance<S: Sink<Event>>(
        &mut self,
        grid: &Grid<N>,
        action: Action,
        events: &mut S,
    ) -> Status {
        let (loaded, exposed) = (self.reload == 0, self.protection == 0);
        (self.reload, self.protection) =
            (self.reload.saturating_sub(1), self.protection.saturating_sub(1));
        let waits = action >= SHOOT;
        self.effect = select_unpredictable(
            waits & (self.effect == Effect::Refused),
            self.effect,
            Effect::None,
        );

        // Walking does not branch on the action, because that branch would be unpredictable.
        let (from, dir) = (self.player, Dir::from_index(action.into()));
        self.facing = select_unpredictable(waits, self.facing, dir);
        let (ahead, is_open) =
            (from.ahead(dir, 1), self.lines.neighbours(from) >> dir as u8 & 1 != 0);
        self.player = select_unpredictable(!waits & is_open, ahead, from);
        if S::LISTENS && self.player != from {
            events.emit(Event::Walked { from: from.cell(), to: ahead.cell() });
        }
        // Off the board this index is wrong, which is harmless because `interact` checks again.
        let index = grid.index(ahead.cell());
        let finds =
            self.landmarks.0[(index / 64).min(N - 1)] >> (index % 64) & 1 | u64::from(S::LISTENS);
        if select_unpredictable(waits, 0, finds) != 0 {
            self.interact(grid, from, events);
            if self.player == self.exit {
                self.step += 1;
                return Status::Won;
            }
        }
        if (action == SHOOT) & loaded {
            self.shoot(events);
        }

        // A fatal hit ends the episode before the guards move.
        let falls =
            exposed & (self.health <= DAMAGE) && self.guards().any(|g| g.pos == self.player);
        let touched = falls || self.move_guards(events);
        self.step += 1;
        if touched & exposed { self.take_hit(events) } else { Status::Playing }
    }

    /// Handles the key, prisoner, door or exit in the cell that the player tried to enter.
    #[inline(always)]
    fn interact<S: Sink<Event>>(&mut self, grid: &Grid<N>, from: PackedCell, events: &mut S) {
        let Some(index) = grid.neighbour(grid.index(from.cell()), self.facing) else {
            return events.emit(Event::Bumped { facing: self.facing });
        };
        let (ahead, letter) = (from.ahead(self.facing, 1), self.letter(index));
        let (cell, key) = (ahead.cell(), key_name(letter));
        if self.keys.has(index) {
            self.keys.remove(index);
            self.remove_landmark(index);
            (self.held, self.points) = (self.held | 1 << letter, self.points + KEY_POINTS);
            events.emit(Event::KeyTaken { cell, key });
        } else if self.prisoners.has(index) {
            self.prisoners.remove(index);
            self.remove_landmark(index);
            self.points += PRISONER_POINTS;
            events.emit(Event::PrisonerFreed { cell, left: self.prisoners.count() });
        } else if self.doors.has(index) && self.holds(letter) {
            self.doors.remove(index);
            self.remove_landmark(index);
            self.lines.open(ahead);
            events.emit(Event::DoorOpened { cell, key });
        } else if ahead == self.exit && self.prisoners.is_empty() {
            (self.player, self.points) = (ahead, self.points + self.exit_points());
            events.emit(Event::Walked { from: from.cell(), to: cell });
            events.emit(Event::Won);
        } else if ahead == self.exit || self.doors.has(index) {
            self.effect = Effect::Refused;
            if S::LISTENS {
                let message = self.message(grid).unwrap_or_default();
                events.emit(match ahead == self.exit {
                    true => Event::ExitLocked { cell, prisoners: self.prisoners.count(), message },
                    false => Event::DoorLocked { cell, key, message },
                });
            }
        } else if self.player == from {
            events.emit(Event::Bumped { facing: self.facing });
        }
    }

    /// Why the game is lost, or why the player was blocked.
    pub(crate) fn message(&self, grid: &Grid<N>) -> Option<String> {
        let ahead = self.player.ahead(self.facing, 1);
        match (self.effect, self.prisoners.count()) {
            _ if self.health == 0 => Some("the guards have overpowered you".to_owned()),
            (Effect::None | Effect::Shot(_), _) => None,
            _ if ahead != self.exit => {
                let key = key_name(self.letter(grid.index(ahead.cell())));
                Some(format!("the door is locked: it takes key {key}"))
            }
            (_, 1) => Some("the exit is locked: 1 prisoner is still to be freed".to_owned()),
            (_, left) => {
                Some(format!("the exit is locked: {left} prisoners are still to be freed"))
            }
        }
    }

    /// How far a shot would fly, and the guard that it would hit. Ties go to the lowest index.
    #[inline(always)]
    pub(crate) fn aim(&self) -> (u8, Option<usize>) {
        let range = self.lines.clearance(self.player, self.facing).min(RANGE);
        let mut nearest = (usize::from(range), 0);
        for (number, alive) in self.guard_slots() {
            let gap = usize::from(self.player.gap_to(self.facing, self.guards[number].pos));
            nearest = select_unpredictable(alive & (gap < nearest.0), (gap, number), nearest);
        }
        if nearest.0 < range.into() {
            (nearest.0 as u8 + 1, Some(nearest.1))
        } else {
            (range, None)
        }
    }

    #[inline(always)]
    fn shoot(&mut self, events: &mut impl Sink<Event>) {
        let (length, guard) = self.aim();
        (self.reload, self.effect) = (RELOAD, Effect::Shot(length));
        if let Some(number) = guard {
            self.alive &= !(1 << number);
            self.guard_points += GUARD_POINTS;
        }
        let (from, to) = (self.player.cell(), self.player.ahead(self.facing, length).cell());
        events.emit(Event::Shot { from, to, guard });
    }

    /// How many cells a guard sees.
    #[inline(always)]
    pub(crate) fn sight(&self, guard: Guard) -> u8 {
        self.lines.clearance(guard.pos, guard.facing).min(SIGHT)
    }

    /// Moves the guards, and returns whether one of them starts or ends on the player's cell.
    #[inline(always)]
    fn move_guards(&mut self, events: &mut impl Sink<Event>) -> bool {
        let mut touched = false;
        // Patrols walk in every second step, and a chase rests in every fourth.
        let (is_odd, rests) = (self.step % 2 == 1, self.step % 4 == 3);
        for (number, _) in self.guard_slots() {
            let (mut guard, alive) = (self.guards[number], || self.alive >> number & 1 != 0);
            let gap = guard.pos.gap_to(guard.facing, self.player);
            // On the player's own cell the gap is -1.
            if gap.wrapping_add(1) <= SIGHT.into() && alive() {
                touched |= guard.pos == self.player;
                if gap < self.sight(guard).into() {
                    if guard.chase == 0 {
                        events.emit(Event::Sighted { guard: number, cell: self.player.cell() });
                    }
                    guard.chase = gap as u8 + 1;
                }
            }
            if guard.chase > 0 {
                guard.pos = guard.pos.ahead(guard.facing, u8::from(!rests));
                guard.chase -= u8::from(!rests);
            } else if is_odd && let neighbours @ 1.. = self.lines.neighbours(guard.pos) {
                guard.facing = self.patrol_direction(number, guard.facing, neighbours);
                guard.pos = guard.pos.ahead(guard.facing, 1);
            }
            if guard.pos == self.player {
                std::hint::cold_path();
                touched |= alive();
            }
            self.guards[number] = guard;
        }
        touched
    }

    /// Draws the direction that a patrolling guard takes in this step, among the open `neighbours`.
    #[inline(always)]
    fn patrol_direction(&self, number: usize, facing: Dir, neighbours: u8) -> Dir {
        let choices = &CHOICES[facing as usize][usize::from(neighbours) % 16];
        let turn = u64::from(self.step) * MAX_GUARDS as u64 + number as u64;
        let choice = (u128::from(Rng::derive(self.seed, turn)) * u128::from(choices[3])) >> 64;
        Dir::from_index(choices[choice as usize % 4].into())
    }

    #[inline(always)]
    fn take_hit(&mut self, events: &mut impl Sink<Event>) -> Status {
        (self.health, self.protection) = (self.health.saturating_sub(DAMAGE), PROTECTION);
        events.emit(Event::Hit { cell: self.player.cell(), health: self.health });
        if self.health > 0 {
            return Status::Playing;
        }
        events.emit(Event::Lost);
        Status::Lost
    }
}
