//! The observation's planes and features.

use bitgym_gym::{Bits, Canvas, Feature, Layout, Plane};

use crate::board::SIZE;
use crate::codec::{MAX_COUNT_IN_PLAY, MAX_SCORE_IN_PLAY};
use crate::deal;
use crate::piece::Piece;
use crate::state::{Counters, State};

/// A piece's plane holds 1 for a plain cell and 2 for one with a jewel.
const PIECES: [Plane; 3] =
    [Plane::counter("piece_0", 2), Plane::counter("piece_1", 2), Plane::counter("piece_2", 2)];

/// The round feature is capped here, since the dealer treats all later rounds alike.
const LAST_ROUND_SHOWN: u32 = deal::OPENING_ROUNDS;

pub(crate) fn layout() -> Layout {
    let planes: Vec<_> = ["board", "jewels"].map(Plane::flag).into_iter().chain(PIECES).collect();
    let (count, switch) = (MAX_COUNT_IN_PLAY as f32, |name| Feature::new(name, 0.0, 1.0));
    let features = [
        Feature::new("combo", 0.0, count),
        Feature::new("revives", 0.0, count),
        Feature::new("round", 0.0, LAST_ROUND_SHOWN as f32),
        Feature::new("all_clears", 0.0, count),
        switch("cleared"),
        switch("cooldown"),
        switch("offer_revive"),
        switch("offer_combo"),
        Feature::new("level", 1.0, 50.0),
        Feature::new("points_to_level", 1.0, 2.0 * MAX_SCORE_IN_PLAY as f32),
    ];
    Layout::new(SIZE, planes, features).with_pieces(2..2 + PIECES.len())
}

/// Draws the observation. `state` is called again for each part, so that after inlining a batch
/// loads each field from its column only when it is needed.
#[inline(always)]
pub(crate) fn draw<C: Canvas>(canvas: &mut C, state: impl Fn() -> State, counts: &Counters) {
    if C::IS_PACKED {
        let State { field, tray: [a, b, c], .. } = state();
        let ([a, b, c], [x, y, z]) = ([a.cells, b.cells, c.cells], [a.jewels, b.jewels, c.jewels]);
        let planes = [field.board, field.jewels, a ^ x, x, b ^ y, y, c ^ z, z];
        canvas.flags(planes.len(), |i| Bits([planes[i]]));
    } else {
        canvas.flags(2, |i| Bits([[state().field.board, state().field.jewels][i]]));
        draw_piece(canvas, state().tray[0]);
        draw_piece(canvas, state().tray[1]);
        draw_piece(canvas, state().tray[2]);
    }
    features(canvas, &state(), counts);
}

#[inline(always)]
pub(crate) fn features(canvas: &mut impl Canvas, state: &State, counts: &Counters) {
    // Signed integers convert to floats faster, and these are far below the sign bit. Capping all
    // eight counts, not only the round, keeps them in one vector.
    let mut max = [i32::MAX as u32; 8];
    max[2] = LAST_ROUND_SHOWN;
    canvas.features::<8>(std::array::from_fn(|i| counts[i].min(max[i]) as i32 as f32));
    canvas.features([state.level() as i32 as f32, (state.next_level - state.score) as i64 as f32]);
}

#[inline(always)]
fn draw_piece(canvas: &mut impl Canvas, piece: Piece) {
    match piece.plane() {
        Some(values) => canvas.counter(PIECES[0], std::array::from_ref(values)),
        None => canvas.counter_bits([Bits([piece.cells ^ piece.jewels]), Bits([piece.jewels])]),
    }
}
