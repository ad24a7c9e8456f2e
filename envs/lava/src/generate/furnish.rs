//! What goes on a floor: the errand, the fluids with their dams, and the means to deal with them.

use bitgym_gym::{Bits, Dir, Grid, Rng};

use super::difficulty::Recipe;
use super::floor::{Floor, pick};
use crate::board::Plan;

#[derive(Clone, Copy, PartialEq)]
enum Fluid {
    Lava,
    Water,
}

struct Site<'a, const N: usize> {
    grid: &'a Grid<N>,
    recipe: &'a Recipe,
    floor: &'a Floor<N>,
    rng: Rng,
    plan: Plan<N>,
}

pub(super) fn furnish<const N: usize>(
    grid: &Grid<N>,
    recipe: &Recipe,
    floor: &Floor<N>,
    rng: Rng,
) -> Option<Plan<N>> {
    let mut site = Site { grid, recipe, floor, rng, plan: Plan::empty(grid.size()) };
    site.plan.board.walls = floor.walls;
    site.errand()?;
    for _ in 0..site.rng.range(recipe.lava.clone()) {
        site.source(Fluid::Lava)?;
    }
    if site.rng.percent(recipe.water) {
        site.source(Fluid::Water)?;
    }
    for _ in 0..site.rng.range(recipe.extras.clone()) {
        // A level is still worth trying if an extra finds no place.
        let _ = match site.rng.below(5) {
            0 => site.gate(),
            1 | 2 => site.crack(),
            _ => {
                site.pick(floor.doorways).and_then(|doorway| site.box_facing(doorway, Bits::EMPTY))
            }
        };
    }
    Some(site.plan)
}

impl<const N: usize> Site<'_, N> {
    fn pick(&mut self, cells: Bits<N>) -> Option<Bits<N>> {
        pick(&mut self.rng, cells)
    }

    fn empty(&self) -> Bits<N> {
        self.plan.board.layers().into_iter().fold(self.grid.all(), |rest, layer| rest - layer)
    }

    /// Empty cells of rooms.
    fn free(&self) -> Bits<N> {
        self.empty() - self.floor.doorways
    }

    fn walkable(&self) -> Bits<N> {
        self.grid.all() - self.plan.board.walls - self.plan.board.cracked
    }

    /// The cells with open floor on both sides: left and right, or above and below.
    fn between_floor(&self) -> [Bits<N>; 2] {
        let [up, right, down, left] = self.grid.shifts(self.walkable());
        [left & right, up & down]
    }

    /// Free cells in the corner of a room or at the end of a corridor.
    fn corners(&self) -> Bits<N> {
        let [across, along] = self.between_floor();
        self.free() - across - along - self.grid.neighbours(self.floor.doorways)
    }

    /// The cells more than `steps` of walking away from all of `from`.
    fn beyond(&self, mut from: Bits<N>, steps: usize) -> Bits<N> {
        let open = self.walkable();
        for _ in 0..steps {
            from |= self.grid.neighbours(from) & open;
        }
        open - from
    }

    /// The player, a goal well away from there, and orbs away from both and from each other.
    fn errand(&mut self) -> Option<()> {
        let far = self.grid.size().height * 3 / 4;
        let player = self.pick(self.free())?;
        self.plan.board.player = player;
        self.plan.board.goals = self.pick(self.free() & self.beyond(player, far))?;
        for _ in 0..self.rng.range(self.recipe.orbs.clone()) {
            let board = &self.plan.board;
            let apart = self.beyond(player | board.goals | board.orbs, far / 2);
            let places = if self.rng.percent(50) { self.corners() } else { self.free() };
            let orb = self.pick(places & apart)?;
            self.plan.board.orbs |= orb;
        }
        Some(())
    }

    fn source(&mut self, fluid: Fluid) -> Option<()> {
        // Water is mostly there to wall the lava off, which it must be free to do.
        let dammed =
            self.rng.percent(self.recipe.dammed / if fluid == Fluid::Water { 2 } else { 1 });
        let cells = match dammed {
            true if self.rng.percent(45) => self.reservoir().or_else(|| self.niche()),
            true => self.niche(),
            false => self.pick(self.corners() & self.beyond(self.plan.board.player, 2)),
        }?;
        let board = &mut self.plan.board;
        *if fluid == Fluid::Lava { &mut board.lava } else { &mut board.water } |= cells;
        Some(())
    }

    /// A small room to fill with fluid. Each of its doorways is dammed, by a door or by a box.
    fn reservoir(&mut self) -> Option<Bits<N>> {
        let (free, empty, walkable) = (self.free(), self.empty(), self.walkable());
        let fits = |room: &&Bits<N>| {
            let outlets = self.grid.neighbours(**room) & self.floor.doorways;
            let rest = walkable - **room - outlets;
            room.count() <= self.grid.size().width + 2
                && ((**room - free) | (outlets - empty)).is_empty()
                && self.grid.flood(self.plan.board.player, rest) == rest
        };
        let rooms: Vec<_> = self.floor.rooms.iter().filter(fits).collect();
        let room = **rooms.get(self.rng.below(rooms.len()))?;
        let outlets = self.grid.neighbours(room) & self.floor.doorways;
        self.dam(outlets, room);
        Some(room)
    }

    /// A corner cell to fill with fluid, shut in by a dam on one side and wall on the other.
    fn niche(&mut self) -> Option<Bits<N>> {
        let source = self.pick(self.corners())?;
        let sides = self.grid.neighbours(source) & self.walkable();
        if (sides - self.free()).any() {
            return None;
        }
        let outlet = self.pick(sides)?;
        self.plan.board.walls |= sides - outlet;
        self.dam(outlet, source);
        Some(source)
    }

    /// Shuts `outlets` with doors, and often leaves a box nearby that could plug one for good.
    fn dam(&mut self, outlets: Bits<N>, source: Bits<N>) {
        let timer = self.rng.range(self.recipe.dam_timer.clone()) as u8;
        outlets.indices().for_each(|outlet| self.plan.add_door(outlet, timer));
        if self.rng.percent(60) {
            let mouth = self.pick(self.grid.neighbours(outlets) & (self.free() - source));
            mouth.and_then(|mouth| self.box_facing(mouth, source));
        }
    }

    /// A box that a straight push or two or three would put on `target`. It avoids `reserved`.
    fn box_facing(&mut self, target: Bits<N>, reserved: Bits<N>) -> Option<()> {
        let (free, mut places) = (self.free() - reserved, Bits::EMPTY);
        let standing = self.walkable() - self.plan.board.lava - reserved;
        for dir in Dir::ALL {
            let (pushable, mut ray) = (self.grid.shift(standing, dir.opposite()), target);
            for _ in 0..3 {
                ray = self.grid.shift(ray, dir) & free;
                places |= ray & pushable;
            }
        }
        let place = self.pick(places)?;
        self.plan.board.boxes |= place;
        Some(())
    }

    /// A timed door in a doorway. It holds back the player as much as the fluids.
    fn gate(&mut self) -> Option<()> {
        let doorway = self.pick(self.floor.doorways & self.empty())?.indices().next()?;
        let timer = self.rng.range(self.recipe.dam_timer.clone()) + self.rng.below(4);
        self.plan.add_door(doorway, timer as u8);
        Some(())
    }

    /// A leak in a wall between two rooms: a short cut for the fluids alone.
    fn crack(&mut self) -> Option<()> {
        let ([across, along], board) = (self.between_floor(), &self.plan.board);
        let kept_whole = self.grid.neighbours(board.lava | board.water | self.floor.doorways);
        let crack = self.pick((board.walls & self.floor.walls & (across | along)) - kept_whole)?;
        self.plan.board.walls -= crack;
        self.plan.board.cracked |= crack;
        Some(())
    }
}
