//! A state as canonical bytes, and as JSON.

use bitgym_gym::{Cell, Decoder, Dir, Encoder, Error, Grid, Result, Size, Spec};
use serde_json::{Value, json};

use crate::board::{FloorPlan, LETTERS, key_name};
use crate::lines::PackedCell;
use crate::rules::{
    Guard, HEALTH, LastEffect, LoadedLevel, PROTECTION, RANGE, RELOAD, SIGHT, State,
};

/// Leaves out what can be recomputed, such as the score.
pub(crate) fn encode<const N: usize>(
    grid: &Grid<N>,
    size: Size,
    state: &State<N>,
    out: &mut Encoder,
) {
    for layer in [state.prisoners, state.keys, state.doors] {
        grid.encode(layer, size, out);
    }
    let last_effect = match state.last_effect {
        LastEffect::None => 0,
        LastEffect::Refused => 1,
        LastEffect::Shot(length) => 2 + length,
    };
    let State { player, facing, health, reload, protection, .. } = *state;
    out.raw(&player.bytes());
    out.raw(&[facing as u8, health, reload, protection, last_effect]);
    out.number(state.step.into());
    out.word(state.seed);
    out.number(state.alive.into());
    for Guard { pos, facing, chase } in state.guards() {
        out.raw(&pos.bytes());
        out.raw(&[facing as u8, chase]);
    }
}

pub(crate) fn decode<const N: usize>(
    grid: &Grid<N>,
    LoadedLevel { start, size }: &LoadedLevel<N>,
    input: &mut Decoder<'_>,
) -> Result<State<N>> {
    let small = |input: &mut Decoder<'_>, max: u8| input.number_to(max.into()).map(|n| n as u8);
    let stance = |input: &mut Decoder<'_>| -> Result<(PackedCell, Dir)> {
        let (x, y) = (small(input, size.width as u8 - 1)?, small(input, size.height as u8 - 1)?);
        Ok((PackedCell::of(Cell::new(x.into(), y.into())), Dir::from_index(input.number_to(3)?)))
    };
    let (mut state, mut valid) = (*start, true);
    for layer in [&mut state.prisoners, &mut state.keys, &mut state.doors] {
        let left = grid.decode(*size, input)?;
        valid &= (left - *layer).is_empty();
        *layer = left;
    }
    grid.cells(start.doors - state.doors).for_each(|door| state.lines.open(PackedCell::of(door)));
    (state.player, state.facing) = stance(input)?;
    state.health = small(input, HEALTH)?;
    (state.reload, state.protection) = (small(input, RELOAD)?, small(input, PROTECTION)?);
    state.last_effect = match small(input, 2 + RANGE)? {
        0 => LastEffect::None,
        1 => LastEffect::Refused,
        shot => LastEffect::Shot(shot - 2),
    };
    (state.step, state.seed) = (input.number_to(Spec::MAX_STEPS as usize)? as u32, input.word()?);
    state.alive = input.number_to(start.alive.into())? as u16;
    for number in state.alive_indices() {
        let ((pos, facing), chase) = (stance(input)?, small(input, SIGHT)?);
        valid &= state.lines.is_open(pos) && chase <= state.lines.clearance(pos, facing);
        state.guards[number] = Guard { pos, facing, chase };
    }
    valid &= state.lines.is_open(state.player) || state.player == state.exit;
    if let LastEffect::Shot(length) = state.last_effect {
        valid &= length <= state.lines.clearance(state.player, state.facing);
    }
    state.recompute_score(start);
    valid.then_some(state).ok_or_else(|| Error::Damaged("this is no position of its plan".into()))
}

pub(crate) fn describe<const N: usize>(grid: &Grid<N>, size: Size, state: &State<N>) -> Value {
    let guard = |number: usize| {
        let guard = state.guards[number];
        let target = (guard.chase > 0).then(|| guard.target().cell());
        json!({"number": number, "position": guard.pos.cell(), "facing": guard.facing, "target": target})
    };
    let plan = FloorPlan {
        size,
        walls: state.walls,
        entrance: grid.bit(state.player.cell()),
        exit: grid.bit(state.exit.cell()),
        prisoners: state.prisoners,
        guards: state.guards().map(|guard| grid.index(guard.pos.cell())).collect(),
        keys: state.by_letter(state.keys),
        doors: state.by_letter(state.doors),
    };
    let keys = (0..LETTERS).filter(|&letter| state.holds(letter)).map(key_name);
    json!({
        "plan": Vec::from_iter(plan.to_text(grid).lines()),
        "position": state.player.cell(),
        "facing": state.facing,
        "health": state.health,
        "score": state.points + state.guard_points,
        "keys": Vec::from_iter(keys),
        "prisoners": state.prisoners.count(),
        "reload": state.reload,
        "protection": state.protection,
        "step": state.step,
        "guards": Vec::from_iter(state.alive_indices().map(guard)),
        "message": state.message(grid),
    })
}
