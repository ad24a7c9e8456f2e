//! A board as an array. `docs/levels.md` says what each plane's values mean.

use bitgym_gym::Edit::{Move, Toggle};
use bitgym_gym::{ArrayForm, Bits, Dir, Edit, Error, Grid, Level, LevelArray, Plane, Result};

use crate::board::{self, Board, BoardSettings, Capacitor, Pose, SparkKind};
use crate::board::{MAX_CAPACITORS, MAX_SECONDS, MAX_SPARKS, MAX_VIAS, RECIPES, STAGES, WORDS};

const PLANES: [Plane; 21] = [
    Plane::counter("start", 4),
    Plane::flag("wall"),
    Plane::counter("switch", 2),
    Plane::flag("particle"),
    Plane::counter("diode", 4),
    Plane::counter("via", MAX_VIAS as u8),
    Plane::flag("capacitor"),
    Plane::counter("drop", MAX_CAPACITORS as u8),
    Plane::counter("spark_0", 16),
    Plane::counter("spark_1", 16),
    Plane::counter("spark_2", 16),
    Plane::counter("spark_3", 16),
    Plane::counter("spark_4", 16),
    Plane::counter("spark_5", 16),
    Plane::counter("spark_6", 16),
    Plane::counter("spark_7", 16),
    Plane::counter("seconds_hundreds", (MAX_SECONDS / 100) as u8),
    Plane::counter("seconds_rest", 99),
    Plane::counter("stage", STAGES as u8),
    Plane::flag("bonus"),
    Plane::counter("recipe", RECIPES.len() as u8),
];
pub(crate) const START: usize = 0;
pub(crate) const WALL: usize = 1;
pub(crate) const SWITCH: usize = 2;
pub(crate) const PARTICLE: usize = 3;
pub(crate) const DIODE: usize = 4;
pub(crate) const VIA: usize = 5;
pub(crate) const CAPACITOR: usize = 6;
pub(crate) const DROP: usize = 7;
pub(crate) const SPARKS: usize = 8;
const SETTINGS: usize = SPARKS + MAX_SPARKS;

const EDITS: [Edit; 7] = [
    Toggle(WALL),
    Toggle(SWITCH),
    Move(SWITCH),
    Move(PARTICLE),
    Move(START),
    Move(DIODE),
    Move(VIA),
];

pub(crate) const FORM: ArrayForm = ArrayForm::new(&PLANES, write, read, &EDITS);

/// The plane and the value of each of the board's layers.
pub(crate) fn places() -> impl Iterator<Item = (usize, u8)> {
    let counts = [(WALL, 1), (SWITCH, 2), (PARTICLE, 1), (DIODE, 4), (VIA, MAX_VIAS as u8)];
    counts.into_iter().flat_map(|(plane, count)| (1..=count).map(move |value| (plane, value)))
}

fn write(level: &Level, array: &mut LevelArray) -> Result<()> {
    let grid = Grid::<WORDS>::new(level.size());
    let [board] = &Board::all(&grid, level.data())?[..] else {
        return Err(Error::Invalid("only a single board has an array, and this is a run".into()));
    };
    let cell = Bits::<WORDS>::single;
    places().zip(board.layers()).for_each(|((plane, value), cells)| array.set(plane, cells, value));
    array.set(START, cell(board.start.index()), 1 + board.start.heading as u8);
    array.set(CAPACITOR, board.capacitor_cells(), 1);
    (1..).zip(&board.capacitors).for_each(|(number, it)| array.set(DROP, it.drops, number));
    for (plane, &(kind, pose)) in (SPARKS..).zip(&board.sparks) {
        array.set(plane, cell(pose.index()), 1 + 4 * kind as u8 + pose.heading as u8);
    }
    let BoardSettings { seconds, stage, bonus, recipe } = board.settings;
    let values = [
        (seconds / 100) as u8,
        (seconds % 100) as u8,
        stage,
        bonus.into(),
        recipe.map_or(0, |it| it + 1),
    ];
    (SETTINGS..).zip(values).for_each(|(plane, value)| array.set(plane, grid.all(), value));
    Ok(())
}

fn read(array: &LevelArray) -> Result<Level> {
    let grid = Grid::<WORDS>::new(array.size());
    let [hundreds, rest, stage, bonus, recipe] =
        std::array::from_fn(|index| array.values(SETTINGS + index).next().map_or(0, |it| it.1));
    let seconds = 100 * u16::from(hundreds) + u16::from(rest);
    let settings =
        BoardSettings { seconds, stage, bonus: bonus == 1, recipe: recipe.checked_sub(1) };
    let mut board = Board::bare(&grid, array.size(), settings);
    places()
        .zip(board.layers_mut())
        .for_each(|((plane, value), it)| *it = array.cells(plane, value));

    let pose =
        |(cell, value): (usize, u8)| Pose::new(cell, Dir::from_index(usize::from(value - 1) % 4));
    let (mut starts, capacitors) = (array.values(START).map(pose), array.values(CAPACITOR));
    board.start = starts.next().unwrap_or(board.start);
    let drops = |(number, (at, _))| Capacitor { at, drops: array.cells(DROP, number) };
    board.capacitors = (1..=u8::MAX).zip(capacitors).map(drops).collect();
    let sparks = (SPARKS..SETTINGS).flat_map(|plane| array.values(plane));
    board.sparks = sparks.map(|it| (SparkKind::ALL[usize::from(it.1 - 1) / 4], pose(it))).collect();

    let level = board::level(&[(array.size(), board.encode(&grid))]);
    let is_whole =
        array.values(START).count() == 1 && array.values(DROP).count() == board.drops().count();
    match is_whole && Board::all(&grid, level.data()).is_ok() {
        true => Ok(level),
        false => Err(Error::Invalid(
            "a board has one start, a time, a particle or a gold spark, vias in pairs, up to three \
             drops for each capacitor, and one thing in a cell"
                .into(),
        )),
    }
}
