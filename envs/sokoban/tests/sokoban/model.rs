//! The rules on a grid of characters, and breadth-first search on them.

use std::collections::{HashSet, VecDeque};

use bitgym_gym::Rng;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Model(Vec<Vec<u8>>);

impl Model {
    pub(crate) fn new(text: &str) -> Self {
        Self(text.replace(' ', "-").split_terminator(['/', '\n']).map(Into::into).collect())
    }

    /// Rows that may well be no level, or one that cannot be won.
    pub(crate) fn random_text(rng: &mut Rng, [width, height]: [usize; 2], boxes: usize) -> String {
        let mut cells = vec![b'-'; width * height];
        cells.iter_mut().filter(|_| rng.percent(12)).for_each(|cell| *cell = b'#');
        cells[0] = b'@';
        cells[1..][..boxes].fill(b'$');
        cells[1 + boxes..][..boxes].fill(b'.');
        if rng.percent(30) {
            (cells[1], cells[1 + boxes]) = (b'*', b'-');
        }
        rng.shuffle(&mut cells);
        Vec::from_iter(cells.chunks(width).map(String::from_utf8_lossy)).join("\n")
    }

    pub(crate) fn rows(&self) -> String {
        Vec::from_iter(self.0.iter().map(|row| String::from_utf8_lossy(row))).join("/")
    }

    fn get(&self, [x, y]: [isize; 2]) -> u8 {
        *self.0.get(y as usize).and_then(|row| row.get(x as usize)).unwrap_or(&b'#')
    }

    /// Writes the first symbol on plain floor, and the second on a target.
    fn put(&mut self, [x, y]: [isize; 2], symbols: &[u8; 2]) {
        let is_target = b".*+".contains(&self.get([x, y]));
        self.0[y as usize][x as usize] = symbols[usize::from(is_target)];
    }

    fn count(&self, symbol: u8) -> usize {
        self.0.iter().flatten().filter(|&&own| own == symbol).count()
    }

    pub(crate) fn is_won(&self) -> bool {
        self.count(b'$') == 0
    }

    /// The reward, and whether the move was legal.
    pub(crate) fn step(&mut self, action: u16) -> (f32, bool) {
        let at = self.0.concat().iter().position(|symbol| b"@+".contains(symbol)).unwrap();
        let [x, y] = [at % self.0[0].len(), at / self.0[0].len()].map(|it| it as isize);
        let (dx, dy) = [(0, -1), (1, 0), (0, 1), (-1, 0)][usize::from(action)];
        let (ahead, behind, placed) =
            ([x + dx, y + dy], [x + 2 * dx, y + 2 * dy], self.count(b'*'));
        match (self.get(ahead), self.get(behind)) {
            (b'-' | b'.', _) => {}
            (b'$' | b'*', b'-' | b'.') => self.put(behind, b"$*"),
            _ => return (-0.1, false),
        }
        self.put([x, y], b"-.");
        self.put(ahead, b"@+");
        let win = if self.is_won() { 10.0 } else { 0.0 };
        (self.count(b'*') as f32 - placed as f32 + win - 0.1, true)
    }

    pub(crate) fn par(&self) -> Option<u32> {
        let (mut seen, mut queue) = (HashSet::new(), VecDeque::from([(self.clone(), 0)]));
        while let Some((state, moves)) = queue.pop_front() {
            if state.is_won() {
                return Some(moves);
            }
            for action in 0..4 {
                let mut next = state.clone();
                next.step(action);
                if seen.insert(next.clone()) {
                    queue.push_back((next, moves + 1));
                }
            }
        }
        None
    }
}
