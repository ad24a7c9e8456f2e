//! Telling a level's title from its first row, for every game.

use super::line::{DELIMITERS, cells, is_blank, is_prose, is_separator, is_spaced};
use crate::{Level, ParseError};

/// What to add to the error for a first row that has words in it.
pub const TITLE_ADVICE: &str = "; if this line is a title, leave a blank line under it";

const UNDERLINES: [char; 4] = ['=', '-', '~', '_'];

fn is_underline_row(line: &str) -> bool {
    let marks = line.trim_matches(is_separator);
    marks.len() > 1 && marks.chars().all(|mark| UNDERLINES.contains(&mark))
}

/// Whether a line with words in it could be a row like `below`, but with typos or a remark.
fn could_be_row(line: &str, below: &str, is_symbol: fn(char) -> bool) -> bool {
    let (own, width) = (cells(line), cells(below).len());
    let is_cell = |cell: &str| cell.chars().count() == 1 && cell.chars().all(is_symbol);
    let is_drawn = |c: char| is_symbol(c) && !c.is_alphanumeric();
    if is_underline_row(line) {
        return false;
    }
    if !is_spaced(line) {
        let lines_up = own.len() == width && !is_spaced(below);
        return lines_up || line.matches(is_drawn).count() >= 3;
    }
    let fields = |line: &str| line.trim_end_matches(is_separator).split(DELIMITERS).count();
    if !is_spaced(below) && fields(below) == 1 {
        let first = own[0];
        return first.chars().count() == width
            && first.chars().all(is_symbol)
            && first.matches(is_drawn).count() >= 3;
    }
    let known = own.iter().filter(|cell| is_cell(cell)).count();
    let has_short_cells = own.concat().chars().count() <= 2 * own.len();
    fields(line) > 1 && fields(line) == fields(below)
        || own.len() == width && (has_short_cells || known >= 2)
        || known >= 3 && 2 * known > width
}

/// The index of the first line of a board, after any blank lines and title.
///
/// A line that could be a row with typos is never skipped, so that the reader refuses it. If the
/// board `is_rectangle`, a line's width shows whether it is a row, so more titles can be skipped.
pub fn first_row(lines: &[&str], is_symbol: fn(char) -> bool, is_rectangle: bool) -> usize {
    let count = |line: &str| {
        let marks = || line.chars().filter(|&c| !is_separator(c));
        let (known, all) = (marks().filter(|&c| is_symbol(c)).count(), marks().count());
        (known, all, is_prose(line, is_symbol) && (is_rectangle || 2 * known <= all))
    };
    let is_title = |i: usize| {
        let (known, marks, is_words) = count(lines[i]);
        let shape = |line| (cells(line).len(), is_spaced(line));
        let gap = lines[i + 1..].iter().position(|line| !is_blank(line));
        let next = gap.map(|gap| lines[i + 1 + gap]).filter(|next| !count(next).2);
        let lines_up = next.is_some_and(|next| shape(next) == shape(lines[i]));
        let is_underline = i > 0 && known == 0 && !is_blank(lines[i - 1]);
        match gap {
            Some(0) => is_underline || is_words && (is_rectangle || !lines_up),
            _ => is_underline || is_words || known < marks && !lines_up,
        }
    };
    let mut first = (0..lines.len()).find(|&i| !is_blank(lines[i]) && !is_title(i)).unwrap_or(0);
    // Go back up over lines that could be rows. If the grid has blank lines between its rows, one
    // blank line does not mark the line above it as a title.
    let gap = lines.iter().skip(first + 1).position(|line| !is_blank(line)).unwrap_or(0);
    let row = first;
    while let Some(above) = lines[..first].iter().rposition(|line| !is_blank(line))
        && first - above <= gap + 1
        && could_be_row(lines[above], lines[row], is_symbol)
    {
        first = above;
    }
    first
}

/// A file's first line, if a blank line or `===` follows it.
struct TitleLine<'a> {
    line: &'a str,
    /// Whether it is underlined, or is written like `== One ==`.
    is_marked: bool,
    rest: &'a str,
}

impl<'a> TitleLine<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let blank = text.split_inclusive('\n').take_while(|line| is_blank(line.trim_end()));
        let (line, mut rest) = text[blank.map(str::len).sum()..].split_once('\n')?;
        let line = line.trim_start().trim_end_matches(is_separator);
        let mut is_marked = line.starts_with("==") && line.ends_with("==");
        // A line of dashes is not enough: it may be a row, or separate two boards.
        let has_double_rule = rest.trim_start().starts_with("==");
        if let Some((under, after)) = rest.split_once('\n')
            && is_underline_row(under)
        {
            (is_marked, rest) = (true, after);
        }
        let stands_apart = is_marked && has_double_rule || is_blank(rest.split_once('\n')?.0);
        // A line with a colon may be a setting, and one with a dot or with short fields may be a
        // row.
        let is_cells = line.contains(DELIMITERS) && cells(line).iter().all(|cell| cell.len() <= 2);
        let is_words =
            line.contains(char::is_alphanumeric) && !line.contains([':', '.', '{']) && !is_cells;
        (stands_apart && is_words).then_some(Self { line, is_marked, rest })
    }

    /// Whether every row is followed by a blank line, as this line is.
    fn is_like_the_rest(&self) -> bool {
        let filled = Vec::from_iter(self.rest.lines().map(|line| !is_blank(line)));
        filled.iter().filter(|&&is| is).count() > 1
            && !filled.windows(2).any(|two| two == [true; 2])
    }
}

/// Reads a level with and without its first line, to find titles that are spelt with cell symbols
/// and so get past [`first_row`].
pub(super) fn read_below_heading(
    text: &str,
    read: impl Fn(&str) -> Result<Level, ParseError>,
) -> Result<Level, ParseError> {
    let whole = read(text);
    let Some(heading) = TitleLine::of(text) else { return whole };
    let Ok(bare) = read(heading.rest) else { return whole };
    let advice = "if this line is a title, underline it with `===`";
    match whole {
        Err(_) if heading.is_marked => Ok(bare),
        Err(error) => {
            Err(ParseError::at(text, heading.line, format!("{}; {advice}", error.message())))
        }
        Ok(level)
            if level != bare
                && heading.line.chars().all(char::is_alphabetic)
                && !heading.is_like_the_rest() =>
        {
            let cause = format!("{advice}; if it is a row, remove the blank line under it");
            Err(ParseError::at(text, heading.line, cause))
        }
        level => level,
    }
}
