//! The prover, which rejects a level if a particle is unreachable.

use bitgym_gym::{Cell, Grid, Level, Proof, Rejection, Result};

use crate::board::{Board, WORDS};
use crate::reach::reachable;

/// How many stranded particles a reason names. The map marks all.
const NAMED: usize = 4;

pub(crate) fn report(level: &Level) -> Result<Proof> {
    let grid = Grid::<WORDS>::new(level.size());
    let boards = Board::all(&grid, level.data())?;
    let rejection = boards.iter().zip(1..).find_map(|(board, number)| {
        let stranded = Vec::from_iter(grid.cells(board.particles - reachable(&grid, board)));
        let place = if boards.len() > 1 { format!("on board {number}, ") } else { String::new() };
        Some(Rejection::new(place + &reason(&stranded)?, &board.rows(&grid), stranded))
    });
    let total = |count: fn(&Board<WORDS>) -> usize| boards.iter().map(count).sum::<usize>();
    Ok((rejection.map(Proof::reject).unwrap_or_default())
        .with("boards", boards.len())
        .with("particles", total(|board| board.particles.count()))
        .with("sparks", total(|board| board.sparks.len()))
        .with("clock_seconds", total(|board| board.settings.seconds.into())))
}

fn reason(stranded: &[Cell]) -> Option<String> {
    let named = Vec::from_iter(stranded.iter().take(NAMED).map(Cell::to_string)).join(", ");
    Some(match stranded.len() {
        0 => return None,
        1 => format!("the particle at {named} is stranded"),
        2..=NAMED => format!("the particles at {named} are stranded"),
        count => format!("the particles at {named} and {} more are stranded", count - NAMED),
    })
}
