//! The state of one board, and how any spark but a hunter moves across it.

use bitgym_gym::{Bits, Dir, Grid, Sink};

use crate::board::{Board, MAX_SPARKS, Pose};
use crate::circuit::{BACKSLASH, Circuit, VIA};
use crate::events::{Event, SparkMove};
use crate::heat::SwitchHeat;

/// The ticks in a step at slow, normal and fast speed.
pub(crate) const STEP_TICKS: [u16; 3] = [15, 10, 6];
pub(crate) const FAST: u8 = 2;
/// The longest gap between two particles of a chain, in ticks.
pub(crate) const CHAIN_WINDOW: u16 = 120;
pub(crate) const MAX_CHAIN: u8 = 8;
/// The charge that a tick of INVISO uses. A tick without INVISO refills 1.
pub(crate) const CHARGE_PER_TICK: u16 = 4;
pub(crate) const FULL_CHARGE: u16 = 120 * CHARGE_PER_TICK;
pub(crate) const TELEPORTS: u8 = 2;
/// The ticks after a hit in which nothing hurts.
pub(crate) const SAFE_TICKS: u16 = 120;

/// Everything that changes while one board is played. `repr(C)` keeps the bitboards together.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct BoardState<const N: usize> {
    /// The switches that are not broken.
    pub switches: Bits<N>,
    pub particles: Bits<N>,
    /// The capacitors that have not discharged, and their drop cells.
    pub capacitors: Bits<N>,
    pub drops: Bits<N>,
    pub breaks: SwitchHeat<N>,
    pub sparks: [Pose; MAX_SPARKS],
    pub player: Pose,
    pub phase: bool,
    pub speed: u8,
    pub chain: u8,
    pub teleports: u8,
    /// Whether INVISO was on in the latest step. Only a scene needs it.
    pub invisible: bool,
    pub caught: bool,
    /// The ticks that have passed, and those that remain of the chain's window and of safety.
    pub elapsed: u16,
    pub window: u16,
    pub safe_ticks: u16,
    pub charge: u16,
    pub score: u32,
}

impl<const N: usize> BoardState<N> {
    pub(crate) fn new(board: &Board<N>, sparks: [Pose; MAX_SPARKS]) -> Self {
        Self {
            switches: board.switches(),
            particles: board.particles,
            capacitors: board.capacitor_cells(),
            drops: board.drops(),
            breaks: SwitchHeat::default(),
            sparks,
            player: board.start,
            phase: false,
            speed: 1,
            chain: 1,
            teleports: TELEPORTS,
            invisible: false,
            caught: false,
            elapsed: 0,
            window: 0,
            safe_ticks: 0,
            charge: FULL_CHARGE,
            score: 0,
        }
    }

    /// The ticks of a step at the present speed.
    #[inline(always)]
    pub(crate) fn step_ticks(&self) -> u16 {
        STEP_TICKS[usize::from(self.speed.min(FAST))]
    }

    /// The switches that are `/` in this phase, and those that are `\`. Broken ones are among them.
    #[inline(always)]
    pub(crate) fn slants(&self, circuit: &Circuit<N>, phase: bool) -> [Bits<N>; 2] {
        let all = self.switches | self.breaks.broken();
        let backslashes = circuit.backslashes ^ all.when(phase);
        [all - backslashes, backslashes]
    }

    /// Moves a spark by one cell, and returns its new pose and whether a switch turned it. `spark`
    /// and `tick` are only for the event.
    #[inline(always)]
    pub(crate) fn travel<S: Sink<Event>>(
        &self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        from: Pose,
        (spark, tick): (Option<usize>, u16),
        events: &mut S,
    ) -> (Pose, bool) {
        // Conditions are kept as integers, because a branch on a bounce would be unpredictable.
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
            let moved = SparkMove { spark, tick, from, to, heading, bounced, turned, via };
            events.emit(Event::Moved(moved));
        }
        (Pose::new(at, heading), turned)
    }
}
