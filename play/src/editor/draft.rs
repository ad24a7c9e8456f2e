//! A level that is being drawn. It need not be a valid one.

use bitgym_gym::ndarray::{Array3, Axis, s};
use bitgym_gym::{Brush, Cell, Level, Palette, Result, Size};
use serde::{Deserialize, Serialize};

const NEW_SIZE: Size = Size::new(9, 7);

/// The planes of a palette's array form.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Draft(pub Array3<u8>);

/// A draft as it is saved.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedDraft {
    width: usize,
    height: usize,
    /// The plane, the row, the column and the value of all that is not 0.
    things: Vec<[u8; 4]>,
}

impl Draft {
    /// An empty board of the usual size.
    pub(super) fn new(palette: &Palette) -> Self {
        let mut draft = Self::blank(palette, NEW_SIZE);
        palette.numbers.iter().for_each(|number| draft.fill(number.plane, number.default));
        draft
    }

    fn blank(palette: &Palette, Size { width, height }: Size) -> Self {
        Self(Array3::zeros([palette.form.planes().len(), height, width]))
    }

    pub(super) fn of(palette: &Palette, level: &Level) -> Result<Self> {
        palette.form.to_array(level).map(Self)
    }

    pub(crate) fn size(&self) -> Size {
        Size::new(self.0.dim().2, self.0.dim().1)
    }

    /// The cells that a plane has something in, each with its value.
    pub(crate) fn things(&self, plane: usize) -> impl Iterator<Item = (Cell, u8)> {
        let values = self.size().cells().zip(self.0.index_axis(Axis(0), plane));
        values.filter_map(|(cell, &value)| (value > 0).then_some((cell, value)))
    }

    pub(super) fn fill(&mut self, plane: usize, value: u8) {
        self.0.index_axis_mut(Axis(0), plane).fill(value);
    }

    /// Paints a cell with a brush and one of its values, or erases it.
    pub(super) fn paint(
        &mut self,
        palette: &Palette,
        Cell { x, y }: Cell,
        with: Option<(&Brush, u8)>,
    ) {
        for other in &palette.brushes {
            if with.is_none_or(|(brush, _)| !(palette.can_share)(brush.plane, other.plane)) {
                self.0[[other.plane, y, x]] = 0;
            }
        }
        if let Some((brush, value)) = with {
            if *brush.count.end() == 1 {
                self.fill(brush.plane, 0);
            }
            self.0[[brush.plane, y, x]] = value;
        }
    }

    /// The same drawing on a board of another size, from its top left corner.
    pub(super) fn resized(&self, palette: &Palette, size: Size) -> Self {
        let (mut new, old) = (Self::blank(palette, size), self.size());
        let shared = s![.., ..old.height.min(size.height), ..old.width.min(size.width)];
        new.0.slice_mut(shared).assign(&self.0.slice(shared));
        palette.numbers.iter().for_each(|it| new.fill(it.plane, self.0[[it.plane, 0, 0]]));
        new
    }

    pub(super) fn to_saved(&self) -> SavedDraft {
        let things = self.0.indexed_iter().filter(|(_, value)| **value > 0);
        let things = things.map(|((plane, y, x), &value)| [plane as u8, y as u8, x as u8, value]);
        SavedDraft {
            width: self.size().width,
            height: self.size().height,
            things: things.collect(),
        }
    }

    pub(super) fn from_saved(palette: &Palette, saved: &SavedDraft) -> Option<Self> {
        let size = Some(Size::new(saved.width, saved.height)).filter(|it| it.is_valid())?;
        let mut draft = Self::blank(palette, size);
        for &[plane, y, x, value] in &saved.things {
            let high = palette.form.planes().get(usize::from(plane))?.high;
            *draft.0.get_mut([plane, y, x].map(usize::from)).filter(|_| value <= high)? = value;
        }
        Some(draft)
    }
}
