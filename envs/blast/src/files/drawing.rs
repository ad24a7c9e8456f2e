//! A position as someone copies it from their phone: eight rows, then the pieces as drawn.

use bitgym_gym::{Error, ParseError};

use super::{DEFAULTS, KEYS, Picture, meaning, ragged, rows, set, too_large, uneven, values};
use crate::board::SIDE;
use crate::codec::check_offer;
use crate::piece::Piece;
use crate::rules::{SLOTS, State};

/// A part of the text, and what is wrong with it.
type Fault<'a> = (&'a str, String);

/// No drawing has a longer line. Longer ones are refused before they are looked into.
const LONGEST_LINE: usize = 1000;

pub(super) fn read(text: &str) -> Result<State, ParseError> {
    let text = &text.replace('\t', " ");
    parse(text).map_err(|(part, cause)| ParseError::at(text, part, cause))
}

fn parse(text: &str) -> Result<State, Fault<'_>> {
    let (mut state, mut offer_line) = (DEFAULTS, text);
    // The lines that draw something. An empty one stands wherever the drawing is interrupted.
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim_end) {
        if line.len() > LONGEST_LINE {
            return Err((line, format!("a line has at most {LONGEST_LINE} characters")));
        }
        let is_note = read_note(line, &mut state)?;
        if is_note && state.offer.is_some() && offer_line == text {
            offer_line = line;
        }
        lines.push(if is_note { &line[..0] } else { line });
    }
    let drawn: Vec<usize> = (0..lines.len()).filter(|&i| !lines[i].is_empty()).take(SIDE).collect();
    let board: Vec<&str> = drawn.iter().map(|&i| lines[i].trim_start()).collect();
    let picture = read_board(&board, &text[text.trim_end().len()..])?;
    (state.table.board, state.table.jewels) = (picture.cells, picture.jewels);

    // The pieces are drawn the way that the board is: with spaces between the cells or without,
    // and on every line or every other.
    let spaced = board.iter().all(|row| row.split_whitespace().count() == SIDE);
    let stride = if drawn[SIDE - 1] - drawn[0] == 2 * (SIDE - 1) { 2 } else { 1 };
    let rest = &lines[drawn[SIDE - 1] + 1..];
    let is_padding =
        |i: usize| stride == 2 && rest[i].is_empty() && i > 0 && !rest[i - 1].is_empty();
    let rest: Vec<&str> = (0..rest.len()).filter(|&i| !is_padding(i)).map(|i| rest[i]).collect();
    let mut slots = state.tray.iter_mut();
    for paragraph in rest.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()) {
        for (part, piece) in read_pieces(paragraph, spaced)? {
            *slots.next().ok_or((part, format!("a tray holds at most {SLOTS} pieces")))? = piece;
        }
    }
    if slots.len() == SLOTS {
        return Err((
            board[SIDE - 1],
            "no pieces follow the board: draw one to three under it".into(),
        ));
    }
    state.find_fits();
    check_offer(&state).map_err(|cause| (offer_line, cause.into()))?;
    Ok(state)
}

/// Takes in a `key: value` line, and passes over a title or a label. Returns false for a drawing.
fn read_note<'a>(line: &'a str, state: &mut State) -> Result<bool, Fault<'a>> {
    let is_word = |run: &str| run.chars().filter(|&c| meaning(c).is_none()).count() >= 2;
    if !line.split(|c: char| !c.is_alphabetic()).any(is_word) {
        return Ok(false);
    }
    let pair =
        line.trim_start().split_once([':', '=']).filter(|(_, value)| !value.trim().is_empty());
    if let Some((name, value)) = pair {
        let key = name.trim().to_lowercase().replace([' ', '-'], "_");
        if KEYS.contains(&key.as_str()) {
            set(state, &key, value).map_err(|cause| (value.trim_start(), cause))?;
        } else if bitgym_gym::nearest(&key, KEYS).is_some() {
            return Err((name, Error::unknown("key", name.trim(), KEYS).to_string()));
        } else if value.contains(['#', '*']) {
            return Err((value.trim_start(), "start a drawing on a line of its own".into()));
        }
    }
    Ok(true)
}

fn read_board<'a>(rows: &[&'a str], end: &'a str) -> Result<Picture, Fault<'a>> {
    let mut picture = Picture::default();
    for (y, row) in rows.iter().enumerate() {
        let symbols: Vec<_> = row.char_indices().filter(|(_, c)| !matches!(c, ' ' | ',')).collect();
        for (x, &(at, symbol)) in symbols.iter().enumerate().take(SIDE) {
            picture.paint(x, y, symbol).map_err(|cause| (&row[at..], cause))?;
        }
        if symbols.len() != SIDE {
            return Err((row, ragged(symbols.len())));
        }
    }
    if rows.len() < SIDE {
        return Err((end, format!("the board has {} rows, not {SIDE}", rows.len())));
    }
    picture.full_line().map_or(Ok(picture), |(y, cause)| Err((rows[y], cause)))
}

/// The pieces of some lines that have no blank one between them, each with where it starts.
fn read_pieces<'a>(lines: &[&'a str], spaced: bool) -> Result<Vec<(&'a str, Piece)>, Fault<'a>> {
    if lines.iter().any(|line| line.contains('/')) {
        let words =
            lines.iter().flat_map(|line| line.split([' ', ','])).filter(|word| !word.is_empty());
        return words
            .map(|word| Ok((word, Picture::piece_of(word).map_err(|cause| (word, cause))?)))
            .collect();
    }
    if let Some(extra) = lines.get(SIDE) {
        return Err((extra, too_large() + "; leave a blank line between pieces"));
    }
    // Each symbol's column, row and place in the text, from left to right.
    let mut marks: Vec<(usize, usize, char, &str)> = Vec::new();
    for (y, line) in lines.iter().enumerate() {
        let symbols = line.char_indices().enumerate().filter(|(_, (_, symbol))| *symbol != ' ');
        marks.extend(symbols.map(|(x, (at, symbol))| (x, y, symbol, &line[at..])));
    }
    marks.sort_unstable();
    // Pieces that stand side by side have more space between them than cells have.
    let pitch = if spaced { 2 } else { 1 };
    let pieces = marks.chunk_by(|a, b| b.0 - a.0 <= pitch).map(|marks| {
        let (left, top) = (marks[0].0, marks.iter().min_by_key(|mark| mark.1).unwrap_or(&marks[0]));
        // Under a spaced board a piece may still be drawn without spaces.
        let pitch = if marks.iter().all(|mark| (mark.0 - left) % 2 == 0) { pitch } else { 1 };
        let mut picture = Picture::default();
        for &(x, y, symbol, part) in marks {
            picture.paint((x - left) / pitch, y - top.1, symbol).map_err(|cause| (part, cause))?;
        }
        if let Some(&(.., part)) =
            marks.windows(2).find(|two| two[1].0 - two[0].0 > pitch).map(|two| &two[1])
        {
            return Err((part, "under a spaced board, leave two spaces between pieces".into()));
        }
        // With dots for the empty cells, a short row is a slip and no way of drawing.
        if marks.iter().any(|mark| mark.2 == '.') {
            let row = |y| marks.iter().filter(move |mark| mark.1 == y);
            let mut starts = (top.1..lines.len()).filter_map(|y| row(y).next());
            if let Some(odd) = starts.find(|start| row(start.1).count() != row(top.1).count()) {
                return Err((odd.3, uneven(odd.1 - top.1, row(odd.1).count(), row(top.1).count())));
            }
        }
        Ok((top.3, picture.piece().map_err(|cause| (top.3, cause))?))
    });
    pieces.collect()
}

pub(crate) fn write(state: &State) -> String {
    let mut paragraphs = vec![rows(state.table.board, state.table.jewels, SIDE, SIDE)];
    // A piece with no block is a used slot.
    paragraphs
        .extend(state.tray.map(|p| rows(p.cells, p.jewels, p.width().max(1), p.height().max(1))));
    let changed =
        KEYS.into_iter().zip(values(state)).zip(values(&DEFAULTS)).filter(|((_, a), b)| a != b);
    paragraphs.push(
        changed.map(|((key, value), _)| format!("{key}: {value}").replace('"', "")).collect(),
    );
    let paragraphs =
        paragraphs.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n");
    paragraphs.collect::<Vec<_>>().join("\n")
}
