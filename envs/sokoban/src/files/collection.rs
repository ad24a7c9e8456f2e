//! Finds the levels of a file, and their titles, among its other text.

use bitgym_gym::{LevelEntry, ParseError, Size};

use super::rows::{self, LEGEND, Refusal, Row};
use crate::board::Flaw;

/// Consecutive rows, and where they stand in the file.
#[derive(Default)]
struct Block<'a> {
    rows: Vec<Row<'a>>,
    /// Each row's line, and the number of lines before the first.
    lines: Vec<&'a str>,
    lines_before: usize,
    /// The first symbol that was not understood, with the index of its row.
    typo: Option<(usize, &'a str)>,
}

#[derive(Default)]
struct Reader<'a> {
    entries: Vec<LevelEntry>,
    block: Block<'a>,
    /// The last line of text, which is the title of a level that follows.
    heading: Option<&'a str>,
    /// No blank line has come since the last level, so a `Title:` is that level's.
    is_below_level: bool,
    is_in_comment: bool,
}

/// The lines that begin and end a comment of several lines.
const COMMENT: [&str; 3] = ["comment", "comment-end", "comment_end"];

fn is_marker(line: &str, markers: &[&str]) -> bool {
    let word = line.trim_matches([';', ':', '"', ',', ' ', '\t']);
    markers.iter().any(|marker| word.eq_ignore_ascii_case(marker))
}

pub(crate) fn read(text: &str) -> Vec<LevelEntry> {
    let (mut reader, mut lines) = (Reader::default(), text.lines().enumerate().peekable());
    let mut last = "";
    while let Some((number, line)) = lines.next() {
        let previous = std::mem::replace(&mut last, line);
        let next = lines.peek().map_or("", |(_, next)| next);
        let is_beside_row = !reader.block.rows.is_empty();
        if !reader.is_in_comment && is_marker(line, &COMMENT[..1]) {
            // With no end of its own, it is just a field that was left empty.
            let mut markers =
                lines.clone().map(|(_, line)| line).filter(|it| is_marker(it, &COMMENT));
            reader.is_in_comment = markers.next().is_some_and(|it| is_marker(it, &COMMENT[1..]));
            reader.end_block();
            continue;
        }
        match Row::read(line) {
            _ if reader.is_in_comment => reader.is_in_comment = !is_marker(line, &COMMENT[1..]),
            Some(_) if !is_beside_row && is_banner_rule([previous, line, next]) => {}
            Some(row) => reader.block.push(number, line, row),
            None if is_mistyped_row(line)
                && (is_beside_row
                    || rows::is_run_length_encoded(line)
                    || Row::read(next).is_some()) =>
            {
                let typo = rows::first_unknown(line).map(|typo| (reader.block.rows.len(), typo));
                reader.block.typo = reader.block.typo.or(typo);
                reader.block.push(number, line, Row::read("#").expect("it is a wall"));
            }
            None => {
                reader.end_block();
                reader.text(line);
            }
        }
    }
    reader.end_block();
    if reader.entries.is_empty() {
        let error = ParseError::new(format!("there is no level here; {LEGEND}"));
        reader.entries.push(LevelEntry::new(None, Err(error)));
    }
    reader.entries
}

/// Whether the middle line is a rule of `#` that frames a remark such as `# My levels`.
fn is_banner_rule([previous, line, next]: [&str; 3]) -> bool {
    let is_remark = |it: &str| it.starts_with('#') && it.contains(char::is_alphabetic);
    line.trim().bytes().all(|it| it == b'#')
        && (is_remark(previous) || is_remark(next))
        && Row::read(next).is_none()
}

/// Whether a line is more like a row with a slip in it than like a title such as `## Level 3`.
/// Taking it for text would cut its level in two.
fn is_mistyped_row(line: &str) -> bool {
    let has_word =
        line.as_bytes().windows(3).any(|three| three.iter().all(u8::is_ascii_alphabetic));
    let is_heading = !line.trim_start().trim_start_matches('#').contains(['#', '@', '$', '*', '+']);
    line.contains('#') && !has_word && !is_heading && !line.trim_start().starts_with(';')
}

impl<'a> Block<'a> {
    fn push(&mut self, number: usize, line: &'a str, row: Row<'a>) {
        if self.rows.is_empty() {
            self.lines_before = number;
        }
        self.rows.push(row);
        self.lines.push(line);
    }

    fn error(&self, row: usize, part: &str, message: impl std::fmt::Display) -> ParseError {
        ParseError::at(self.lines[row], part, message).after_lines(self.lines_before + row)
    }

    /// The level of the rows from `first` on.
    fn level(&self, first: usize, rows: &[Row<'_>]) -> Result<bitgym_gym::Level, ParseError> {
        if let Some((row, typo)) =
            self.typo.filter(|(row, _)| (first..first + rows.len()).contains(row))
        {
            return Err(match rows::is_run_length_encoded(self.lines[row]) {
                true => self.error(row, typo, "run-length encoded rows are not read").unsupported(),
                false => self.error(row, typo, format_args!("unknown symbol `{typo}`; {LEGEND}")),
            });
        }
        let error = |message: String| self.error(first, self.lines[first].trim_start(), message);
        rows::to_level(rows).map_err(|refusal| match refusal {
            Refusal::TooLarge(size) => {
                let most = Size::MAX_SIDE;
                error(format!("the level is {size}, and a board is at most {most}x{most}"))
                    .unsupported()
            }
            // Players' collections have a few of these on purpose.
            Refusal::Flawed(flaw @ (Flaw::Solved | Flaw::Immobile)) => {
                error(flaw.to_string()).unsupported()
            }
            Refusal::Flawed(flaw @ Flaw::Players(0)) => {
                error(format!("{flaw}; a blank line ends a level"))
            }
            Refusal::Flawed(flaw) => error(flaw.to_string()),
        })
    }
}

impl<'a> Reader<'a> {
    fn end_block(&mut self) {
        let Self { block, entries, heading, .. } = self;
        // A rule of dashes may stand between two levels, or be a row of a level with no outer wall.
        let has_several = block.rows.iter().filter(|row| row.has_player()).count() > 1;
        let mut first = 0;
        for rows in block.rows.split(|row| has_several && row.is_bare()) {
            if !rows.iter().all(Row::is_ornament) {
                entries.push(LevelEntry::new(
                    heading.take().map(String::from),
                    block.level(first, rows),
                ));
                self.is_below_level = true;
            }
            first += rows.len() + 1;
        }
        block.rows.clear();
        block.lines.clear();
        block.typo = None;
    }

    fn text(&mut self, line: &'a str) {
        let words =
            line.trim().trim_start_matches([';', '#', ' ']).trim_matches(['\'', '"', ',', ' ']);
        let (key, value) =
            words.split_once(':').map_or((words, ""), |(key, value)| (key.trim(), value.trim()));
        if words.is_empty() {
            self.is_below_level = false;
        } else if key.eq_ignore_ascii_case("title") && !value.is_empty() {
            match self.entries.last_mut().filter(|_| self.is_below_level) {
                Some(entry) => entry.title = Some(value.into()),
                None => self.heading = Some(value),
            }
        } else if !words.contains([':', '`']) && words.chars().any(char::is_alphanumeric) {
            self.heading = Some(words);
        }
    }
}
