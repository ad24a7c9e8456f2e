//! A level's landmarks, and the distance from each cell to each of them.

use bitgym_gym::{Action, Bits, Dir, Grid};

use crate::rules::State;

/// The distance to a cell that cannot be reached. Sums of a few do not overflow.
pub(super) const UNREACHABLE: u16 = u16::MAX / 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LandmarkKind {
    Prisoner,
    Key(usize),
    Door(usize),
    Exit,
}

/// A prisoner, a key, a door or the exit.
pub(super) struct Landmark {
    pub kind: LandmarkKind,
    pub index: usize,
    /// The distance from each cell, by a path that passes no door. The path may start in a door.
    pub direct: Vec<u16>,
    /// The distance from each cell if every door were open. Only prisoners and the exit have it.
    pub unlocked: Vec<u16>,
}

/// A level's distance maps, which do not change during an episode.
pub(crate) struct DistanceMaps<'a, const N: usize> {
    pub(super) grid: &'a Grid<N>,
    /// The exit comes first.
    pub(super) landmarks: Vec<Landmark>,
}

impl<'a, const N: usize> DistanceMaps<'a, N> {
    pub(crate) fn new(grid: &'a Grid<N>, start: &State<N>) -> Self {
        let exit = grid.index(start.exit.cell());
        let unlocked = grid.all() - start.walls - Bits::single(exit);
        let landmark = |index: usize| {
            let kind = match start.letter(index) {
                letter if start.keys.has(index) => LandmarkKind::Key(letter),
                letter if start.doors.has(index) => LandmarkKind::Door(letter),
                _ if index == exit => LandmarkKind::Exit,
                _ => LandmarkKind::Prisoner,
            };
            let direct = distances(grid, index, unlocked - start.doors, unlocked);
            let unlocked = match kind {
                LandmarkKind::Prisoner | LandmarkKind::Exit => {
                    distances(grid, index, unlocked, unlocked)
                }
                LandmarkKind::Key(_) | LandmarkKind::Door(_) => Vec::new(),
            };
            Landmark { kind, index, direct, unlocked }
        };
        let items = start.items().indices();
        Self { grid, landmarks: [exit].into_iter().chain(items).map(landmark).collect() }
    }

    /// The directions that bring the player nearer to a landmark without passing another door.
    #[inline]
    pub(super) fn directions_toward(
        &self,
        landmark: usize,
        state: &State<N>,
    ) -> impl Iterator<Item = Dir> {
        let Landmark { direct, index: goal, .. } = &self.landmarks[landmark];
        let from = self.grid.index(state.player.cell());
        Dir::ALL.into_iter().filter(move |&dir| {
            self.grid.neighbour(from, dir).is_some_and(|to| {
                direct[to] < direct[from] && (to == *goal || !state.doors.has(to))
            })
        })
    }

    /// The next move to a landmark, unless the player is there or has no direct path to it.
    pub(super) fn step_toward(&self, landmark: usize, state: &State<N>) -> Option<Action> {
        self.directions_toward(landmark, state).next().map(|dir| dir as Action)
    }
}

/// Breadth-first distances from each cell of `ends` to `goal`, passing only cells of `through`.
fn distances<const N: usize>(
    grid: &Grid<N>,
    goal: usize,
    through: Bits<N>,
    mut ends: Bits<N>,
) -> Vec<u16> {
    let (mut field, mut front) = (vec![UNREACHABLE; grid.size().area()], Bits::single(goal));
    (field[goal], ends) = (0, ends - front);
    for distance in 1.. {
        let reached = grid.beside(front) & ends;
        if reached.is_empty() {
            break;
        }
        reached.indices().for_each(|index| field[index] = distance);
        (front, ends) = (reached & through, ends - reached);
    }
    field
}
