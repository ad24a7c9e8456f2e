//! What the editor draws a board with.
//!
//! Its planes are simpler than those of `array`, which lose nothing. A kind of spark has one plane,
//! and a drop cell belongs to the nearest capacitor that has room.

use std::iter::repeat_n;

use bitgym_gym::{ArrayForm, Bits, Brush, Dir, Error, Grid, Level, LevelArray, Palette, Plane};
use bitgym_gym::{Result, Rng};

use crate::array::{CAPACITOR, DIODE, DROP, PARTICLE, SPARKS, START, SWITCH, VIA, WALL, places};
use crate::board::{self, Board, BoardSettings, Capacitor, Pose, SparkKind};
use crate::board::{DROPS, MAX_CAPACITORS, MAX_SPARKS, MAX_VIAS, WORDS};
use crate::reach::choose_drops;
use crate::scene::looks;

const PLANES: [Plane; 13] = [
    Plane::counter("start", 4),
    Plane::flag("wall"),
    Plane::counter("switch", 2),
    Plane::flag("particle"),
    Plane::counter("diode", 4),
    Plane::counter("via", MAX_VIAS as u8),
    Plane::flag("capacitor"),
    Plane::flag("drop"),
    Plane::counter("drone", 4),
    Plane::flag("hunter"),
    Plane::counter("arc", 4),
    Plane::counter("gold", 4),
    Plane::counter("seconds", u8::MAX),
];
const SECONDS: usize = SPARKS + SparkKind::ALL.len();

pub(crate) fn palette() -> Palette {
    let brushes = [
        Brush::new("wall", WALL, [&looks::WALL]),
        Brush::new("switch", SWITCH, looks::SWITCHES.iter().map(|heats| &heats[0])),
        Brush::new("particle", PARTICLE, [&looks::PARTICLE]),
        Brush::new("diode", DIODE, &looks::DIODES),
        Brush::new("via", VIA, repeat_n(&looks::VIA, MAX_VIAS)).with_labels(1..=MAX_VIAS),
        Brush::new("capacitor", CAPACITOR, [&looks::CAPACITOR]).with_count(0..=MAX_CAPACITORS),
        Brush::new("drop cell", DROP, [&looks::DROP]),
        Brush::new("start", START, &looks::PLAYER).with_count(1..=1),
        Brush::new("drone", SPARKS, &looks::DRONES),
        Brush::new("hunter", SPARKS + 1, [&looks::HUNTER]),
        Brush::new("arc", SPARKS + 2, &looks::ARCS),
        Brush::new("gold", SPARKS + 3, &looks::GOLD),
    ];
    Palette::new(ArrayForm::new(&PLANES, write, read, &[]), &looks::TRACE, brushes)
        .sharing(|one, other| (one >= SPARKS) != (other >= SPARKS) && one != WALL && other != WALL)
        .with_number("seconds", SECONDS, 1..=u8::MAX, 60)
}

/// Of a run, it writes the first board.
fn write(level: &Level, array: &mut LevelArray) -> Result<()> {
    let grid = Grid::<WORDS>::new(level.size());
    let (board, cell) = (Board::all(&grid, level.data())?.swap_remove(0), Bits::<WORDS>::single);
    places().zip(board.layers()).for_each(|((plane, value), cells)| array.set(plane, cells, value));
    array.set(START, cell(board.start.index()), 1 + board.start.heading as u8);
    array.set(CAPACITOR, board.capacitor_cells(), 1);
    array.set(DROP, board.drops(), 1);
    for &(kind, pose) in &board.sparks {
        let heading = if kind == SparkKind::Hunter { 0 } else { pose.heading as u8 };
        array.set(SPARKS + kind as usize, cell(pose.index()), 1 + heading);
    }
    array.set(SECONDS, grid.all(), board.settings.seconds.min(u8::MAX.into()) as u8);
    Ok(())
}

fn read(array: &LevelArray) -> Result<Level> {
    let (grid, refuse) = (Grid::<WORDS>::new(array.size()), |cause| Err(Error::Invalid(cause)));
    let seconds = array.values(SECONDS).next().map_or(1, |it| it.1.into());
    let settings = BoardSettings { seconds, stage: 0, bonus: false, recipe: None };
    let mut board = Board::bare(&grid, array.size(), settings);
    let layers = places().zip(board.layers_mut());
    layers.for_each(|((plane, value), it)| *it = array.cells(plane, value));
    let pose =
        |(cell, value): (usize, u8)| Pose::new(cell, Dir::from_index(usize::from(value - 1)));
    board.start = array.values(START).map(pose).next().unwrap_or(board.start);
    for (kind, plane) in SparkKind::ALL.into_iter().zip(SPARKS..) {
        board.sparks.extend(array.values(plane).map(|it| (kind, pose(it))));
    }
    let empty = |(at, _)| Capacitor { at, drops: Bits::EMPTY };
    board.capacitors = array.values(CAPACITOR).map(empty).collect();
    for (drop, _) in array.values(DROP) {
        let (cell, open) = (grid.cell(drop), board.capacitors.iter_mut());
        let gap = |at| grid.cell(at).x.abs_diff(cell.x) + grid.cell(at).y.abs_diff(cell.y);
        match open.filter(|it| it.drops.count() < DROPS).min_by_key(|it| gap(it.at)) {
            Some(capacitor) => capacitor.drops.insert(drop),
            None => return refuse(format!("the drop cell at {cell} needs another capacitor")),
        }
    }
    if let Some(&pair) = board.vias.iter().find(|pair| !matches!(pair.count(), 0 | 2)) {
        let cells = Vec::from_iter(grid.cells(pair).map(|cell| cell.to_string())).join(" ");
        return refuse(format!("vias of one number come in pairs: {cells}"));
    } else if board.sparks.len() > MAX_SPARKS {
        return refuse(format!("a board has at most {MAX_SPARKS} other sparks"));
    } else if board.particles.is_empty() && !board.has(SparkKind::Gold) {
        return refuse("the board needs a particle or a gold spark".into());
    }
    let without_drops = board.capacitors.iter().filter(|it| it.drops.is_empty()).map(|it| it.at);
    let without_drops = without_drops.collect();
    choose_drops(&grid, &mut board, without_drops, &mut Rng::new(0));
    let level = board::level(&[(array.size(), board.encode(&grid))]);
    Board::all(&grid, level.data()).map(|_| level.clone())
}
