//! What a game declares so that people can draw its levels in the editor.

use std::ops::RangeInclusive;

use crate::ArrayForm;
use crate::scene::Look;

/// The things that a game's levels are drawn with. Each is a plane of an [`ArrayForm`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Palette {
    /// How a drawing becomes a level, and back.
    pub form: ArrayForm,
    /// The look of an empty cell.
    pub floor: &'static Look,
    /// The brushes, from back to front.
    pub brushes: Vec<Brush>,
    /// Whether the things of two planes can be in one cell. A brush removes those that cannot.
    pub can_share: fn(usize, usize) -> bool,
    /// The numbers that belong to a whole level.
    pub numbers: Vec<LevelNumber>,
}

impl Palette {
    /// A palette whose things each need a cell of their own.
    pub fn new(form: ArrayForm, floor: &'static Look, brushes: impl Into<Vec<Brush>>) -> Self {
        Self { form, floor, brushes: brushes.into(), can_share: |_, _| false, numbers: Vec::new() }
    }

    /// Sets [`can_share`](Self::can_share). The order of its two planes must not matter.
    pub fn sharing(self, can_share: fn(usize, usize) -> bool) -> Self {
        Self { can_share, ..self }
    }

    /// Adds a number, which every cell of `plane` holds.
    pub fn with_number(
        mut self,
        name: &'static str,
        plane: usize,
        range: RangeInclusive<u8>,
        default: u8,
    ) -> Self {
        self.numbers.push(LevelNumber { name, plane, range, default });
        self
    }
}

/// One kind of thing in a [`Palette`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Brush {
    /// What people call the thing.
    pub name: &'static str,
    /// The plane that it paints.
    pub plane: usize,
    /// The look and the label of each value that it can paint, from 1 up.
    pub values: Vec<(&'static Look, Option<String>)>,
    /// How many cells of a level have it. Where one is the most, painting moves it.
    pub count: RangeInclusive<usize>,
}

impl Brush {
    /// A brush with a value for each look, of which a level may have any number.
    pub fn new(
        name: &'static str,
        plane: usize,
        looks: impl IntoIterator<Item = &'static Look>,
    ) -> Self {
        let values = looks.into_iter().map(|look| (look, None)).collect();
        Self { name, plane, values, count: 0..=usize::MAX }
    }

    /// Puts a label on the look of each value.
    pub fn with_labels(mut self, labels: impl IntoIterator<Item = impl ToString>) -> Self {
        self.values.iter_mut().zip(labels).for_each(|(it, label)| it.1 = Some(label.to_string()));
        self
    }

    /// Sets the [`count`](Self::count).
    pub fn with_count(self, count: RangeInclusive<usize>) -> Self {
        Self { count, ..self }
    }
}

/// A number of a whole level, such as its time limit.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LevelNumber {
    /// What people call it.
    pub name: &'static str,
    /// The plane that holds it.
    pub plane: usize,
    /// The values that it can have.
    pub range: RangeInclusive<u8>,
    /// Its value in a new level.
    pub default: u8,
}
