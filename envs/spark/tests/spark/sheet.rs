//! A board as a grid of characters, with reachability as a plain search.

use bitgym_gym::Rng;

pub(crate) type Place = (i32, i32);

const HEADINGS: [&str; 4] = ["up", "right", "down", "left"];
const STEPS: [Place; 4] = [(0, -1), (1, 0), (0, 1), (-1, 0)];
pub(crate) const KINDS: [&str; 4] = ["drone", "hunter", "arc", "gold"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Mover {
    pub at: Place,
    pub heading: usize,
}

/// A board, as a file would give it.
#[derive(Debug, Clone)]
pub(crate) struct Sheet {
    pub rows: Vec<Vec<char>>,
    pub seconds: i32,
    pub bonus: bool,
    pub start: Mover,
    pub sparks: Vec<(&'static str, Mover)>,
    pub drops: Vec<(Place, Vec<Place>)>,
}

impl Sheet {
    pub(crate) fn random(rng: &mut Rng, longest_side: usize, most_sparks: usize) -> Self {
        let (width, height) = (rng.range(2..=longest_side), rng.range(2..=longest_side));
        let symbols =
            [".....//\\\\o#^>v<", "............/\\o", "//\\\\.o"][rng.below(3)].as_bytes();
        let mut cell = || char::from(symbols[rng.below(symbols.len())]);
        let rows = (0..height).map(|_| (0..width).map(|_| cell()).collect()).collect();
        let start = Mover { at: (0, 0), heading: rng.below(4) };
        let (seconds, bonus) = (rng.range(1..=25) as i32, rng.percent(20));
        let mut sheet = Self { rows, seconds, bonus, start, sparks: vec![], drops: vec![] };
        let mut free = sheet.places();
        rng.shuffle(&mut free);
        let (start, particle) = (free.pop().unwrap(), free.pop().unwrap());
        sheet.start.at = start;
        sheet.put(start, 'S');
        sheet.put(particle, 'o');
        for via in ['3', '9', '1'].into_iter().take(rng.below(4).min(free.len() / 6)) {
            (0..2).for_each(|_| sheet.put(free.pop().unwrap(), via));
        }
        for _ in 0..rng.below(20).min(free.len() / 8) {
            let (at, drops) = (free.pop().unwrap(), free.split_off(free.len() - rng.below(4)));
            sheet.put(at, 'C');
            drops.iter().for_each(|&drop| sheet.put(drop, '.'));
            sheet.drops.push((at, drops));
        }
        sheet.drops.sort_by_key(|&((x, y), _)| (y, x));
        let open = Vec::from_iter(sheet.places().into_iter().filter(|&at| sheet.at(at) != '#'));
        let kinds = [&KINDS[..], &["arc"], &["gold", "drone"]][rng.below(3)];
        for _ in 0..rng.range(0..=most_sparks) {
            let mover = Mover { at: open[rng.below(open.len())], heading: rng.below(4) };
            sheet.sparks.push((kinds[rng.below(kinds.len())], mover));
        }
        if sheet.has("gold") && rng.percent(50) {
            sheet.find('o').into_iter().for_each(|at| sheet.put(at, '.'));
        }
        sheet
    }

    pub(crate) fn text(&self) -> String {
        let mut text = if self.bonus { "bonus: yes\n".to_owned() } else { String::new() };
        text += &format!("seconds: {}\nheading: {}\n", self.seconds, HEADINGS[self.start.heading]);
        for (kind, Mover { at: (x, y), heading }) in &self.sparks {
            text += &format!("{kind}: {x},{y},{}\n", HEADINGS[*heading]);
        }
        for ((x, y), drops) in &self.drops {
            let cells = self.places().into_iter().filter(|at| drops.contains(at));
            let cells = String::from_iter(cells.map(|(x, y)| format!(" {x},{y}")));
            text += &format!("drops: {x},{y} ->{cells}\n");
        }
        self.rows.iter().fold(text + "\n", |text, row| text + &String::from_iter(row) + "\n")
    }

    /// In reading order.
    pub(crate) fn places(&self) -> Vec<Place> {
        let row = |y| (0..self.rows[0].len() as i32).map(move |x| (x, y));
        (0..self.rows.len() as i32).flat_map(row).collect()
    }

    pub(crate) fn find(&self, symbol: char) -> Vec<Place> {
        self.places().into_iter().filter(|&at| self.at(at) == symbol).collect()
    }

    pub(crate) fn at(&self, (x, y): Place) -> char {
        *self.rows.get(y as usize).and_then(|row| row.get(x as usize)).unwrap_or(&'#')
    }

    pub(crate) fn put(&mut self, (x, y): Place, symbol: char) {
        self.rows[y as usize][x as usize] = symbol;
    }

    fn has(&self, kind: &str) -> bool {
        self.sparks.iter().any(|spark| spark.0 == kind)
    }

    fn is_drop(&self, at: Place) -> bool {
        self.drops.iter().any(|(_, drops)| drops.contains(&at))
    }

    /// A move, up to the point at which a switch would act.
    pub(crate) fn arrive(&self, Mover { at, heading }: Mover) -> Mover {
        let next = (at.0 + STEPS[heading].0, at.1 + STEPS[heading].1);
        match self.at(next) {
            symbol if symbol == '#' || "^>v<".find(symbol).is_some_and(|way| way != heading) => {
                Mover { at, heading: (heading + 2) % 4 }
            }
            via @ '1'..='9' => {
                Mover { at: self.find(via).into_iter().find(|&c| c != next).unwrap(), heading }
            }
            _ => Mover { at: next, heading },
        }
    }

    /// Reachability: the ways on from a cell and heading.
    fn ways(&self, from: Mover) -> Vec<Mover> {
        let Mover { at, heading } = self.arrive(from);
        let turns: &[usize] = match self.at(at) {
            '/' | '\\' if !self.has("arc") => &[1, 3],
            '/' | '\\' | 'o' => &[0, 1, 3],
            _ if self.is_drop(at) => &[0, 1, 3],
            _ => &[0],
        };
        turns.iter().map(|turn| Mover { at, heading: (heading + turn) % 4 }).collect()
    }

    fn slot(&self, Mover { at: (x, y), heading }: Mover) -> usize {
        4 * (y as usize * self.rows[0].len() + x as usize) + heading
    }

    /// For each cell and heading, by [`slot`](Self::slot): the ways on.
    fn graph(&self) -> Vec<Vec<usize>> {
        let movers = self
            .places()
            .into_iter()
            .flat_map(|at| (0..4).map(move |heading| Mover { at, heading }));
        movers.map(|from| self.ways(from).into_iter().map(|to| self.slot(to)).collect()).collect()
    }

    pub(crate) fn stranded(&self) -> Vec<Place> {
        let reached = search(&self.graph(), vec![self.slot(self.start)]);
        let is_found = |at| (0..4).any(|heading| reached[self.slot(Mover { at, heading })]);
        self.find('o').into_iter().filter(|&at| !is_found(at)).collect()
    }

    /// By heading.
    pub(crate) fn safe(&self) -> [Vec<Place>; 4] {
        let graph = self.graph();
        let mut back = vec![Vec::new(); graph.len()];
        graph
            .iter()
            .enumerate()
            .for_each(|(from, ways)| ways.iter().for_each(|&to| back[to].push(from)));
        let mut safe = search(&graph, vec![self.slot(self.start)]);
        for at in self.find('o') {
            let finds =
                search(&back, (0..4).map(|heading| self.slot(Mover { at, heading })).collect());
            safe.iter_mut().zip(finds).for_each(|(safe, finds)| *safe &= finds);
        }
        [0, 1, 2, 3].map(|heading| {
            let trace = self.find('.').into_iter().filter(|&at| !self.is_drop(at));
            trace
                .filter(|&at| safe[self.slot(Mover { at, heading })] && !self.sparks.is_empty())
                .collect()
        })
    }
}

fn search(graph: &[Vec<usize>], mut queue: Vec<usize>) -> Vec<bool> {
    let mut seen = vec![false; graph.len()];
    while let Some(node) = queue.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            queue.extend(&graph[node]);
        }
    }
    seen
}
