//! A reference model of the rules, cell by cell, which shares no code with the game.

use bitgym_gym::ndarray::Array3;
use bitgym_gym::{Action, Rng, Status};

pub(crate) type Cell = (i32, i32);

pub(crate) const STEPS: [Cell; 4] = [(0, -1), (1, 0), (0, 1), (-1, 0)];

pub(crate) fn ahead((x, y): Cell, dir: usize, steps: i32) -> Cell {
    (x + steps * STEPS[dir].0, y + steps * STEPS[dir].1)
}

/// A random plan, which may be unwinnable, with one entrance and at most one exit.
pub(crate) fn random_plan(rng: &mut Rng, longest_side: usize, things: usize) -> String {
    let (width, height) = (rng.range(2..=longest_side), rng.range(1..=longest_side));
    let walls = rng.range(0..=40);
    let mut cells: Vec<u8> =
        (0..width * height).map(|_| if rng.percent(walls) { b'#' } else { b'.' }).collect();
    let letters = rng.range(1..=4);
    for _ in 0..rng.range(0..=things) {
        let letter = rng.below(letters) as u8;
        let thing = [b'P', b'G', b'a' + letter, b'a' + letter, b'A' + letter][rng.below(5)];
        if thing != b'G' || cells.iter().filter(|&&cell| cell == b'G').count() < 16 {
            cells[rng.below(width * height)] = thing;
        }
    }
    for gate in *b"XS" {
        cells[rng.below(width * height)] = gate;
    }
    cells.chunks(width).map(|row| String::from_utf8_lossy(row) + "\n").collect()
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Guard {
    pub number: u64,
    pub at: Cell,
    pub facing: usize,
    pub target: Option<Cell>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Model {
    pub rows: Vec<Vec<char>>,
    pub guards: Vec<Guard>,
    pub player: Cell,
    pub facing: usize,
    pub held: [bool; 4],
    pub health: i32,
    pub score: i32,
    pub shot_guards: i32,
    pub step: i32,
    /// The first step in which a shot is ready, and in which a guard hurts.
    ready: i32,
    exposed: i32,
    seed: u64,
}

impl Model {
    pub(crate) fn new(plan: &str, episode_seed: u64) -> Self {
        let mut model = Self {
            rows: plan.lines().map(|row| row.chars().collect()).collect(),
            guards: Vec::new(),
            player: (0, 0),
            facing: 1,
            held: [false; 4],
            health: 100,
            score: 0,
            shot_guards: 0,
            step: 0,
            ready: 0,
            exposed: 0,
            // This is how an environment derives the game's seed for an episode of the train split.
            seed: Rng::derive(episode_seed, 2) << 1,
        };
        model.player = model.find("S")[0];
        for (number, at) in (0..).zip(model.find("G")) {
            let facing = (0..4).find(|&dir| model.is_open(ahead(at, dir, 1))).unwrap_or(0);
            model.guards.push(Guard { number, at, facing, target: None });
        }
        model
    }

    pub(crate) fn at(&self, (x, y): Cell) -> char {
        *self.rows.get(y as usize).and_then(|row| row.get(x as usize)).unwrap_or(&'#')
    }

    /// The cells that hold one of `symbols`, in reading order.
    pub(crate) fn find(&self, symbols: &str) -> Vec<Cell> {
        let (width, height) = (self.rows[0].len() as i32, self.rows.len() as i32);
        let cells = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        cells.filter(|&cell| symbols.contains(self.at(cell))).collect()
    }

    fn is_open(&self, cell: Cell) -> bool {
        !"#XABCD".contains(self.at(cell))
    }

    fn line(&self, from: Cell, dir: usize, length: i32) -> Vec<Cell> {
        (1..=length).map(|i| ahead(from, dir, i)).take_while(|&c| self.is_open(c)).collect()
    }

    pub(crate) fn step(&mut self, action: Action) -> Status {
        let status = self.play(action.into());
        self.step += 1;
        status
    }

    fn play(&mut self, action: usize) -> Status {
        if action < 4 && self.walk(action) {
            return Status::Won;
        }
        if action == 4 && self.step >= self.ready {
            self.ready = self.step + 3;
            let line = self.line(self.player, self.facing, 5);
            if let Some(i) = line.iter().find_map(|&c| self.guards.iter().position(|g| g.at == c)) {
                self.guards.remove(i);
                (self.score, self.shot_guards) = (self.score + 150, self.shot_guards + 1);
            }
        }
        if self.is_beaten() {
            return Status::Lost;
        }
        self.guards = self.guards.iter().map(|guard| self.moved(guard.clone())).collect();
        if self.is_beaten() { Status::Lost } else { Status::Playing }
    }

    /// Moves the player, and returns whether that wins.
    pub(crate) fn walk(&mut self, dir: usize) -> bool {
        self.facing = dir;
        let to = ahead(self.player, dir, 1);
        match self.at(to) {
            '#' => return false,
            'X' if !self.find("P").is_empty() => return false,
            'X' => {
                (self.player, self.score) = (to, self.score + 1000 + 5 * self.health);
                return true;
            }
            door @ 'A'..='D' if !self.held[door as usize - 'A' as usize] => return false,
            'A'..='D' => {}
            key @ 'a'..='d' => {
                self.held[key as usize - 'a' as usize] = true;
                (self.player, self.score) = (to, self.score + 250);
            }
            'P' => (self.player, self.score) = (to, self.score + 500),
            _ => self.player = to,
        }
        self.rows[to.1 as usize][to.0 as usize] = '.';
        false
    }

    /// Applies the damage of any contact with a guard, and returns whether the player has lost.
    fn is_beaten(&mut self) -> bool {
        if self.step >= self.exposed && self.guards.iter().any(|guard| guard.at == self.player) {
            (self.health, self.exposed) = (self.health - 20, self.step + 7);
        }
        self.health == 0
    }

    fn moved(&self, mut guard: Guard) -> Guard {
        if self.line(guard.at, guard.facing, 7).contains(&self.player) {
            guard.target = Some(self.player);
        }
        if let Some((x, y)) = guard.target {
            if self.step % 4 != 3 {
                guard.at.0 += (x - guard.at.0).signum();
                guard.at.1 += (y - guard.at.1).signum();
            }
            guard.target.take_if(|target| *target == guard.at);
        } else if self.step % 2 == 1 {
            let mut ways = Vec::from_iter((0..4).filter(|&d| self.is_open(ahead(guard.at, d, 1))));
            if ways.len() > 1 {
                ways.retain(|&dir| dir != (guard.facing + 2) % 4);
            }
            let draw = Rng::derive(self.seed, 16 * self.step as u64 + guard.number);
            if let Some(&dir) = ways.get(((u128::from(draw) * ways.len() as u128) >> 64) as usize) {
                (guard.facing, guard.at) = (dir, ahead(guard.at, dir, 1));
            }
        }
        guard
    }

    /// Whether an open path that only moves away from the player leads to the cell.
    fn shows(&self, cell: Cell, known: &mut std::collections::HashMap<Cell, bool>) -> bool {
        let (dx, dy) = ((cell.0 - self.player.0).signum(), (cell.1 - self.player.1).signum());
        if !known.contains_key(&cell) {
            let before = [(cell.0 - dx, cell.1), (cell.0, cell.1 - dy)];
            let shows = cell == self.player
                || before.into_iter().filter(|&from| from != cell).any(|from| {
                    (from == self.player || self.is_open(from)) && self.shows(from, known)
                });
            known.insert(cell, shows);
        }
        known[&cell]
    }

    /// The planes of this shape: of the board, or of the window of `view`.
    pub(crate) fn planes(&self, shape: [usize; 3], view: Option<i32>) -> Array3<u8> {
        let corner = view.map_or((0, 0), |r| (self.player.0 - r, self.player.1 - r));
        let mut known = Default::default();
        let mut shows = |cell| view.is_none() || self.shows(cell, &mut known);
        let in_window = |(x, y): Cell| {
            view.is_none_or(|r| (x - self.player.0).abs().max((y - self.player.1).abs()) <= r)
        };
        let guards = Vec::from_iter(self.guards.iter().filter(|g| in_window(g.at) && shows(g.at)));
        Array3::from_shape_fn(shape, |(plane, y, x)| {
            let cell = (corner.0 + x as i32, corner.1 + y as i32);
            let is_there = match plane {
                0 => cell == self.player,
                1..12 => self.at(cell) == char::from(b"#XPabcdABCD"[plane - 1]),
                12..16 => guards.iter().any(|g| (g.at, g.facing) == (cell, plane - 12)),
                16 => guards.iter().any(|g| g.target == Some(cell)),
                _ => true,
            };
            u8::from(is_there && shows(cell))
        })
    }

    pub(crate) fn features(&self) -> Vec<f32> {
        let flags = self.held.into_iter().chain((0..4).map(|dir| dir == self.facing));
        let until = |step: i32| (step - self.step).max(0);
        let counts = [self.health, until(self.ready), until(self.exposed), self.step % 4];
        flags.map(i32::from).chain(counts).map(|value| value as f32).collect()
    }
}
