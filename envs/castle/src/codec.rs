//! A state as canonical bytes, and as JSON.

use bitgym_gym::{Cell, Decoder, Dir, Encoder, Error, Grid, Result, Size, Spec};
use serde_json::{Value, json};

use crate::board::{FloorPlan, LETTERS, key_name};
use crate::lines::PackedCell;
use crate::rules::{Effect, Guard, HEALTH, LoadedLevel, PROTECTION, RANGE, RELOAD, SIGHT, State};

impl<const N: usize> State<N> {
    /// Leaves out what can be recomputed, such as the score.
    pub(crate) fn encode(&self, grid: &Grid<N>, size: Size, out: &mut Encoder) {
        for layer in [self.prisoners, self.keys, self.doors] {
            grid.encode(layer, size, out);
        }
        let effect = self.effect.code() as u8;
        let State { player, facing, health, reload, protection, .. } = *self;
        out.raw(&player.bytes());
        out.raw(&[facing as u8, health, reload, protection, effect]);
        out.number(self.step.into());
        out.word(self.seed);
        out.number(self.alive.into());
        for Guard { pos, facing, chase } in self.guards() {
            out.raw(&pos.bytes());
            out.raw(&[facing as u8, chase]);
        }
    }

    pub(crate) fn decode(
        grid: &Grid<N>,
        LoadedLevel { start, size }: &LoadedLevel<N>,
        input: &mut Decoder<'_>,
    ) -> Result<Self> {
        let byte = |input: &mut Decoder<'_>, max: u8| input.number_to(max.into()).map(|n| n as u8);
        let read_pose = |input: &mut Decoder<'_>| -> Result<(PackedCell, Dir)> {
            let (x, y) = (input.number_to(size.width - 1)?, input.number_to(size.height - 1)?);
            Ok((PackedCell::of(Cell::new(x, y)), Dir::from_index(input.number_to(3)?)))
        };
        let (mut state, mut valid) = (*start, true);
        for layer in [&mut state.prisoners, &mut state.keys, &mut state.doors] {
            let left = grid.decode(*size, input)?;
            valid &= (left - *layer).is_empty();
            *layer = left;
        }
        grid.cells(start.doors - state.doors)
            .for_each(|door| state.lines.open(PackedCell::of(door)));
        (state.player, state.facing) = read_pose(input)?;
        state.health = byte(input, HEALTH)?;
        (state.reload, state.protection) = (byte(input, RELOAD)?, byte(input, PROTECTION)?);
        state.effect = Effect::from_code(byte(input, 2 + RANGE)?.into());
        (state.step, state.seed) =
            (input.number_to(Spec::MAX_STEPS as usize)? as u32, input.word()?);
        state.alive = input.number_to(start.alive.into())? as u16;
        for number in state.alive_indices() {
            let ((pos, facing), chase) = (read_pose(input)?, byte(input, SIGHT)?);
            valid &= state.lines.is_open(pos) && chase <= state.lines.clearance(pos, facing);
            state.guards[number] = Guard { pos, facing, chase };
        }
        valid &= state.lines.is_open(state.player) || state.player == state.exit;
        if let Effect::Shot(length) = state.effect {
            valid &= length <= state.lines.clearance(state.player, state.facing);
        }
        state.recompute_score(start);
        valid
            .then_some(state)
            .ok_or_else(|| Error::Damaged("this is no position of its plan".into()))
    }

    pub(crate) fn describe(&self, grid: &Grid<N>, size: Size) -> Value {
        let guard = |number: usize| {
            let guard = self.guards[number];
            let target = (guard.chase > 0).then(|| guard.target().cell());
            let (position, facing) = (guard.pos.cell(), guard.facing);
            json!({"number": number, "position": position, "facing": facing, "target": target})
        };
        let plan = FloorPlan {
            size,
            walls: self.walls,
            entrance: grid.bit(self.player.cell()),
            exit: grid.bit(self.exit.cell()),
            prisoners: self.prisoners,
            guards: self.guards().map(|guard| grid.index(guard.pos.cell())).collect(),
            keys: self.by_letter(self.keys),
            doors: self.by_letter(self.doors),
        };
        let keys = (0..LETTERS).filter(|&letter| self.holds(letter)).map(key_name);
        json!({
            "plan": Vec::from_iter(plan.to_text(grid).lines()),
            "position": self.player.cell(),
            "facing": self.facing,
            "health": self.health,
            "score": self.points + self.guard_points,
            "keys": Vec::from_iter(keys),
            "prisoners": self.prisoners.count(),
            "reload": self.reload,
            "protection": self.protection,
            "step": self.step,
            "guards": Vec::from_iter(self.alive_indices().map(guard)),
            "message": self.message(grid),
        })
    }
}
