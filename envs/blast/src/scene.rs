//! Blast's scene, with the tray under the board, and the text that explains a move.

use bitgym_gym::scene::Shape::{Polygon, Rect};
use bitgym_gym::scene::{Color, Look, Scene, Shape};
use bitgym_gym::{Action, Cell, Size};

use crate::board::{SIDE, cell, indices};
use crate::state::{Offer, State};

const NIGHT: Color = Color::rgb(0x121226);
const WELL: Color = Color::rgb(0x23234a);
const GOLD: Color = Color::rgb(0xffd24a);

/// Room for three pieces of five with a gap between, and for the widest that a revive brings.
const EXTENT: Size = Size::new(20, 14);
const BOARD_LEFT: usize = 6;
const TRAY_TOP: usize = SIDE + 1;

/// A tile with a lit top and a dark bottom.
const fn tile(light: u32, face: u32, dark: u32) -> [Shape; 3] {
    [
        Rect([0.04, 0.04, 0.92, 0.92], 0.14, Color::rgb(dark)),
        Rect([0.04, 0.04, 0.92, 0.8], 0.14, Color::rgb(light)),
        Rect([0.12, 0.14, 0.76, 0.64], 0.08, Color::rgb(face)),
    ]
}

const fn block(name: &'static str, face: u32, shapes: &'static [Shape]) -> Look {
    Look::new(name, "[]", NIGHT, shapes).paper(Color::rgb(face))
}

static EMPTY: Look =
    Look::new("empty", ". ", Color::rgb(0x55558c), &[Rect([0.04, 0.04, 0.92, 0.92], 0.14, WELL)])
        .paper(WELL);
static BLOCK: Look = block("block", 0x27b4e6, &tile(0x8be4ff, 0x27b4e6, 0x14678f));
static PIECE: Look = block("piece", 0xe85cc4, &tile(0xffa9e9, 0xe85cc4, 0x8f2a78));
static STUCK: Look =
    Look::new("piece_that_does_not_fit", "><", NIGHT, &tile(0x74748f, 0x50506b, 0x33334a))
        .paper(Color::rgb(0x74748f));
static JEWEL: Look = Look::new(
    "jewel",
    "<>",
    GOLD,
    &[
        Polygon(&[[0.5, 0.12], [0.82, 0.46], [0.5, 0.8], [0.18, 0.46]], NIGHT),
        Polygon(&[[0.5, 0.2], [0.745, 0.46], [0.5, 0.72], [0.255, 0.46]], GOLD),
    ],
)
.emoji("🔶");

pub(crate) fn draw(state: &State) -> Scene {
    let at = |cells: u64, left: usize, top: usize| {
        indices(cells).map(move |index| Cell::new(left + cell(index).x, top + cell(index).y))
    };
    let (field, mut scene) = (&state.field, Scene::new(EXTENT, NIGHT));
    for (look, cells) in [(&EMPTY, u64::MAX), (&BLOCK, field.board), (&JEWEL, field.jewels)] {
        scene.add(look, at(cells, BOARD_LEFT, 0));
    }
    // Each piece is centred in its slot, unless a wide piece to its left is in the way.
    let mut free = 0;
    for ((piece, fits), centre) in state.tray.iter().zip(state.fits).zip([4usize, 10, 16]) {
        let left = centre.saturating_sub(piece.width() / 2).max(free);
        let left = left.min(EXTENT.width - piece.width());
        let top = TRAY_TOP + (EXTENT.height - TRAY_TOP - piece.height()) / 2;
        scene.add(if fits == 0 { &STUCK } else { &PIECE }, at(piece.cells, left, top));
        scene.add(&JEWEL, at(piece.jewels, left, top));
        free = left + piece.width() + 1;
    }
    let numbers = [state.score, field.combo.into(), state.level().into(), state.revives.into()];
    let names = ["score", "combo", "level", "revives"];
    scene.readouts.extend(names.into_iter().zip(numbers.map(|number| number.to_string())));
    scene.message = match state.offer {
        Some(Offer::Revive) => Some("no piece fits: spend a revive?".into()),
        Some(Offer::Combo) => Some("spend a revive to save the combo?".into()),
        None => state.is_stuck().then(|| "no piece fits".into()),
    };
    scene
}

/// Draws a placement for a person: `@` is the piece, and arrows mark the lines that it clears.
pub(crate) fn explain(state: &State, action: Action) -> Option<String> {
    let (slot, corner) = (usize::from(action) / 64, usize::from(action) % 64);
    let piece = state.tray.get(slot).filter(|_| state.can_place(action))?;
    let (mut field, Cell { x, y }) = (state.field, cell(corner));
    let lines = field.put(piece, corner);
    let clears = match lines.count() {
        0 => String::new(),
        1 => ", clearing 1 line".to_owned(),
        count => format!(", clearing {count} lines"),
    };
    let mut text = format!("piece {} at row {}, column {}{clears}\n", slot + 1, y + 1, x + 1);
    text += "    1 2 3 4 5 6 7 8\n";
    for row in 0..SIDE {
        let layers = [(piece.cells << corner, " @"), (field.jewels, " *"), (field.board, " #")];
        let symbol =
            |i: usize| layers.iter().find(|(cells, _)| cells >> i & 1 != 0).map_or(" .", |l| l.1);
        let cells: String = (SIDE * row..SIDE * (row + 1)).map(symbol).collect();
        let arrow = if lines.rows >> (SIDE * row) & 1 != 0 { " <" } else { "" };
        text += &format!("  {}{cells}{arrow}\n", row + 1);
    }
    if lines.columns != 0 {
        let arrows: String =
            (0..SIDE).map(|x| if lines.columns >> x & 1 != 0 { " ^" } else { "  " }).collect();
        text += &format!("   {}\n", arrows.trim_end());
    }
    Some(text)
}
