//! What goes into an empty castle: pillars, the two gates, keys, prisoners and guards.

use bitgym_gym::{Bits, Dir, Rng};

use super::difficulty::Recipe;
use super::site::Site;
use super::wings::Wings;
use crate::board::{LETTERS, Plan};

/// No guard starts within this many steps of the entrance.
const BREATHER: usize = 8;

struct Steward<'a, const N: usize> {
    site: &'a Site<N>,
    castle: Wings<N>,
    rng: &'a mut Rng,
    /// The cells that have a thing in them, and those beside a door or a gate.
    taken: Bits<N>,
}

pub(super) fn furnish<const N: usize>(
    site: &Site<N>,
    recipe: &Recipe,
    castle: Wings<N>,
    rng: &mut Rng,
) -> Option<Plan<N>> {
    let (grid, doors) = (&site.grid, castle.doors);
    let mut steward = Steward { site, castle, rng, taken: grid.neighbours(Bits::union(doors)) };
    let entrance = steward.gate(steward.gates(steward.castle.rooms[0]))?;

    // The last wing has a prisoner, so that every key is needed.
    let (mut keys, mut prisoners) = ([Bits::EMPTY; LETTERS], Bits::EMPTY);
    for (wing, key) in keys.iter_mut().enumerate().take(recipe.keys) {
        *key = steward.hide(wing, entrance | Bits::union(doors), 25)?;
    }
    for wing in (0..=recipe.keys).rev().cycle().take(recipe.prisoners) {
        prisoners |=
            steward.hide(wing, entrance | keys.get(wing).copied().unwrap_or_default(), 75)?;
    }
    let floor = steward.castle.floor();
    let near = site.within(entrance, grid.all(), 6) | site.within(prisoners, floor, 6);
    let exit = steward.gate(steward.gates(floor) - near)?;
    steward.decorate(entrance | exit);

    // Each guard starts near one of the things that a raid must get to.
    let floor = steward.castle.floor();
    let posts = floor - Bits::union(doors) - site.within(entrance, floor, BREATHER);
    let mut charges = Vec::from_iter((prisoners | Bits::union(keys) | exit).singles());
    steward.rng.shuffle(&mut charges);
    charges.sort_by_key(|charge| !charge.meets(prisoners));
    let (mut guards, mut charges) = (Bits::EMPTY, charges.iter().cycle().take(3 * recipe.guards));
    while guards.count() < recipe.guards {
        let beat =
            site.within(*charges.next()?, floor - Bits::union(doors), 5) & (posts - steward.taken);
        guards |= steward.put(beat).unwrap_or_default();
    }

    let walls = grid.all() - floor - entrance - exit;
    Some(Plan { size: grid.size(), walls, entrance, exit, prisoners, guards, keys, doors })
}

impl<const N: usize> Steward<'_, N> {
    fn put(&mut self, cells: Bits<N>) -> Option<Bits<N>> {
        let cell = Bits::single(cells.choose(self.rng)?);
        self.taken |= cell;
        Some(cell)
    }

    /// The cells of the outer wall that could open into `floor`.
    fn gates(&self, floor: Bits<N>) -> Bits<N> {
        self.site.rim & self.site.grid.neighbours(floor - self.taken)
    }

    fn gate(&mut self, among: Bits<N>) -> Option<Bits<N>> {
        let gate = self.put(among)?;
        self.taken |= self.site.grid.neighbours(gate);
        Some(gate)
    }

    /// A cell of a wing that is far from `from`. In `percent` of cases it is a niche, dug for it.
    fn hide(&mut self, wing: usize, from: Bits<N>, percent: usize) -> Option<Bits<N>> {
        let (site, floor, area) = (self.site, self.castle.floor(), self.castle.wings[wing]);
        let rooms = area & (Bits::union(self.castle.rooms.iter().copied()) - self.taken);
        let far = site.farthest(from, floor, rooms, 3);
        let (ends, rock) = ([far & site.nodes, self.castle.rock & site.nodes], self.castle.rock);
        if self.rng.percent(percent)
            && let Some(opening) = site.tunnel(ends, rock, 1, self.rng)
        {
            let niche = site.grid.neighbours(opening.cells) & ends[1];
            self.castle.wings[wing] |= opening.cells | niche;
            self.castle.rock -= opening.cells | niche;
            self.taken |= site.grid.neighbours(opening.cells) | opening.cells;
            return Some(niche);
        }
        self.put(far)
    }

    /// Gives large rooms a character: columns, a block in the middle, or the corners of a tower.
    fn decorate(&mut self, gates: Bits<N>) {
        let (site, grid, floor) = (self.site, &self.site.grid, self.castle.floor() | gates);
        for &room in &self.castle.rooms {
            let inset = |area: Bits<N>| area - grid.neighbours(grid.all() - area);
            let inner = inset(room);
            let core = inset(inner);
            let edges = |dirs: [Dir; 2]| Bits::union(dirs.map(|dir| room - grid.shift(room, dir)));
            let corners = edges([Dir::Up, Dir::Down]) & edges([Dir::Left, Dir::Right]);
            let columns = inner - site.nodes - site.links;
            let stone = match self.rng.below(10) {
                _ if core.is_empty() => Bits::EMPTY,
                ..2 if !core.meets(self.taken) => core,
                2..5 if room.count() <= 35 => corners - grid.neighbours(floor - room),
                _ if room.count() > 25 => columns - core,
                5..7 => columns,
                _ => Bits::EMPTY,
            };
            self.castle.wings.iter_mut().for_each(|wing| *wing -= stone - self.taken);
        }
    }
}
