//! Beam search by the number of steps, on the real rules.

use bitgym_gym::{Action, BudgetTracker, Grid, Rng, Solution};
use hashbrown::HashMap;

use super::compass::{Compass, NEVER};
use crate::board::Kind;
use crate::circuit::Circuit;
use crate::rules::{Ending, FASTER, FLIP, INVISO, SLOWER, TELEPORT};
use crate::run::Course;
use crate::state::{FAST, FULL_CHARGE, PACES, Play};

/// What the ranking charges: for each move to the nearest particle and to the farthest, for each
/// particle, and for each capacitor. That is less than its three particles, so one that can be
/// left alone is; but enough that a search goes through one that is in the way.
const NEAREST: i32 = 4;
const FARTHEST: i32 = 2;
const PARTICLE: i32 = 56;
const CAPACITOR: i32 = 120;

#[derive(Debug, Clone, Copy)]
pub(super) struct Effort {
    /// The positions that are kept after each step.
    pub width: usize,
    /// Positions with the same pose and the same cells left are *alike*, though the other sparks
    /// may differ. So many of them are kept in all, and so many after one step.
    pub visits: u16,
    pub twins: u16,
    /// Without this the spark goes at full speed, and never teleports.
    pub every_action: bool,
}

pub(super) struct Beam<'a, const N: usize> {
    grid: &'a Grid<N>,
    circuit: &'a Circuit<N>,
    compass: Compass,
}

/// The place of the position before in the trail, and the action from there.
type Link = (u32, Action);

/// How often positions that are alike have been kept: in all, and after the latest such step.
#[derive(Default)]
struct Tally {
    visits: u16,
    twins: u16,
    step: u32,
}

impl<'a, const N: usize> Beam<'a, N> {
    pub(super) fn new(grid: &'a Grid<N>, course: &'a Course<N>) -> Self {
        Self { grid, circuit: &course.circuit, compass: Compass::new(grid, &course.board) }
    }

    pub(super) fn search(
        &self,
        start: &Play<N>,
        mut effort: Effort,
        meter: &mut BudgetTracker,
    ) -> Result<Option<Vec<Action>>, Box<Solution>> {
        // Alone on the board, the first to get somewhere is as good as any that follows.
        if self.circuit.sparks == 0 && !effort.every_action {
            effort.visits = 1;
        }
        let (mut beam, mut trail) = (vec![(*start, 0)], vec![(0, 0)]);
        let (mut children, mut order) = (Vec::<(Play<N>, Link)>::new(), Vec::new());
        let mut tallies = HashMap::<u64, Tally>::new();
        for step in 1.. {
            let held = 2 * (children.len() + beam.len()) * size_of::<Play<N>>() + 64 * trail.len();
            meter.spend(beam.len(), held)?;
            children.clear();
            order.clear();
            for (play, place) in &beam {
                for action in self.actions(play, effort) {
                    let (child, action, ending) = self.dodge(play, action);
                    match ending {
                        Some(Ending::Cleared) => return Ok(Some(unwind(&trail, (*place, action)))),
                        Some(Ending::TimeUp) if self.circuit.is_chase && child.caught => {
                            return Ok(Some(unwind(&trail, (*place, action))));
                        }
                        Some(_) => {}
                        None => {
                            order.extend(self.rank(&child, effort).map(|r| (r, children.len())));
                            children.push((child, (*place, action)));
                        }
                    }
                }
            }
            order.sort_unstable();
            beam.clear();
            for (child, link) in order.iter().map(|&(_, index)| &children[index]) {
                let tally = tallies.entry(self.likeness(child)).or_default();
                let twins = if tally.step == step { tally.twins } else { 0 };
                if tally.visits < effort.visits && twins < effort.twins {
                    *tally = Tally { visits: tally.visits + 1, twins: twins + 1, step };
                    beam.push((*child, trail.len() as u32));
                    trail.push(*link);
                }
                if beam.len() == effort.width {
                    break;
                }
            }
            if beam.is_empty() {
                break;
            }
        }
        Ok(None)
    }

    /// Those that can make a difference, without INVISO.
    #[inline(always)]
    fn actions(&self, play: &Play<N>, effort: Effort) -> impl Iterator<Item = Action> + use<N> {
        let varies = effort.every_action && self.circuit.sparks > 0;
        let gears = [
            (FASTER, play.speed < FAST),
            (0, play.speed == FAST || varies),
            (SLOWER, varies && play.speed > 0),
            (TELEPORT, varies && play.teleports > 0 && self.circuit.is_hostile()),
        ];
        gears.into_iter().filter(|&(_, counts)| counts).flat_map(|(gear, _)| [gear, gear | FLIP])
    }

    /// Plays an action, with INVISO only if the step would end in a hit without it.
    #[inline(always)]
    fn dodge(&self, play: &Play<N>, mut action: Action) -> (Play<N>, Action, Option<Ending>) {
        loop {
            let mut child = *play;
            let ending = child.advance(self.grid, self.circuit, action, &mut ());
            if ending != Some(Ending::Hit) || action & INVISO != 0 {
                return (child, action, ending);
            }
            action |= INVISO;
        }
    }

    /// Lower is better. A position that cannot be won in time has none.
    #[inline(always)]
    fn rank(&self, play: &Play<N>, effort: Effort) -> Option<i32> {
        let spent = i32::from(FULL_CHARGE - play.charge) / 48;
        if self.circuit.is_chase {
            let gold = self.circuit.numbers().filter(|&i| self.circuit.kinds[i] == Kind::Gold);
            let own = self.grid.cell(play.player.index());
            let gaps = gold.map(|i| self.grid.cell(play.sparks[i].index()));
            let gap = gaps.map(|gold| gold.x.abs_diff(own.x) + gold.y.abs_diff(own.y)).min()?;
            return Some(gap as i32 + spent - play.score as i32);
        }
        let (nearest, farthest) = self.compass.span(play.player, play.particles);
        let steps_left = (self.circuit.ticks - play.elapsed) / PACES[usize::from(FAST)];
        let may_leap = effort.every_action && play.teleports > 0 && self.circuit.is_hostile();
        if farthest > steps_left && !may_leap {
            return None;
        }
        let [nearest, farthest] = [nearest, farthest].map(|moves| i32::from(moves.min(NEVER / 64)));
        // A slow step gets no farther than a fast one.
        let dawdling = i32::from(play.elapsed) / 2;
        let left =
            PARTICLE * play.particles.count() as i32 + CAPACITOR * play.capacitors.count() as i32;
        Some(left + NEAREST * nearest + FARTHEST * farthest + spent + dawdling)
    }

    #[inline(always)]
    fn likeness(&self, play: &Play<N>) -> u64 {
        let pose = u64::from(play.player.at) << 2 | play.player.heading as u64;
        // A chase has no cells to collect, and only time moves it on.
        let time = if self.circuit.is_chase { u64::from(play.elapsed) << 16 } else { 0 };
        let left = play.particles | play.capacitors;
        left.0.into_iter().fold(pose | time, Rng::derive)
    }
}

fn unwind(trail: &[Link], last: Link) -> Vec<Action> {
    let before = |&(place, _): &Link| (place > 0).then(|| trail[place as usize]);
    let links = std::iter::successors(Some(last), before);
    let mut actions = Vec::from_iter(links.map(|(_, action)| action));
    actions.reverse();
    actions
}
