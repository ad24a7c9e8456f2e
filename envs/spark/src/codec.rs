//! A state as canonical bytes, and as JSON.

use bitgym_gym::{Bits, Decoder, Encoder, Error, Grid, Result};
use serde_json::{Value, json};

use crate::board::{Board, Pose, decode_cell, encode_cell};
use crate::heat::{BROKEN_TICKS, MAX_BROKEN};
use crate::others::MOVE_TICKS;
use crate::rules::BoardEnd;
use crate::run::{LoadedBoard, State};
use crate::state::{
    BoardState, CHAIN_WINDOW, CHARGE_PER_TICK, FAST, FULL_CHARGE, MAX_CHAIN, SAFE_TICKS, TELEPORTS,
};

const ENDINGS: [Option<BoardEnd>; 4] =
    [None, Some(BoardEnd::Cleared), Some(BoardEnd::Hit), Some(BoardEnd::TimeUp)];

/// Far above what the longest run can pay, and far below an overflow.
const MAX_SCORE: usize = 1 << 31;

impl<const N: usize> State<N> {
    /// Leaves out the switches and the drop cells, which can be recomputed.
    pub(crate) fn encode(&self, grid: &Grid<N>, boards: &[LoadedBoard<N>], out: &mut Encoder) {
        let (play, LoadedBoard { circuit, board, .. }) = (&self.play, self.current_board(boards));
        let ending = self.ending.map_or(0, |ending| ending as u8 + 1);
        out.raw(&[self.board, self.lives, ending, play.speed, play.chain, play.teleports]);
        out.raw(&[play.phase, play.invisible, play.caught].map(u8::from));
        for ticks in [play.elapsed, play.window, play.safe_ticks, play.charge] {
            out.number(ticks.into());
        }
        out.number(play.score.into());
        play.player.encode(grid, out);
        circuit.numbers().for_each(|number| play.sparks[number].encode(grid, out));
        let [once, twice] = play.breaks.heat.map(|bit| bit - play.breaks.broken());
        for layer in [play.particles, play.capacitors, once, twice] {
            grid.encode(layer, board.size, out);
        }
        out.number(play.breaks.outages().len() as u64);
        for &(at, mends) in play.breaks.outages() {
            encode_cell(grid, at.into(), out);
            out.number((mends - play.elapsed).into());
        }
    }

    pub(crate) fn decode(
        grid: &Grid<N>,
        boards: &[LoadedBoard<N>],
        max_lives: u8,
        input: &mut Decoder<'_>,
    ) -> Result<Self> {
        let board = input.number_to(boards.len() - 1)?;
        let (lives, ending) = (input.number_to(max_lives.into())? as u8, input.number_to(3)?);
        let loaded = &boards[board];
        let (circuit, mut play) = (loaded.circuit, loaded.start);
        let counts = [&mut play.speed, &mut play.chain, &mut play.teleports];
        for (count, max) in counts.into_iter().zip([FAST, MAX_CHAIN, TELEPORTS]) {
            *count = input.number_to(max.into())? as u8;
        }
        for flag in [&mut play.phase, &mut play.invisible, &mut play.caught] {
            *flag = input.number_to(1)? == 1;
        }
        let times = [&mut play.elapsed, &mut play.window, &mut play.safe_ticks, &mut play.charge];
        for (time, max) in
            times.into_iter().zip([circuit.ticks, CHAIN_WINDOW, SAFE_TICKS, FULL_CHARGE])
        {
            *time = input.number_to(max.into())? as u16;
        }
        play.score = input.number_to(MAX_SCORE)? as u32;
        let mut valid = true;
        for pose in [&mut play.player].into_iter().chain(&mut play.sparks[circuit.numbers()]) {
            *pose = Pose::decode(grid, loaded.board.size, input)?;
            valid &= !circuit.walls.has(pose.index());
        }
        valid &= decode_cells(grid, loaded, &mut play, input)?;
        let state = State { play, circuit, board: board as u8, lives, ending: ENDINGS[ending] };
        valid
            .then_some(state)
            .ok_or_else(|| Error::Damaged("this is no position of its board".into()))
    }
}

/// Decodes the particles, capacitors and heat, and returns whether they are consistent.
fn decode_cells<const N: usize>(
    grid: &Grid<N>,
    LoadedBoard { board, start, circuit }: &LoadedBoard<N>,
    play: &mut BoardState<N>,
    input: &mut Decoder<'_>,
) -> Result<bool> {
    let [once, twice] = &mut play.breaks.heat;
    for layer in [&mut play.particles, &mut play.capacitors, once, twice] {
        *layer = grid.decode(board.size, input)?;
    }
    let unspent = board.capacitors.iter().filter(|capacitor| play.capacitors.has(capacitor.at));
    play.drops = Bits::union(unspent.map(|capacitor| capacitor.drops));
    let appeared = start.particles | (start.drops - play.drops);
    play.switches |= appeared - play.particles;
    let strays = (play.particles - appeared) | (play.capacitors - start.capacitors);
    let overheated = play.breaks.broken() | (Bits::union(play.breaks.heat) - play.switches);
    let (mut valid, mut soonest) = ((strays | overheated).is_empty(), play.elapsed + 1);
    for _ in 0..input.number_to(MAX_BROKEN)? {
        let at = decode_cell(grid, board.size, input)?;
        let mends = play.elapsed + input.number_to(BROKEN_TICKS.into())? as u16;
        valid &= play.switches.has(at) && mends >= soonest;
        valid &= mends.is_multiple_of(MOVE_TICKS) && circuit.sparks > 0;
        play.breaks.break_switch(at, mends);
        play.switches.remove(at);
        soonest = mends;
    }
    Ok(valid)
}

pub(crate) fn describe<const N: usize>(
    grid: &Grid<N>,
    LoadedBoard { circuit, board, .. }: &LoadedBoard<N>,
    state: &State<N>,
) -> Value {
    let play = &state.play;
    let [slashes, backslashes] = play.slants(circuit, play.phase);
    let mut now = Board { slashes, backslashes, particles: play.particles, ..*board.clone() };
    now.capacitors.retain(|capacitor| play.capacitors.has(capacitor.at));
    let cells = |bits| Vec::from_iter(grid.cells(bits));
    let capacitor = |at, drops| json!({"position": grid.cell(at), "drops": cells(drops)});
    let capacitors = now.capacitors.iter().map(|c| capacitor(c.at, c.drops));
    let sparks = circuit.numbers().map(|number| {
        let (kind, pose) = (circuit.kinds[number], play.sparks[number]);
        json!({"kind": kind, "position": grid.cell(pose.index()), "heading": pose.heading})
    });
    let hot = Bits::union(play.breaks.heat).indices().map(|at| {
        let outage = play.breaks.outages().iter().find(|&&(cell, _)| usize::from(cell) == at);
        let broken = outage.map_or(0, |(_, mends)| mends - play.elapsed);
        json!({"position": grid.cell(at), "heat": play.breaks.heat_at(at), "broken": broken})
    });
    json!({
        "board": Vec::from_iter(now.rows(grid).lines()),
        "position": grid.cell(play.player.index()),
        "heading": play.player.heading,
        "phase": u8::from(play.phase),
        "speed": play.speed,
        "clock": circuit.ticks - play.elapsed,
        "score": play.score,
        "chain": play.chain,
        "window": play.window,
        "charge": f32::from(play.charge) / f32::from(CHARGE_PER_TICK),
        "teleports": play.teleports,
        "safe_ticks": play.safe_ticks,
        "lives": state.lives,
        "stage": circuit.settings.stage,
        "particles": play.particles.count(),
        "capacitors": Vec::from_iter(capacitors),
        "sparks": Vec::from_iter(sparks),
        "hot": Vec::from_iter(hot),
    })
}
