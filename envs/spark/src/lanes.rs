//! The rules for 64 boards at once, in struct-of-arrays form.
//!
//! An ordinary step runs the counters, moves the sparks and perhaps takes a particle. It is made
//! in every lane, by branchless loops that the compiler vectorises. Where it meets anything else,
//! such as a via, another spark or the end of the clock, the lane goes back to a copy of the columns
//! from before, and the scalar rules make its step.

use std::hint::select_unpredictable as select;

use bitgym_gym::{Action, Bits, Canvas, Dir, Game, LANES, Lanes, Outcomes, Status};
use bitgym_gym::{Sketch, lane_indices, lanes_where};

use crate::board::{BoardSettings, MAX_SPARKS, Pose, SparkKind};
use crate::circuit::{BACKSLASH, VIA};
use crate::game::{Rulebook, reward};
use crate::observe::{FIRST_SPARK_PLANE, draw_board, spark_plane};
use crate::others::{HUNTER_MOVE_TICKS, MOVE_TICKS};
use crate::rules::{FASTER, FLIP, INVISO, PARTICLE_POINTS, SLOWER, TELEPORT};
use crate::run::{LoadedBoard, State};
use crate::state::{CHAIN_WINDOW, CHARGE_PER_TICK, FAST, FULL_CHARGE, MAX_CHAIN, STEP_TICKS};

/// Every field has 16 bits, so that all vectors hold the same lanes. A flag is 0 or 1.
type Column = [u16; LANES];

/// What a lookup adds to the flags of a cell.
const SWITCH: u16 = 1 << 6;
const PARTICLE: u16 = 1 << 7;
const CAPACITOR: u16 = 1 << 8;

/// The loops take as long for one lane as for all, so a smaller block plays by the scalar rules.
const FEWEST_LANES: usize = 6;

pub(crate) struct StateColumns<const N: usize> {
    now: Moving,
    before: Moving,
    kinds: [Column; MAX_SPARKS],
    /// The last tick before the clock runs out or a switch mends.
    last_calm_tick: Column,
    can_teleport: Column,
    particles: Column,
    /// What only the features need: bonus, caught, the time limit, teleports, lives and stage.
    shown: [Column; 6],
    /// The other fields. Those in `now` are stale here.
    rest: Box<[State<N>]>,
    /// The most that any lane has had. Loops of this length are predictable.
    most_sparks: usize,
}

/// The fields that an ordinary step changes.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Moving {
    counters: Counters,
    player: Poses,
    sparks: [Poses; MAX_SPARKS],
}

#[derive(Clone, Copy)]
struct Counters {
    phase: Column,
    speed: Column,
    chain: Column,
    invisible: Column,
    elapsed: Column,
    window: Column,
    safe_ticks: Column,
    charge: Column,
    /// Whether the latest step was one of the scalar rules, whose `ending` then still holds.
    was_scalar: Column,
}

#[derive(Clone, Copy)]
struct Poses {
    at: Column,
    heading: Column,
    /// The flags of that cell.
    cell: Column,
}

/// In a column of kinds, a lane without that spark.
const ABSENT: u16 = u16::MAX;

/// Whether a cell of the board is set. The `min` only removes the bounds check.
#[inline(always)]
fn bit<const N: usize>(bits: &Bits<N>, at: u16) -> u16 {
    (bits.0[usize::from(at / 64).min(N - 1)] >> (at % 64) & 1) as u16
}

#[inline(always)]
fn cell_flags<const N: usize>(state: &State<N>, at: u16) -> u16 {
    u16::from(state.circuit.cell(at.into())) | (SWITCH * bit(&state.play.switches, at))
}

impl Poses {
    #[inline(always)]
    fn get(&self, lane: usize) -> Pose {
        Pose { at: self.at[lane], heading: Dir::from_index(self.heading[lane].into()) }
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, lane: usize, pose: Pose, state: &State<N>) {
        (self.at[lane], self.heading[lane]) = (pose.at, pose.heading as u16);
        self.cell[lane] = state.circuit.cell(pose.index()).into();
    }

    /// Moves by one cell where `moves` is 1, as if there were no vias. `look_up` then has to renew
    /// the flags of the cells.
    #[inline(always)]
    fn travel(
        &mut self,
        width: u16,
        moves: &Column,
        phase: &Column,
        look_up: impl FnOnce(&Column, &mut Column),
    ) {
        for (lane, moves) in moves.iter().enumerate() {
            let heading = self.heading[lane];
            let blocks =
                self.cell[lane] & (select(heading & 2 != 0, 4, 1) * ((heading & 1) + 1)) != 0;
            let stride = select(heading & 1 != 0, 1, width);
            let stride = select((heading + 1) & 2 != 0, stride, stride.wrapping_neg());
            self.at[lane] = self.at[lane].wrapping_add(select(blocks, 0, stride * moves));
            self.heading[lane] ^= select(blocks, 2 * moves, 0);
        }
        look_up(&self.at, &mut self.cell);
        for lane in 0..LANES {
            let is_back = (self.cell[lane] & u16::from(BACKSLASH) != 0) ^ (phase[lane] != 0);
            let turn = select(self.cell[lane] & SWITCH != 0, select(is_back, 3, 1), 0);
            self.heading[lane] ^= turn * moves[lane];
        }
    }
}

impl Moving {
    #[inline(always)]
    fn read<const N: usize>(&self, lane: usize, state: &mut State<N>) {
        let (own, play) = (&self.counters, &mut state.play);
        (play.phase, play.invisible) = (own.phase[lane] != 0, own.invisible[lane] != 0);
        (play.speed, play.chain) = (own.speed[lane] as u8, own.chain[lane] as u8);
        (play.elapsed, play.window) = (own.elapsed[lane], own.window[lane]);
        (play.safe_ticks, play.charge) = (own.safe_ticks[lane], own.charge[lane]);
        play.player = self.player.get(lane);
        for number in state.circuit.numbers() {
            play.sparks[number] = self.sparks[number].get(lane);
        }
        state.ending = state.ending.filter(|_| own.was_scalar[lane] != 0);
    }
}

impl<const N: usize> StateColumns<N> {
    /// Copies the state of a lane into the columns.
    #[inline(always)]
    fn write(&mut self, lane: usize) {
        let state @ State { play, circuit, .. } = &self.rest[lane];
        let own = &mut self.now.counters;
        (own.phase[lane], own.invisible[lane]) = (play.phase.into(), play.invisible.into());
        (own.speed[lane], own.chain[lane]) = (play.speed.into(), play.chain.into());
        (own.elapsed[lane], own.window[lane]) = (play.elapsed, play.window);
        (own.safe_ticks[lane], own.charge[lane]) = (play.safe_ticks, play.charge);
        own.was_scalar[lane] = 1;
        self.now.player.set(lane, play.player, state);
        self.most_sparks = self.most_sparks.max(circuit.numbers().end);
        for number in 0..self.most_sparks.min(MAX_SPARKS) {
            self.now.sparks[number].set(lane, play.sparks[number], state);
            let is_present = circuit.numbers().contains(&number);
            self.kinds[number][lane] = select(is_present, circuit.kinds[number] as u16, ABSENT);
        }
        let mends = play.breaks.outages().first().map_or(u16::MAX, |&(_, mends)| mends);
        self.last_calm_tick[lane] = circuit.ticks.min(mends.saturating_sub(1));
        self.can_teleport[lane] = u16::from((play.teleports > 0) & circuit.is_hostile());
        self.particles[lane] = play.particles.count() as u16;
        let BoardSettings { bonus, stage, .. } = circuit.settings;
        let shown = [
            bonus.into(),
            play.caught.into(),
            circuit.ticks,
            play.teleports.into(),
            state.lives.into(),
            stage.into(),
        ];
        self.shown.iter_mut().zip(shown).for_each(|(column, value)| column[lane] = value);
    }

    /// Applies the actions. Returns the ticks of each step, and flags the lanes that are unusual.
    #[inline(always)]
    fn apply(&mut self, actions: &[Action; LANES], unusual: &mut Column) -> Column {
        let (own, mut all_ticks) = (&mut self.now.counters, [0; LANES]);
        for (lane, &action) in actions.iter().enumerate() {
            own.phase[lane] ^= action & FLIP;
            let modifier = action & TELEPORT;
            let raised = (own.speed[lane] + u16::from(modifier == FASTER)).min(FAST.into());
            let speed = raised.saturating_sub((modifier == SLOWER).into());
            let ticks =
                select(speed == 0, STEP_TICKS[0], select(speed == 1, STEP_TICKS[1], STEP_TICKS[2]));
            let (holds, charge, cost) =
                (action & INVISO != 0, own.charge[lane], CHARGE_PER_TICK * ticks);
            let is_invisible = holds & (charge >= cost);
            let drained = charge - select(is_invisible, cost, 0);
            own.charge[lane] = select(holds, drained, (charge + ticks).min(FULL_CHARGE));
            (own.speed[lane], own.invisible[lane], all_ticks[lane]) =
                (speed, is_invisible.into(), ticks);
            unusual[lane] = self.can_teleport[lane] & u16::from(modifier == TELEPORT)
                | u16::from(own.elapsed[lane].saturating_add(ticks) > self.last_calm_tick[lane]);
        }
        all_ticks
    }

    /// Moves one of the other sparks, on the first or the second tick of the step at which they are due.
    #[inline(always)]
    fn move_other(
        &mut self,
        game: &Rulebook<N>,
        number: usize,
        round: u16,
        ticks: &Column,
        unusual: &mut Column,
    ) {
        let (spark, kinds) = (&mut self.now.sparks[number], &self.kinds[number]);
        let (player, own) = (&self.now.player, &self.now.counters);
        let (mut travels, mut hunts) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            let moves_before = own.elapsed[lane] / MOVE_TICKS + round;
            let tick = (moves_before + 1).wrapping_mul(MOVE_TICKS).wrapping_sub(own.elapsed[lane]);
            let is_due = (tick <= ticks[lane]) & (kinds[lane] != ABSENT);
            let is_hunter = kinds[lane] == SparkKind::Hunter as u16;
            travels[lane] = u16::from(is_due & !is_hunter);
            hunts[lane] = u16::from(
                is_due
                    & is_hunter
                    & (moves_before + 1).is_multiple_of(HUNTER_MOVE_TICKS / MOVE_TICKS),
            );
            unusual[lane] |=
                u16::from((kinds[lane] != ABSENT) & (spark.at[lane] == player.at[lane]));
        }
        let width = game.grid.size().width as u16;
        spark.travel(
            width,
            &travels,
            &own.phase,
            #[inline(always)]
            |at, cells| match round {
                0 => {
                    for (lane, state) in (0..LANES).zip(&self.rest) {
                        cells[lane] = cell_flags(state, at[lane]);
                    }
                }
                // Only some slow steps are long enough for a second move.
                _ => {
                    for lane in lane_indices(lanes_where(|lane| travels[lane] != 0)) {
                        cells[lane] = cell_flags(&self.rest[lane], at[lane]);
                    }
                }
            },
        );
        if hunts.iter().fold(0, |any, hunts| any | hunts) != 0 {
            for lane in lane_indices(lanes_where(|lane| hunts[lane] != 0)) {
                let state = &self.rest[lane];
                spark.set(
                    lane,
                    state.circuit.hunt(&game.grid, spark.get(lane), player.get(lane)),
                    state,
                );
            }
        }
        for lane in 0..LANES {
            let stops = select(kinds[lane] == SparkKind::Arc as u16, SWITCH, 0) | u16::from(VIA);
            unusual[lane] |= travels[lane] & u16::from(spark.cell[lane] & stops != 0);
        }
    }

    /// Moves the player, and flags the lanes in which it meets anything but a switch or a particle
    /// that is not the last.
    #[inline(always)]
    fn move_player(&mut self, width: u16, unusual: &mut Column) {
        let (player, from) = (&mut self.now.player, &self.before.player.at);
        player.travel(
            width,
            &[1; LANES],
            &self.now.counters.phase,
            #[inline(always)]
            |at, cells| {
                for (lane, state) in (0..LANES).zip(&self.rest) {
                    let (at, play) = (at[lane], &state.play);
                    cells[lane] = cell_flags(state, at)
                        | (PARTICLE * bit(&play.particles, at))
                        | (CAPACITOR * bit(&play.capacitors, at));
                }
            },
        );
        for (lane, unusual) in unusual.iter_mut().enumerate() {
            let stops = select(self.particles[lane] == 1, PARTICLE, 0) | CAPACITOR | u16::from(VIA);
            *unusual |= u16::from(player.cell[lane] & stops != 0);
        }
        for (spark, kinds) in self.now.sparks.iter().zip(&self.kinds).take(self.most_sparks) {
            for lane in 0..LANES {
                let touches = (spark.at[lane] == from[lane]) | (spark.at[lane] == player.at[lane]);
                unusual[lane] |= u16::from(touches & (kinds[lane] != ABSENT));
            }
        }
    }

    /// Takes the ticks off the counters, and extends the chain where a particle was taken.
    #[inline(always)]
    fn pass_ticks(&mut self, all_ticks: &Column) {
        let own = &mut self.now.counters;
        for (lane, &ticks) in all_ticks.iter().enumerate() {
            let (takes, window) = (self.now.player.cell[lane] & PARTICLE != 0, own.window[lane]);
            let longer = select(window >= ticks, (own.chain[lane] + 1).min(MAX_CHAIN.into()), 1);
            own.chain[lane] = select(takes, longer, select(window > ticks, own.chain[lane], 1));
            own.window[lane] = select(takes, CHAIN_WINDOW, window.saturating_sub(ticks));
            own.safe_ticks[lane] = own.safe_ticks[lane].saturating_sub(ticks);
            own.elapsed[lane] = own.elapsed[lane].wrapping_add(ticks);
        }
        own.was_scalar = [0; LANES];
    }
}

impl<const N: usize> Lanes<Rulebook<N>> for StateColumns<N> {
    fn new(state: &State<N>, count: usize) -> Self {
        let column = [0; LANES];
        let poses = Poses { at: column, heading: column, cell: column };
        let counters = Counters {
            phase: column,
            speed: column,
            chain: column,
            invisible: column,
            elapsed: column,
            window: column,
            safe_ticks: column,
            charge: column,
            was_scalar: column,
        };
        let now = Moving { counters, player: poses, sparks: [poses; MAX_SPARKS] };
        let mut columns = Self {
            now,
            before: now,
            kinds: [[ABSENT; LANES]; MAX_SPARKS],
            last_calm_tick: column,
            can_teleport: column,
            particles: column,
            shown: [column; _],
            rest: vec![*state; count].into(),
            most_sparks: 0,
        };
        (0..count).for_each(|lane| columns.write(lane));
        columns
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&State<N>) -> R) -> R {
        let mut state = self.rest[lane];
        self.now.read(lane, &mut state);
        read(&state)
    }

    #[inline(always)]
    fn score(&self, game: &Rulebook<N>, lane: usize) -> Option<i64> {
        game.score(&self.rest[lane])
    }

    #[inline(always)]
    fn legal(&self, _: &Rulebook<N>, _: &Box<[LoadedBoard<N>]>, _: usize, mask: &mut [u64]) {
        mask[0] = u16::MAX.into();
    }

    #[inline(always)]
    fn sketch(&self, _: &Rulebook<N>, sketch: &mut Sketch<'_>) -> bool {
        let Moving { counters: own, player, sparks } = &self.now;
        sketch.mark(
            0,
            #[inline(always)]
            |lane| (true, 0, player.at[lane].into()),
        );
        for (spark, kinds) in sparks.iter().zip(&self.kinds).take(self.most_sparks) {
            sketch.mark(
                FIRST_SPARK_PLANE,
                #[inline(always)]
                |lane| {
                    let plane = spark_plane(kinds[lane].into(), spark.heading[lane].into());
                    (kinds[lane] != ABSENT, plane, spark.at[lane].into())
                },
            );
        }
        for (column, values) in [(&player.heading, 4), (&own.phase, 2)] {
            for value in 0..values {
                sketch.feature(
                    #[inline(always)]
                    |lane| select(column[lane] == value, 1.0, 0.0),
                );
            }
        }
        let [bonus, caught, ticks, teleports, lives, stage] = &self.shown;
        let (mut clock, mut drone_due, mut hunter_due) = ([0; LANES], [0; LANES], [0; LANES]);
        for (lane, &elapsed) in own.elapsed.iter().enumerate() {
            clock[lane] = ticks[lane] - elapsed;
            drone_due[lane] = MOVE_TICKS - elapsed % MOVE_TICKS;
            hunter_due[lane] = HUNTER_MOVE_TICKS - elapsed % HUNTER_MOVE_TICKS;
        }
        for counts in [bonus, caught, &clock, &own.chain, &own.window, &own.speed] {
            sketch.feature(
                #[inline(always)]
                |lane| counts[lane].into(),
            );
        }
        sketch.feature(
            #[inline(always)]
            |lane| f32::from(own.charge[lane]) / f32::from(CHARGE_PER_TICK),
        );
        for counts in [teleports, &own.safe_ticks, lives, stage, &drone_due, &hunter_due] {
            sketch.feature(
                #[inline(always)]
                |lane| counts[lane].into(),
            );
        }
        true
    }

    #[inline(always)]
    fn observe_rest(&self, lane: usize, canvas: &mut impl Canvas) {
        let (own, heading) = (&self.now.counters, self.now.player.get(lane).heading);
        canvas.blank(1, 1);
        draw_board(
            &self.rest[lane],
            (heading, own.phase[lane] != 0, own.elapsed[lane]),
            canvas,
            |_| {},
        );
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State<N>) {
        self.rest[lane] = *state;
        self.write(lane);
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &Rulebook<N>,
        level: impl Fn(usize) -> &'a Box<[LoadedBoard<N>]>,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        if self.rest.len() < FEWEST_LANES {
            // Only the scalar rules step such a block, so nothing in `rest` is stale.
            for lane in (0..self.rest.len()).filter(|&lane| playing[lane]) {
                outcomes.set(
                    lane,
                    game.step(level(lane), &mut self.rest[lane], actions[lane], &mut ()),
                );
                self.write(lane);
            }
            return;
        }
        let (sparks, mut unusual) = (self.most_sparks.min(MAX_SPARKS), [0; LANES]);
        (self.before.counters, self.before.player) = (self.now.counters, self.now.player);
        self.before.sparks[..sparks].copy_from_slice(&self.now.sparks[..sparks]);
        let ticks = self.apply(actions, &mut unusual);
        for (number, round) in (0..2 * sparks).map(|turn| (turn / 2, turn as u16 % 2)) {
            self.move_other(game, number, round, &ticks, &mut unusual);
        }
        self.move_player(game.grid.size().width as u16, &mut unusual);
        self.pass_ticks(&ticks);

        let in_use = u64::MAX >> (LANES - self.rest.len());
        let aside = lanes_where(|lane| (unusual[lane] != 0) | !playing[lane]);
        (outcomes.rewards, outcomes.statuses) = ([0.0; LANES], [Status::Playing; LANES]);
        outcomes.legal = [true; LANES];
        for lane in
            lane_indices(lanes_where(|lane| self.now.player.cell[lane] & PARTICLE != 0) & !aside)
        {
            let points = PARTICLE_POINTS * u32::from(self.now.counters.chain[lane]);
            self.rest[lane].play.take_particle(self.now.player.at[lane].into(), points);
            self.particles[lane] -= 1;
            outcomes.rewards[lane] = reward(points);
        }
        for lane in lane_indices(aside & in_use) {
            let state = &mut self.rest[lane];
            self.before.read(lane, state);
            if playing[lane] {
                outcomes.set(lane, game.step(level(lane), state, actions[lane], &mut ()));
            }
            self.write(lane);
        }
    }
}
