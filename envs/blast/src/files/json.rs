//! The JSON form of a position, which holds all of a game under way but its chance.

use bitgym_gym::ParseError;
use bitgym_gym::json::Node;
use serde_json::{Map, Value};

use super::{DEFAULTS, KEYS, Picture, ragged, rows, set, values};
use crate::board::SIDE;
use crate::codec::check_offer;
use crate::piece::Piece;
use crate::rules::{SLOTS, State};

/// Keys that do not affect play. The level follows from the score.
const NOTES: [&str; 7] = ["level", "name", "title", "author", "description", "comment", "$schema"];

pub(crate) fn read(text: &str) -> Result<State, ParseError> {
    let top = Node::parse(text)?;
    let [a, b, c, d, e, f, g, h] = KEYS;
    let names = ["board", "tray", "version", a, b, c, d, e, f, g, h];
    let [board, tray, version, numbers @ ..] = top.fields("the position", names, &NOTES)?;
    version.map(|version| version.version(1)).transpose()?;

    let mut state = DEFAULTS;
    let picture = read_board(board.ok_or_else(|| top.error("the position has no `board`"))?)?;
    (state.table.board, state.table.jewels) = (picture.cells, picture.jewels);
    let tray = tray.ok_or_else(|| top.error("the position has no `tray`"))?;
    for (slot, piece) in tray.list("`tray`")?.into_iter().enumerate() {
        let place = state.tray.get_mut(slot);
        *place.ok_or_else(|| piece.error(format!("a tray holds at most {SLOTS} pieces")))? =
            read_piece(piece)?;
    }
    for (key, node) in KEYS.into_iter().zip(numbers) {
        node.map(|node| set(&mut state, key, node.text()).map_err(|cause| node.error(cause)))
            .transpose()?;
    }
    state.find_fits();
    let [.., offer] = numbers;
    check_offer(&state).map_err(|cause| offer.unwrap_or(top).error(cause))?;
    Ok(state)
}

fn read_board(board: Node<'_>) -> Result<Picture, ParseError> {
    let (rows, mut picture) = (board.list("`board`")?, Picture::default());
    if rows.len() != SIDE {
        return Err(board.error(format!("the board has {} rows, not {SIDE}", rows.len())));
    }
    for (y, row) in rows.iter().enumerate() {
        let symbols: Vec<char> =
            row.string("a row")?.chars().filter(|c| !c.is_whitespace()).collect();
        if symbols.len() != SIDE {
            return Err(row.error(ragged(symbols.len())));
        }
        let mut cells = symbols.into_iter().enumerate();
        cells
            .try_for_each(|(x, symbol)| picture.paint(x, y, symbol))
            .map_err(|cause| row.error(cause))?;
    }
    picture.full_line().map_or(Ok(picture), |(y, cause)| Err(rows[y].error(cause)))
}

fn read_piece(node: Node<'_>) -> Result<Piece, ParseError> {
    if node.is_null() {
        return Ok(Piece::NONE);
    }
    match Picture::piece_of(&node.string("a piece")?) {
        Ok(Piece::NONE) => Err(node.error("this piece has no block; a used slot is null")),
        piece => piece.map_err(|cause| node.error(cause)),
    }
}

pub(crate) fn tray(state: &State) -> Value {
    let piece =
        |p: Piece| (p.cells != 0).then(|| rows(p.cells, p.jewels, p.width(), p.height()).join("/"));
    Vec::from(state.tray.map(piece)).into()
}

pub(crate) fn to_value(state: &State) -> Value {
    let board = rows(state.table.board, state.table.jewels, SIDE, SIDE);
    let drawn = [("board", board.into()), ("tray", tray(state))];
    let fields = drawn.into_iter().chain(KEYS.into_iter().zip(values(state)));
    let fields = fields.chain([("level", state.level().into())]);
    Map::from_iter(fields.map(|(key, value)| (key.to_owned(), value))).into()
}
