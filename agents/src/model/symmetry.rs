//! How a rotation or reflection of the board permutes the inputs and outputs of each layer.

use bitgym_gym::{Dir, Layout};

use super::transform::Transform;
use super::view::View;

/// What the inputs or outputs of a layer stand for, which decides how a transform permutes them.
/// Each number is their total count.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Units {
    /// These are invariant.
    Plain(usize),
    /// Four equal parts, one for each direction.
    Pointing(usize),
    /// Eight equal parts, one for each transform: the group's regular representation.
    Regular(usize),
    /// The inputs of the [`View`].
    Window(usize),
    /// The view's channels of one cell and, if there are more, its global inputs.
    Cell(usize),
    /// One for each action, if the network has those, and the value.
    Outputs(usize),
    /// These for each cell of a 3×3 square.
    Square(Box<Units>),
    Joined(Vec<Units>),
}

/// How one game's observations and actions transform.
#[derive(Clone, Copy)]
pub(crate) struct Symmetry<'a> {
    pub view: &'a View,
    pub layout: &'a Layout,
    /// Whether the first four actions are the directions, which turn with the board.
    pub directional: bool,
}

impl Units {
    pub(crate) fn len(&self) -> usize {
        use Units::*;
        match self {
            Plain(n) | Pointing(n) | Regular(n) | Window(n) | Cell(n) | Outputs(n) => *n,
            Square(each) => 9 * each.len(),
            Joined(parts) => parts.iter().map(Self::len).sum(),
        }
    }

    /// If all the units are regular: their orbits under the half turn and the reflections in the
    /// two axes. An entry stands for `run` orbits, whose units are consecutive.
    pub(crate) fn orbits(&self, run: usize) -> Option<Vec<[usize; 4]>> {
        match self {
            Self::Regular(len) if len.is_multiple_of(run * Transform::COUNT) => {
                let each = len / Transform::COUNT;
                let part = |own| [0, 2, 4, 6].map(|by| Transform(by).after(Transform(own)).0);
                let runs = |own| (0..each).step_by(run).map(move |at| (part(own), at));
                let runs = (0..2).flat_map(runs);
                Some(runs.map(|(parts, at)| parts.map(|part| part * each + at)).collect())
            }
            Self::Joined(parts) => parts.iter().try_fold(Vec::new(), |mut all, part| {
                let first = 4 * run * all.len();
                all.extend(part.orbits(run)?.iter().map(|orbit| orbit.map(|unit| first + unit)));
                Some(all)
            }),
            _ => None,
        }
    }

    /// The index that each unit has after the transform.
    pub(super) fn permutation(&self, transform: Transform, game: Symmetry<'_>) -> Vec<usize> {
        let in_parts = |parts: usize, part: &dyn Fn(usize) -> usize| {
            let each = self.len() / parts;
            Vec::from_iter((0..self.len()).map(|unit| part(unit / each) * each + unit % each))
        };
        match self {
            Self::Outputs(n @ 5..) if game.directional => {
                (0..Dir::ALL.len()).map(|dir| transform.direction(dir)).chain(4..*n).collect()
            }
            Self::Plain(n) | Self::Outputs(n) => (0..*n).collect(),
            Self::Pointing(_) => in_parts(4, &|dir| transform.direction(dir)),
            Self::Regular(_) => {
                in_parts(Transform::COUNT, &|own| transform.after(Transform(own)).0)
            }
            Self::Window(_) => game.view.permutation(game.layout, transform),
            Self::Cell(n) => game.view.cell_permutation(game.layout, transform)[..*n].into(),
            Self::Square(each) => {
                let moved = each.permutation(transform, game);
                let cells = (0..9).map(|cell| transform.cell([cell % 3, cell / 3], 3));
                let firsts = cells.map(|[x, y]| (3 * y + x) * moved.len());
                firsts.flat_map(|first| moved.iter().map(move |unit| first + unit)).collect()
            }
            Self::Joined(parts) => parts.iter().fold(Vec::new(), |mut all, part| {
                let first = all.len();
                all.extend(part.permutation(transform, game).into_iter().map(|unit| first + unit));
                all
            }),
        }
    }
}
