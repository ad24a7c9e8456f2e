//! One step of a raid.

use std::hint::select_unpredictable;

use bitgym_gym::{Action, Bits, Cell, Dir, Grid, Rng, Sink, Size, Status};
use serde::Serialize;

use crate::board::{LETTERS, MAX_GUARDS, Plan, key_name};
use crate::lines::{Lines, Spot};
use crate::marks::{DOORS, KEYS, Marks, PRISONERS};

pub(crate) const SHOOT: Action = 4;
pub(crate) const WAIT: Action = 5;

pub(crate) const HEALTH: u8 = 100;
pub(crate) const DAMAGE: u8 = 20;
/// The steps after a hit in which no guard hurts.
pub(crate) const PROTECTION: u8 = 6;
/// The steps after a shot in which shooting is a wait.
pub(crate) const RELOAD: u8 = 2;
pub(crate) const RANGE: u8 = 5;
pub(crate) const SIGHT: u8 = 7;

const KEY_POINTS: u32 = 250;
const PRISONER_POINTS: u32 = 500;
const GUARD_POINTS: u32 = 150;
const EXIT_POINTS: u32 = 1000;
const POINTS_FOR_HEALTH: u32 = 5;

/// Something that happens in a step.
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

/// What the player did last that leaves no other trace, for a scene to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trace {
    None,
    /// Walked into a door without its key, or into the locked exit. It lasts while they wait.
    Refused,
    /// Fired a shot that flew this many cells.
    Shot(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Guard {
    pub spot: Spot,
    pub facing: Dir,
    /// How far its target is, or 0 on patrol. A guard only sees straight ahead and no door ever
    /// shuts, so the way there is always straight on.
    pub chase: u8,
}

impl Guard {
    #[inline(always)]
    pub(crate) fn target(self) -> Spot {
        self.spot.ahead(self.facing, self.chase)
    }
}

/// It holds the walls too, so that a step never has to fetch its level from a large pool. The
/// fields keep their order, in which a step touches few cache lines.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct State<const N: usize> {
    pub seed: u64,
    pub step: u32,
    /// The points for all but guards.
    pub points: u32,
    pub bounty: u32,
    pub exit: Spot,
    pub player: Spot,
    pub facing: Dir,
    /// A bit for each letter.
    pub held: u8,
    pub health: u8,
    pub reload: u8,
    pub protection: u8,
    pub trace: Trace,
    /// How many guards the plan has.
    posted: u8,
    /// A bit for each guard that has not been shot.
    pub on_duty: u16,
    /// By number, which is their reading order in the plan. What one that was shot holds means
    /// nothing.
    pub guards: [Guard; MAX_GUARDS],
    pub marks: Marks,
    pub walls: Bits<N>,
    pub prisoners: Bits<N>,
    pub keys: Bits<N>,
    /// Those that are shut.
    pub doors: Bits<N>,
    /// The low and the high bit of the letter of each key and door.
    letters: [Bits<N>; 2],
    pub lines: Lines,
}

/// A plan that the prover has accepted, as its first state.
pub(crate) struct Stage<const N: usize> {
    pub start: State<N>,
    pub size: Size,
}

/// By facing and set of open ways: those that a patrol chooses from, in order, and then their
/// number. It turns back only in a dead end, so there are at most three.
static CHOICES: [[[u8; 4]; 16]; 4] = {
    let (mut table, mut i) = ([[[0; 4]; 16]; 4], 0);
    while i < 256 {
        let (facing, ways, dir) = (i / 64, i / 4 % 16, i % 4);
        let row = &mut table[facing][ways];
        if ways >> dir & 1 != 0 && (dir != facing ^ 2 || ways == 1 << dir) {
            row[row[3] as usize] = dir as u8;
            row[3] += 1;
        }
        i += 1;
    }
    table
};

impl<const N: usize> State<N> {
    /// The start of a plan that the prover accepts.
    pub(crate) fn new(grid: &Grid<N>, plan: &Plan<N>) -> Self {
        let lines = Lines::new(grid, plan.floor(grid));
        let spot = |bits| grid.cells(bits).next().map(Spot::of).unwrap_or_default();
        let lettered =
            |letters: [usize; 2]| Bits::union(letters.map(|i| plan.keys[i] | plan.doors[i]));
        let mut guards = [Guard { spot: Spot::default(), facing: Dir::Up, chase: 0 }; MAX_GUARDS];
        for (guard, cell) in guards.iter_mut().zip(grid.cells(plan.guards)) {
            guard.spot = Spot::of(cell);
            guard.facing = Dir::from_index(lines.ways(guard.spot).trailing_zeros() as usize);
        }
        let state = Self {
            marks: Marks::default(),
            walls: plan.walls,
            prisoners: plan.prisoners,
            keys: Bits::union(plan.keys),
            doors: Bits::union(plan.doors),
            letters: [lettered([1, 3]), lettered([2, 3])],
            lines,
            guards,
            posted: plan.guards.count() as u8,
            on_duty: ((1u32 << plan.guards.count()) - 1) as u16,
            exit: spot(plan.exit),
            player: spot(plan.entrance),
            facing: Dir::Right,
            held: 0,
            health: HEALTH,
            reload: 0,
            protection: 0,
            trace: Trace::None,
            step: 0,
            points: 0,
            bounty: 0,
            seed: 0,
        };
        let items = state.things().indices().map(|at| (state.plane_of(at), at));
        Self { marks: Marks::new(grid.index(state.exit.cell()), items), ..state }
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
    pub(crate) fn things(&self) -> Bits<N> {
        self.prisoners | self.keys | self.doors
    }

    /// The letter of the key or door that the plan has in a cell.
    #[inline(always)]
    pub(crate) fn letter(&self, index: usize) -> usize {
        usize::from(self.letters[0].has(index)) + 2 * usize::from(self.letters[1].has(index))
    }

    /// Keys or doors, by letter.
    #[inline(always)]
    pub(crate) fn by_letter(&self, things: Bits<N>) -> [Bits<N>; LETTERS] {
        let [low, high] = self.letters;
        let (even, odd) = (things - low, things & low);
        [even - high, odd - high, even & high, odd & high]
    }

    #[inline(always)]
    pub(crate) fn holds(&self, letter: usize) -> bool {
        self.held >> letter & 1 != 0
    }

    /// The numbers of the guards that have not been shot.
    #[inline(always)]
    pub(crate) fn numbers(&self) -> impl Iterator<Item = usize> + use<N> {
        Bits([self.on_duty.into()]).indices().map(|number| number % MAX_GUARDS)
    }

    /// The number of every guard, and whether it is on duty. The length of this loop is the same
    /// all through a pool, and so can be predicted.
    #[inline(always)]
    pub(crate) fn roll(&self) -> impl Iterator<Item = (usize, bool)> + use<N> {
        let (posted, on_duty) = (usize::from(self.posted).min(MAX_GUARDS), self.on_duty);
        (0..posted).map(move |number| (number, on_duty >> number & 1 != 0))
    }

    pub(crate) fn dismiss_guards(&mut self) {
        (self.posted, self.on_duty) = (0, 0);
    }

    #[inline(always)]
    pub(crate) fn guards(&self) -> impl Iterator<Item = Guard> {
        self.numbers().map(|number| self.guards[number])
    }

    pub(crate) fn status(&self) -> Status {
        match self.health {
            0 => Status::Lost,
            _ if self.player == self.exit => Status::Won,
            _ => Status::Playing,
        }
    }

    /// Works out what the player holds and has scored, from what is gone since `start`.
    pub(crate) fn take_stock(&mut self, start: &Self) {
        let (keys, freed) = (start.keys - self.keys, start.prisoners - self.prisoners);
        self.held = keys.indices().fold(0, |held, key| held | 1 << self.letter(key));
        self.points = KEY_POINTS * keys.count() as u32 + PRISONER_POINTS * freed.count() as u32;
        self.points += if self.player == self.exit { self.exit_points() } else { 0 };
        (start.things() - self.things()).indices().for_each(|gone| self.marks.strike(gone));
        self.bounty = GUARD_POINTS * (start.on_duty ^ self.on_duty).count_ones();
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
        self.trace =
            select_unpredictable(waits & (self.trace == Trace::Refused), self.trace, Trace::None);

        // Walking is written without a branch on the action, which no predictor could learn.
        let (from, dir) = (self.player, Dir::from_index(action.into()));
        self.facing = select_unpredictable(waits, self.facing, dir);
        let (ahead, is_open) = (from.ahead(dir, 1), self.lines.ways(from) >> dir as u8 & 1 != 0);
        self.player = select_unpredictable(!waits & is_open, ahead, from);
        if S::LISTENS && self.player != from {
            events.emit(Event::Walked { from: from.cell(), to: ahead.cell() });
        }
        // Off the board this is another cell, or none, so `meet` looks again.
        let index = grid.index(ahead.cell());
        let word = (index / 64).min(N - 1);
        let things = self.keys.0[word] | self.doors.0[word] | self.prisoners.0[word];
        let finds = things >> (index % 64) & 1 | u64::from(S::LISTENS | (ahead == self.exit));
        if select_unpredictable(waits, 0, finds) != 0 {
            self.meet(grid, from, events);
            if self.player == self.exit {
                self.step += 1;
                return Status::Won;
            }
        }
        if (action == SHOOT) & loaded {
            self.shoot(events);
        }

        // A last hit ends the raid before the guards have their turn.
        let falls =
            exposed & (self.health <= DAMAGE) && self.guards().any(|g| g.spot == self.player);
        let touched = falls || self.move_guards(events);
        self.step += 1;
        if touched & exposed { self.take_hit(events) } else { Status::Playing }
    }

    /// Deals with what lies in the cell that the player made for.
    #[inline(always)]
    fn meet<S: Sink<Event>>(&mut self, grid: &Grid<N>, from: Spot, events: &mut S) {
        let Some(index) = grid.neighbour(grid.index(from.cell()), self.facing) else {
            return events.emit(Event::Bumped { facing: self.facing });
        };
        let (ahead, letter) = (from.ahead(self.facing, 1), self.letter(index));
        let (cell, key) = (ahead.cell(), key_name(letter));
        if self.keys.has(index) {
            self.keys.remove(index);
            self.marks.strike(index);
            (self.held, self.points) = (self.held | 1 << letter, self.points + KEY_POINTS);
            events.emit(Event::KeyTaken { cell, key });
        } else if self.prisoners.has(index) {
            self.prisoners.remove(index);
            self.marks.strike(index);
            self.points += PRISONER_POINTS;
            events.emit(Event::PrisonerFreed { cell, left: self.prisoners.count() });
        } else if self.doors.has(index) && self.holds(letter) {
            self.doors.remove(index);
            self.marks.strike(index);
            self.lines.open(ahead);
            events.emit(Event::DoorOpened { cell, key });
        } else if ahead == self.exit && self.prisoners.is_empty() {
            (self.player, self.points) = (ahead, self.points + self.exit_points());
            events.emit(Event::Walked { from: from.cell(), to: cell });
            events.emit(Event::Won);
        } else if ahead == self.exit || self.doors.has(index) {
            self.trace = Trace::Refused;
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

    /// Why the raid is lost, or why the player could not go on.
    pub(crate) fn message(&self, grid: &Grid<N>) -> Option<String> {
        let ahead = self.player.ahead(self.facing, 1);
        match (self.trace, self.prisoners.count()) {
            _ if self.health == 0 => Some("the guards have overpowered you".to_owned()),
            (Trace::None | Trace::Shot(_), _) => None,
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

    /// How far a shot would fly, and the guard that it would remove: of two as near, the first.
    #[inline(always)]
    pub(crate) fn aim(&self) -> (u8, Option<usize>) {
        let range = self.lines.clearance(self.player, self.facing).min(RANGE);
        let mut nearest = (usize::from(range), 0);
        for (number, on_duty) in self.roll() {
            let gap = usize::from(self.player.gap_to(self.facing, self.guards[number].spot));
            nearest = select_unpredictable(on_duty & (gap < nearest.0), (gap, number), nearest);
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
        (self.reload, self.trace) = (RELOAD, Trace::Shot(length));
        if let Some(number) = guard {
            self.on_duty &= !(1 << number);
            self.bounty += GUARD_POINTS;
        }
        let (from, to) = (self.player.cell(), self.player.ahead(self.facing, length).cell());
        events.emit(Event::Shot { from, to, guard });
    }

    /// How many cells a guard sees.
    #[inline(always)]
    pub(crate) fn sight(&self, guard: Guard) -> u8 {
        self.lines.clearance(guard.spot, guard.facing).min(SIGHT)
    }

    /// Returns whether one of them starts or ends on the player's cell.
    #[inline(always)]
    fn move_guards(&mut self, events: &mut impl Sink<Event>) -> bool {
        let mut touched = false;
        // Patrols walk in every second step, and a chase rests in every fourth.
        let (is_odd, rests) = (self.step % 2 == 1, self.step % 4 == 3);
        for (number, _) in self.roll() {
            let (mut guard, on_duty) = (self.guards[number], || self.on_duty >> number & 1 != 0);
            let gap = guard.spot.gap_to(guard.facing, self.player);
            // On the player's own cell the gap is -1.
            if gap.wrapping_add(1) <= SIGHT.into() && on_duty() {
                touched |= guard.spot == self.player;
                if gap < self.sight(guard).into() {
                    if guard.chase == 0 {
                        events.emit(Event::Sighted { guard: number, cell: self.player.cell() });
                    }
                    guard.chase = gap as u8 + 1;
                }
            }
            if guard.chase > 0 {
                guard.spot = guard.spot.ahead(guard.facing, u8::from(!rests));
                guard.chase -= u8::from(!rests);
            } else if is_odd && let ways @ 1.. = self.lines.ways(guard.spot) {
                guard.facing = self.patrol_way(number, guard.facing, ways);
                guard.spot = guard.spot.ahead(guard.facing, 1);
            }
            if guard.spot == self.player {
                std::hint::cold_path();
                touched |= on_duty();
            }
            self.guards[number] = guard;
        }
        touched
    }

    /// Which of its open `ways` a patrol would take in this step.
    #[inline(always)]
    fn patrol_way(&self, number: usize, facing: Dir, ways: u8) -> Dir {
        let choices = &CHOICES[facing as usize][usize::from(ways) % 16];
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
