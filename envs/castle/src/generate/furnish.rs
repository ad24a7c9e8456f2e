//! Placing the entrance, the exit, keys, prisoners, pillars and guards in an empty castle.

use bitgym_gym::{Bits, Dir, Rng};

use super::difficulty::Difficulty;
use super::wings::Wings;
use crate::board::{FloorPlan, LETTERS};

/// No guard starts within this many steps of the entrance.
const GUARD_CLEARANCE: usize = 8;

struct Furnisher<'a, const N: usize> {
    castle: Wings<'a, N>,
    rng: &'a mut Rng,
    /// The cells that are occupied, or that lie next to a door, the entrance or the exit.
    taken: Bits<N>,
}

pub(super) fn furnish<const N: usize>(
    params: &Difficulty,
    castle: Wings<'_, N>,
    rng: &mut Rng,
) -> Option<FloorPlan<N>> {
    let (lattice, grid, doors) = (castle.lattice, &castle.lattice.grid, castle.doors);
    let mut furnisher = Furnisher { castle, rng, taken: grid.beside(Bits::union(doors)) };
    let entrance = furnisher.gate(furnisher.gates(furnisher.castle.rooms[0]))?;

    // The last wing has a prisoner, so that every key is needed.
    let (mut keys, mut prisoners) = ([Bits::EMPTY; LETTERS], Bits::EMPTY);
    for (wing, key) in keys.iter_mut().enumerate().take(params.keys) {
        *key = furnisher.hide(wing, entrance | Bits::union(doors), 25)?;
    }
    for wing in (0..=params.keys).rev().cycle().take(params.prisoners) {
        prisoners |=
            furnisher.hide(wing, entrance | keys.get(wing).copied().unwrap_or_default(), 75)?;
    }
    let floor = furnisher.castle.floor();
    let near = lattice.within(entrance, grid.all(), 6) | lattice.within(prisoners, floor, 6);
    let exit = furnisher.gate(furnisher.gates(floor) - near)?;
    furnisher.decorate(entrance | exit);

    // Each guard starts near a prisoner, a key or the exit.
    let floor = furnisher.castle.floor();
    let posts = floor - Bits::union(doors) - lattice.within(entrance, floor, GUARD_CLEARANCE);
    let mut targets = Vec::from_iter((prisoners | Bits::union(keys) | exit).singles());
    furnisher.rng.shuffle(&mut targets);
    targets.sort_by_key(|target| !target.meets(prisoners));
    let (mut guards, mut targets) = (Bits::EMPTY, targets.iter().cycle().take(3 * params.guards));
    while guards.count() < params.guards {
        let patrol_area = lattice.within(*targets.next()?, floor - Bits::union(doors), 5)
            & (posts - furnisher.taken);
        guards |= furnisher.put(patrol_area).unwrap_or_default();
    }

    let walls = grid.all() - floor - entrance - exit;
    Some(FloorPlan { size: grid.size(), walls, entrance, exit, prisoners, guards, keys, doors })
}

impl<const N: usize> Furnisher<'_, N> {
    fn put(&mut self, cells: Bits<N>) -> Option<Bits<N>> {
        let cell = Bits::single(cells.choose(self.rng)?);
        self.taken |= cell;
        Some(cell)
    }

    /// The cells of the outer wall that could open into `floor`.
    fn gates(&self, floor: Bits<N>) -> Bits<N> {
        self.castle.lattice.rim & self.castle.lattice.grid.beside(floor - self.taken)
    }

    fn gate(&mut self, among: Bits<N>) -> Option<Bits<N>> {
        let gate = self.put(among)?;
        self.taken |= self.castle.lattice.grid.beside(gate);
        Some(gate)
    }

    /// Picks a cell of a wing far from `from`. In `percent` of cases it digs a niche for it.
    fn hide(&mut self, wing: usize, from: Bits<N>, percent: usize) -> Option<Bits<N>> {
        let (lattice, floor, area) =
            (self.castle.lattice, self.castle.floor(), self.castle.wings[wing]);
        let rooms = area & (Bits::union(self.castle.rooms.iter().copied()) - self.taken);
        let far = lattice.farthest(from, floor, rooms, 3);
        let (ends, rock) =
            ([far & lattice.nodes, self.castle.rock & lattice.nodes], self.castle.rock);
        if self.rng.percent(percent)
            && let Some(opening) = lattice.tunnel(ends, rock, 1, self.rng)
        {
            let niche = lattice.grid.beside(opening.cells) & ends[1];
            self.castle.wings[wing] |= opening.cells | niche;
            self.castle.rock -= opening.cells | niche;
            self.taken |= lattice.grid.beside(opening.cells) | opening.cells;
            return Some(niche);
        }
        self.put(far)
    }

    /// Varies large rooms with columns, a block in the middle, or cut corners.
    fn decorate(&mut self, gates: Bits<N>) {
        let (lattice, grid, floor) =
            (self.castle.lattice, &self.castle.lattice.grid, self.castle.floor() | gates);
        for &room in &self.castle.rooms {
            let inset = |area: Bits<N>| area - grid.beside(grid.all() - area);
            let inner = inset(room);
            let core = inset(inner);
            let edges = |dirs: [Dir; 2]| Bits::union(dirs.map(|dir| room - grid.shift(room, dir)));
            let corners = edges([Dir::Up, Dir::Down]) & edges([Dir::Left, Dir::Right]);
            let columns = inner - lattice.nodes - lattice.links;
            let stone = match self.rng.below(10) {
                _ if core.is_empty() => Bits::EMPTY,
                ..2 if !core.meets(self.taken) => core,
                2..5 if room.count() <= 35 => corners - grid.beside(floor - room),
                _ if room.count() > 25 => columns - core,
                5..7 => columns,
                _ => Bits::EMPTY,
            };
            self.castle.wings.iter_mut().for_each(|wing| *wing -= stone - self.taken);
        }
    }
}
