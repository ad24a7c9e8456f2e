//! The canonical encoding of a position, and the limits that keep its numbers from overflowing.

use bitgym_gym::{Decoder, Encoder, Error, Level, Result};

use crate::board::{Lines, SIZE};
use crate::piece::Piece;
use crate::rules::WORTH_SAVING;
use crate::state::{Offer, State};

/// The most that a position may start with. A million more steps, each clearing ten lines and 64
/// jewels and emptying the board, add under 2 × 10^17 points, so a score always fits an `i64`.
pub(crate) const MOST_SCORE: u64 = 1_000_000_000_000_000;
/// Likewise for the combo, the revives, the all-clears and the round.
pub(crate) const MOST_COUNT: u32 = 1_000_000;

/// The most that a game under way can hold.
pub(crate) const MOST_SCORE_IN_PLAY: u64 = 1000 * MOST_SCORE;
pub(crate) const MOST_COUNT_IN_PLAY: u32 = 2 * MOST_COUNT + 1;

const OFFERS: [Option<Offer>; 3] = [None, Some(Offer::Revive), Some(Offer::Combo)];

/// All but the generator: the board and each piece as cells and jewels, then the numbers.
pub(crate) fn encode(state: &State, out: &mut Encoder) {
    let State { table, score, revives, round, cooldown, cleared, offer, .. } = *state;
    let pieces = state.tray.map(|piece| [piece.cells, piece.jewels]);
    let counts = [table.combo, table.all_clears, revives, round, cooldown.into(), cleared.into()];
    let offer = OFFERS.iter().position(|&known| known == offer).unwrap_or_default();
    let bitboards = [table.board, table.jewels].into_iter().chain(pieces.into_iter().flatten());
    bitboards.chain([score]).chain(counts.map(u64::from)).for_each(|number| out.number(number));
    out.number(offer as u64);
}

pub(crate) fn decode(input: &mut Decoder<'_>, most_score: u64, most_count: u32) -> Result<State> {
    let mut bitboards = || match (input.number()?, input.number()?) {
        (cells, jewels) if jewels & !cells == 0 => Ok((cells, jewels)),
        _ => Err(Error::Damaged("a jewel lies on no block".into())),
    };
    let mut state = State::NEW;
    (state.table.board, state.table.jewels) = bitboards()?;
    for slot in &mut state.tray {
        *slot = bitboards().map(|(cells, jewels)| Piece::new(cells, jewels))?;
    }
    let score = input.number()?;
    state.set_score(score.min(most_score));
    let State { table, revives, round, .. } = &mut state;
    for count in [&mut table.combo, &mut table.all_clears, revives, round] {
        *count = input.number_to(most_count as usize)? as u32;
    }
    (state.cooldown, state.cleared) = (input.number_to(1)? == 1, input.number_to(1)? == 1);
    state.offer = OFFERS[input.number_to(OFFERS.len() - 1)?];
    let sound = !Lines::of(state.table.board).any() && state.tray.iter().all(Piece::is_allowed);
    if !sound || score > most_score {
        return Err(Error::Damaged("no game can reach this position".into()));
    }
    state.find_fits();
    check_offer(&state).map_err(|cause| Error::Damaged(cause.into()))?;
    Ok(state)
}

/// Checks that the rules would have made the offer that is open. `state.fits` is up to date.
pub(crate) fn check_offer(state: &State) -> Result<(), &'static str> {
    let combo_at_stake =
        state.tray_is_empty() && !state.cleared && state.table.combo >= WORTH_SAVING;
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
    let state = decode(&mut input, MOST_SCORE, MOST_COUNT)?;
    input.finish().map(|()| state)
}
