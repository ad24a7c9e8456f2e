//! Whether a plan can be completed, and if not, why.

use bitgym_gym::{Bits, Cell, Grid, Proof, Rejection};
use serde_json::json;

use crate::board::{FloorPlan, LETTERS, door_name, key_name};

/// A rejection lists at most this many faults, and counts the rest.
const NAMED: usize = 4;

/// The region of a plan that the player can reach.
struct ReachableRegion<'a, const N: usize> {
    grid: &'a Grid<N>,
    plan: &'a FloorPlan<N>,
    region: Bits<N>,
}

impl<'a, const N: usize> ReachableRegion<'a, N> {
    /// Flood-fills from the entrance. A door becomes floor once its key is reached.
    fn new(grid: &'a Grid<N>, plan: &'a FloorPlan<N>) -> Self {
        let (mut region, mut open) = (plan.entrance, plan.floor(grid));
        loop {
            region = grid.flood(region, open);
            let opened =
                Bits::union((0..LETTERS).map(|i| plan.doors[i].when(region.meets(plan.keys[i]))));
            if (opened - open).is_empty() {
                return Self { grid, plan, region };
            }
            open |= opened;
        }
    }

    /// The doors that can never be opened. Every other door lies inside the region.
    fn dead_doors(&self) -> Bits<N> {
        Bits::union(self.plan.doors) - self.region
    }

    fn is_completable(&self) -> bool {
        self.grid.beside(self.region).meets(self.plan.exit)
            && (self.plan.prisoners - self.region).is_empty()
    }

    fn rejection(&self) -> Option<Rejection> {
        if self.is_completable() && self.dead_doors().is_empty() {
            return None;
        }
        let Self { grid, plan, region } = *self;
        let mut faults = self.faults();
        if faults.len() > NAMED {
            let more = faults.drain(NAMED..).count();
            faults.push(format!("and {more} more"));
        }
        let cut_off = grid.all() - plan.walls - region - (plan.exit & grid.beside(region));
        Some(Rejection::new(faults.join("; "), &plan.to_text(grid), grid.cells(cut_off).collect()))
    }

    /// Lists the faults, with causes before their consequences.
    fn faults(&self) -> Vec<String> {
        let Self { grid, plan, region } = *self;
        let (touched, mut faults) = (grid.beside(region), Vec::new());
        if plan.exit.is_empty() {
            faults.push("the plan has no exit: mark one cell `X`".to_owned());
        }
        let doors = |cells: Bits<N>| {
            let of = move |letter: usize| grid.cells(plan.doors[letter] & cells);
            (0..LETTERS).flat_map(move |letter| of(letter).map(move |cell| (letter, cell)))
        };
        let door = |letter, cell| format!("door {} at {cell}", door_name(letter));
        for (letter, cell) in doors(self.dead_doors() & touched) {
            faults.push(format!("{} {}", door(letter, cell), self.missing_key(letter, cell)));
        }
        for cell in grid.cells(plan.prisoners - region) {
            faults.push(format!("the prisoner at {cell} is {}", self.obstacle(grid.bit(cell))));
        }
        for cell in grid.cells(plan.exit - touched) {
            faults.push(format!("the exit at {cell} is {}", self.obstacle(plan.exit)));
        }
        for (letter, cell) in doors(self.dead_doors() - touched) {
            let obstacle = self.obstacle(grid.bit(cell));
            faults.push(format!("{} is a dead door, {obstacle}", door(letter, cell)));
        }
        faults
    }

    /// Why a door that the region touches stays shut.
    fn missing_key(&self, letter: usize, door: Cell) -> String {
        let Self { grid, plan, region } = *self;
        let (keys, name) = (plan.keys[letter], key_name(letter));
        let passable = grid.all() - plan.walls - plan.exit;
        let has_other_way = grid.flood(region, passable - plan.doors[letter]).meets(keys);
        let behind = keys.when(!has_other_way) & grid.flood(grid.bit(door), passable - region);
        match (grid.cells(behind).next(), grid.cells(keys).next()) {
            (Some(key), _) => format!("guards its own key: key {name} at {key} lies behind it"),
            (_, Some(key)) => {
                let obstacle = self.obstacle(grid.bit(key));
                format!("is a dead door: key {name} at {key} is {obstacle}")
            }
            _ => format!("is a dead door: the plan has no key {name}"),
        }
    }

    /// What keeps the player from a cell outside the region.
    fn obstacle(&self, cell: Bits<N>) -> &'static str {
        let Self { grid, plan, region } = *self;
        let reaches = |open| grid.flood(region, open | cell).meets(cell);
        if reaches(grid.all() - plan.walls - plan.exit) {
            "behind a door that cannot be opened"
        } else if reaches(grid.all() - plan.walls) {
            "beyond the exit, which is no way through"
        } else {
            "enclosed by walls"
        }
    }
}

/// Why the plan cannot be played, if it cannot.
pub(crate) fn rejection<const N: usize>(grid: &Grid<N>, plan: &FloorPlan<N>) -> Option<Rejection> {
    ReachableRegion::new(grid, plan).rejection()
}

/// The verdict, with counts of what the plan holds.
pub(crate) fn report<const N: usize>(grid: &Grid<N>, plan: &FloorPlan<N>) -> Proof {
    let reach = ReachableRegion::new(grid, plan);
    (reach.rejection().map_or_else(Proof::accept, Proof::reject))
        .with("prisoners", plan.prisoners.count())
        .with("keys", Bits::union(plan.keys).count())
        .with("doors", Bits::union(plan.doors).count())
        .with("dead_doors", json!(Vec::from_iter(grid.cells(reach.dead_doors()))))
        .with("guards", plan.guards.count())
}
