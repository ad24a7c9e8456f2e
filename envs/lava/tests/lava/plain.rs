//! Plain breadth-first search on bitboards: every position, a move at a time, and nothing dropped
//! but a lost game. The solver is tested and timed against it.

use std::hash::{BuildHasherDefault, Hasher};

use bitgym_gym::{Bits, Dir, Env, Grid, Size};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position<const N: usize> {
    walls: Bits<N>,
    boxes: Bits<N>,
    lava: Bits<N>,
    water: Bits<N>,
    orbs: Bits<N>,
    player: u8,
    /// The moves made, until the last door goes.
    clock: u8,
}

/// The standard hasher resists attack, and would make the search look slower than it is.
#[derive(Default)]
struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.as_chunks().0.iter().for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
    }

    fn write_u64(&mut self, word: u64) {
        let wide = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (wide >> 64) as u64 ^ wide as u64;
    }

    fn write_u8(&mut self, byte: u8) {
        self.write_u64(byte.into());
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

struct Level<const N: usize> {
    grid: Grid<N>,
    goals: Bits<N>,
    cracked: Bits<N>,
    /// The doors that are shut, for each value of the clock.
    doors: Vec<Bits<N>>,
}

impl<const N: usize> Level<N> {
    /// The position after a move and whether it has won, unless the move is illegal or loses.
    fn after(&self, mut p: Position<N>, dir: Dir) -> Option<(Position<N>, bool)> {
        let (grid, doors) = (&self.grid, self.doors[usize::from(p.clock)]);
        let to = grid.neighbour(p.player.into(), dir)?;
        let mut front = to;
        while p.boxes.has(front) {
            front = grid.neighbour(front, dir)?;
        }
        if (p.walls | self.cracked | doors).has(front) {
            return None;
        }
        if front != to {
            p.boxes ^= Bits::single(to) | Bits::single(front);
            (p.lava, p.water) = (p.lava - p.boxes, p.water - p.boxes);
        }
        p.orbs.remove(to);
        p.player = to as u8;
        if p.lava.has(to) || p.orbs.is_empty() && self.goals.has(to) {
            return (!p.lava.has(to)).then_some((p, true));
        }
        let open = grid.all() - p.walls - p.boxes - doors;
        let water = p.water | grid.beside(p.water) & open;
        let lava = p.lava | grid.beside(p.lava - water) & open;
        p.walls |= water & lava;
        (p.water, p.lava) = (water - lava, lava - water);
        p.clock += u8::from(doors.any());
        let is_ruined = (self.goals - p.walls).is_empty() || p.orbs.meets(p.walls);
        (!is_ruined && !(p.lava | p.walls).has(to)).then_some((p, false))
    }
}

/// The length of a shortest win from where `env` stands, and the positions that were met. The
/// board has at most 192 cells, and its bitboards are no wider than the solver's.
pub(crate) fn search(env: &mut dyn Env) -> (Option<u32>, usize) {
    match env.task().spaces().layout.size.area().div_ceil(64) {
        1 => search_on::<1>(env),
        2 => search_on::<2>(env),
        _ => search_on::<3>(env),
    }
}

fn search_on<const N: usize>(env: &mut dyn Env) -> (Option<u32>, usize) {
    let planes = env.observe().planes;
    let (_, height, width) = planes.dim();
    let (area, values) = (width * height, planes.as_slice().unwrap());
    let above = |plane: usize, least: u8| -> Bits<N> {
        (0..area).filter(|cell| values[plane * area + cell] > least).collect()
    };
    let [player, goals, walls, cracked, boxes, lava, water, orbs] =
        std::array::from_fn(|plane| above(plane, 0));
    let doors = (0..=u8::MAX).map(|clock| above(9, clock)).collect();
    let level = Level { grid: Grid::new(Size::new(width, height)), goals, cracked, doors };

    let player = player.indices().next().unwrap() as u8;
    let mut layer = vec![Position { walls, boxes, lava, water, orbs, player, clock: 0 }];
    let mut seen = std::collections::HashSet::<_, BuildHasherDefault<Mixer>>::default();
    let mut length = 0;
    while !layer.is_empty() {
        length += 1;
        for position in std::mem::take(&mut layer) {
            for (next, won) in Dir::ALL.into_iter().filter_map(|dir| level.after(position, dir)) {
                if won {
                    return (Some(length), seen.len());
                }
                if seen.insert(next) {
                    layer.push(next);
                }
            }
        }
    }
    (None, seen.len())
}

/// An open room with loose boxes, where the layers of a search grow large.
pub(crate) const YARD: &str = "
    U . . . . . . *
    . . B . . . . .
    . . . . . B . .
    * . . B . . . .
    # # # # # # # 32
    G . . . . . . .";
