//! A reference model of the rules, tick by tick, which shares no code with the game.

use bitgym_gym::ndarray::Array3;
use bitgym_gym::{Action, Status};

use crate::text_board::{KINDS, ModelPose, Point, TextBoard};

fn distance(a: Point, b: Point) -> i32 {
    (a.0 - b.0).abs() + (a.1 - b.1).abs()
}

/// The first of the cells that are farthest from their nearest of `from`.
fn farthest(cells: &[Point], from: &[Point]) -> Option<Point> {
    let gap = |&&cell: &&Point| from.iter().map(|&other| distance(cell, other)).min();
    cells.iter().rev().max_by_key(gap).copied().filter(|_| !from.is_empty())
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Model {
    boards: Vec<TextBoard>,
    is_run: bool,
    index: usize,
    /// The board as it now is, with the sparks where they are.
    now: TextBoard,
    safe: [Vec<Point>; 4],
    /// Each warm switch, with its heat and the ticks for which it is still broken.
    hot: Vec<(Point, u8, i32)>,
    phase: bool,
    speed: usize,
    elapsed: i32,
    chain: i32,
    last_particle: Option<i32>,
    charge: f32,
    teleports: i32,
    safe_until: i32,
    caught: bool,
    lives: i32,
    pub score: i32,
}

impl Model {
    pub(crate) fn new(boards: &[TextBoard], is_run: bool) -> Self {
        Self::on(boards.to_vec(), is_run, 0, if is_run { 3 } else { 1 }, 0)
    }

    fn on(boards: Vec<TextBoard>, is_run: bool, index: usize, lives: i32, score: i32) -> Self {
        let now = boards[index].clone();
        let (safe, speed, chain, charge, teleports) = (now.safe(), 1, 1, 120.0, 2);
        let fresh = Self { safe, speed, chain, charge, teleports, ..Self::default() };
        Self { boards, is_run, index, now, lives, score, ..fresh }
    }

    /// Moves a spark by one cell, and returns its new pose and whether a switch turned it.
    fn route(&self, from: ModelPose) -> (ModelPose, bool) {
        let ModelPose { at, heading } = self.now.arrive(from);
        let is_broken = self.hot.iter().any(|&(cell, _, ticks)| cell == at && ticks > 0);
        match self.now.at(at) {
            '/' if !is_broken => (ModelPose { at, heading: [1, 0, 3, 2][heading] }, true),
            '\\' if !is_broken => (ModelPose { at, heading: [3, 2, 1, 0][heading] }, true),
            _ => (ModelPose { at, heading }, false),
        }
    }

    fn move_other(&mut self, number: usize) {
        let ((kind, from), prey) = (self.now.sparks[number], self.now.start.at);
        if kind == "hunter" {
            let (x, y) = (prey.0 - from.at.0, prey.1 - from.at.1);
            let [across, down] = [(x.signum(), 0), (0, y.signum())];
            let steps = if x.abs() >= y.abs() { [across, down] } else { [down, across] };
            let mut cells = steps.into_iter().map(|(x, y)| (from.at.0 + x, from.at.1 + y));
            self.now.sparks[number].1.at =
                cells.find(|&at| self.now.at(at) != '#').unwrap_or(from.at);
            return;
        }
        let (to, turned) = self.route(from);
        self.now.sparks[number].1 = to;
        if kind == "arc" && turned {
            let has_room = self.hot.iter().filter(|hot| hot.2 > 0).count() < 4;
            match self.hot.iter_mut().find(|hot| hot.0 == to.at) {
                None => self.hot.push((to.at, 1, 0)),
                Some((_, heat @ 1, _)) => *heat = 2,
                Some(hot) if has_room => *hot = (to.at, 3, 180),
                Some(_) => {}
            }
        }
    }

    fn move_player(&mut self, time: i32) {
        self.now.start = self.route(self.now.start).0;
        let at = self.now.start.at;
        if self.now.at(at) == 'o' {
            self.now.put(at, if self.phase { '\\' } else { '/' });
            let chains = self.last_particle.replace(time).is_some_and(|last| time - last <= 120);
            self.chain = if chains { 8.min(self.chain + 1) } else { 1 };
            self.score += 10 * self.chain;
        } else if self.now.at(at) == 'C' {
            self.now.put(at, '.');
            let (_, drops) = self.now.drops.iter().find(|drops| drops.0 == at).unwrap().clone();
            drops.into_iter().for_each(|drop| self.now.put(drop, 'o'));
        }
    }

    /// Whether a hostile spark is on the player's cell.
    fn contact(&mut self) -> bool {
        let player = self.now.start.at;
        for (number, (kind, spark)) in self.now.sparks.iter_mut().enumerate() {
            if *kind == "gold" && spark.at == player {
                let away = farthest(&self.safe[spark.heading], &[player]);
                *spark = away.map_or(self.boards[self.index].sparks[number].1, |at| ModelPose {
                    at,
                    ..*spark
                });
                (self.score, self.caught) = (self.score + 100, true);
            }
        }
        self.now.sparks.iter().any(|(kind, spark)| *kind != "gold" && spark.at == player)
    }

    fn apply(&mut self, action: Action) {
        if action % 2 == 1 {
            self.phase = !self.phase;
            let (slashes, backslashes) = (self.now.find('/'), self.now.find('\\'));
            slashes.into_iter().for_each(|at| self.now.put(at, '\\'));
            backslashes.into_iter().for_each(|at| self.now.put(at, '/'));
        }
        let hostile = self.now.sparks.iter().filter(|s| s.0 != "gold").map(|s| s.1.at);
        let refuge = farthest(&self.safe[self.now.start.heading], &Vec::from_iter(hostile));
        match (action / 4, refuge) {
            (1, _) => self.speed = 2.min(self.speed + 1),
            (2, _) => self.speed = self.speed.saturating_sub(1),
            (3, Some(at)) if self.teleports > 0 => {
                (self.now.start.at, self.teleports) = (at, self.teleports - 1)
            }
            _ => {}
        }
    }

    pub(crate) fn step(&mut self, action: Action) -> Status {
        self.apply(action);
        let (ticks, limit) = ([15, 10, 6][self.speed], 60 * self.now.seconds);
        let is_chase = self.boards[self.index].find('o').is_empty();
        if self.elapsed + ticks > limit {
            return self.leave(is_chase && self.caught || self.is_run && self.now.bonus);
        }
        let unseen = action & 2 != 0 && self.charge >= ticks as f32;
        if unseen {
            self.charge -= ticks as f32;
        } else if action & 2 == 0 {
            self.charge = 120f32.min(self.charge + ticks as f32 / 4.0);
        }
        let mut hit = false;
        for tick in 1..=ticks {
            self.elapsed += 1;
            self.hot.retain(|hot| hot.2 != 1);
            self.hot.iter_mut().for_each(|hot| hot.2 = 0.max(hot.2 - 1));
            if hit {
                continue;
            }
            let hurts = !unseen && self.elapsed > self.safe_until;
            for number in 0..self.now.sparks.len() {
                if self.elapsed % if self.now.sparks[number].0 == "hunter" { 20 } else { 10 } == 0 {
                    self.move_other(number);
                    hit |= self.contact() && hurts;
                }
            }
            if tick == ticks {
                self.move_player(self.elapsed);
                hit |= self.contact() && hurts;
            }
        }
        if !is_chase && self.now.find('o').is_empty() {
            self.score += 10 * ((limit - self.elapsed) / 60);
            return self.leave(true);
        }
        self.lives -= i32::from(hit);
        if hit && self.lives > 0 {
            let first = &self.boards[self.index];
            (self.now.start, self.now.sparks) = (first.start, first.sparks.clone());
            (self.last_particle, self.safe_until) = (None, self.elapsed + 120);
        }
        if self.lives > 0 { Status::Playing } else { Status::Lost }
    }

    fn leave(&mut self, passed: bool) -> Status {
        self.lives -= i32::from(!passed);
        if self.lives == 0 || self.index + 1 == self.boards.len() {
            return if passed { Status::Won } else { Status::Lost };
        }
        *self = Self::on(self.boards.clone(), self.is_run, self.index + 1, self.lives, self.score);
        Status::Playing
    }

    pub(crate) fn features(&self) -> Vec<f32> {
        let headings = [0, 1, 2, 3].map(|heading| heading == self.now.start.heading);
        let flags =
            headings.into_iter().chain([!self.phase, self.phase, self.now.bonus, self.caught]);
        let window = self.last_particle.map_or(0, |last| 0.max(last + 120 - self.elapsed));
        let chain = if window > 0 { self.chain } else { 1 };
        let before = [60 * self.now.seconds - self.elapsed, chain, window, self.speed as i32];
        let (shield, dues) =
            (0.max(self.safe_until - self.elapsed), [10, 20].map(|n| n - self.elapsed % n));
        let after = [self.teleports, shield, self.lives, 0, dues[0], dues[1]];
        let (before, after) = (before.map(|n| n as f32), after.map(|n| n as f32));
        let numbers = before.into_iter().chain([self.charge]).chain(after);
        flags.map(f32::from).chain(numbers).collect()
    }

    pub(crate) fn planes(&self, shape: [usize; 3]) -> Array3<u8> {
        let mut planes = Array3::zeros(shape);
        let mut set =
            |plane: usize, (x, y): Point, value| planes[[plane, y as usize, x as usize]] = value;
        set(0, self.now.start.at, 1);
        for at in (0..shape[1] as i32).flat_map(|y| (0..shape[2] as i32).map(move |x| (x, y))) {
            "#/\\o^>v<".find(self.now.at(at)).into_iter().for_each(|plane| set(1 + plane, at, 1));
            set(9, at, self.now.at(at).to_digit(10).unwrap_or(0) as u8);
        }
        for ((at, drops), number) in
            self.now.drops.iter().zip(1..).filter(|((at, _), _)| self.now.at(*at) == 'C')
        {
            set(10, *at, number);
            drops.iter().for_each(|&drop| set(11, drop, number));
        }
        for &(kind, ModelPose { at, heading }) in &self.now.sparks {
            let planes = [12 + heading, 16, 17 + heading, 21 + heading];
            set(planes[KINDS.iter().position(|&known| known == kind).unwrap()], at, 1);
        }
        for &(at, heat, ticks) in &self.hot {
            set(25, at, heat);
            set(26, at, ticks as u8);
        }
        self.safe[self.now.start.heading].iter().for_each(|&at| set(27, at, 1));
        planes
    }
}
