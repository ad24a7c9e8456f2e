//! A reference model of the rules, cell by cell. It shares no code with the game, and has no
//! dealer.

use bitgym_gym::Action;
use serde_json::Value;

type Drawing = Vec<Vec<char>>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Model {
    pub board: Drawing,
    pub tray: [Option<Drawing>; 3],
    pub score: u64,
    pub combo: u64,
    pub revives: u64,
    pub all_clears: u64,
    pub level: u64,
    pub cleared: bool,
    pub offer: Option<String>,
}

/// What an action leads to.
#[derive(Debug, PartialEq)]
pub(crate) enum Next {
    Play,
    Deal,
    DealRevive,
    Over,
}

impl Model {
    pub(crate) fn read(state: &Value) -> Self {
        let row = |row: &str| row.chars().collect();
        let number = |key: &str| state[key].as_u64().unwrap();
        Self {
            board: (0..8).map(|y| row(state["board"][y].as_str().unwrap())).collect(),
            tray: [0, 1, 2]
                .map(|slot| Some(state["tray"][slot].as_str()?.split('/').map(row).collect())),
            score: number("score"),
            combo: number("combo"),
            revives: number("revives"),
            all_clears: number("all_clears"),
            level: number("level"),
            cleared: state["cleared"] == true,
            offer: state["offer"].as_str().map(str::to_owned),
        }
    }

    /// The board's cells that a placement covers, with their symbols, if it is legal.
    fn covers(&self, action: Action) -> Option<Vec<(usize, usize, char)>> {
        let (action, mut cells) = (usize::from(action), Vec::new());
        for (dy, row) in self.tray.get(action / 64)?.as_ref()?.iter().enumerate() {
            for (dx, &symbol) in row.iter().enumerate().filter(|(_, symbol)| **symbol != '.') {
                let (x, y) = (action % 8 + dx, action % 64 / 8 + dy);
                (*self.board.get(y)?.get(x)? == '.').then(|| cells.push((x, y, symbol)))?;
            }
        }
        Some(cells)
    }

    pub(crate) fn legal(&self) -> Vec<Action> {
        if self.offer.is_some() {
            vec![192, 193]
        } else {
            (0..192).filter(|&a| self.covers(a).is_some()).collect()
        }
    }

    /// Places a piece, clears lines and scores them. Returns the number of lines cleared.
    pub(crate) fn place(&mut self, action: Action) -> u64 {
        for (x, y, symbol) in self.covers(action).unwrap() {
            self.board[y][x] = symbol;
            self.score += 1;
        }
        self.tray[usize::from(action) / 64] = None;
        let rows: Vec<_> = (0..8).filter(|&y| (0..8).all(|x| self.board[y][x] != '.')).collect();
        let columns: Vec<_> = (0..8).filter(|&x| (0..8).all(|y| self.board[y][x] != '.')).collect();
        let lines = (rows.len() + columns.len()) as u64;
        if lines > 0 {
            (self.combo, self.cleared) = (self.combo + 1, true);
            let (clear, mut times) = (8 * lines * (10 * self.combo + 6), 1);
            for (x, y) in (0..64)
                .map(|i| (i % 8, i / 8))
                .filter(|(x, y)| rows.contains(y) || columns.contains(x))
            {
                if std::mem::replace(&mut self.board[y][x], '.') == '*' {
                    self.score += clear.max(250);
                }
            }
            if self.board.iter().flatten().all(|&symbol| symbol == '.') {
                self.all_clears += 1;
                (times, self.score) = (6.min(self.all_clears + 2), self.score + 300);
            }
            self.score += times * clear;
        }
        while self.score >= 10_000 * ((1 << self.level) - 1) {
            (self.level, self.revives) = (self.level + 1, self.revives + 1);
        }
        lines
    }

    /// Makes the part of a legal move that comes before any deal.
    pub(crate) fn act(&mut self, action: Action, offers: bool) -> Next {
        if let Some(offer) = self.offer.take() {
            self.revives -= u64::from(action == 192);
            return match (offer.as_str(), action) {
                ("revive", 192) => {
                    self.tray = [None, None, None];
                    Next::DealRevive
                }
                ("revive", _) => Next::Over,
                (_, 192) => Next::Deal,
                _ => {
                    self.combo = 0;
                    Next::Deal
                }
            };
        }
        self.place(action);
        if self.tray.iter().any(Option::is_some) {
            return self.look_for_a_move(offers);
        }
        if !self.cleared && self.combo >= 10 && self.revives > 0 && offers {
            self.offer = Some("combo".into());
            return Next::Play;
        }
        self.combo *= u64::from(self.cleared);
        Next::Deal
    }

    pub(crate) fn look_for_a_move(&mut self, offers: bool) -> Next {
        if self.legal().is_empty() && self.revives > 0 && offers {
            self.offer = Some("revive".into());
        }
        if self.legal().is_empty() { Next::Over } else { Next::Play }
    }

    /// The board, its jewels and the three pieces.
    pub(crate) fn planes(&self) -> Vec<u8> {
        let plane = |drawing: Option<&Drawing>, block: u8, jewel: u8| {
            let symbol = move |i: usize| drawing?.get(i / 8)?.get(i % 8).copied();
            let values = (0..64)
                .map(symbol)
                .map(|s| if s == Some('#') { block } else { jewel * u8::from(s == Some('*')) });
            values.collect::<Vec<_>>()
        };
        let pieces = self.tray.iter().map(|piece| plane(piece.as_ref(), 1, 2));
        let board = [1, 0].map(|block| plane(Some(&self.board), block, 1));
        board.into_iter().chain(pieces).flatten().collect()
    }
}
