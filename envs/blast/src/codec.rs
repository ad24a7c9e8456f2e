//! The canonical encoding of a position, and the limits that keep its numbers from overflowing.

use bitgym_gym::{Decoder, Encoder, Error, Level, Result};

use crate::board::{Lines, SIZE};
use crate::piece::Piece;
use crate::rules::MIN_SAVED_COMBO;
use crate::state::{Offer, State};

/// The highest score that a position may start with. A million more steps, each clearing ten lines
/// and 64 jewels, add under 2 × 10^17 points, so a score always fits an `i64`.
pub(crate) const MAX_SCORE: u64 = 1_000_000_000_000_000;
/// The highest combo, revives, all-clears and round that a position may start with.
pub(crate) const MAX_COUNT: u32 = 1_000_000;

/// The same limits for a game in progress.
pub(crate) const MAX_SCORE_IN_PLAY: u64 = 1000 * MAX_SCORE;
pub(crate) const MAX_COUNT_IN_PLAY: u32 = 2 * MAX_COUNT + 1;

const OFFERS: [Option<Offer>; 3] = [None, Some(Offer::Revive), Some(Offer::Combo)];

/// Writes a state without its RNG: the cells and jewels of the board and of each piece, and then
/// the numbers.
pub(crate) fn encode(state: &State, out: &mut Encoder) {
    let State { field, score, revives, round, cooldown, cleared, offer, .. } = *state;
    let pieces = state.tray.map(|piece| [piece.cells, piece.jewels]);
    let counts = [field.combo, field.all_clears, revives, round, cooldown.into(), cleared.into()];
    let offer = OFFERS.iter().position(|&known| known == offer).unwrap_or_default();
    let bitboards = [field.board, field.jewels].into_iter().chain(pieces.into_iter().flatten());
    bitboards.chain([score]).chain(counts.map(u64::from)).for_each(|number| out.number(number));
    out.number(offer as u64);
}

pub(crate) fn decode(input: &mut Decoder<'_>, max_score: u64, max_count: u32) -> Result<State> {
    let mut bitboards = || match (input.number()?, input.number()?) {
        (cells, jewels) if jewels & !cells == 0 => Ok((cells, jewels)),
        _ => Err(Error::Damaged("a jewel lies on no block".into())),
    };
    let mut state = State::NEW;
    (state.field.board, state.field.jewels) = bitboards()?;
    for slot in &mut state.tray {
        *slot = bitboards().map(|(cells, jewels)| Piece::new(cells, jewels))?;
    }
    let score = input.number()?;
    state.set_score(score.min(max_score));
    let State { field, revives, round, .. } = &mut state;
    for count in [&mut field.combo, &mut field.all_clears, revives, round] {
        *count = input.number_to(max_count as usize)? as u32;
    }
    (state.cooldown, state.cleared) = (input.number_to(1)? == 1, input.number_to(1)? == 1);
    state.offer = OFFERS[input.number_to(OFFERS.len() - 1)?];
    let valid = !Lines::of(state.field.board).any() && state.tray.iter().all(Piece::is_allowed);
    if !valid || score > max_score {
        return Err(Error::Damaged("no game can reach this position".into()));
    }
    state.find_fits();
    check_offer(&state).map_err(|cause| Error::Damaged(cause.into()))?;
    Ok(state)
}

/// Checks that the rules would have made the open offer. `state.fits` must be up to date.
pub(crate) fn check_offer(state: &State) -> Result<(), &'static str> {
    let combo_at_stake =
        state.tray_is_empty() && !state.cleared && state.field.combo >= MIN_SAVED_COMBO;
    match state.offer {
        Some(_) if state.revives == 0 => Err("there is no offer without a revive to spend"),
        Some(Offer::Revive) if state.tray_is_empty() || state.fits != [0; 3] => {
            Err("a revive is only offered when pieces remain and none fits")
        }
        Some(Offer::Combo) if !combo_at_stake => Err(
            "a combo is only offered for saving if it is 10 or more after a whole round with no clear",
        ),
        _ => Ok(()),
    }
}

pub(crate) fn level(state: &State) -> Level {
    Level::new(SIZE, |out| encode(state, out))
}

pub(crate) fn read_level(data: &[u8]) -> Result<State> {
    let mut input = Decoder::new(data);
    if input.size()? != SIZE {
        return Err(Error::Damaged("the board is not 8x8".into()));
    }
    let state = decode(&mut input, MAX_SCORE, MAX_COUNT)?;
    input.finish().map(|()| state)
}
