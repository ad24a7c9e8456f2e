//! The empty castle: rooms, joined into wings by corridors, with doors between the wings.
//!
//! Wing 0 has the entrance. Every way into wing `w` from an earlier one has a door of letter
//! `w - 1`, whose key will lie in wing `w - 1`. So the locks can only be opened in order.

use bitgym_gym::{Bits, Rng};

use super::difficulty::Recipe;
use super::site::{Site, Tunnel};
use crate::board::LETTERS;

/// A new passage joins cells that were more steps apart than this, so that its loop is worth having.
const APART: usize = 9;
const LONGEST_LOOP: usize = 11;

pub(super) struct Wings<const N: usize> {
    /// The floor of each wing, with its corridors.
    pub wings: Vec<Bits<N>>,
    /// In the order in which they were joined. The first lies at the outer wall.
    pub rooms: Vec<Bits<N>>,
    pub doors: [Bits<N>; LETTERS],
    /// The nodes and links that can still be dug.
    pub rock: Bits<N>,
}

fn place_rooms<const N: usize>(site: &Site<N>, recipe: &Recipe, rng: &mut Rng) -> Vec<Bits<N>> {
    let (count, mut rooms, mut taken) = (rng.range(recipe.rooms.clone()), Vec::new(), Bits::EMPTY);
    let halls = [(); 3].map(|()| site.room(recipe.hall, rng));
    let mut next = halls.into_iter().max_by_key(|hall| hall.count());
    for _ in 0..12 * count {
        let room = next.take().unwrap_or_else(|| site.room(recipe.chamber, rng));
        if !room.meets(taken) {
            rooms.push(room);
            // Some keep the next room at a distance, which leaves space for a corridor.
            taken |= site.within(room, site.grid.all(), if rng.percent(35) { 2 } else { 0 });
            if rooms.len() == count {
                break;
            }
        }
    }
    rooms
}

impl<const N: usize> Wings<N> {
    pub(super) fn new(site: &Site<N>, recipe: &Recipe, rng: &mut Rng) -> Option<Self> {
        let mut loose = place_rooms(site, recipe, rng);
        let count = Some(loose.len()).filter(|count| recipe.rooms.contains(count))?;
        let rock = (site.nodes | site.links) - Bits::union(loose.iter().copied());
        rng.shuffle(&mut loose);
        let outer = loose.iter().position(|&room| site.grid.neighbours(room).meets(site.rim))?;
        let first = loose.swap_remove(outer);
        let doors = [Bits::EMPTY; LETTERS];
        let mut castle = Self { wings: vec![first], rooms: vec![first], doors, rock };

        let wings = recipe.keys + 1;
        for wing in 0..wings {
            if wing > 0 {
                castle.open_wing(site, &mut loose, rng)?;
            }
            let share = (count * (wing + 1) + rng.below(wings)) / wings;
            while castle.rooms.len() < share.min(count - (wings - 1 - wing))
                && castle.extend(site, wing, &mut loose, rng).is_some()
            {}
        }
        // A room that its wing could not get to goes to any that can.
        while !loose.is_empty() {
            (0..wings).find_map(|wing| castle.extend(site, wing, &mut loose, rng))?;
        }

        let wanted = rng.range(recipe.loops.clone());
        let loops = (0..6 * wanted).filter_map(|_| castle.add_loop(site, rng)).take(wanted).count();
        let corridors = castle.floor() & (site.nodes - Bits::union(castle.rooms.iter().copied()));
        (recipe.loops.contains(&loops) && corridors.count() >= count / 2).then_some(castle)
    }

    /// All that has been dug, the doors included.
    pub(super) fn floor(&self) -> Bits<N> {
        Bits::union(self.wings.iter().copied().chain(self.doors))
    }

    fn wing_of(&self, cells: Bits<N>) -> Option<usize> {
        self.wings.iter().position(|wing| wing.meets(cells))
    }

    /// Digs from a wing to a room that is still loose, and returns the passage and the room.
    fn reach_out(
        &mut self,
        site: &Site<N>,
        wing: usize,
        loose: &mut Vec<Bits<N>>,
        rng: &mut Rng,
    ) -> Option<(Tunnel<N>, Bits<N>)> {
        let ends = [self.wings[wing] & site.nodes, Bits::union(loose.iter().copied())];
        // Left to itself, the shortest passage would nearly always be a hole in a shared wall.
        let shared_walls = site.grid.neighbours(ends[0]) & site.grid.neighbours(ends[1]);
        let around = rng.percent(60).then(|| site.tunnel(ends, self.rock - shared_walls, 9, rng));
        let tunnel = around.flatten().or_else(|| site.tunnel(ends, self.rock, usize::MAX, rng))?;
        let room = loose.iter().position(|room| room.meets(site.grid.neighbours(tunnel.last)))?;
        let room = loose.swap_remove(room);
        self.rooms.push(room);
        self.rock -= tunnel.cells;
        Some((tunnel, room))
    }

    fn extend(
        &mut self,
        site: &Site<N>,
        wing: usize,
        loose: &mut Vec<Bits<N>>,
        rng: &mut Rng,
    ) -> Option<()> {
        let (tunnel, room) = self.reach_out(site, wing, loose, rng)?;
        self.wings[wing] |= tunnel.cells | room;
        Some(())
    }

    /// A wing mostly opens off the one before, and else sends the player back to an earlier one.
    fn open_wing(&mut self, site: &Site<N>, loose: &mut Vec<Bits<N>>, rng: &mut Rng) -> Option<()> {
        let new = self.wings.len();
        let first_choice = if rng.percent(60) { new - 1 } else { rng.below(new) };
        let (old, (tunnel, room)) = ([first_choice].into_iter().chain((0..new).rev()))
            .find_map(|old| Some((old, self.reach_out(site, old, loose, rng)?)))?;
        self.wings.push(room);
        self.join([old, new], &tunnel, rng);
        Some(())
    }

    /// Gives a passage to the wings at its ends, with a door at one end if they differ.
    fn join(&mut self, [from, to]: [usize; 2], tunnel: &Tunnel<N>, rng: &mut Rng) {
        let (door, owner) = if rng.percent(50) { (tunnel.first, to) } else { (tunnel.last, from) };
        if from != to {
            self.doors[from.max(to) - 1] |= door;
        }
        self.wings[owner] |= tunnel.cells - door.when(from != to);
    }

    fn add_loop(&mut self, site: &Site<N>, rng: &mut Rng) -> Option<()> {
        let (floor, room) = (self.floor(), self.rooms[rng.below(self.rooms.len())]);
        let (start, wing) = (Bits::single((room & site.nodes).choose(rng)?), self.wing_of(room)?);
        // Most loops stay in their wing, where they give a way round a guard.
        let ends = if rng.percent(60) { self.wings[wing] } else { floor };
        let ends = ends & (site.nodes - room - site.within(start, floor, APART));
        let tunnel = site.tunnel([start, ends], self.rock, LONGEST_LOOP, rng)?;
        let end = site.grid.neighbours(tunnel.last) & ends;
        self.rock -= tunnel.cells;
        self.join([wing, self.wing_of(end)?], &tunnel, rng);
        Some(())
    }
}
