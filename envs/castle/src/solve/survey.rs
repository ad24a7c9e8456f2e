//! The places that a raid is about, and how far each cell is from them.

use bitgym_gym::{Action, Bits, Dir, Grid};

use crate::rules::State;

/// The distance to a cell that cannot be reached. Sums of a few do not overflow.
pub(super) const FAR: u16 = u16::MAX / 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Prisoner,
    Key(usize),
    Door(usize),
    Exit,
}

/// A prisoner, a key, a door or the exit.
pub(super) struct Place {
    pub kind: Kind,
    pub index: usize,
    /// From each cell, by a way that leads through no door. It can start in one.
    pub direct: Vec<u16>,
    /// From each cell, if every door were open. Only prisoners and the exit have it.
    pub unlocked: Vec<u16>,
}

/// What holds throughout a raid.
pub(crate) struct Survey<'a, const N: usize> {
    pub(super) grid: &'a Grid<N>,
    /// The exit comes first.
    pub(super) places: Vec<Place>,
}

impl<'a, const N: usize> Survey<'a, N> {
    pub(crate) fn new(grid: &'a Grid<N>, start: &State<N>) -> Self {
        let exit = grid.index(start.exit.cell());
        let unlocked = grid.all() - start.walls - Bits::single(exit);
        let place = |index: usize| {
            let kind = match start.letter(index) {
                letter if start.keys.has(index) => Kind::Key(letter),
                letter if start.doors.has(index) => Kind::Door(letter),
                _ if index == exit => Kind::Exit,
                _ => Kind::Prisoner,
            };
            let direct = distances(grid, index, unlocked - start.doors, unlocked);
            let unlocked = match kind {
                Kind::Prisoner | Kind::Exit => distances(grid, index, unlocked, unlocked),
                Kind::Key(_) | Kind::Door(_) => Vec::new(),
            };
            Place { kind, index, direct, unlocked }
        };
        let things = (start.prisoners | start.keys | start.doors).indices();
        Self { grid, places: [exit].into_iter().chain(things).map(place).collect() }
    }

    /// The directions that bring the player nearer to a place without passing another door.
    #[inline]
    pub(super) fn ways_toward(&self, place: usize, state: &State<N>) -> impl Iterator<Item = Dir> {
        let Place { direct, index: goal, .. } = &self.places[place];
        let from = self.grid.index(state.player.cell());
        Dir::ALL.into_iter().filter(move |&dir| {
            self.grid.neighbour(from, dir).is_some_and(|to| {
                direct[to] < direct[from] && (to == *goal || !state.doors.has(to))
            })
        })
    }

    /// The next move to a place, unless the player is there or has no direct way to it.
    pub(super) fn step_toward(&self, place: usize, state: &State<N>) -> Option<Action> {
        self.ways_toward(place, state).next().map(|dir| dir as Action)
    }
}

/// The steps from each cell of `ends` to `goal`, passing only cells of `through`.
fn distances<const N: usize>(
    grid: &Grid<N>,
    goal: usize,
    through: Bits<N>,
    mut ends: Bits<N>,
) -> Vec<u16> {
    let (mut field, mut front) = (vec![FAR; grid.size().area()], Bits::single(goal));
    (field[goal], ends) = (0, ends - front);
    for distance in 1.. {
        let reached = grid.neighbours(front) & ends;
        if reached.is_empty() {
            break;
        }
        reached.indices().for_each(|index| field[index] = distance);
        (front, ends) = (reached & through, ends - reached);
    }
    field
}
