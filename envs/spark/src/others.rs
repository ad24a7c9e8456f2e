//! The other sparks: their moves, contact with the player, and teleporting away from them.

use bitgym_gym::{Bits, Dir, Grid, Sink};

use crate::board::{Pose, SparkKind};
use crate::circuit::Circuit;
use crate::events::{Event, SparkMove};
use crate::state::BoardState;

/// The ticks between two moves of a drone, an arc or a gold spark, and of a hunter. Both are
/// counted from the board's start.
pub(crate) const MOVE_TICKS: u16 = 10;
pub(crate) const HUNTER_MOVE_TICKS: u16 = 2 * MOVE_TICKS;
const GOLD_POINTS: u32 = 100;

/// The cell of `to` that is farthest from any cell of `from`, which is the last to be covered as
/// `from` grows one ring at a time. Ties go to the first cell.
#[inline(always)]
fn farthest<const N: usize>(grid: &Grid<N>, mut from: Bits<N>, mut to: Bits<N>) -> Option<usize> {
    while (to - from).any() {
        to -= from;
        from |= grid.beside(from);
    }
    to.indices().next()
}

impl<const N: usize> Circuit<N> {
    #[inline(always)]
    pub(crate) fn hunt(&self, grid: &Grid<N>, hunter: Pose, player: Pose) -> Pose {
        let (own, prey) = (grid.cell(hunter.index()), grid.cell(player.index()));
        let across = (own.x.abs_diff(prey.x), if prey.x > own.x { Dir::Right } else { Dir::Left });
        let down = (own.y.abs_diff(prey.y), if prey.y > own.y { Dir::Down } else { Dir::Up });
        for (gap, heading) in if across.0 >= down.0 { [across, down] } else { [down, across] } {
            let at = hunter.at.wrapping_add_signed(self.stride[heading as usize]);
            if gap > 0 && !self.walls.has(at.into()) {
                return Pose { at, heading };
            }
        }
        hunter
    }
}

impl<const N: usize> BoardState<N> {
    /// Moves the other sparks through the `ticks` of a step. Returns the tick of a hit, from 1.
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
        let (mut tick, mut hit) = (MOVE_TICKS - self.elapsed % MOVE_TICKS, None);
        while tick <= ticks {
            while let Some(at) = self.breaks.mend(self.elapsed + tick) {
                self.switches.insert(at);
                events.emit(Event::Mended { cell: grid.cell(at) });
            }
            if hit.is_none() && self.move_due_sparks(grid, circuit, tick, events) {
                hit = Some(tick);
            }
            tick += MOVE_TICKS;
        }
        hit
    }

    /// Moves each spark that is due, and returns whether the player was hit.
    #[inline(always)]
    fn move_due_sparks<S: Sink<Event>>(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        tick: u16,
        events: &mut S,
    ) -> bool {
        let (now, mut hit) = (self.elapsed + tick, false);
        for number in circuit.numbers() {
            let (kind, from) = (circuit.kinds[number], self.sparks[number]);
            if kind != SparkKind::Hunter {
                let (to, turned) = self.travel(grid, circuit, from, (Some(number), tick), events);
                self.sparks[number] = to;
                if (kind == SparkKind::Arc) & turned && self.breaks.warm(to.index(), now) {
                    self.switches.remove(to.index());
                    events.emit(Event::Broke { cell: grid.cell(to.index()) });
                }
            } else if now.is_multiple_of(HUNTER_MOVE_TICKS) {
                let Pose { at, heading } = circuit.hunt(grid, from, self.player);
                self.sparks[number] = Pose { at, heading };
                if S::LISTENS {
                    let (from, to) = (grid.cell(from.index()), grid.cell(at.into()));
                    let (spark, bounced, turned, via) = (Some(number), false, false, None);
                    let moved = SparkMove { spark, tick, from, to, heading, bounced, turned, via };
                    events.emit(Event::Moved(moved));
                }
            } else {
                continue;
            }
            hit |= self.check_contact(grid, circuit, tick, events);
        }
        hit
    }

    /// Checks for contact after a move on this tick of the step. It catches gold sparks, and
    /// returns whether a hostile spark hits the player.
    #[inline(always)]
    pub(crate) fn check_contact(
        &mut self,
        grid: &Grid<N>,
        circuit: &Circuit<N>,
        tick: u16,
        events: &mut impl Sink<Event>,
    ) -> bool {
        // A fast path of one vector comparison. An unused slot can only cause a false positive.
        if !self.sparks.iter().fold(false, |any, spark| any | (spark.at == self.player.at)) {
            return false;
        }
        let mut touched = false;
        for spark in circuit.numbers() {
            if self.sparks[spark].at != self.player.at {
                continue;
            }
            if circuit.kinds[spark] != SparkKind::Gold {
                touched = true;
                continue;
            }
            let (at, gold) = (self.player.index(), &mut self.sparks[spark]);
            let away = farthest(grid, Bits::single(at), circuit.safe.0[gold.heading as usize]);
            *gold = away.map_or(circuit.homes[spark], |to| Pose::new(to, gold.heading));
            (self.score, self.caught) = (self.score + GOLD_POINTS, true);
            events.emit(Event::Caught { spark, cell: grid.cell(at), points: GOLD_POINTS });
        }
        touched && !self.invisible && tick > self.safe_ticks
    }

    /// Where a teleport leads, on a board with a hostile spark.
    #[inline(always)]
    pub(crate) fn teleport_target(&self, grid: &Grid<N>, circuit: &Circuit<N>) -> Option<usize> {
        let mut hostile = Bits::EMPTY;
        for number in circuit.numbers() {
            hostile |= Bits::single(self.sparks[number].index())
                .when(circuit.kinds[number] != SparkKind::Gold);
        }
        farthest(grid, hostile, circuit.safe.0[self.player.heading as usize])
    }
}
