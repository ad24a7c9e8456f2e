//! A floor plan, which is a Castle level, and its canonical encoding.

use bitgym_gym::{Bits, Cell, Decoder, Error, Grid, Level, Result, Size, drawing};

/// The number of 64-bit words in a bitboard of the largest plan.
pub(crate) const WORDS: usize = Size::MAX_SIDE * Size::MAX_SIDE / 64;
pub(crate) const MAX_GUARDS: usize = 16;
/// How many kinds of key there are.
pub(crate) const LETTERS: usize = 4;

/// The characters of a plan's layers, in the order in which they are stored.
pub(crate) const SYMBOLS: [char; 13] =
    ['#', 'S', 'X', 'P', 'G', 'a', 'b', 'c', 'd', 'A', 'B', 'C', 'D'];

pub(crate) fn key_name(letter: usize) -> char {
    char::from(b'a' + letter as u8)
}

pub(crate) fn door_name(letter: usize) -> char {
    key_name(letter).to_ascii_uppercase()
}

/// A bitboard for each kind of cell. No two of them share a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FloorPlan<const N: usize> {
    /// The plan's own size. A larger grid is padded with wall.
    pub size: Size,
    pub walls: Bits<N>,
    pub entrance: Bits<N>,
    /// Empty if the plan has no exit, in which case the prover rejects it.
    pub exit: Bits<N>,
    pub prisoners: Bits<N>,
    pub guards: Bits<N>,
    pub keys: [Bits<N>; LETTERS],
    pub doors: [Bits<N>; LETTERS],
}

impl<const N: usize> FloorPlan<N> {
    /// `layers` are in the order of [`SYMBOLS`].
    pub(crate) fn new(size: Size, layers: [Bits<N>; SYMBOLS.len()]) -> Self {
        let [walls, entrance, exit, prisoners, guards, a, b, c, d, doors @ ..] = layers;
        Self { size, walls, entrance, exit, prisoners, guards, keys: [a, b, c, d], doors }
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = Bits<N>> + use<N> {
        let items = [self.walls, self.entrance, self.exit, self.prisoners, self.guards];
        items.into_iter().chain(self.keys).chain(self.doors)
    }

    /// The cells that can be walked on with no door opened.
    pub(crate) fn floor(&self, grid: &Grid<N>) -> Bits<N> {
        grid.all() - self.walls - self.exit - Bits::union(self.doors)
    }

    /// Writes the size, and then each layer with [`Grid::encode`].
    pub(crate) fn encode(&self, grid: &Grid<N>) -> Level {
        Level::new(self.size, |out| self.layers().for_each(|l| grid.encode(l, self.size, out)))
    }

    pub(crate) fn decode(grid: &Grid<N>, data: &[u8]) -> Result<Self> {
        let (mut input, mut layers) = (Decoder::new(data), [Bits::EMPTY; SYMBOLS.len()]);
        let size = input.size()?;
        for layer in &mut layers {
            *layer = grid.decode(size, &mut input)?;
        }
        input.finish()?;
        let mut plan = Self::new(size, layers);
        let overlaps =
            Bits::union(layers).count() != layers.iter().map(|layer| layer.count()).sum::<usize>();
        let ends = (plan.entrance.count(), plan.exit.count());
        if overlaps || !matches!(ends, (1, ..=1)) || plan.guards.count() > MAX_GUARDS {
            return Err(Error::Damaged("this is no floor plan".into()));
        }
        plan.walls |= grid.all() - grid.rectangle(Cell::new(0, 0), size);
        Ok(plan)
    }

    /// Draws the plan in the format of a level file.
    pub(crate) fn to_text(self, grid: &Grid<N>) -> String {
        drawing::write(self.size, |cell| {
            let layer = self.layers().position(|layer| layer.has(grid.index(cell)));
            layer.map_or('.', |layer| SYMBOLS[layer])
        })
    }
}
