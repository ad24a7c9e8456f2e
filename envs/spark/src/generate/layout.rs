//! Laying out a board by its recipe, before any check of what can be reached.

use bitgym_gym::{Bits, Cell, Dir, Grid, Rng, Size};

use super::recipes::{Placement, Recipe, Terrain};
use crate::board::{Board, BoardSettings, Capacitor, Pose, SparkKind};
use crate::reach::{MoveGraph, choose_drops, reachable};

/// The number of rooms of [`Terrain::Chambers`] across and down, and the spacing of streets.
const ROOMS: Size = Size::new(3, 2);
const BLOCK: usize = 3;
/// No other spark starts within this many cells of the player's.
const SPARK_CLEARANCE: usize = 5;

pub(super) struct BoardBuilder<'a, const N: usize> {
    pub grid: &'a Grid<N>,
    pub board: Board<N>,
    pub rng: Rng,
}

impl<'a, const N: usize> BoardBuilder<'a, N> {
    pub(super) fn lay_out(
        grid: &'a Grid<N>,
        recipe: &Recipe,
        settings: BoardSettings,
        rng: Rng,
    ) -> Option<Self> {
        let mut builder = Self { grid, board: Board::bare(grid, recipe.size, settings), rng };
        // Where the start and the switches may go.
        let (starts, crossings) = match recipe.terrain {
            Terrain::Scattered => (grid.all(), grid.all()),
            Terrain::Chambers => (builder.chambers(), grid.all()),
            Terrain::Streets => builder.streets(),
        };
        builder.place_start(starts)?;
        builder.place_vias(recipe)?;
        for _ in 0..recipe.bars {
            builder.bar()?;
        }
        for _ in 0..recipe.diodes {
            let (at, dir) = (builder.pick(grid.all())?, builder.rng.below(4));
            builder.board.diodes[dir].insert(at);
        }
        builder.place_particles(recipe, crossings)?;
        while builder.board.capacitors.len() < recipe.capacitors {
            let at = builder.pick(grid.all())?;
            builder.board.capacitors.push(Capacitor { at, drops: Bits::EMPTY });
        }
        builder.board.capacitors.sort_by_key(|capacitor| capacitor.at);
        for _ in 0..recipe.switches {
            let at = builder.pick(crossings)?;
            builder.add_switch(at);
        }
        Some(builder)
    }

    /// Samples one of the trace cells in `among`.
    pub(super) fn pick(&mut self, among: Bits<N>) -> Option<usize> {
        (among & self.board.trace(self.grid)).choose(&mut self.rng)
    }

    pub(super) fn add_switch(&mut self, at: usize) {
        let Board { slashes, backslashes, .. } = &mut self.board;
        if self.rng.percent(50) { slashes } else { backslashes }.insert(at);
    }

    fn lines(&self, is_line: impl Fn(Cell) -> bool) -> Bits<N> {
        self.board.size.cells().filter(|&cell| is_line(cell)).map(|c| self.grid.index(c)).collect()
    }

    fn room_size(&self) -> Size {
        let Size { width, height } = self.board.size;
        Size::new((width + 1) / ROOMS.width - 1, (height + 1) / ROOMS.height - 1)
    }

    fn chambers(&mut self) -> Bits<N> {
        let Size { width, height } = self.room_size();
        self.board.walls =
            self.lines(|c| c.x % (width + 1) == width || c.y % (height + 1) == height);
        self.grid.all()
    }

    /// Lays out streets. Returns the cells where the start may go, and the crossings.
    fn streets(&mut self) -> (Bits<N>, Bits<N>) {
        let crossings = self.lines(|cell| cell.x % BLOCK == 0 && cell.y % BLOCK == 0);
        self.board.walls = self.lines(|cell| cell.x % BLOCK != 0 && cell.y % BLOCK != 0);
        // Neighbouring streets run opposite ways.
        let (across, down) = (self.rng.below(2), self.rng.below(2));
        for cell in self.grid.cells(self.grid.all() - self.board.walls - crossings) {
            let dir = match (cell.x % BLOCK, cell.y % BLOCK) {
                (1, 0) => [Dir::Right, Dir::Left][(cell.y / BLOCK + across) % 2],
                (0, 1) => [Dir::Up, Dir::Down][(cell.x / BLOCK + down) % 2],
                _ => continue,
            };
            self.board.diodes[dir as usize].insert(self.grid.index(cell));
        }
        (self.grid.all() - crossings, crossings)
    }

    /// Places the start with free cells ahead, so that the spark does not begin with a bounce.
    fn place_start(&mut self, among: Bits<N>) -> Option<()> {
        let heading = Dir::from_index(self.rng.below(4));
        let blocked = MoveGraph::new(self.grid, &self.board).blocked[heading as usize];
        let cramped = blocked | self.grid.shift(blocked, heading.opposite());
        let free = among - Bits::union(self.board.layers()) - cramped;
        self.board.start = Pose::new(free.choose(&mut self.rng)?, heading);
        Some(())
    }

    fn place_vias(&mut self, recipe: &Recipe) -> Option<()> {
        let mut areas = vec![self.grid.all()];
        if recipe.terrain == Terrain::Chambers {
            let room = self.room_size();
            let corner = |c: Cell| Cell::new(c.x * (room.width + 1), c.y * (room.height + 1));
            areas = ROOMS.cells().map(|cell| self.grid.rectangle(corner(cell), room)).collect();
            self.rng.shuffle(&mut areas);
        }
        for pair in 0..recipe.via_pairs {
            // The first pairs join the areas in a ring, and later pairs cut across it.
            let span = 1 + 2 * (pair / areas.len());
            let near = self.pick(areas[pair % areas.len()])?;
            let far = areas[(pair + span) % areas.len()] - self.around(near, 3);
            self.board.vias[pair] = [near, self.pick(far)?].into_iter().collect();
        }
        Some(())
    }

    /// The cells within Manhattan distance `radius` of `at`.
    fn around(&self, at: usize, radius: usize) -> Bits<N> {
        (0..radius).fold(Bits::single(at), |cells, _| cells | self.grid.beside(cells))
    }

    fn bar(&mut self) -> Option<()> {
        let free = self.board.trace(self.grid) - self.around(self.board.start.index(), 2);
        let (mut bar, dir) = (Bits::single(self.pick(free)?), Dir::from_index(self.rng.below(4)));
        for _ in 0..self.rng.below(3) {
            bar |= self.grid.shift(bar, dir) & free;
        }
        self.board.walls |= bar;
        Some(())
    }

    fn place_particles(&mut self, recipe: &Recipe, crossings: Bits<N>) -> Option<()> {
        let mut before = Bits::EMPTY;
        for _ in 0..recipe.particles {
            let at = match recipe.placement {
                // In streets the crossings are kept for the switches.
                Placement::Anywhere => {
                    self.pick(self.grid.all() - crossings.when(recipe.terrain == Terrain::Streets))?
                }
                Placement::Guarded => {
                    let taken = self.grid.all() - self.board.trace(self.grid);
                    let at = self.pick(self.grid.all() - self.grid.beside(taken))?;
                    let sides = self.grid.beside(Bits::single(at)).indices();
                    self.board
                        .capacitors
                        .extend(sides.map(|at| Capacitor { at, drops: Bits::EMPTY }));
                    at
                }
                Placement::Chained => {
                    let now = reachable(self.grid, &self.board);
                    let fresh = now - std::mem::replace(&mut before, now);
                    let apart = self.grid.all() - self.grid.beside(self.board.particles);
                    self.pick(fresh & apart).or_else(|| self.pick(now))?
                }
            };
            self.board.particles.insert(at);
        }
        Some(())
    }

    /// Adds the drop cells, and starts the other sparks in poses that the player can reach too.
    pub(super) fn populate(&mut self, recipe: &Recipe) -> Option<()> {
        let capacitors = self.board.capacitor_cells();
        choose_drops(self.grid, &mut self.board, capacitors, &mut self.rng);
        if recipe.sparks.is_empty() {
            return Some(());
        }
        let poses = MoveGraph::new(self.grid, &self.board).from(self.grid, self.board.start);
        let mut far = self.grid.all() - self.around(self.board.start.index(), SPARK_CLEARANCE);
        for &kind in recipe.sparks {
            let heading = Dir::from_index(self.rng.below(4));
            let way =
                if kind == SparkKind::Hunter { poses.cells() } else { poses.0[heading as usize] };
            let at = self.pick(way & far)?;
            far.remove(at);
            self.board.sparks.push((kind, Pose::new(at, heading)));
        }
        Some(())
    }
}
