//! A board as a grid of characters, with reachability as a plain search.

use bitgym_gym::Rng;

pub(crate) type Point = (i32, i32);

const HEADINGS: [&str; 4] = ["up", "right", "down", "left"];
const STEPS: [Point; 4] = [(0, -1), (1, 0), (0, 1), (-1, 0)];
pub(crate) const KINDS: [&str; 4] = ["drone", "hunter", "arc", "gold"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct ModelPose {
    pub at: Point,
    pub heading: usize,
}

/// A board, as a file would give it.
#[derive(Debug, Clone, Default)]
pub(crate) struct TextBoard {
    pub rows: Vec<Vec<char>>,
    pub seconds: i32,
    pub bonus: bool,
    pub start: ModelPose,
    pub sparks: Vec<(&'static str, ModelPose)>,
    pub drops: Vec<(Point, Vec<Point>)>,
}

impl TextBoard {
    pub(crate) fn random(rng: &mut Rng, longest_side: usize, most_sparks: usize) -> Self {
        let (width, height) = (rng.range(2..=longest_side), rng.range(2..=longest_side));
        let symbols =
            [".....//\\\\o#^>v<", "............/\\o", "//\\\\.o"][rng.below(3)].as_bytes();
        let mut cell = || char::from(symbols[rng.below(symbols.len())]);
        let rows = (0..height).map(|_| (0..width).map(|_| cell()).collect()).collect();
        let start = ModelPose { at: (0, 0), heading: rng.below(4) };
        let (seconds, bonus) = (rng.range(1..=25) as i32, rng.percent(20));
        let mut text_board = Self { rows, seconds, bonus, start, sparks: vec![], drops: vec![] };
        let mut free = text_board.places();
        rng.shuffle(&mut free);
        let (start, particle) = (free.pop().unwrap(), free.pop().unwrap());
        text_board.start.at = start;
        text_board.put(start, 'S');
        text_board.put(particle, 'o');
        for via in ['3', '9', '1'].into_iter().take(rng.below(4).min(free.len() / 6)) {
            (0..2).for_each(|_| text_board.put(free.pop().unwrap(), via));
        }
        for _ in 0..rng.below(20).min(free.len() / 8) {
            let (at, drops) = (free.pop().unwrap(), free.split_off(free.len() - rng.below(4)));
            text_board.put(at, 'C');
            drops.iter().for_each(|&drop| text_board.put(drop, '.'));
            text_board.drops.push((at, drops));
        }
        text_board.drops.sort_by_key(|&((x, y), _)| (y, x));
        let open =
            Vec::from_iter(text_board.places().into_iter().filter(|&at| text_board.at(at) != '#'));
        let kinds = [&KINDS[..], &["arc"], &["gold", "drone"]][rng.below(3)];
        for _ in 0..rng.range(0..=most_sparks) {
            let pose = ModelPose { at: open[rng.below(open.len())], heading: rng.below(4) };
            text_board.sparks.push((kinds[rng.below(kinds.len())], pose));
        }
        if text_board.has("gold") && rng.percent(50) {
            text_board.find('o').into_iter().for_each(|at| text_board.put(at, '.'));
        }
        text_board
    }

    pub(crate) fn text(&self) -> String {
        let mut text = if self.bonus { "bonus: yes\n".to_owned() } else { String::new() };
        text += &format!("seconds: {}\nheading: {}\n", self.seconds, HEADINGS[self.start.heading]);
        for (kind, ModelPose { at: (x, y), heading }) in &self.sparks {
            text += &format!("{kind}: {x},{y},{}\n", HEADINGS[*heading]);
        }
        for ((x, y), drops) in &self.drops {
            let cells = self.places().into_iter().filter(|at| drops.contains(at));
            let cells = String::from_iter(cells.map(|(x, y)| format!(" {x},{y}")));
            text += &format!("drops: {x},{y} ->{cells}\n");
        }
        self.rows.iter().fold(text + "\n", |text, row| text + &String::from_iter(row) + "\n")
    }

    /// The cells that hold a symbol, in reading order.
    pub(crate) fn places(&self) -> Vec<Point> {
        let row = |y| (0..self.rows[0].len() as i32).map(move |x| (x, y));
        (0..self.rows.len() as i32).flat_map(row).collect()
    }

    pub(crate) fn find(&self, symbol: char) -> Vec<Point> {
        self.places().into_iter().filter(|&at| self.at(at) == symbol).collect()
    }

    pub(crate) fn at(&self, (x, y): Point) -> char {
        *self.rows.get(y as usize).and_then(|row| row.get(x as usize)).unwrap_or(&'#')
    }

    pub(crate) fn put(&mut self, (x, y): Point, symbol: char) {
        self.rows[y as usize][x as usize] = symbol;
    }

    fn has(&self, kind: &str) -> bool {
        self.sparks.iter().any(|spark| spark.0 == kind)
    }

    fn is_drop(&self, at: Point) -> bool {
        self.drops.iter().any(|(_, drops)| drops.contains(&at))
    }

    /// A move, up to the point at which a switch would act.
    pub(crate) fn arrive(&self, ModelPose { at, heading }: ModelPose) -> ModelPose {
        let next = (at.0 + STEPS[heading].0, at.1 + STEPS[heading].1);
        match self.at(next) {
            symbol if symbol == '#' || "^>v<".find(symbol).is_some_and(|way| way != heading) => {
                ModelPose { at, heading: (heading + 2) % 4 }
            }
            via @ '1'..='9' => {
                ModelPose { at: self.find(via).into_iter().find(|&c| c != next).unwrap(), heading }
            }
            _ => ModelPose { at: next, heading },
        }
    }

    /// The poses that can follow a cell and heading, as reachability sees them.
    fn ways(&self, from: ModelPose) -> Vec<ModelPose> {
        let ModelPose { at, heading } = self.arrive(from);
        let turns: &[usize] = match self.at(at) {
            '/' | '\\' if !self.has("arc") => &[1, 3],
            '/' | '\\' | 'o' => &[0, 1, 3],
            _ if self.is_drop(at) => &[0, 1, 3],
            _ => &[0],
        };
        turns.iter().map(|turn| ModelPose { at, heading: (heading + turn) % 4 }).collect()
    }

    fn slot(&self, ModelPose { at: (x, y), heading }: ModelPose) -> usize {
        4 * (y as usize * self.rows[0].len() + x as usize) + heading
    }

    /// The successors of each pose, indexed by [`slot`](Self::slot).
    fn graph(&self) -> Vec<Vec<usize>> {
        let poses_at = |at| (0..4).map(move |heading| ModelPose { at, heading });
        let poses = self.places().into_iter().flat_map(poses_at);
        poses.map(|from| self.ways(from).into_iter().map(|to| self.slot(to)).collect()).collect()
    }

    pub(crate) fn stranded(&self) -> Vec<Point> {
        let reached = search(&self.graph(), vec![self.slot(self.start)]);
        let is_found = |at| (0..4).any(|heading| reached[self.slot(ModelPose { at, heading })]);
        self.find('o').into_iter().filter(|&at| !is_found(at)).collect()
    }

    /// For each heading, the cells where a teleport may lead.
    pub(crate) fn safe(&self) -> [Vec<Point>; 4] {
        let graph = self.graph();
        let mut back = vec![Vec::new(); graph.len()];
        for (from, successors) in graph.iter().enumerate() {
            successors.iter().for_each(|&to| back[to].push(from));
        }
        let mut safe = search(&graph, vec![self.slot(self.start)]);
        for at in self.find('o') {
            let finds =
                search(&back, (0..4).map(|heading| self.slot(ModelPose { at, heading })).collect());
            safe.iter_mut().zip(finds).for_each(|(safe, finds)| *safe &= finds);
        }
        [0, 1, 2, 3].map(|heading| {
            let trace = self.find('.').into_iter().filter(|&at| !self.is_drop(at));
            trace
                .filter(|&at| safe[self.slot(ModelPose { at, heading })] && !self.sparks.is_empty())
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
