//! One step on a board: the action, the player's move, and what it picks up.

use std::hint::select_unpredictable;

use bitgym_gym::{Action, Grid, Sink};

use crate::board::TICKS_PER_SECOND;
use crate::circuit::Circuit;
use crate::events::Event;
use crate::state::{
    BoardState, CHAIN_WINDOW, CHARGE_PER_TICK, FAST, FULL_CHARGE, MAX_CHAIN, SAFE_TICKS,
};

pub(crate) const FLIP: Action = 1;
pub(crate) const INVISO: Action = 2;
pub(crate) const FASTER: Action = 4;
pub(crate) const SLOWER: Action = 8;
pub(crate) const TELEPORT: Action = 12;

pub(crate) const PARTICLE_POINTS: u32 = 10;
const POINTS_PER_SECOND: u32 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BoardEnd {
    Cleared,
    Hit,
    TimeUp,
}

impl<const N: usize> BoardState<N> {
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Option<BoardEnd> {
        self.apply(grid, circuit, action, events);
        let ticks = self.step_ticks();
        if self.elapsed + ticks > circuit.ticks {
            self.invisible = false;
            events.emit(Event::TimeUp);
            return Some(BoardEnd::TimeUp);
        }
        let (holds, cost) = (action & INVISO != 0, CHARGE_PER_TICK * ticks);
        self.invisible = holds & (self.charge >= cost);
        let drained = self.charge - cost * u16::from(self.invisible);
        self.charge = select_unpredictable(holds, drained, (self.charge + ticks).min(FULL_CHARGE));

        let mut hit = self.move_others(grid, circuit, ticks, events);
        // A hit on the last tick leaves the player's move to be made, which may clear the board.
        let moves = hit.is_none_or(|tick| tick == ticks);
        if moves {
            let player = self.player;
            self.player = self.travel(grid, circuit, player, (None, ticks), events).0;
            self.pick_up(grid, circuit, ticks, events);
            hit = hit.or(self.check_contact(grid, circuit, ticks, events).then_some(ticks));
        }
        let chains = self.window > ticks;
        self.chain = select_unpredictable(chains, self.chain, 1);
        self.window = self.window.saturating_sub(ticks);
        self.safe_ticks = self.safe_ticks.saturating_sub(ticks);
        self.elapsed += ticks;

        if self.particles.is_empty() && !circuit.is_chase {
            let seconds = (circuit.ticks - self.elapsed) / TICKS_PER_SECOND;
            let points = POINTS_PER_SECOND * u32::from(seconds);
            self.score += points;
            events.emit(Event::Cleared { points });
            return Some(BoardEnd::Cleared);
        }
        hit?;
        events.emit(Event::Hit { cell: grid.cell(self.player.index()) });
        Some(BoardEnd::Hit)
    }

    /// Sends every spark back to its start, after a hit that was not the last life.
    #[inline(always)]
    pub(crate) fn respawn(&mut self, circuit: &Circuit<N>) {
        (self.player, self.sparks) = (circuit.home, circuit.homes);
        (self.chain, self.window, self.safe_ticks) = (1, 0, SAFE_TICKS);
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
        let modifier = action & TELEPORT;
        let raised = (self.speed + u8::from(modifier == FASTER)).min(FAST);
        self.speed = raised.saturating_sub(u8::from(modifier == SLOWER));
        if select_unpredictable(modifier == TELEPORT, self.teleports, 0) > 0
            && circuit.is_hostile()
            && let Some(to) = self.teleport_target(grid, circuit)
        {
            let from = grid.cell(self.player.index());
            events.emit(Event::Teleported { from, to: grid.cell(to) });
            (self.player.at, self.teleports) = (to as u16, self.teleports - 1);
        }
    }

    #[inline(always)]
    pub(crate) fn take_particle(&mut self, at: usize, points: u32) {
        self.particles.remove(at);
        self.switches.insert(at);
        self.score += points;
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
            self.chain = if self.window >= ticks { (self.chain + 1).min(MAX_CHAIN) } else { 1 };
            // This step's ticks are still to be taken off.
            self.window = CHAIN_WINDOW + ticks;
            let points = PARTICLE_POINTS * u32::from(self.chain);
            self.take_particle(at, points);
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
