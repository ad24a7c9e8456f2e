//! The level generator: it digs a room, starts from the win and pulls the boxes away.
//!
//! Pools store only seeds, so changing any random draw here changes `Sokoban-v0`.

use std::iter::successors;
use std::ops::RangeInclusive;

use bitgym_gym::{Bits, Budget, Cell, Dir, Generator, Grid, Level, Rng, Size, Split, content_hash};

use crate::board::Board;
use crate::solve::shortest_win;

pub(crate) struct Difficulty {
    name: &'static str,
    /// The board, with its outer wall.
    size: Size,
    floor: RangeInclusive<usize>,
    boxes: usize,
    /// How often a box is chosen and pulled.
    pulls: usize,
    par: RangeInclusive<u32>,
}

pub(crate) const EASY: Difficulty = Difficulty {
    name: "easy",
    size: Size::new(8, 8),
    floor: 18..=28,
    boxes: 2,
    pulls: 12,
    par: 8..=30,
};
pub(crate) const MEDIUM: Difficulty = Difficulty {
    name: "medium",
    size: Size::new(10, 10),
    floor: 26..=38,
    boxes: 3,
    pulls: 32,
    par: 22..=50,
};
pub(crate) const HARD: Difficulty = Difficulty {
    name: "hard",
    size: Size::new(10, 10),
    floor: 28..=40,
    boxes: 4,
    pulls: 96,
    par: 40..=100,
};

/// A candidate is dropped if solving it takes more states than this.
const MAX_STATES: u64 = 200_000;

/// Generates the levels of one difficulty, on bitboards of `N` words.
pub(crate) struct LevelGenerator<const N: usize> {
    difficulty: &'static Difficulty,
    grid: Grid<N>,
}

impl<const N: usize> LevelGenerator<N> {
    pub(crate) fn new(difficulty: &'static Difficulty) -> Self {
        Self { difficulty, grid: Grid::new(difficulty.size) }
    }

    /// Joins small rectangles into one room. Each overlaps or touches what is there.
    fn dig(&self, rng: &mut Rng) -> Bits<N> {
        let (grid, size) = (&self.grid, self.difficulty.size);
        let (wanted, mut floor) = (rng.range(self.difficulty.floor.clone()), Bits::EMPTY);
        while floor.count() < wanted {
            let (width, height) =
                [(2, 2), (3, 2), (2, 3), (3, 1), (1, 3), (3, 1), (1, 3)][rng.below(7)];
            let [x, y] =
                [size.width - width, size.height - height].map(|end| rng.range(1..=end - 1));
            let piece = grid.rectangle(Cell::new(x, y), Size::new(width, height));
            // A piece that lies mostly on the floor would leave one hall with no walls in it.
            let touched = (piece & (floor | grid.beside(floor))).count();
            if floor.is_empty() || (1..=2).contains(&touched) || touched > 0 && rng.percent(10) {
                floor |= piece;
            }
        }
        floor
    }

    /// Chooses a box that the player can reach, and pulls it by up to three cells.
    fn pull(&self, mut board: Board<N>, rng: &mut Rng) -> Option<Board<N>> {
        let (grid, free) = (&self.grid, board.floor(&self.grid) - board.boxes);
        let (reach, beside_free) = (grid.flood(board.player, free), grid.shifts(free));
        // The player stands beside the box, and needs a free cell to step back into.
        let beside_box = grid.shifts(board.boxes);
        let stands = [0, 1, 2, 3].map(|dir| beside_box[dir] & reach & beside_free[dir ^ 2]);
        let count = stands.iter().map(|cells| cells.count()).sum();
        let pulls = Dir::ALL.into_iter().zip(stands);
        let mut pulls = pulls.flat_map(|(dir, cells)| cells.singles().map(move |it| (dir, it)));
        let (dir, stand) = pulls.nth(rng.below(count))?;
        board.player = stand;
        for _ in 0..rng.range(1..=3) {
            let next = grid.shift(board.player, dir) & free;
            if next.any() {
                board.boxes ^= board.player | grid.shift(board.player, dir.opposite());
                board.player = next;
            }
        }
        Some(board)
    }

    /// Plays backward from the win, and returns the position whose boxes are farthest from the targets,
    /// with none on one. Every pull can be undone by a push, so that position can be won.
    fn scramble(&self, won: Board<N>, rng: &mut Rng) -> Option<Board<N>> {
        let (grid, floor) = (&self.grid, won.floor(&self.grid));
        let grow =
            |&cells: &Bits<N>| Some(cells | grid.beside(cells) & floor).filter(|&it| it != cells);
        let within = Vec::from_iter(successors(Some(won.targets), grow));
        let distance = |board: &Board<N>| {
            within.iter().map(|&near| (board.boxes - near).count()).sum::<usize>()
        };
        let (mut board, mut visited) = (won, vec![won]);
        for _ in 0..self.difficulty.pulls {
            match self.pull(board, rng) {
                Some(next) => {
                    board = next;
                    visited.push(next);
                }
                // The player is shut in, so the walk goes on from an earlier position.
                None => board = visited[rng.below(visited.len())],
            }
        }
        let off_targets = visited.into_iter().filter(|board| !board.boxes.meets(board.targets));
        let board = off_targets.max_by_key(distance)?;
        let reach = grid.flood(board.player, floor - board.boxes);
        Some(Board { player: Bits::single((reach - board.targets).choose(rng)?), ..board })
    }
}

impl<const N: usize> Generator for LevelGenerator<N> {
    fn name(&self) -> &str {
        self.difficulty.name
    }

    fn size(&self) -> Size {
        self.difficulty.size
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        let (grid, rng) = (&self.grid, &mut Rng::new(seed));
        let (floor, mut targets) = (self.dig(rng), Bits::EMPTY);
        // A box can be pulled off a cell that has two more cells of floor in a line.
        let two_beside = Dir::ALL.map(|dir| grid.shift(grid.shift(floor, dir) & floor, dir));
        let pullable = floor & Bits::union(two_beside);
        for _ in 0..self.difficulty.boxes {
            targets.insert((pullable - targets).choose(rng)?);
        }
        let player = Bits::single((floor - targets).choose(rng)?);
        let won = Board { player, boxes: targets, targets, walls: grid.all() - floor };
        Some(self.scramble(won, rng)?.to_level(grid, self.size()))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let ((board, _), range) =
            (Board::from_data(&self.grid, level.data()).ok()?, &self.difficulty.par);
        let budget = Budget::default().states(MAX_STATES);
        let par = shortest_win(&self.grid, &board, *range.end() as usize, &budget).par();
        par.filter(|par| range.contains(par))
    }

    /// The player is left out, so that no test level is a training level with another start.
    fn content(&self, level: &Level) -> u64 {
        let grid = &self.grid;
        let (board, _) =
            Board::from_data(grid, level.data()).unwrap_or((Board::default(), self.size()));
        let layers = [board.floor(grid), board.boxes, board.targets].into_iter().zip(0..);
        let things = layers.flat_map(|(cells, thing)| grid.cells(cells).map(move |it| (it, thing)));
        content_hash(self.size(), things)
    }

    fn may_have_made(&self, level: &Level) -> bool {
        let has_the_boxes =
            |(board, _): (Board<N>, _)| board.boxes.count() == self.difficulty.boxes;
        level.size() == self.size()
            && Board::from_data(&self.grid, level.data()).is_ok_and(has_the_boxes)
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        bitgym_levels::file(&format!("sokoban/pools/{}-{split}.pool", self.difficulty.name))
    }
}
