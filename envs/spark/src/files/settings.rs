//! The `key: value` lines of a board file.

use bitgym_gym::drawing::is_separator;
use bitgym_gym::text::whole_number;
use bitgym_gym::{Bits, Cell, Dir, Error, Grid, ParseError};

use crate::board::{
    Board, BoardSettings, DROPS, MAX_SECONDS, MAX_SPARKS, Pose, RECIPES, STAGES, SparkKind, WORDS,
};

const VERSION: usize = 1;
const HEADINGS: [&str; 4] = ["up", "right", "down", "left"];
const KEYS: [&str; 14] = [
    "seconds", "heading", "drone", "hunter", "arc", "gold", "drops", "stage", "bonus", "recipe",
    "title", "name", "author", "version",
];

/// A cell, with the text that an error about it points at.
type WrittenCell<'a> = (Cell, &'a str);

pub(super) struct SettingLines<'a> {
    text: &'a str,
    pub settings: BoardSettings,
    heading: Dir,
    sparks: Vec<(SparkKind, WrittenCell<'a>, Dir)>,
    /// For each `drops` line, the capacitor and then its drop cells.
    drops: Vec<Vec<WrittenCell<'a>>>,
    /// The keys seen so far, for refusing duplicates.
    given: Vec<&'static str>,
}

/// Splits a setting into its key and value. A line without a colon only counts if it has a known
/// key and a value that no title would have.
fn split(line: &str) -> Option<(&str, &str)> {
    let line = line.split(" # ").next()?.trim_start().trim_end_matches(is_separator);
    let (key, rest) = line.split_at(line.find(|c: char| !c.is_alphabetic() && c != '_')?);
    let is_key = KEYS.iter().any(|known| known.eq_ignore_ascii_case(key));
    match rest.trim_start().strip_prefix([':', '=']) {
        Some(value) => Some((key, value.trim())).filter(|_| key.len() > 1),
        None => {
            let value = rest.trim_start_matches([' ', '\t', ',', ';']);
            let is_heading = HEADINGS.iter().any(|known| known.eq_ignore_ascii_case(value));
            let is_value = is_heading || value.starts_with(|c: char| c.is_ascii_digit());
            Some((key, value)).filter(|_| is_key && is_value)
        }
    }
}

/// Whether a line that [`split`] rejects looks like a mistyped setting, which must not be skipped
/// as a title.
fn is_mistyped_setting(line: &str) -> bool {
    let line = line.to_lowercase();
    let mut words =
        line.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2).peekable();
    let has_number = line.contains(|c: char| c.is_ascii_digit());
    let keys =
        ["second", "time", "clock", "heading", "drone", "hunter", "arc", "gold", "drop", "stage"];
    match words.peek() {
        Some(&"heading") => true,
        Some(&"bonus") => words.nth(1).is_none_or(|word| ["yes", "true"].contains(&word)),
        _ => has_number && words.any(|word| keys.contains(&word.trim_end_matches('s'))),
    }
}

/// Splits a value into its numbers and words, at any common separator.
fn words(value: &str) -> impl Iterator<Item = &str> {
    let parts = value.split([' ', '\t', ',', ';', ':', '(', ')', '[', ']', '→']);
    parts.flat_map(|part| part.split("->")).filter(|word| !word.is_empty())
}

impl<'a> SettingLines<'a> {
    /// Reads the settings, and returns the lines with those of settings blanked.
    pub(super) fn take(
        text: &'a str,
        mut lines: Vec<&'a str>,
    ) -> Result<(Self, Vec<&'a str>), ParseError> {
        let settings = BoardSettings { seconds: 60, stage: 0, bonus: false, recipe: None };
        let (sparks, drops, given) = Default::default();
        let mut header = Self { text, settings, heading: Dir::Right, sparks, drops, given };
        for line in &mut lines {
            if let Some((key, value)) = split(line) {
                header.set(key, value)?;
                *line = &line[..0];
            } else if is_mistyped_setting(line) {
                let cause = "write a setting as in `seconds: 30` or `drone: 3,0,down`, or a title as `title: …`";
                return header.fail(line.trim_start(), cause);
            }
        }
        Ok((header, lines))
    }

    fn fail<T>(&self, part: &str, cause: impl std::fmt::Display) -> Result<T, ParseError> {
        Err(ParseError::at(self.text, part, cause))
    }

    fn set(&mut self, written: &'a str, value: &'a str) -> Result<(), ParseError> {
        let key = KEYS[self.choice("key", written, &KEYS)?];
        if let Some(kind) = SparkKind::ALL.into_iter().find(|kind| kind.name() == key) {
            return self.add_spark(kind, written, value);
        }
        if key != "drops" && self.given.contains(&key) {
            return self.fail(written, format!("`{key}` is given twice"));
        }
        self.given.push(key);
        let bare = value.trim_matches([',', ';', '\t', ' ']);
        match key {
            "seconds" => {
                let number = bare.trim_end_matches(['s', 'S']);
                self.settings.seconds = self.number(key, number, 1, MAX_SECONDS)? as u16;
            }
            "heading" => self.heading = self.direction(bare)?,
            "stage" => self.settings.stage = self.number(key, bare, 1, STAGES)? as u8,
            "bonus" => {
                let answers = ["no", "yes", "false", "true", "0", "1"];
                self.settings.bonus = self.choice("answer", bare, &answers)? % 2 == 1;
            }
            "recipe" => self.settings.recipe = Some(self.choice(key, bare, &RECIPES)? as u8),
            "drops" => self.add_drops(value)?,
            "version" if self.number(key, bare, 1, 999)? > VERSION => {
                return self
                    .fail(value, format!("this bitgym reads boards up to version {VERSION}"));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_spark(&mut self, kind: SparkKind, key: &str, value: &'a str) -> Result<(), ParseError> {
        if self.sparks.len() == MAX_SPARKS {
            return self.fail(key, format!("a board has at most {MAX_SPARKS} other sparks"));
        }
        let (place, heading) = match Vec::from_iter(words(value).take(4))[..] {
            [x, y, heading] => (self.cell(x, y)?, self.direction(heading)?),
            [x, y] if kind == SparkKind::Hunter => (self.cell(x, y)?, Dir::Right),
            _ => {
                let name = kind.name();
                return self.fail(value, format!("expected x,y,heading, as in `{name}: 3,0,down`"));
            }
        };
        self.sparks.push((kind, place, heading));
        Ok(())
    }

    fn add_drops(&mut self, value: &'a str) -> Result<(), ParseError> {
        let numbers = Vec::from_iter(words(value).take(2 * DROPS + 3));
        let (pairs @ [_, ..], []) = numbers.as_chunks() else {
            let cause = format!(
                "expected a capacitor and up to {DROPS} cells, as in `drops: 4,2 -> 0,0 7,1 3,5`"
            );
            return self.fail(value, cause);
        };
        self.drops.push(pairs.iter().map(|[x, y]| self.cell(x, y)).collect::<Result<_, _>>()?);
        Ok(())
    }

    fn number(&self, what: &str, word: &str, low: usize, high: usize) -> Result<usize, ParseError> {
        let number = whole_number(word).and_then(|number| usize::try_from(number).ok());
        match number.filter(|number| (low..=high).contains(number)) {
            Some(number) => Ok(number),
            None => {
                self.fail(word, format!("`{what}` must be a whole number from {low} to {high}"))
            }
        }
    }

    fn choice(&self, what: &str, word: &str, known: &[&str]) -> Result<usize, ParseError> {
        let plain = word.to_lowercase().replace([' ', '-'], "_");
        let found = known.iter().position(|known| *known == plain);
        found.map_or_else(|| self.fail(word, Error::unknown(what, word, known)), Ok)
    }

    fn direction(&self, word: &str) -> Result<Dir, ParseError> {
        self.choice("heading", word, &HEADINGS).map(Dir::from_index)
    }

    fn cell(&self, x: &'a str, y: &'a str) -> Result<WrittenCell<'a>, ParseError> {
        let last = bitgym_gym::Size::MAX_SIDE - 1;
        Ok((Cell::new(self.number("x", x, 0, last)?, self.number("y", y, 0, last)?), x))
    }

    /// Applies the settings to a board whose cells have been read. Returns the capacitors whose
    /// drop cells the settings gave.
    pub(super) fn place(
        &self,
        grid: &Grid<WORDS>,
        board: &mut Board<WORDS>,
    ) -> Result<Bits<WORDS>, ParseError> {
        let index = |(cell, part): WrittenCell<'_>, allowed: Bits<WORDS>, fault: &str| {
            let size = grid.size();
            if cell.x >= size.width || cell.y >= size.height {
                return self.fail(part, format!("{cell} is off the {size} board: count from 0"));
            }
            match allowed.has(grid.index(cell)) {
                true => Ok(grid.index(cell)),
                false => self.fail(part, format!("{cell} {fault}; x and y count from 0")),
            }
        };
        board.start.heading = self.heading;
        for &(kind, place, heading) in &self.sparks {
            let at = index(place, grid.all() - board.walls, "is a wall")?;
            board.sparks.push((kind, Pose::new(at, heading)));
        }
        let mut named = Bits::EMPTY;
        for places in &self.drops {
            let at = index(places[0], board.capacitor_cells(), "is no capacitor")?;
            index(places[0], grid.all() - named, "has its drop cells already")?;
            named.insert(at);
            for &place in &places[1..] {
                index(place, grid.all() - board.drops(), "is a drop cell already")?;
                let drop = index(place, board.trace(grid), "is no trace cell")?;
                let owners = board.capacitors.iter_mut().filter(|capacitor| capacitor.at == at);
                owners.for_each(|capacitor| capacitor.drops.insert(drop));
            }
        }
        Ok(named)
    }
}

pub(super) fn write(grid: &Grid<WORDS>, board: &Board<WORDS>) -> String {
    let BoardSettings { seconds, stage, bonus, recipe } = board.settings;
    let cell = |index| {
        let Cell { x, y } = grid.cell(index);
        format!("{x},{y}")
    };
    let heading = |pose: Pose| HEADINGS[pose.heading as usize];
    let mut lines = Vec::new();
    lines.extend((stage > 0).then(|| format!("stage: {stage}")));
    lines.extend(recipe.map(|recipe| format!("recipe: {}", RECIPES[usize::from(recipe)])));
    lines.extend(bonus.then(|| "bonus: yes".to_owned()));
    lines.extend([format!("seconds: {seconds}"), format!("heading: {}", heading(board.start))]);
    for &(kind, pose) in &board.sparks {
        lines.push(format!("{}: {},{}", kind.name(), cell(pose.index()), heading(pose)));
    }
    for capacitor in &board.capacitors {
        let drops = capacitor.drops.indices().map(|drop| format!(" {}", cell(drop)));
        lines.push(format!("drops: {} ->{}", cell(capacitor.at), String::from_iter(drops)));
    }
    lines.join("\n") + "\n"
}
