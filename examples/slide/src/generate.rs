//! Levels from seeds. Changing any random draw here changes the levels, and so needs a new id.

use std::sync::OnceLock;

use bitgym_gym::{Bits, Budget, Game, Generator, Grid, Level, Pool, Rng, Size, Split};
use bitgym_gym::{Solver, content_hash, proven_levels};

use crate::board::{Board, Cells};
use crate::game::Rulebook;

const SIZE: Size = Size::new(7, 7);

pub(crate) struct Ponds;

impl Generator for Ponds {
    fn name(&self) -> &str {
        "pond"
    }

    fn size(&self) -> Size {
        SIZE
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        let mut rng = Rng::new(seed);
        let ice: Cells = (0..SIZE.area()).filter(|_| rng.percent(80)).collect();
        let (start, flag) =
            (Bits::single(ice.choose(&mut rng)?), Bits::single(ice.choose(&mut rng)?));
        Some(Board { size: SIZE, ice, start, flag }.encode(&Grid::new(SIZE)))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let game = Rulebook { grid: Grid::new(SIZE) };
        let board = game.load(level.data()).ok()?;
        game.solve(&board, &board.start, &Budget::default()).par().filter(|&par| par >= 4)
    }

    fn content(&self, level: &Level) -> u64 {
        let grid = Grid::new(SIZE);
        // The rocks alone decide the split, so that no test pond is a training pond with another start.
        let ice = Board::decode(&grid, level.data()).map_or(Bits::EMPTY, |board| board.ice);
        content_hash(SIZE, grid.cells(ice).map(|cell| (cell, 1)))
    }

    /// Proofs are quick here, so the pools are made on first use. A slower game ships them as files.
    fn pool(&self, split: Split) -> Option<&[u8]> {
        static POOLS: [OnceLock<Vec<u8>>; 3] = [const { OnceLock::new() }; 3];
        let index = [Split::Train, Split::Validation, Split::Test].iter().position(|&s| s == split);
        Some(POOLS[index?].get_or_init(|| {
            let proven = proven_levels(self, split, 0).take(100);
            Pool::new(proven.map(|level| (level.seed, level.par)).collect()).to_bytes()
        }))
    }
}
