//! The other sparks: their moves, THE ARC's heat, contact, and getting away from them.

use bitgym_gym::{Bits, Dir, Grid, Sink};

use crate::board::{Kind, Pose};
use crate::circuit::Circuit;
use crate::events::Event;
use crate::state::Play;

/// The ticks between two moves of a routed spark, and of a hunter. All count from the board's start.
pub(crate) const BEAT: u16 = 10;
pub(crate) const HUNTER_BEAT: u16 = 2 * BEAT;
const GOLD_POINTS: u32 = 100;

/// The cell of `among` that is farthest from the nearest of `from`, the first of equals. It is
/// the last to be covered as `from` grows by a ring at a time.
#[inline(always)]
fn farthest<const N: usize>(
    grid: &Grid<N>,
    mut from: Bits<N>,
    mut among: Bits<N>,
) -> Option<usize> {
    while (among - from).any() {
        among -= from;
        from |= grid.neighbours(from);
    }
    among.indices().next()
}

impl<const N: usize> Play<N> {
    /// Lets the `ticks` of a step pass for all but the player. Returns the tick of a hit, from 1.
    #[inline(always)]
    pub(crate) fn move_others(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        ticks: u16,
        events: &mut impl Sink<Event>,
    ) -> Option<u16> {
        if circuit.sparks == 0 {
            return None;
        }
        let (mut tick, mut hit) = (BEAT - self.elapsed % BEAT, None);
        while tick <= ticks {
            while let Some(at) = self.breaks.mend(self.elapsed + tick) {
                self.switches.insert(at);
                events.emit(Event::Mended { cell: grid.cell(at) });
            }
            if hit.is_none() && self.beat(grid, circuit, tick, events) {
                hit = Some(tick);
            }
            tick += BEAT;
        }
        hit
    }

    /// Moves each spark that is due, and returns whether the player was hit.
    #[inline(always)]
    fn beat<S: Sink<Event>>(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        tick: u16,
        events: &mut S,
    ) -> bool {
        let (now, mut hit) = (self.elapsed + tick, false);
        for number in circuit.numbers() {
            let (kind, from) = (circuit.kinds[number], self.sparks[number]);
            if kind != Kind::Hunter {
                let (to, turned) = self.travel(grid, circuit, from, (Some(number), tick), events);
                self.sparks[number] = to;
                if (kind == Kind::Arc) & turned && self.breaks.warm(to.index(), now) {
                    self.switches.remove(to.index());
                    events.emit(Event::Broke { cell: grid.cell(to.index()) });
                }
            } else if now.is_multiple_of(HUNTER_BEAT) {
                let Pose { at, heading } = self.hunt(grid, circuit, from);
                self.sparks[number] = Pose { at, heading };
                if S::LISTENS {
                    let (from, to) = (grid.cell(from.index()), grid.cell(at.into()));
                    let (spark, bounced, turned, via) = (Some(number), false, false, None);
                    let event =
                        Event::Moved { spark, tick, from, to, heading, bounced, turned, via };
                    events.emit(event);
                }
            } else {
                continue;
            }
            hit |= self.meet(grid, circuit, tick, events);
        }
        hit
    }

    #[inline(always)]
    fn hunt(&self, grid: &Grid<N>, circuit: &Circuit<N>, hunter: Pose) -> Pose {
        let (own, prey) = (grid.cell(hunter.index()), grid.cell(self.player.index()));
        let across = (own.x.abs_diff(prey.x), if prey.x > own.x { Dir::Right } else { Dir::Left });
        let down = (own.y.abs_diff(prey.y), if prey.y > own.y { Dir::Down } else { Dir::Up });
        for (gap, heading) in if across.0 >= down.0 { [across, down] } else { [down, across] } {
            let at = hunter.at.wrapping_add_signed(circuit.stride[heading as usize]);
            if gap > 0 && !circuit.walls.has(at.into()) {
                return Pose { at, heading };
            }
        }
        hunter
    }

    /// Checks contact after a move on this tick of the step. It catches gold sparks, and returns
    /// whether a hostile one hurts.
    #[inline(always)]
    pub(crate) fn meet(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        tick: u16,
        events: &mut impl Sink<Event>,
    ) -> bool {
        // One vector comparison, in which a place without a spark can only raise a false alarm.
        if !self.sparks.iter().fold(false, |any, spark| any | (spark.at == self.player.at)) {
            return false;
        }
        let mut touched = false;
        for spark in circuit.numbers() {
            if self.sparks[spark].at != self.player.at {
                continue;
            }
            if circuit.kinds[spark] != Kind::Gold {
                touched = true;
                continue;
            }
            let (at, gold) = (self.player.index(), &mut self.sparks[spark]);
            let away = farthest(grid, Bits::single(at), circuit.safe.0[gold.heading as usize]);
            *gold = away.map_or(circuit.homes[spark], |to| Pose::new(to, gold.heading));
            (self.score, self.caught) = (self.score + GOLD_POINTS, true);
            events.emit(Event::Caught { spark, cell: grid.cell(at), points: GOLD_POINTS });
        }
        touched && !self.unseen && tick > self.shield
    }

    /// Where a teleport leads, on a board with a hostile spark.
    #[inline(always)]
    pub(crate) fn refuge(&self, grid: &Grid<N>, circuit: &Circuit<N>) -> Option<usize> {
        let mut hostile = Bits::EMPTY;
        for number in circuit.numbers() {
            hostile |=
                Bits::single(self.sparks[number].index()).when(circuit.kinds[number] != Kind::Gold);
        }
        farthest(grid, hostile, circuit.safe.0[self.player.heading as usize])
    }
}
