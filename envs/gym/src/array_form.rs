//! Levels as arrays, and random changes to them.

use ndarray::{Array3, ArrayView2, ArrayView3, ArrayViewMut2, Axis};

use crate::{
    Bits, Cell, Error, Grid, Level, Plane, Result, Rng, Size, Task, TaskBuilder, content_hash,
};

/// How often an edit is drawn before a mutation goes without it.
const ATTEMPTS: usize = 100;

/// A kind of small change to a level. Its numbers are planes of the [`ArrayForm`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// Sets a cell of a plane to 1 if it is 0, and otherwise to 0. An outer wall stays.
    Toggle(usize),
    /// Moves one of the plane's values to a cell that has none.
    Move(usize),
}

/// How a game's levels are written as `[planes, height, width]` bytes, with nothing lost.
#[derive(Debug, Clone, Copy)]
pub struct ArrayForm {
    planes: &'static [Plane],
    write: fn(&Level, &mut LevelArray) -> Result<()>,
    read: fn(&LevelArray) -> Result<Level>,
    edits: &'static [Edit],
}

/// What a game writes a level to, and reads it from.
#[derive(Debug)]
pub struct LevelArray(Array3<u8>);

impl LevelArray {
    /// The size of the board.
    pub fn size(&self) -> Size {
        Size::new(self.0.dim().2, self.0.dim().1)
    }

    /// The cells in which a plane has this value.
    pub fn cells<const N: usize>(&self, plane: usize, value: u8) -> Bits<N> {
        self.values(plane).filter(|&(_, own)| own == value).map(|(index, _)| index).collect()
    }

    /// The values of a plane that are not 0, each with the index of its cell in reading order.
    pub fn values(&self, plane: usize) -> impl Iterator<Item = (usize, u8)> {
        self.0.index_axis(Axis(0), plane).into_iter().copied().enumerate().filter(|it| it.1 != 0)
    }

    /// Gives these cells of a plane a value. Their bits are those of a [`Grid`] of the board's size.
    pub fn set<const N: usize>(&mut self, plane: usize, cells: Bits<N>, value: u8) {
        Grid::<N>::new(self.size())
            .cells(cells)
            .for_each(|Cell { x, y }| self.0[[plane, y, x]] = value);
    }
}

impl ArrayForm {
    /// `read` gets only values within the bounds of their planes, and must refuse what is no level.
    /// A mutation draws each of `edits` equally often.
    pub const fn new(
        planes: &'static [Plane],
        write: fn(&Level, &mut LevelArray) -> Result<()>,
        read: fn(&LevelArray) -> Result<Level>,
        edits: &'static [Edit],
    ) -> Self {
        Self { planes, write, read, edits }
    }

    /// The name and the highest value of each plane.
    pub fn planes(&self) -> &'static [Plane] {
        self.planes
    }

    /// A level's array, which has the level's own height and width.
    pub fn to_array(&self, level: &Level) -> Result<Array3<u8>> {
        let Size { width, height } = level.size();
        let mut array = LevelArray(Array3::zeros([self.planes.len(), height, width]));
        (self.write)(level, &mut array).map(|()| array.0)
    }

    /// The level of an array. It has no name and no par.
    pub fn to_level(&self, array: ArrayView3<'_, u8>) -> Result<Level> {
        let ((planes, height, width), wanted) = (array.dim(), self.planes.len());
        if planes != wanted || !Size::new(width, height).is_valid() {
            return Err(Error::Invalid(format!(
                "a level has the shape [{wanted}, height, width] with sides from 1 to {}, not {:?}",
                Size::MAX_SIDE,
                array.shape()
            )));
        }
        let is_too_high =
            |((plane, _, _), value): &((usize, _, _), &u8)| **value > self.planes[*plane].high;
        if let Some(((plane, y, x), value)) = array.indexed_iter().find(is_too_high) {
            let (Plane { name, high, .. }, cell) = (self.planes[plane], Cell::new(x, y));
            return Err(Error::Invalid(format!(
                "the plane `{name}` has {value} at {cell}, and goes up to {high}"
            )));
        }
        (self.read)(&LevelArray(array.to_owned()))
    }

    /// A hash of a level that is the same however it is mirrored or turned. It leaves out the
    /// player, whose start hardly makes another level, and values, since those may be directions.
    pub fn content(&self, level: &Level) -> Result<u64> {
        let array = self.to_array(level)?;
        let things = array
            .indexed_iter()
            .filter(|((plane, ..), value)| **value != 0 && self.planes[*plane].name != "player");
        Ok(content_hash(
            level.size(),
            things.map(|((plane, y, x), _)| (Cell::new(x, y), plane as u32)),
        ))
    }
}

impl Edit {
    /// Changes a random cell. The result need not be a level.
    fn apply(self, array: &mut Array3<u8>, rng: &mut Rng) {
        let (Self::Toggle(plane) | Self::Move(plane)) = self;
        let mut plane: ArrayViewMut2<'_, u8> = array.index_axis_mut(Axis(0), plane);
        let cell = (rng.below(plane.nrows()), rng.below(plane.ncols()));
        match self {
            Self::Toggle(_) if is_outer_wall(plane.view(), cell) => {}
            Self::Toggle(_) => plane[cell] = u8::from(plane[cell] == 0),
            Self::Move(_) => {
                let taken =
                    Vec::from_iter(plane.indexed_iter().filter(|it| *it.1 != 0).map(|it| it.0));
                if let Some(&from) = taken.get(rng.below(taken.len())).filter(|_| plane[cell] == 0)
                {
                    plane.swap(from, cell);
                }
            }
        }
    }
}

/// Whether `cell` is on the edge, in a plane that fills most of the edge.
fn is_outer_wall(plane: ArrayView2<'_, u8>, cell: (usize, usize)) -> bool {
    let (height, width) = plane.dim();
    let is_on_edge = |(y, x): (usize, usize)| y == 0 || x == 0 || y + 1 == height || x + 1 == width;
    let edge = plane.indexed_iter().filter(|(cell, _)| is_on_edge(*cell));
    is_on_edge(cell) && edge.map(|(_, &value)| if value == 0 { -3 } else { 1 }).sum::<i32>() > 0
}

impl Task {
    /// See [`TaskBuilder::array_form`].
    pub fn array_form(&self) -> Result<ArrayForm> {
        TaskBuilder::new(self.game.clone()).array_form()
    }

    /// See [`TaskBuilder::mutate`].
    pub fn mutate(&self, level: &Level, edits: usize, seed: u64) -> Result<Level> {
        TaskBuilder::new(self.game.clone()).mutate(level, edits, seed)
    }
}

impl TaskBuilder {
    /// How the game's levels are written as arrays.
    pub fn array_form(&self) -> Result<ArrayForm> {
        let lack = || Error::Invalid(format!("{} has no levels as arrays", self.spec().id));
        self.definition().array_form().ok_or_else(lack)
    }

    /// A level after so many random edits, such as a wall that is added or a goal that is moved. The
    /// result is a valid level of the same size, with no name and no par. It may have no win.
    pub fn mutate(&self, level: &Level, edits: usize, seed: u64) -> Result<Level> {
        let (form, mut rng) = (self.array_form()?, Rng::new(seed));
        let mut array = form.to_array(level)?;
        let mut mutant = form.to_level(array.view())?;
        let is_playable =
            |it: &Level| self.definition().prove(it).is_ok_and(|it| it.rejection.is_none());
        for _ in 0..edits {
            let attempt = |_| {
                let mut edited = array.clone();
                form.edits.get(rng.below(form.edits.len()))?.apply(&mut edited, &mut rng);
                let level = (edited != array).then(|| form.to_level(edited.view()).ok())??;
                is_playable(&level).then_some((edited, level))
            };
            if let Some(found) = (0..ATTEMPTS).find_map(attempt) {
                (array, mutant) = found;
            }
        }
        Ok(mutant)
    }
}
