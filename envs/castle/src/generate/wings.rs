//! The empty castle: rooms, joined into wings by corridors, with doors between the wings.
//!
//! Wing 0 has the entrance. Every way into wing `w` from an earlier one has a door of letter
//! `w - 1`, whose key will lie in wing `w - 1`. So the locks can only be opened in order.

use bitgym_gym::{Bits, Rng};

use super::difficulty::Difficulty;
use super::lattice::{Lattice, Tunnel};
use crate::board::LETTERS;

/// A loop only joins cells that were more steps apart than this, so that it is a real shortcut.
const MIN_SHORTCUT: usize = 9;
const LONGEST_LOOP: usize = 11;

pub(super) struct Wings<'a, const N: usize> {
    pub lattice: &'a Lattice<N>,
    /// The floor of each wing, with its corridors.
    pub wings: Vec<Bits<N>>,
    /// The rooms, in the order in which they were connected. The first touches the outer wall.
    pub rooms: Vec<Bits<N>>,
    unconnected: Vec<Bits<N>>,
    pub doors: [Bits<N>; LETTERS],
    /// The nodes and links that can still be dug.
    pub rock: Bits<N>,
}

fn place_rooms<const N: usize>(
    lattice: &Lattice<N>,
    params: &Difficulty,
    rng: &mut Rng,
) -> Vec<Bits<N>> {
    let (count, mut rooms, mut taken) = (rng.range(params.rooms.clone()), Vec::new(), Bits::EMPTY);
    let halls = [(); 3].map(|()| lattice.room(params.hall, rng));
    let mut next = halls.into_iter().max_by_key(|hall| hall.count());
    for _ in 0..12 * count {
        let room = next.take().unwrap_or_else(|| lattice.room(params.chamber, rng));
        if !room.meets(taken) {
            rooms.push(room);
            // Some rooms get a margin, which leaves space for a corridor.
            taken |= lattice.within(room, lattice.grid.all(), if rng.percent(35) { 2 } else { 0 });
            if rooms.len() == count {
                break;
            }
        }
    }
    rooms
}

impl<'a, const N: usize> Wings<'a, N> {
    pub(super) fn new(lattice: &'a Lattice<N>, params: &Difficulty, rng: &mut Rng) -> Option<Self> {
        let mut unconnected = place_rooms(lattice, params, rng);
        let count = Some(unconnected.len()).filter(|count| params.rooms.contains(count))?;
        let rock = (lattice.nodes | lattice.links) - Bits::union(unconnected.iter().copied());
        rng.shuffle(&mut unconnected);
        let outer =
            unconnected.iter().position(|&room| lattice.grid.beside(room).meets(lattice.rim))?;
        let first = unconnected.swap_remove(outer);
        let (wings, rooms, doors) = (vec![first], vec![first], [Bits::EMPTY; LETTERS]);
        let mut castle = Self { lattice, wings, rooms, unconnected, doors, rock };

        let wings = params.keys + 1;
        for wing in 0..wings {
            if wing > 0 {
                castle.open_wing(rng)?;
            }
            let share = (count * (wing + 1) + rng.below(wings)) / wings;
            while castle.rooms.len() < share.min(count - (wings - 1 - wing))
                && castle.extend(wing, rng).is_some()
            {}
        }
        // A room that is still unconnected joins any wing that can reach it.
        while !castle.unconnected.is_empty() {
            (0..wings).find_map(|wing| castle.extend(wing, rng))?;
        }

        let wanted = rng.range(params.loops.clone());
        let loops = (0..6 * wanted).filter_map(|_| castle.add_loop(rng)).take(wanted).count();
        let corridors =
            castle.floor() & (lattice.nodes - Bits::union(castle.rooms.iter().copied()));
        (params.loops.contains(&loops) && corridors.count() >= count / 2).then_some(castle)
    }

    /// Every cell that has been dug, including the doors.
    pub(super) fn floor(&self) -> Bits<N> {
        Bits::union(self.wings.iter().copied().chain(self.doors))
    }

    fn wing_of(&self, cells: Bits<N>) -> Option<usize> {
        self.wings.iter().position(|wing| wing.meets(cells))
    }

    /// Digs from a wing to an unconnected room, and returns the passage and the room.
    fn dig_to_room(&mut self, wing: usize, rng: &mut Rng) -> Option<(Tunnel<N>, Bits<N>)> {
        let lattice = self.lattice;
        let ends =
            [self.wings[wing] & lattice.nodes, Bits::union(self.unconnected.iter().copied())];
        // Often avoid shared walls, or nearly every passage would be a one-cell hole in one.
        let shared_walls = lattice.grid.beside(ends[0]) & lattice.grid.beside(ends[1]);
        let around =
            rng.percent(60).then(|| lattice.tunnel(ends, self.rock - shared_walls, 9, rng));
        let tunnel =
            around.flatten().or_else(|| lattice.tunnel(ends, self.rock, usize::MAX, rng))?;
        let end = lattice.grid.beside(tunnel.last);
        let room = self.unconnected.iter().position(|room| room.meets(end))?;
        let room = self.unconnected.swap_remove(room);
        self.rooms.push(room);
        self.rock -= tunnel.cells;
        Some((tunnel, room))
    }

    fn extend(&mut self, wing: usize, rng: &mut Rng) -> Option<()> {
        let (tunnel, room) = self.dig_to_room(wing, rng)?;
        self.wings[wing] |= tunnel.cells | room;
        Some(())
    }

    /// Starts a wing, usually off the previous one. Otherwise the player has to backtrack to it.
    fn open_wing(&mut self, rng: &mut Rng) -> Option<()> {
        let new = self.wings.len();
        let first_choice = if rng.percent(60) { new - 1 } else { rng.below(new) };
        let (old, (tunnel, room)) = ([first_choice].into_iter().chain((0..new).rev()))
            .find_map(|old| Some((old, self.dig_to_room(old, rng)?)))?;
        self.wings.push(room);
        self.join([old, new], &tunnel, rng);
        Some(())
    }

    /// Adds a passage to a wing at one of its ends, with a door if it joins two different wings.
    fn join(&mut self, [from, to]: [usize; 2], tunnel: &Tunnel<N>, rng: &mut Rng) {
        let (door, owner) = if rng.percent(50) { (tunnel.first, to) } else { (tunnel.last, from) };
        if from != to {
            self.doors[from.max(to) - 1] |= door;
        }
        self.wings[owner] |= tunnel.cells - door.when(from != to);
    }

    fn add_loop(&mut self, rng: &mut Rng) -> Option<()> {
        let (lattice, floor) = (self.lattice, self.floor());
        let room = self.rooms[rng.below(self.rooms.len())];
        let (start, wing) =
            (Bits::single((room & lattice.nodes).choose(rng)?), self.wing_of(room)?);
        // Most loops stay in their wing, where they give a way round a guard.
        let ends = if rng.percent(60) { self.wings[wing] } else { floor };
        let ends = ends & (lattice.nodes - room - lattice.within(start, floor, MIN_SHORTCUT));
        let tunnel = lattice.tunnel([start, ends], self.rock, LONGEST_LOOP, rng)?;
        let end = lattice.grid.beside(tunnel.last) & ends;
        self.rock -= tunnel.cells;
        self.join([wing, self.wing_of(end)?], &tunnel, rng);
        Some(())
    }
}
