//! Beam search on the real rules, one step per layer.

use bitgym_gym::{Action, BudgetTracker, Grid, Rng, Solution};
use hashbrown::HashMap;

use super::distances::{DistanceTable, UNREACHABLE};
use crate::board::SparkKind;
use crate::circuit::Circuit;
use crate::rules::{BoardEnd, FASTER, FLIP, INVISO, SLOWER, TELEPORT};
use crate::run::LoadedBoard;
use crate::state::{BoardState, FAST, FULL_CHARGE, STEP_TICKS};

/// The heuristic's weights: per move to the nearest particle and to the farthest, per particle
/// left, and per capacitor left. A capacitor weighs less than the three particles that it drops, so
/// the search avoids it if it can, but enough that the search passes through one that is in the
/// way.
const NEAREST: i32 = 4;
const FARTHEST: i32 = 2;
const PARTICLE: i32 = 56;
const CAPACITOR: i32 = 120;

#[derive(Debug, Clone, Copy)]
pub(super) struct BeamConfig {
    /// The number of positions that are kept after each step.
    pub width: usize,
    /// Positions with the same player's pose and the same cells left count as duplicates, even if
    /// the other sparks differ. At most `visits` duplicates are kept in all, and `per_step` in one
    /// step.
    pub visits: u16,
    pub per_step: u16,
    /// If false, the spark always goes at full speed and never teleports.
    pub every_action: bool,
}

pub(super) struct BeamSearch<'a, const N: usize> {
    grid: &'a Grid<N>,
    circuit: &'a Circuit<N>,
    distances: DistanceTable,
}

/// A position's parent, as an index into the list of links, and the action from that parent.
type Link = (u32, Action);

/// How many duplicates of a position have been kept: in all, and in `step`, the latest that had
/// one.
#[derive(Default)]
struct DuplicateCount {
    visits: u16,
    per_step: u16,
    step: u32,
}

impl<'a, const N: usize> BeamSearch<'a, N> {
    pub(super) fn new(grid: &'a Grid<N>, loaded: &'a LoadedBoard<N>) -> Self {
        Self { grid, circuit: &loaded.circuit, distances: DistanceTable::new(grid, &loaded.board) }
    }

    pub(super) fn search(
        &self,
        start: &BoardState<N>,
        mut config: BeamConfig,
        tracker: &mut BudgetTracker,
    ) -> Result<Option<Vec<Action>>, Box<Solution>> {
        // With no other spark, the first arrival at a position dominates all later ones.
        if self.circuit.sparks == 0 && !config.every_action {
            config.visits = 1;
        }
        let (mut beam, mut links) = (vec![(*start, 0)], vec![(0, 0)]);
        let (mut children, mut order) = (Vec::<(BoardState<N>, Link)>::new(), Vec::new());
        let mut counts = HashMap::<u64, DuplicateCount>::new();
        for step in 1.. {
            let held =
                2 * (children.len() + beam.len()) * size_of::<BoardState<N>>() + 64 * links.len();
            tracker.spend(beam.len(), held)?;
            children.clear();
            order.clear();
            for (play, parent) in &beam {
                for action in self.actions(play, config) {
                    let (child, action, ending) = self.dodge(play, action);
                    let caught = self.circuit.is_chase && child.caught;
                    if ending == Some(BoardEnd::Cleared)
                        || ending == Some(BoardEnd::TimeUp) && caught
                    {
                        return Ok(Some(backtrack(&links, (*parent, action))));
                    } else if ending.is_none() {
                        order.extend(self.rank(&child, config).map(|r| (r, children.len())));
                        children.push((child, (*parent, action)));
                    }
                }
            }
            order.sort_unstable();
            beam.clear();
            for (child, link) in order.iter().map(|&(_, index)| &children[index]) {
                let count = counts.entry(self.duplicate_key(child)).or_default();
                let per_step = if count.step == step { count.per_step } else { 0 };
                if count.visits < config.visits && per_step < config.per_step {
                    *count =
                        DuplicateCount { visits: count.visits + 1, per_step: per_step + 1, step };
                    beam.push((*child, links.len() as u32));
                    links.push(*link);
                }
                if beam.len() == config.width {
                    break;
                }
            }
            if beam.is_empty() {
                break;
            }
        }
        Ok(None)
    }

    /// The actions that can make a difference, without INVISO.
    #[inline(always)]
    fn actions(
        &self,
        play: &BoardState<N>,
        config: BeamConfig,
    ) -> impl Iterator<Item = Action> + use<N> {
        let varies = config.every_action && self.circuit.sparks > 0;
        let speeds = [
            (FASTER, play.speed < FAST),
            (0, play.speed == FAST || varies),
            (SLOWER, varies && play.speed > 0),
            (TELEPORT, varies && play.teleports > 0 && self.circuit.is_hostile()),
        ];
        let useful = speeds.into_iter().filter(|&(_, is_useful)| is_useful);
        useful.flat_map(|(speed, _)| [speed, speed | FLIP])
    }

    /// Plays an action, with INVISO only if the step would end in a hit without it.
    #[inline(always)]
    fn dodge(
        &self,
        play: &BoardState<N>,
        mut action: Action,
    ) -> (BoardState<N>, Action, Option<BoardEnd>) {
        loop {
            let mut child = *play;
            let ending = child.advance(self.grid, self.circuit, action, &mut ());
            if ending != Some(BoardEnd::Hit) || action & INVISO != 0 {
                return (child, action, ending);
            }
            action |= INVISO;
        }
    }

    /// The heuristic cost, or `None` if the board can no longer be cleared in time.
    #[inline(always)]
    fn rank(&self, play: &BoardState<N>, config: BeamConfig) -> Option<i32> {
        let spent = i32::from(FULL_CHARGE - play.charge) / 48;
        if self.circuit.is_chase {
            let gold = self.circuit.numbers().filter(|&i| self.circuit.kinds[i] == SparkKind::Gold);
            let own = self.grid.cell(play.player.index());
            let gaps = gold.map(|i| self.grid.cell(play.sparks[i].index()));
            let gap = gaps.map(|gold| gold.x.abs_diff(own.x) + gold.y.abs_diff(own.y)).min()?;
            return Some(gap as i32 + spent - play.score as i32);
        }
        let (nearest, farthest) = self.distances.span(play.player, play.particles);
        let steps_left = (self.circuit.ticks - play.elapsed) / STEP_TICKS[usize::from(FAST)];
        let may_teleport = config.every_action && play.teleports > 0 && self.circuit.is_hostile();
        if farthest > steps_left && !may_teleport {
            return None;
        }
        let [nearest, farthest] =
            [nearest, farthest].map(|moves| i32::from(moves.min(UNREACHABLE / 64)));
        // Charge for elapsed time, since a slow step gets no farther than a fast one.
        let time_cost = i32::from(play.elapsed) / 2;
        let left =
            PARTICLE * play.particles.count() as i32 + CAPACITOR * play.capacitors.count() as i32;
        Some(left + NEAREST * nearest + FARTHEST * farthest + spent + time_cost)
    }

    #[inline(always)]
    fn duplicate_key(&self, play: &BoardState<N>) -> u64 {
        let pose = u64::from(play.player.at) << 2 | play.player.heading as u64;
        // A board with only a gold spark has no cells to collect, so time tells its positions
        // apart.
        let time = if self.circuit.is_chase { u64::from(play.elapsed) << 16 } else { 0 };
        let left = play.particles | play.capacitors;
        left.0.into_iter().fold(pose | time, Rng::derive)
    }
}

fn backtrack(links: &[Link], last: Link) -> Vec<Action> {
    let before = |&(parent, _): &Link| (parent > 0).then(|| links[parent as usize]);
    let links = std::iter::successors(Some(last), before);
    let mut actions = Vec::from_iter(links.map(|(_, action)| action));
    actions.reverse();
    actions
}
