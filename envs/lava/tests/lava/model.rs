//! A reference model of the rules, cell by cell, which shares no code with the game.

use std::ops::RangeInclusive;

use bitgym_gym::ndarray::Array3;
use bitgym_gym::{Action, Rng, Status};
use serde_json::{Value, json};

#[derive(Clone, Copy, Default)]
struct Tile {
    goal: bool,
    wall: bool,
    cracked: bool,
    boxed: bool,
    lava: bool,
    water: bool,
    orb: bool,
    door: u8,
}

type Place = (usize, usize);

#[derive(Clone)]
pub(crate) struct Model {
    pub width: usize,
    pub height: usize,
    tiles: Vec<Vec<Tile>>,
    player: Place,
}

impl Model {
    /// A level with anything anywhere, from nearly empty to crowded.
    pub(crate) fn random(rng: &mut Rng, sides: RangeInclusive<usize>) -> Self {
        loop {
            let (width, height) = (rng.range(sides.clone()), rng.range(sides.clone()));
            let odds = [25, 8, 30, 6, 4, 4].map(|most| most * rng.below(11) / 10);
            let (fluid, items) = (rng.percent(60), rng.below(4));
            let mut tile = || {
                let mut tile = Tile::default();
                match odds.iter().position(|&percent| rng.percent(percent)) {
                    Some(0) => tile.wall = true,
                    Some(1) => (tile.cracked, tile.water) = (true, fluid && rng.percent(10)),
                    Some(2) => tile.boxed = true,
                    Some(3) => {
                        tile.door = if rng.percent(10) { 255 } else { rng.range(1..=12) as u8 }
                    }
                    Some(4) => tile.lava = fluid,
                    Some(_) => tile.water = fluid,
                    None => {}
                }
                tile
            };
            let tiles = (0..height).map(|_| (0..width).map(|_| tile()).collect()).collect();
            let mut model = Self { width, height, tiles, player: (0, 0) };
            let mut somewhere = || (rng.below(width), rng.below(height));
            for i in 0..=items {
                let tile = model.at_mut(somewhere());
                *if i % 3 == 0 { &mut tile.goal } else { &mut tile.orb } = true;
                tile.wall = false;
            }
            model.player = somewhere();
            let Tile { goal, water, .. } = model.at(model.player);
            *model.at_mut(model.player) = Tile { goal, water, ..Tile::default() };
            if !model.legal().is_empty() {
                return model;
            }
        }
    }

    fn at(&self, (x, y): Place) -> Tile {
        self.tiles[y][x]
    }

    fn at_mut(&mut self, (x, y): Place) -> &mut Tile {
        &mut self.tiles[y][x]
    }

    fn places(&self) -> Vec<Place> {
        (0..self.height).flat_map(|y| (0..self.width).map(move |x| (x, y))).collect()
    }

    fn next_to(&self, (x, y): Place, action: Action) -> Option<Place> {
        let (dx, dy) = [(0, -1), (1, 0), (0, 1), (-1, 0)][usize::from(action)];
        let (x, y) = (x.checked_add_signed(dx)?, y.checked_add_signed(dy)?);
        (x < self.width && y < self.height).then_some((x, y))
    }

    /// The first cell without a box, if the move is legal.
    fn landing(&self, action: Action) -> Option<Place> {
        let mut place = self.next_to(self.player, action)?;
        while self.at(place).boxed {
            place = self.next_to(place, action)?;
        }
        let tile = self.at(place);
        (!tile.wall && !tile.cracked && tile.door == 0).then_some(place)
    }

    pub(crate) fn legal(&self) -> Vec<Action> {
        (0..4).filter(|&action| self.landing(action).is_some()).collect()
    }

    fn spread(&mut self, is_lava: bool) {
        let before = self.clone();
        let own = |tile: Tile| if is_lava { tile.lava } else { tile.water };
        for place in self.places() {
            if !(0..4).filter_map(|a| before.next_to(place, a)).any(|near| own(before.at(near))) {
                continue;
            }
            let tile = self.at_mut(place);
            if if is_lava { tile.water } else { tile.lava } {
                *tile = Tile { wall: true, orb: tile.orb, ..Tile::default() };
            } else if !tile.wall && !tile.boxed && tile.door == 0 {
                *if is_lava { &mut tile.lava } else { &mut tile.water } = true;
            }
        }
    }

    pub(crate) fn step(&mut self, action: Action) -> Status {
        let Some(landing) = self.landing(action) else { return Status::Playing };
        self.player = self.next_to(self.player, action).unwrap();
        if landing != self.player {
            let front = self.at_mut(landing);
            (front.boxed, front.lava, front.water) = (true, false, false);
        }
        let here = self.at_mut(self.player);
        (here.boxed, here.orb) = (false, false);
        let any = |model: &Self, test: fn(&Tile) -> bool| model.tiles.iter().flatten().any(test);
        if self.at(self.player).lava {
            return Status::Lost;
        }
        if self.at(self.player).goal && !any(self, |tile| tile.orb) {
            return Status::Won;
        }
        self.spread(false);
        self.spread(true);
        self.tiles.iter_mut().flatten().for_each(|tile| tile.door = tile.door.saturating_sub(1));
        let here = self.at(self.player);
        let ruined = !any(self, |tile| tile.goal) || any(self, |tile| tile.orb && tile.wall);
        let lost = here.lava || here.wall || self.legal().is_empty() || ruined;
        if lost { Status::Lost } else { Status::Playing }
    }

    /// The value of each plane at a place.
    fn values(&self, place: Place) -> [u8; 10] {
        let Tile { goal, wall, cracked, boxed, lava, water, orb, door } = self.at(place);
        let flags = [place == self.player, goal, wall, cracked, boxed, lava, water, orb, door > 0];
        std::array::from_fn(|plane| flags.get(plane).map_or(door, |&flag| flag.into()))
    }

    /// The observation, padded with wall.
    pub(crate) fn planes(&self, width: usize, height: usize) -> Array3<u8> {
        Array3::from_shape_fn([10, height, width], |(plane, y, x)| {
            let inside = x < self.width && y < self.height;
            if inside { self.values((x, y))[plane] } else { u8::from(plane == 2) }
        })
    }

    pub(crate) fn to_json(&self) -> Value {
        let names =
            "players goals walls cracked_walls metal_boxes lavas waters portal_orbs timed_doors";
        let list = |(plane, name): (usize, &str)| {
            let entry = |place: Place| match plane {
                8 => json!({"position": place, "timer": self.at(place).door}),
                _ => json!({"position": place}),
            };
            let places = self.places().into_iter().filter(|&place| self.values(place)[plane] > 0);
            (name.to_owned(), places.map(entry).collect())
        };
        let entities: serde_json::Map<_, _> = names.split(' ').enumerate().map(list).collect();
        json!({"width": self.width, "height": self.height, "entities": entities})
    }
}
