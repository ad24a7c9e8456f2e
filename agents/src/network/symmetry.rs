//! The eight ways to turn and mirror a board, and how they move a network's units.

use bitgym_gym::{ActionSymmetry, Bearing, Dir, Layout, Task};

use super::view::View;

/// A mirroring from left to right, or none, and then some quarter turns clockwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Turn(usize);

impl Turn {
    pub(crate) const COUNT: usize = 8;

    pub(super) fn all() -> [Self; Self::COUNT] {
        std::array::from_fn(Self)
    }

    fn mirrors(self) -> bool {
        self.0 >= 4
    }

    fn swaps_diagonals(self) -> bool {
        self.mirrors() != (self.0 % 2 == 1)
    }

    /// Where a direction goes. Directions count clockwise from up.
    pub(super) fn direction(self, direction: usize) -> usize {
        (if self.mirrors() { 4 - direction } else { direction } + self.0) % 4
    }

    /// Where the plane or feature at `index` goes, among those that turn into one another.
    pub(super) fn sibling(self, index: usize, bearing: Option<Bearing>) -> usize {
        match bearing {
            Some(Bearing::Toward(dir)) => index + self.direction(dir as usize) - dir as usize,
            Some(Bearing::Slash) if self.swaps_diagonals() => index + 1,
            Some(Bearing::Backslash) if self.swaps_diagonals() => index - 1,
            _ => index,
        }
    }

    /// Where a cell of a square goes.
    pub(super) fn cell(self, [x, y]: [usize; 2], side: usize) -> [usize; 2] {
        let start = [if self.mirrors() { side - 1 - x } else { x }, y];
        (0..self.0 % 4).fold(start, |[x, y], _| [side - 1 - y, x])
    }

    /// The turn that does `first`, and then this.
    fn after(self, first: Self) -> Self {
        Self(self.direction(first.0 % 4) + 4 * usize::from(self.mirrors() != first.mirrors()))
    }
}

/// Whether the first four actions are the directions, and so turn with the board.
pub(crate) fn steers(task: &Task) -> bool {
    task.spec().action_symmetry == Some(ActionSymmetry::Directions)
}

/// What the inputs or outputs of a layer stand for, which decides how they turn with the board.
/// Each number counts all of them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Units {
    /// No turn moves these.
    Plain(usize),
    /// Four equal parts, one for each direction.
    Pointing(usize),
    /// Eight equal parts, one for each turn.
    Regular(usize),
    /// The inputs of the [`View`].
    Window(usize),
    /// The view's channels of one cell, and if there are more, its overall inputs.
    Cell(usize),
    /// One for each action, if the network has those, and the value.
    Outputs(usize),
    /// These for each cell of a 3×3 square.
    Square(Box<Units>),
    Joined(Vec<Units>),
}

/// What turns with the board in one game.
#[derive(Clone, Copy)]
pub(crate) struct Symmetry<'a> {
    pub view: &'a View,
    pub layout: &'a Layout,
    pub steers: bool,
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

    /// Where each unit goes.
    pub(super) fn turned(&self, turn: Turn, game: Symmetry<'_>) -> Vec<usize> {
        let in_parts = |parts: usize, part: &dyn Fn(usize) -> usize| {
            let each = self.len() / parts;
            Vec::from_iter((0..self.len()).map(|unit| part(unit / each) * each + unit % each))
        };
        match self {
            Self::Outputs(n @ 5..) if game.steers => {
                (0..Dir::ALL.len()).map(|dir| turn.direction(dir)).chain(4..*n).collect()
            }
            Self::Plain(n) | Self::Outputs(n) => (0..*n).collect(),
            Self::Pointing(_) => in_parts(4, &|dir| turn.direction(dir)),
            Self::Regular(_) => in_parts(Turn::COUNT, &|own| turn.after(Turn(own)).0),
            Self::Window(_) => game.view.turned(game.layout, turn),
            Self::Cell(n) => game.view.turned_cell(game.layout, turn)[..*n].into(),
            Self::Square(each) => {
                let moved = each.turned(turn, game);
                let cells = (0..9).map(|cell| turn.cell([cell % 3, cell / 3], 3));
                let firsts = cells.map(|[x, y]| (3 * y + x) * moved.len());
                firsts.flat_map(|first| moved.iter().map(move |unit| first + unit)).collect()
            }
            Self::Joined(parts) => parts.iter().fold(Vec::new(), |mut all, part| {
                let first = all.len();
                all.extend(part.turned(turn, game).into_iter().map(|unit| first + unit));
                all
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_move_cells_and_directions_alike() {
        let beside_middle = [[1, 0], [2, 1], [1, 2], [0, 1]];
        for (a, b) in Turn::all().into_iter().flat_map(|a| Turn::all().map(|b| (a, b))) {
            for (direction, cell) in beside_middle.into_iter().enumerate() {
                assert_eq!(a.cell(cell, 3), beside_middle[a.direction(direction)]);
            }
            let is_still_slash = [[2, 0], [0, 2]].contains(&a.cell([2, 0], 3));
            assert_eq!(a.sibling(0, Some(Bearing::Slash)) == 0, is_still_slash);
            assert_eq!(a.after(b).cell([1, 0], 4), a.cell(b.cell([1, 0], 4), 4));
        }
    }
}
