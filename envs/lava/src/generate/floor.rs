//! The empty floor: rooms and corridors, made by recursive division.

use bitgym_gym::{Bits, Cell, Dir, Grid, Rng, Size};

use super::difficulty::Difficulty;

/// Samples one of `cells` uniformly.
pub(super) fn pick<const N: usize>(rng: &mut Rng, cells: Bits<N>) -> Option<Bits<N>> {
    cells.choose(rng).map(Bits::single)
}

pub(super) struct Floor<const N: usize> {
    pub walls: Bits<N>,
    /// The gaps in the dividing walls. They belong to no room.
    pub doorways: Bits<N>,
    pub rooms: Vec<Bits<N>>,
}

impl<const N: usize> Floor<N> {
    /// Every room can be reached from every other.
    pub(super) fn new(grid: &Grid<N>, difficulty: &Difficulty, rng: &mut Rng) -> Option<Self> {
        let mut floor = Self { walls: Bits::EMPTY, doorways: Bits::EMPTY, rooms: Vec::new() };
        floor.divide(grid, difficulty, rng, Cell::new(0, 0), grid.size())?;
        Some(floor)
    }

    fn divide(
        &mut self,
        grid: &Grid<N>,
        difficulty: &Difficulty,
        rng: &mut Rng,
        corner: Cell,
        size: Size,
    ) -> Option<()> {
        let Size { width, height } = size;
        let upright = width + rng.below(3) > height + 1;
        let span = if upright { width } else { height };
        if size.area() <= rng.range(difficulty.room_area.clone()) || span < 5 {
            self.add_room(grid, rng, corner, size);
            return Some(());
        }
        // A part one cell thick is a corridor.
        let thinnest = if rng.percent(25) { 1 } else { 2 + usize::from(span >= 9) };
        let at = rng.range(thinnest..=span - 1 - thinnest);
        let [before, wall, after] =
            [(0, at), (at, 1), (at + 1, span - at - 1)].map(|(from, len)| {
                if upright {
                    (Cell::new(corner.x + from, corner.y), Size::new(len, height))
                } else {
                    (Cell::new(corner.x, corner.y + from), Size::new(width, len))
                }
            });
        self.divide(grid, difficulty, rng, before.0, before.1)?;
        self.divide(grid, difficulty, rng, after.0, after.1)?;

        // Doorways are cut after both sides are built, so that no later wall stands in one.
        let wall = grid.rectangle(wall.0, wall.1);
        self.walls |= wall;
        let (open, across) =
            (grid.all() - self.walls, if upright { Dir::Right } else { Dir::Down });
        let mut places = wall & grid.shift(open, across) & grid.shift(open, across.opposite());
        let mut doorway = pick(rng, places)?;
        // A second doorway makes a loop, which gives the player a choice of routes.
        places -= grid.beside(grid.beside(doorway) | doorway) | doorway;
        if rng.percent(60) {
            doorway |= pick(rng, places).unwrap_or_default();
        }
        self.walls -= doorway;
        self.doorways |= doorway;
        Some(())
    }

    /// A large room may get a pillar or a block to walk round.
    fn add_room(&mut self, grid: &Grid<N>, rng: &mut Rng, corner: Cell, size: Size) {
        let mut room = grid.rectangle(corner, size);
        if size.width.min(size.height) >= 3 && size.area() >= 15 && rng.percent(35) {
            let mut inset = |side: usize| rng.range(1..=(side - 1) / 2);
            let (dx, dy) = (inset(size.width), inset(size.height));
            let block = Size::new(size.width - 2 * dx, size.height - 2 * dy);
            let block = grid.rectangle(Cell::new(corner.x + dx, corner.y + dy), block);
            self.walls |= block;
            room -= block;
        }
        self.rooms.push(room);
    }
}
