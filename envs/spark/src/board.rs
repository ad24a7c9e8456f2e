//! A board as a level stores it, and its canonical encoding.

use bitgym_gym::{Bits, Cell, Decoder, Dir, Encoder, Error, Grid, Level, Result, Size, drawing};
use serde::Serialize;

/// The number of 64-bit words in a bitboard of the largest board.
pub(crate) const WORDS: usize = Size::MAX_SIDE * Size::MAX_SIDE / 64;
/// The number of boards in a generated run, which is also the limit for any run.
pub(crate) const STAGES: usize = 30;
pub(crate) const TICKS_PER_SECOND: u16 = 60;
pub(crate) const MAX_SPARKS: usize = 8;
pub(crate) const MAX_VIAS: usize = 9;
pub(crate) const MAX_CAPACITORS: usize = 31;
pub(crate) const MAX_SECONDS: usize = 999;
/// How many drop cells a capacitor has, where the board has room.
pub(crate) const DROPS: usize = 3;

pub(crate) const RECIPES: [&str; 7] =
    ["arc_light", "via_maze", "diode_grid", "capacitor_rain", "spark_storm", "blitz", "the_yard"];

/// The characters of [`Board::layers`].
pub(crate) const SYMBOLS: [char; 8] = ['#', '/', '\\', 'o', '^', '>', 'v', '<'];

/// Where a spark is and which way it travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pose {
    /// The cell's bit number.
    pub at: u16,
    pub heading: Dir,
}

impl Pose {
    #[inline(always)]
    pub(crate) fn new(at: usize, heading: Dir) -> Self {
        Self { at: at as u16, heading }
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.at.into()
    }

    pub(crate) fn encode<const N: usize>(self, grid: &Grid<N>, out: &mut Encoder) {
        encode_cell(grid, self.index(), out);
        out.number(self.heading as u64);
    }

    pub(crate) fn decode<const N: usize>(
        grid: &Grid<N>,
        size: Size,
        input: &mut Decoder<'_>,
    ) -> Result<Self> {
        Ok(Self::new(decode_cell(grid, size, input)?, Dir::from_index(input.number_to(3)?)))
    }
}

/// Writes a cell as its column and row, so that the bytes do not depend on the grid.
pub(crate) fn encode_cell<const N: usize>(grid: &Grid<N>, index: usize, out: &mut Encoder) {
    let Cell { x, y } = grid.cell(index);
    out.raw(&[x as u8, y as u8]);
}

pub(crate) fn decode_cell<const N: usize>(
    grid: &Grid<N>,
    size: Size,
    input: &mut Decoder<'_>,
) -> Result<usize> {
    Ok(grid.index(Cell::new(input.number_to(size.width - 1)?, input.number_to(size.height - 1)?)))
}

/// The kinds of spark other than the player's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SparkKind {
    Drone,
    Hunter,
    Arc,
    Gold,
}

impl SparkKind {
    pub(crate) const ALL: [Self; 4] = [Self::Drone, Self::Hunter, Self::Arc, Self::Gold];

    pub(crate) fn name(self) -> &'static str {
        ["drone", "hunter", "arc", "gold"][self as usize]
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Capacitor<const N: usize> {
    pub at: usize,
    pub drops: Bits<N>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct BoardSettings {
    pub seconds: u16,
    /// The board's number in a run, from 1, or 0 if it has none.
    pub stage: u8,
    /// Whether running out of time on this board costs no life in a run.
    pub bonus: bool,
    /// An index into [`RECIPES`]. It only gives the board a title on the screen.
    pub recipe: Option<u8>,
}

/// No two parts of a board share a cell, but other sparks may start on any cell except a wall.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Board<const N: usize> {
    /// The board's own size. A larger grid is padded with wall.
    pub size: Size,
    pub settings: BoardSettings,
    pub start: Pose,
    pub walls: Bits<N>,
    pub slashes: Bits<N>,
    pub backslashes: Bits<N>,
    pub particles: Bits<N>,
    /// The diodes, by the direction that they let through.
    pub diodes: [Bits<N>; 4],
    /// Both ends of each numbered pair of vias. An unused number has no cells.
    pub vias: [Bits<N>; MAX_VIAS],
    /// The capacitors, in reading order.
    pub capacitors: Vec<Capacitor<N>>,
    pub sparks: Vec<(SparkKind, Pose)>,
}

impl<const N: usize> Board<N> {
    /// A board whose cells are all trace, which is Spark's empty floor.
    pub(crate) fn bare(grid: &Grid<N>, size: Size, settings: BoardSettings) -> Self {
        Self {
            size,
            settings,
            start: Pose::new(0, Dir::Right),
            walls: grid.all() - grid.rectangle(Cell::new(0, 0), size),
            slashes: Bits::EMPTY,
            backslashes: Bits::EMPTY,
            particles: Bits::EMPTY,
            diodes: [Bits::EMPTY; 4],
            vias: [Bits::EMPTY; MAX_VIAS],
            capacitors: Vec::new(),
            sparks: Vec::new(),
        }
    }

    /// The bitboards in the order of [`SYMBOLS`], and then the vias.
    pub(crate) fn layers(&self) -> impl Iterator<Item = Bits<N>> + use<N> {
        let things = [self.walls, self.slashes, self.backslashes, self.particles];
        things.into_iter().chain(self.diodes).chain(self.vias)
    }

    pub(crate) fn layers_mut(&mut self) -> impl Iterator<Item = &mut Bits<N>> {
        let things =
            [&mut self.walls, &mut self.slashes, &mut self.backslashes, &mut self.particles];
        things.into_iter().chain(&mut self.diodes).chain(&mut self.vias)
    }

    pub(crate) fn switches(&self) -> Bits<N> {
        self.slashes | self.backslashes
    }

    pub(crate) fn capacitor_cells(&self) -> Bits<N> {
        self.capacitors.iter().map(|capacitor| capacitor.at).collect()
    }

    pub(crate) fn drops(&self) -> Bits<N> {
        Bits::union(self.capacitors.iter().map(|capacitor| capacitor.drops))
    }

    /// The cells that hold nothing and never will.
    pub(crate) fn trace(&self, grid: &Grid<N>) -> Bits<N> {
        let taken = Bits::union(self.layers()) | self.capacitor_cells() | self.drops();
        grid.all() - taken - Bits::single(self.start.index())
    }

    pub(crate) fn has(&self, kind: SparkKind) -> bool {
        self.sparks.iter().any(|&(own, _)| own == kind)
    }

    /// Draws the cells in the format of a level file.
    pub(crate) fn rows(&self, grid: &Grid<N>) -> String {
        let capacitors = self.capacitor_cells();
        drawing::write(self.size, |cell| {
            let index = grid.index(cell);
            match self.layers().position(|layer| layer.has(index)) {
                _ if index == self.start.index() => 'S',
                Some(layer) => SYMBOLS.into_iter().chain('1'..='9').nth(layer).unwrap_or('.'),
                None if capacitors.has(index) => 'C',
                None => '.',
            }
        })
    }

    /// Writes the size, the settings, the start, each layer, the capacitors, and the other sparks.
    pub(crate) fn encode(&self, grid: &Grid<N>) -> Vec<u8> {
        let (mut out, BoardSettings { seconds, stage, bonus, recipe }) =
            (Encoder::default(), self.settings);
        out.size(self.size);
        out.number(seconds.into());
        out.raw(&[stage, bonus.into(), recipe.map_or(0, |recipe| recipe + 1)]);
        self.start.encode(grid, &mut out);
        self.layers().for_each(|layer| grid.encode(layer, self.size, &mut out));
        grid.encode(self.capacitor_cells(), self.size, &mut out);
        self.capacitors.iter().for_each(|c| grid.encode(c.drops, self.size, &mut out));
        out.number(self.sparks.len() as u64);
        for &(kind, pose) in &self.sparks {
            out.number(kind as u64);
            pose.encode(grid, &mut out);
        }
        out.into_bytes()
    }

    fn decode(grid: &Grid<N>, within: Size, data: &[u8]) -> Result<Self> {
        let input = &mut Decoder::new(data);
        let size = input.size()?;
        if !within.holds(size) || !grid.size().holds(size) {
            return Err(Error::Damaged(format!("a {size} board does not fit its level")));
        }
        let settings = BoardSettings {
            seconds: input.number_to(MAX_SECONDS)? as u16,
            stage: input.number_to(STAGES)? as u8,
            bonus: input.number_to(1)? == 1,
            recipe: (input.number_to(RECIPES.len())? as u8).checked_sub(1),
        };
        let mut board = Self::bare(grid, size, settings);
        board.start = Pose::decode(grid, size, input)?;
        for layer in board.layers_mut() {
            *layer |= grid.decode(size, input)?;
        }
        for at in grid.decode(size, input)?.indices() {
            board.capacitors.push(Capacitor { at, drops: grid.decode(size, input)? });
        }
        for _ in 0..input.number_to(MAX_SPARKS)? {
            let kind = SparkKind::ALL[input.number_to(3)?];
            board.sparks.push((kind, Pose::decode(grid, size, input)?));
        }
        input.clone().finish()?;
        let damaged = || Error::Damaged("this is no board of Spark".into());
        board.is_valid(grid).then_some(board).ok_or_else(damaged)
    }

    fn is_valid(&self, grid: &Grid<N>) -> bool {
        let drops = self.capacitors.iter().map(|capacitor| capacitor.drops);
        let cells: usize = self.layers().chain(drops.clone()).map(Bits::count).sum();
        cells + self.capacitors.len() + 1 + self.trace(grid).count() == grid.size().area()
            && self.settings.seconds > 0
            && self.vias.iter().all(|pair| matches!(pair.count(), 0 | 2))
            && self.capacitors.len() <= MAX_CAPACITORS
            && drops.map(Bits::count).all(|count| count <= DROPS)
            && self.sparks.iter().all(|(_, pose)| !self.walls.has(pose.index()))
            && (self.particles.any() || self.has(SparkKind::Gold))
    }

    /// Decodes the boards of a level that [`level`] encoded.
    pub(crate) fn all(grid: &Grid<N>, data: &[u8]) -> Result<Vec<Self>> {
        let mut input = Decoder::new(data);
        let (size, count) = (input.size()?, input.number_to(STAGES)?);
        let boards = (0..count.max(1)).map(|_| Self::decode(grid, size, input.block()?));
        let boards = boards.collect::<Result<_>>()?;
        input.finish().map(|()| boards)
    }
}

/// Encodes a level: a size that holds all its boards, their number, and each board as a block.
pub(crate) fn level(boards: &[(Size, Vec<u8>)]) -> Level {
    Level::new(Size::around(boards.iter().map(|&(size, _)| size)), |out| {
        out.number(boards.len() as u64);
        boards.iter().for_each(|(_, data)| out.block(data));
    })
}

/// Each board of a level, as a level of its own.
pub(crate) fn single_boards(run: &Level) -> Result<Vec<Level>> {
    let mut input = Decoder::new(run.data());
    input.size()?;
    let boards = (0..input.number_to(STAGES)?).map(|_| {
        let data = input.block()?;
        Ok(level(&[(Decoder::new(data).size()?, data.into())]))
    });
    boards.collect()
}
