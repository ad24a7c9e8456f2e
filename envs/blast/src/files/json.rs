//! The JSON form of a position, which holds the whole state except the RNG.

use bitgym_gym::ParseError;
use bitgym_gym::json::{check_version, parse};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::bitmap::{Bitmap, ragged, rows};
use super::settings::{DEFAULTS, KEYS, set, values};
use crate::board::SIDE;
use crate::codec::check_offer;
use crate::piece::Piece;
use crate::state::{SLOTS, State};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `board` and `tray`")]
#[expect(dead_code, reason = "descriptive keys are ignored, and the level follows from the score")]
struct PositionFile<'a> {
    #[serde(borrow)]
    version: Option<&'a RawValue>,
    board: &'a RawValue,
    tray: Vec<&'a RawValue>,
    score: Option<&'a RawValue>,
    combo: Option<&'a RawValue>,
    revives: Option<&'a RawValue>,
    all_clears: Option<&'a RawValue>,
    round: Option<&'a RawValue>,
    cooldown: Option<&'a RawValue>,
    cleared: Option<&'a RawValue>,
    offer: Option<&'a RawValue>,
    level: Option<IgnoredAny>,
    name: Option<IgnoredAny>,
    title: Option<IgnoredAny>,
    author: Option<IgnoredAny>,
    description: Option<IgnoredAny>,
    comment: Option<IgnoredAny>,
    #[serde(rename = "$schema")]
    schema: Option<IgnoredAny>,
}

pub(crate) fn read(text: &str) -> Result<State, ParseError> {
    // Keys match in any letter case.
    let text = &text.to_ascii_lowercase();
    let error = |value: &RawValue, cause: String| ParseError::at(text, value.get(), cause);
    let file: PositionFile<'_> = parse(text, text)?;
    check_version(text, file.version, 1)?;

    let (mut state, bitmap) = (DEFAULTS, read_board(text, file.board.get())?);
    (state.field.board, state.field.jewels) = (bitmap.cells, bitmap.jewels);
    if let Some(extra) = file.tray.get(SLOTS) {
        return Err(error(extra, format!("a tray holds at most {SLOTS} pieces")));
    }
    for (slot, value) in state.tray.iter_mut().zip(file.tray) {
        let Some(drawing) = parse::<Option<String>>(text, value.get())? else { continue };
        *slot = Bitmap::piece_of(&drawing).map_err(|cause| error(value, cause))?;
        if *slot == Piece::NONE {
            return Err(error(value, "this piece has no block; a used slot is null".into()));
        }
    }
    let PositionFile { score, combo, revives, all_clears, round, cooldown, cleared, offer, .. } =
        file;
    let settings = [score, combo, revives, all_clears, round, cooldown, cleared, offer];
    for (key, value) in KEYS.into_iter().zip(settings) {
        let Some(value) = value else { continue };
        set(&mut state, key, value.get().trim_matches('"')).map_err(|cause| error(value, cause))?;
    }
    state.find_fits();
    check_offer(&state).map_err(|cause| error(offer.unwrap_or(file.board), cause.into()))?;
    Ok(state)
}

fn read_board(text: &str, board: &str) -> Result<Bitmap, ParseError> {
    let (rows, mut bitmap) = (parse::<Vec<&RawValue>>(text, board)?, Bitmap::default());
    if rows.len() != SIDE {
        let cause = format!("the board has {} rows, not {SIDE}", rows.len());
        return Err(ParseError::at(text, board, cause));
    }
    let error = |y: usize, cause| ParseError::at(text, rows[y].get(), cause);
    for (y, row) in rows.iter().enumerate() {
        let symbols = parse::<String>(text, row.get())?.replace(char::is_whitespace, "");
        if symbols.chars().count() != SIDE {
            return Err(error(y, ragged(symbols.chars().count())));
        }
        for (x, symbol) in symbols.chars().enumerate() {
            bitmap.paint(x, y, symbol).map_err(|cause| error(y, cause))?;
        }
    }
    bitmap.full_line().map_or(Ok(bitmap), |(y, cause)| Err(error(y, cause)))
}

pub(crate) fn tray(state: &State) -> Value {
    let piece =
        |p: Piece| (p.cells != 0).then(|| rows(p.cells, p.jewels, p.width(), p.height()).join("/"));
    Vec::from(state.tray.map(piece)).into()
}

pub(crate) fn to_value(state: &State) -> Value {
    let board = rows(state.field.board, state.field.jewels, SIDE, SIDE);
    let drawn = [("board", board.into()), ("tray", tray(state))];
    let fields = drawn.into_iter().chain(KEYS.into_iter().zip(values(state)));
    let fields = fields.chain([("level", state.level().into())]);
    Map::from_iter(fields.map(|(key, value)| (key.to_owned(), value))).into()
}
