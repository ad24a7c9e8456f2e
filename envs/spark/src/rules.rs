//! One step on a board: the action, the player's move, and what it picks up.

use std::hint::select_unpredictable;

use bitgym_gym::{Action, Bits, Dir, Grid, Sink};

use crate::board::{Board, MAX_SPARKS, Pose};
use crate::circuit::{BACKSLASH, Circuit, VIA};
use crate::events::Event;
use crate::others::Breaks;

pub(crate) const FLIP: Action = 1;
pub(crate) const INVISO: Action = 2;
pub(crate) const FASTER: Action = 4;
pub(crate) const SLOWER: Action = 8;
pub(crate) const TELEPORT: Action = 12;

pub(crate) const TICKS_A_SECOND: u16 = 60;
/// The ticks of a step, by speed.
pub(crate) const PACES: [u16; 3] = [15, 10, 6];
pub(crate) const FAST: u8 = 2;
/// The longest gap between two particles of a chain, in ticks.
pub(crate) const WINDOW: u16 = 120;
pub(crate) const MAX_CHAIN: u8 = 8;
/// Charge is counted in quarters of a tick, since one tick refills one.
pub(crate) const QUARTERS: u16 = 4;
pub(crate) const FULL_CHARGE: u16 = 120 * QUARTERS;
pub(crate) const TELEPORTS: u8 = 2;
/// The ticks after a hit in which nothing hurts.
pub(crate) const SHIELD: u16 = 120;

const PARTICLE_POINTS: u32 = 10;
const POINTS_A_SECOND: u32 = 10;

/// How a step ends a board or a life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Cleared,
    Hit,
    TimeUp,
}

/// All that changes on a board.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Play<const N: usize> {
    /// Those that are not broken.
    pub switches: Bits<N>,
    pub particles: Bits<N>,
    /// Those that are not spent, and their drop cells.
    pub capacitors: Bits<N>,
    pub drops: Bits<N>,
    pub breaks: Breaks<N>,
    pub sparks: [Pose; MAX_SPARKS],
    pub player: Pose,
    pub phase: bool,
    pub speed: u8,
    pub chain: u8,
    pub teleports: u8,
    /// Whether INVISO was on in the latest step. Only a scene needs it.
    pub unseen: bool,
    pub caught: bool,
    /// The ticks that have passed, and those that are left of the chain's window and the shield.
    pub elapsed: u16,
    pub window: u16,
    pub shield: u16,
    pub charge: u16,
    pub score: u32,
}

impl<const N: usize> Play<N> {
    pub(crate) fn new(board: &Board<N>, sparks: [Pose; MAX_SPARKS]) -> Self {
        Self {
            switches: board.switches(),
            particles: board.particles,
            capacitors: board.capacitor_cells(),
            drops: board.drops(),
            breaks: Breaks::default(),
            sparks,
            player: board.start,
            phase: false,
            speed: 1,
            chain: 1,
            teleports: TELEPORTS,
            unseen: false,
            caught: false,
            elapsed: 0,
            window: 0,
            shield: 0,
            charge: FULL_CHARGE,
            score: 0,
        }
    }

    /// The ticks of a step at the present speed.
    #[inline(always)]
    pub(crate) fn pace(&self) -> u16 {
        PACES[usize::from(self.speed.min(FAST))]
    }

    /// The switches that are now `/`, and those that are now `\`. Broken ones are among them.
    #[inline(always)]
    pub(crate) fn slants(&self, circuit: &Circuit<N>) -> [Bits<N>; 2] {
        let all = self.switches | self.breaks.broken();
        let backslashes = circuit.backslashes ^ all.when(self.phase);
        [all - backslashes, backslashes]
    }

    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Option<Ending> {
        self.apply(grid, circuit, action, events);
        let ticks = self.pace();
        if self.elapsed + ticks > circuit.ticks {
            self.unseen = false;
            events.emit(Event::TimeUp);
            return Some(Ending::TimeUp);
        }
        let (holds, cost) = (action & INVISO != 0, QUARTERS * ticks);
        self.unseen = holds & (self.charge >= cost);
        let drained = self.charge - cost * u16::from(self.unseen);
        self.charge = select_unpredictable(holds, drained, (self.charge + ticks).min(FULL_CHARGE));

        let mut hit = self.move_others(grid, circuit, ticks, events);
        // A hit on the last tick leaves the player's move to be made, which may clear the board.
        let moves = hit.is_none_or(|tick| tick == ticks);
        if moves {
            let player = self.player;
            self.player = self.travel(grid, circuit, player, (None, ticks), events).0;
            self.pick_up(grid, circuit, ticks, events);
            hit = hit.or(self.meet(grid, circuit, ticks, events).then_some(ticks));
        }
        let chains = self.window > ticks;
        self.chain = select_unpredictable(chains, self.chain, 1);
        self.window = self.window.saturating_sub(ticks);
        self.shield = self.shield.saturating_sub(ticks);
        self.elapsed += ticks;

        if self.particles.is_empty() && !circuit.is_chase {
            let seconds = (circuit.ticks - self.elapsed) / TICKS_A_SECOND;
            let points = POINTS_A_SECOND * u32::from(seconds);
            self.score += points;
            events.emit(Event::Cleared { points });
            return Some(Ending::Cleared);
        }
        hit?;
        events.emit(Event::Hit { cell: grid.cell(self.player.index()) });
        Some(Ending::Hit)
    }

    /// After a hit, with a life left.
    #[inline(always)]
    pub(crate) fn start_over(&mut self, circuit: &Circuit<N>) {
        (self.player, self.sparks) = (circuit.home, circuit.homes);
        (self.chain, self.window, self.shield) = (1, 0, SHIELD);
    }

    #[inline(always)]
    fn apply(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) {
        self.phase ^= action & FLIP != 0;
        if action & FLIP != 0 {
            events.emit(Event::Flipped { phase: self.phase.into() });
        }
        let gear = action & TELEPORT;
        let raised = (self.speed + u8::from(gear == FASTER)).min(FAST);
        self.speed = raised.saturating_sub(u8::from(gear == SLOWER));
        if select_unpredictable(gear == TELEPORT, self.teleports, 0) > 0
            && circuit.is_hostile()
            && let Some(to) = self.refuge(grid, circuit)
        {
            let from = grid.cell(self.player.index());
            events.emit(Event::Teleported { from, to: grid.cell(to) });
            (self.player.at, self.teleports) = (to as u16, self.teleports - 1);
        }
    }

    /// One move by the board's table, and whether a switch turned the spark. `who` is its number
    /// and the tick.
    #[inline(always)]
    pub(crate) fn travel<S: Sink<Event>>(
        &self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        from: Pose,
        (spark, tick): (Option<usize>, u16),
        events: &mut S,
    ) -> (Pose, bool) {
        // Numbers stand for what holds or not, since a branch on a bounce could not be predicted.
        let way = from.heading as usize;
        let bounces = circuit.cell(from.index()) >> way & 1;
        let stride = circuit.stride[way] & (i16::from(bounces) - 1);
        let entered = usize::from(from.at.wrapping_add_signed(stride));
        let hops = circuit.cell(entered) & VIA & bounces.wrapping_sub(1) != 0;
        let at = if hops { circuit.twin(entered) } else { entered };
        // With directions counted clockwise from up, a bounce is xor 2, `/` xor 1 and `\` xor 3.
        let back = u8::from(circuit.cell(at) & BACKSLASH != 0) ^ u8::from(self.phase);
        let (bounced, turned) = (bounces != 0, self.switches.has(at));
        let turn = u8::from(turned) * (1 + 2 * back);
        let heading = Dir::from_index(way ^ usize::from(bounces << 1 ^ turn));
        if S::LISTENS {
            let (from, to) = (grid.cell(from.index()), grid.cell(at));
            let via = hops.then(|| grid.cell(entered));
            events.emit(Event::Moved { spark, tick, from, to, heading, bounced, turned, via });
        }
        (Pose::new(at, heading), turned)
    }

    #[inline(always)]
    fn pick_up<S: Sink<Event>>(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        ticks: u16,
        events: &mut S,
    ) {
        let at = self.player.index();
        if self.particles.has(at) {
            self.particles.remove(at);
            self.switches.insert(at);
            self.chain = if self.window >= ticks { (self.chain + 1).min(MAX_CHAIN) } else { 1 };
            // This step's ticks are still to be taken off.
            self.window = WINDOW + ticks;
            let points = PARTICLE_POINTS * u32::from(self.chain);
            self.score += points;
            events.emit(Event::Collected { cell: grid.cell(at), chain: self.chain, points });
        } else if self.capacitors.has(at) {
            let drops = circuit.tagged_like(at, self.drops);
            self.capacitors.remove(at);
            self.drops -= drops;
            self.particles |= drops;
            if S::LISTENS {
                let drops = grid.cells(drops).collect();
                events.emit(Event::Discharged { cell: grid.cell(at), drops });
            }
        }
    }
}
