//! A state as canonical bytes, and as JSON.

use bitgym_gym::{Cell, Decoder, Dir, Encoder, Error, Grid, Result, Size, Spec};
use serde_json::{Value, json};

use crate::board::{LETTERS, Plan, key_name};
use crate::lines::Spot;
use crate::rules::{Guard, HEALTH, PROTECTION, RANGE, RELOAD, SIGHT, Stage, State, Trace};

/// What follows from the rest, such as the score, is left out.
pub(crate) fn encode<const N: usize>(
    grid: &Grid<N>,
    size: Size,
    state: &State<N>,
    out: &mut Encoder,
) {
    for layer in [state.prisoners, state.keys, state.doors] {
        grid.encode(layer, size, out);
    }
    let trace = match state.trace {
        Trace::None => 0,
        Trace::Refused => 1,
        Trace::Shot(length) => 2 + length,
    };
    let State { player, facing, health, reload, protection, .. } = *state;
    out.raw(&player.bytes());
    out.raw(&[facing as u8, health, reload, protection, trace]);
    out.number(state.step.into());
    out.word(state.seed);
    out.number(state.on_duty.into());
    for Guard { spot, facing, chase } in state.guards() {
        out.raw(&spot.bytes());
        out.raw(&[facing as u8, chase]);
    }
}

pub(crate) fn decode<const N: usize>(
    grid: &Grid<N>,
    Stage { start, size }: &Stage<N>,
    input: &mut Decoder<'_>,
) -> Result<State<N>> {
    let small = |input: &mut Decoder<'_>, most: u8| input.number_to(most.into()).map(|n| n as u8);
    let stance = |input: &mut Decoder<'_>| -> Result<(Spot, Dir)> {
        let (x, y) = (small(input, size.width as u8 - 1)?, small(input, size.height as u8 - 1)?);
        Ok((Spot::of(Cell::new(x.into(), y.into())), Dir::from_index(input.number_to(3)?)))
    };
    let (mut state, mut sound) = (*start, true);
    for layer in [&mut state.prisoners, &mut state.keys, &mut state.doors] {
        let left = grid.decode(*size, input)?;
        sound &= (left - *layer).is_empty();
        *layer = left;
    }
    grid.cells(start.doors - state.doors).for_each(|door| state.lines.open(Spot::of(door)));
    (state.player, state.facing) = stance(input)?;
    state.health = small(input, HEALTH)?;
    (state.reload, state.protection) = (small(input, RELOAD)?, small(input, PROTECTION)?);
    state.trace = match small(input, 2 + RANGE)? {
        0 => Trace::None,
        1 => Trace::Refused,
        shot => Trace::Shot(shot - 2),
    };
    (state.step, state.seed) = (input.number_to(Spec::MAX_STEPS as usize)? as u32, input.word()?);
    state.on_duty = input.number_to(start.on_duty.into())? as u16;
    for number in state.numbers() {
        let ((spot, facing), chase) = (stance(input)?, small(input, SIGHT)?);
        sound &= state.lines.is_open(spot) && chase <= state.lines.clearance(spot, facing);
        state.guards[number] = Guard { spot, facing, chase };
    }
    sound &= state.lines.is_open(state.player) || state.player == state.exit;
    if let Trace::Shot(length) = state.trace {
        sound &= length <= state.lines.clearance(state.player, state.facing);
    }
    state.take_stock(start);
    sound.then_some(state).ok_or_else(|| Error::Damaged("this is no position of its plan".into()))
}

pub(crate) fn describe<const N: usize>(grid: &Grid<N>, size: Size, state: &State<N>) -> Value {
    let guard = |number: usize| {
        let guard = state.guards[number];
        let target = (guard.chase > 0).then(|| guard.target().cell());
        json!({"number": number, "position": guard.spot.cell(), "facing": guard.facing, "target": target})
    };
    let plan = Plan {
        size,
        walls: state.walls,
        entrance: grid.bit(state.player.cell()),
        exit: grid.bit(state.exit.cell()),
        prisoners: state.prisoners,
        guards: state.guards().map(|guard| grid.index(guard.spot.cell())).collect(),
        keys: state.by_letter(state.keys),
        doors: state.by_letter(state.doors),
    };
    let keys = (0..LETTERS).filter(|&letter| state.holds(letter)).map(key_name);
    json!({
        "plan": Vec::from_iter(plan.to_text(grid).lines()),
        "position": state.player.cell(),
        "facing": state.facing,
        "health": state.health,
        "score": state.points + state.bounty,
        "keys": Vec::from_iter(keys),
        "prisoners": state.prisoners.count(),
        "reload": state.reload,
        "protection": state.protection,
        "step": state.step,
        "guards": Vec::from_iter(state.numbers().map(guard)),
        "message": state.message(grid),
    })
}
