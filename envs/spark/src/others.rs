//! The other sparks: their moves, THE ARC's heat, contact, and getting away from them.

use bitgym_gym::{Bits, Dir, Grid, Sink};

use crate::board::{Kind, Pose};
use crate::circuit::Circuit;
use crate::events::Event;
use crate::rules::Play;

/// The ticks between two moves of a routed spark, and of a hunter. All count from the board's start.
pub(crate) const BEAT: u16 = 10;
pub(crate) const HUNTER_BEAT: u16 = 2 * BEAT;
/// The ticks for which a switch is broken. It mends before any move of the tick after them.
pub(crate) const OUTAGE: u16 = 180;
pub(crate) const MAX_BROKEN: usize = 4;
pub(crate) const BREAKING_HEAT: u8 = 3;

const GOLD_POINTS: u32 = 100;

/// The heat of the switches, and when the broken ones mend.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Breaks<const N: usize> {
    /// The low and the high bit of each cell's heat. With both set it is broken.
    pub heat: [Bits<N>; 2],
    /// The cell and the time at which it mends, soonest first.
    outages: [(u16, u16); MAX_BROKEN],
    count: u8,
}

impl<const N: usize> Breaks<N> {
    #[inline(always)]
    pub(crate) fn broken(&self) -> Bits<N> {
        self.heat[0] & self.heat[1]
    }

    #[inline(always)]
    pub(crate) fn outages(&self) -> &[(u16, u16)] {
        &self.outages[..usize::from(self.count).min(MAX_BROKEN)]
    }

    pub(crate) fn heat_at(&self, at: usize) -> u8 {
        u8::from(self.heat[0].has(at)) + 2 * u8::from(self.heat[1].has(at))
    }

    /// Breaks a switch, unless too many are broken. It mends no sooner than those.
    #[inline(always)]
    pub(crate) fn snap(&mut self, at: usize, mends: u16) -> bool {
        let Some(outage) = self.outages.get_mut(usize::from(self.count)) else { return false };
        *outage = (at as u16, mends);
        self.count += 1;
        self.heat.iter_mut().for_each(|bit| bit.insert(at));
        true
    }

    /// Adds 1 to a switch that is whole, and returns whether that broke it.
    #[inline(always)]
    fn warm(&mut self, at: usize, now: u16) -> bool {
        if self.heat[1].has(at) {
            return self.snap(at, now + OUTAGE);
        }
        self.heat[1] |= self.heat[0] & Bits::single(at);
        self.heat[0] ^= Bits::single(at);
        false
    }

    /// Mends one switch whose time has come.
    #[inline(always)]
    fn mend(&mut self, now: u16) -> Option<usize> {
        let &(at, _) = self.outages().first().filter(|&&(_, mends)| mends <= now)?;
        self.outages.copy_within(1.., 0);
        self.count -= 1;
        self.heat.iter_mut().for_each(|bit| bit.remove(at.into()));
        Some(at.into())
    }
}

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
                    events.emit(Event::Moved {
                        spark,
                        tick,
                        from,
                        to,
                        heading,
                        bounced,
                        turned,
                        via,
                    });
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
