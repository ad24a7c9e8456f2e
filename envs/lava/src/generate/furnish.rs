//! Placing the player, the goal, orbs, fluids, dams and boxes on an empty floor.

use bitgym_gym::{Bits, Dir, Grid, Rng};

use super::difficulty::Difficulty;
use super::floor::{Floor, pick};
use crate::board::Puzzle;

#[derive(Clone, Copy, PartialEq)]
enum Fluid {
    Lava,
    Water,
}

struct Furnisher<'a, const N: usize> {
    grid: &'a Grid<N>,
    difficulty: &'a Difficulty,
    floor: &'a Floor<N>,
    rng: Rng,
    puzzle: Puzzle<N>,
}

pub(super) fn furnish<const N: usize>(
    grid: &Grid<N>,
    difficulty: &Difficulty,
    floor: &Floor<N>,
    rng: Rng,
) -> Option<Puzzle<N>> {
    let mut furnisher =
        Furnisher { grid, difficulty, floor, rng, puzzle: Puzzle::empty(grid.size()) };
    furnisher.puzzle.board.walls = floor.walls;
    furnisher.place_objectives()?;
    for _ in 0..furnisher.rng.range(difficulty.lava.clone()) {
        furnisher.source(Fluid::Lava)?;
    }
    if furnisher.rng.percent(difficulty.water) {
        furnisher.source(Fluid::Water)?;
    }
    for _ in 0..furnisher.rng.range(difficulty.extras.clone()) {
        // A level is still worth trying if an extra finds no place.
        let _ = match furnisher.rng.below(5) {
            0 => furnisher.add_door(),
            1 | 2 => furnisher.add_crack(),
            _ => furnisher
                .pick(floor.doorways)
                .and_then(|doorway| furnisher.box_facing(doorway, Bits::EMPTY)),
        };
    }
    Some(furnisher.puzzle)
}

impl<const N: usize> Furnisher<'_, N> {
    fn pick(&mut self, cells: Bits<N>) -> Option<Bits<N>> {
        pick(&mut self.rng, cells)
    }

    fn empty(&self) -> Bits<N> {
        self.puzzle.board.layers().into_iter().fold(self.grid.all(), |rest, layer| rest - layer)
    }

    /// The empty cells, except for doorways.
    fn free(&self) -> Bits<N> {
        self.empty() - self.floor.doorways
    }

    fn walkable(&self) -> Bits<N> {
        self.grid.all() - self.puzzle.board.walls - self.puzzle.board.cracked
    }

    /// The cells with open floor on both sides: left and right, or above and below.
    fn between_floor(&self) -> [Bits<N>; 2] {
        let [up, right, down, left] = self.grid.shifts(self.walkable());
        [left & right, up & down]
    }

    /// Free cells in the corner of a room or at the end of a corridor.
    fn corners(&self) -> Bits<N> {
        let [across, along] = self.between_floor();
        self.free() - across - along - self.grid.beside(self.floor.doorways)
    }

    /// The cells more than `steps` of walking away from all of `from`.
    fn beyond(&self, mut from: Bits<N>, steps: usize) -> Bits<N> {
        let open = self.walkable();
        for _ in 0..steps {
            from |= self.grid.beside(from) & open;
        }
        open - from
    }

    /// Places the player, a distant goal, and orbs away from both and from each other.
    fn place_objectives(&mut self) -> Option<()> {
        let far = self.grid.size().height * 3 / 4;
        let player = self.pick(self.free())?;
        self.puzzle.board.player = player;
        self.puzzle.board.goals = self.pick(self.free() & self.beyond(player, far))?;
        for _ in 0..self.rng.range(self.difficulty.orbs.clone()) {
            let board = &self.puzzle.board;
            let apart = self.beyond(player | board.goals | board.orbs, far / 2);
            let places = if self.rng.percent(50) { self.corners() } else { self.free() };
            let orb = self.pick(places & apart)?;
            self.puzzle.board.orbs |= orb;
        }
        Some(())
    }

    fn source(&mut self, fluid: Fluid) -> Option<()> {
        // Water is dammed half as often, because its main use is to spread and wall the lava off.
        let dammed =
            self.rng.percent(self.difficulty.dammed / if fluid == Fluid::Water { 2 } else { 1 });
        let cells = match dammed {
            true if self.rng.percent(45) => self.reservoir().or_else(|| self.niche()),
            true => self.niche(),
            false => self.pick(self.corners() & self.beyond(self.puzzle.board.player, 2)),
        }?;
        let board = &mut self.puzzle.board;
        *if fluid == Fluid::Lava { &mut board.lava } else { &mut board.water } |= cells;
        Some(())
    }

    /// Picks a small room to fill with fluid, and dams its doorways.
    fn reservoir(&mut self) -> Option<Bits<N>> {
        let (free, empty, walkable) = (self.free(), self.empty(), self.walkable());
        let fits = |room: &&Bits<N>| {
            let outlets = self.grid.beside(**room) & self.floor.doorways;
            let rest = walkable - **room - outlets;
            room.count() <= self.grid.size().width + 2
                && ((**room - free) | (outlets - empty)).is_empty()
                && self.grid.flood(self.puzzle.board.player, rest) == rest
        };
        let rooms: Vec<_> = self.floor.rooms.iter().filter(fits).collect();
        let room = **rooms.get(self.rng.below(rooms.len()))?;
        let outlets = self.grid.beside(room) & self.floor.doorways;
        self.dam(outlets, room);
        Some(room)
    }

    /// Picks a corner cell to fill with fluid, and shuts it in with a dam and a wall.
    fn niche(&mut self) -> Option<Bits<N>> {
        let source = self.pick(self.corners())?;
        let sides = self.grid.beside(source) & self.walkable();
        if (sides - self.free()).any() {
            return None;
        }
        let outlet = self.pick(sides)?;
        self.puzzle.board.walls |= sides - outlet;
        self.dam(outlet, source);
        Some(source)
    }

    /// Shuts `outlets` with doors, and often leaves a box nearby that could plug one for good.
    fn dam(&mut self, outlets: Bits<N>, source: Bits<N>) {
        let timer = self.rng.range(self.difficulty.dam_timer.clone()) as u8;
        outlets.indices().for_each(|outlet| self.puzzle.add_door(outlet, timer));
        if self.rng.percent(60) {
            let mouth = self.pick(self.grid.beside(outlets) & (self.free() - source));
            mouth.and_then(|mouth| self.box_facing(mouth, source));
        }
    }

    /// Places a box that one to three straight pushes would put on `target`, outside `reserved`.
    fn box_facing(&mut self, target: Bits<N>, reserved: Bits<N>) -> Option<()> {
        let (free, mut places) = (self.free() - reserved, Bits::EMPTY);
        let standing = self.walkable() - self.puzzle.board.lava - reserved;
        for dir in Dir::ALL {
            let (pushable, mut ray) = (self.grid.shift(standing, dir.opposite()), target);
            for _ in 0..3 {
                ray = self.grid.shift(ray, dir) & free;
                places |= ray & pushable;
            }
        }
        let place = self.pick(places)?;
        self.puzzle.board.boxes |= place;
        Some(())
    }

    /// Places a timed door in a doorway, where it blocks the player as well as the fluids.
    fn add_door(&mut self) -> Option<()> {
        let doorway = self.pick(self.floor.doorways & self.empty())?.indices().next()?;
        let timer = self.rng.range(self.difficulty.dam_timer.clone()) + self.rng.below(4);
        self.puzzle.add_door(doorway, timer as u8);
        Some(())
    }

    /// Cracks a wall between two rooms, which makes a shortcut for the fluids only.
    fn add_crack(&mut self) -> Option<()> {
        let ([across, along], board) = (self.between_floor(), &self.puzzle.board);
        let kept_whole = self.grid.beside(board.lava | board.water | self.floor.doorways);
        let crack = self.pick((board.walls & self.floor.walls & (across | along)) - kept_whole)?;
        self.puzzle.board.walls -= crack;
        self.puzzle.board.cracked |= crack;
        Some(())
    }
}
