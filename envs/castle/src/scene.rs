//! Castle's scene. Keys and doors show their letters, so colour is never the only sign.

use bitgym_gym::scene::Shape::{Disc, Line, Polygon, Rect};
use bitgym_gym::scene::{Color, Look, POINTERS, Scene, Shape};
use bitgym_gym::{Bits, Cell, Dir, Grid, Status, facing_looks};

use crate::board::{LETTERS, door_name, key_name};
use crate::lines::PackedCell;
use crate::rules::{Effect, LoadedLevel, PROTECTION, State};

/// The duration of a step in human play, in seconds.
const PACE: f32 = 0.125;

const NIGHT: Color = Color::rgb(0x0e1017);
const FLAGSTONE: Color = Color::rgb(0x2b2a33);
const JOINT: Color = Color::rgb(0x55525f);
const STONE: Color = Color::rgb(0x8b8478);
const MORTAR: Color = Color::rgb(0x5c564e);
const IRON: Color = Color::rgb(0xc3cad6);
const LAMP: Color = Color::rgb(0xffd75e);
const ALARM: Color = Color::rgb(0xff5a47);
const LIVERY: Color = Color::rgb(0xd9822b);
const CLOAK: Color = Color::rgb(0x58c4ff);
const SKIN: Color = Color::rgb(0xffe0bd);
const DAWN: Color = Color::rgb(0x62e6a8);
const WHITE: Color = Color::rgb(0xffffff);
const METALS: [Color; LETTERS] =
    [Color::rgb(0xf2c14e), Color::rgb(0x7fb2ff), Color::rgb(0xf08ad2), Color::rgb(0x8fe3d4)];

const FULL: [f32; 4] = [0.0, 0.0, 1.0, 1.0];
const MIDDLE: [f32; 2] = [0.5, 0.5];

pub(crate) static FLOOR: Look =
    Look::new("floor", ". ", JOINT, &[Rect([0.02, 0.02, 0.96, 0.96], 0.06, FLAGSTONE)])
        .paper(FLAGSTONE);

pub(crate) static WALL: Look = Look::new(
    "wall",
    "##",
    STONE,
    &[
        Rect(FULL, 0.0, MORTAR),
        Rect([0.02, 0.04, 0.62, 0.42], 0.06, STONE),
        Rect([0.7, 0.04, 0.28, 0.42], 0.06, STONE),
        Rect([0.02, 0.54, 0.28, 0.42], 0.06, STONE),
        Rect([0.36, 0.54, 0.62, 0.42], 0.06, STONE),
    ],
)
.paper(STONE);

/// The cells that `view=R` hides. Fog is translucent in a picture, and opaque in a terminal.
static FOG: Look = Look::new("fog", "  ", NIGHT, &[Rect(FULL, 0.0, NIGHT.alpha(205))]).paper(NIGHT);

static ENTRANCE: Look = Look::new(
    "entrance",
    "==",
    JOINT,
    &[
        Rect([0.16, 0.2, 0.68, 0.14], 0.03, JOINT),
        Rect([0.16, 0.43, 0.68, 0.14], 0.03, JOINT),
        Rect([0.16, 0.66, 0.68, 0.14], 0.03, JOINT),
    ],
);

const fn arch(light: Color) -> [Shape; 4] {
    [
        Rect(FULL, 0.0, MORTAR),
        Rect([0.06, 0.04, 0.88, 0.92], 0.3, DAWN),
        Rect([0.16, 0.14, 0.68, 0.6], 0.3, light),
        Rect([0.16, 0.45, 0.68, 0.55], 0.0, light),
    ]
}

const fn barred([a, b, c, d]: [Shape; 4]) -> [Shape; 7] {
    let across = Rect([0.16, 0.54, 0.68, 0.08], 0.0, IRON);
    [
        a,
        b,
        c,
        d,
        Rect([0.34, 0.16, 0.08, 0.84], 0.0, IRON),
        Rect([0.58, 0.16, 0.08, 0.84], 0.0, IRON),
        across,
    ]
}

pub(crate) static EXIT: Look = Look::new("exit", "()", NIGHT, &arch(WHITE)).emoji("🚪").paper(DAWN);
static LOCKED_EXIT: Look =
    Look::new("locked_exit", "XX", DAWN, &barred(arch(NIGHT))).emoji("🔒").paper(NIGHT);

pub(crate) static PRISONER: Look = Look::new(
    "prisoner",
    "P ",
    WHITE,
    &[
        Rect([0.24, 0.46, 0.52, 0.46], 0.14, WHITE),
        Rect([0.24, 0.6, 0.52, 0.07], 0.0, NIGHT),
        Rect([0.24, 0.75, 0.52, 0.07], 0.0, NIGHT),
        Disc([0.5, 0.28], 0.2, SKIN),
        Line(&[[0.22, 0.54], [0.1, 0.26]], 0.09, SKIN),
        Line(&[[0.78, 0.54], [0.9, 0.26]], 0.09, SKIN),
    ],
)
.emoji("🙋");

/// The letter goes in the key's bow.
const fn key(metal: Color) -> [Shape; 4] {
    let (shaft, teeth) = (&[[0.7, 0.7], [0.93, 0.93]], &[[0.86, 0.86], [0.96, 0.72]]);
    [
        Line(shaft, 0.12, metal),
        Line(teeth, 0.08, metal),
        Disc(MIDDLE, 0.42, metal),
        Disc(MIDDLE, 0.33, NIGHT),
    ]
}

pub(crate) static KEYS: [Look; LETTERS] = [
    Look::new("key_a", "a ", METALS[0], &key(METALS[0])),
    Look::new("key_b", "b ", METALS[1], &key(METALS[1])),
    Look::new("key_c", "c ", METALS[2], &key(METALS[2])),
    Look::new("key_d", "d ", METALS[3], &key(METALS[3])),
];

const fn door(metal: Color) -> [Shape; 2] {
    [Rect(FULL, 0.0, NIGHT), Rect([0.05, 0.05, 0.9, 0.9], 0.1, metal)]
}

pub(crate) static DOORS: [Look; LETTERS] = [
    Look::new("door_a", "A ", NIGHT, &door(METALS[0])).paper(METALS[0]),
    Look::new("door_b", "B ", NIGHT, &door(METALS[1])).paper(METALS[1]),
    Look::new("door_c", "C ", NIGHT, &door(METALS[2])).paper(METALS[2]),
    Look::new("door_d", "D ", NIGHT, &door(METALS[3])).paper(METALS[3]),
];

/// A cell that a guard sees: first on patrol, then on a chase.
static SIGHTS: [Look; 2] = [
    Look::new("sight", "::", LAMP, &[Rect(FULL, 0.0, LAMP.alpha(52))]).paper(Color::rgb(0x5f5630)),
    Look::new("chase", "!!", ALARM, &[Rect(FULL, 0.0, ALARM.alpha(84))])
        .paper(Color::rgb(0x6e3434)),
];

/// A vertical shot, then a horizontal one.
static SHOTS: [Look; 2] = [
    Look::new("shot_upright", "| ", WHITE, &[Rect([0.46, 0.0, 0.08, 1.0], 0.0, WHITE)]),
    Look::new("shot_level", "--", WHITE, &[Rect([0.0, 0.46, 1.0, 0.08], 0.0, WHITE)]),
];

/// Seen from above. A guard is square and the player round, and both point where they face.
const fn guard(dir: usize, color: Color) -> [Shape; 4] {
    let body = Rect([0.19, 0.19, 0.62, 0.62], 0.1, color);
    [Polygon(&POINTERS[dir], color), body, Disc(MIDDLE, 0.21, NIGHT), Disc(MIDDLE, 0.16, IRON)]
}

/// A guard on a chase has an exclamation mark, so that its colour is not all that tells.
const fn chaser(dir: usize, color: Color) -> [Shape; 4] {
    let [pointer, body, ..] = guard(dir, color);
    [pointer, body, Line(&[[0.5, 0.3], [0.5, 0.52]], 0.13, WHITE), Disc([0.5, 0.69], 0.07, WHITE)]
}

const fn raider(dir: usize, color: Color) -> [Shape; 4] {
    let head = [Disc(MIDDLE, 0.21, NIGHT), Disc(MIDDLE, 0.17, SKIN)];
    [Polygon(&POINTERS[dir], WHITE), Disc(MIDDLE, 0.35, color), head[0], head[1]]
}

pub(crate) static GUARDS: [[Look; 4]; 2] = [
    facing_looks!("guard", "G", guard, LIVERY),
    facing_looks!("guard_chasing", "G", chaser, ALARM),
];
pub(crate) static PLAYER: [[Look; 4]; 2] = [
    facing_looks!("player", "@", raider, CLOAK),
    facing_looks!("player_protected", "*", raider, WHITE),
];

static FALLEN: Look = Look::new(
    "player_lost",
    "X(",
    ALARM,
    &[
        Disc(MIDDLE, 0.38, WHITE),
        Line(&[[0.34, 0.34], [0.66, 0.66]], 0.1, NIGHT),
        Line(&[[0.66, 0.34], [0.34, 0.66]], 0.1, NIGHT),
    ],
)
.emoji("😵");

/// The cells that lie up to `length` ahead.
fn ray(from: PackedCell, dir: Dir, length: u8) -> impl Iterator<Item = Cell> {
    (1..=length).map(move |steps| from.ahead(dir, steps).cell())
}

pub(crate) fn draw<const N: usize>(
    grid: &Grid<N>,
    LoadedLevel { start, size }: &LoadedLevel<N>,
    state: &State<N>,
    shown: Bits<N>,
) -> Scene {
    let inside = grid.rectangle(Cell::new(0, 0), *size);
    let floor = inside - state.walls;
    // Only the walls that face a room are drawn, which gives the castle its outline.
    let wide = floor | grid.shift(floor, Dir::Left) | grid.shift(floor, Dir::Right);
    let near = wide | grid.shift(wide, Dir::Up) | grid.shift(wide, Dir::Down);

    let mut scene = Scene::new(*size, NIGHT);
    scene.add(&FLOOR, grid.cells(floor));
    scene.add(&WALL, grid.cells(near & (inside - floor)));
    scene.add(&ENTRANCE, [start.player.cell()]);
    scene.add(if state.prisoners.any() { &LOCKED_EXIT } else { &EXIT }, [state.exit.cell()]);
    for guard in state.guards() {
        let look = &SIGHTS[usize::from(guard.chase > 0)];
        scene.add(look, ray(guard.pos, guard.facing, state.sight(guard)));
    }
    if let Effect::Shot(length) = state.effect {
        scene.add(&SHOTS[state.facing as usize % 2], ray(state.player, state.facing, length));
    }
    scene.add(&PRISONER, grid.cells(state.prisoners));
    for index in (state.keys | state.doors).indices() {
        let (cell, letter) = (grid.cell(index), state.letter(index));
        match state.keys.has(index) {
            true => scene.add_labelled(&KEYS[letter], cell, key_name(letter)),
            false => scene.add_labelled(&DOORS[letter], cell, door_name(letter)),
        }
    }
    for guard in state.guards() {
        scene.add(&GUARDS[usize::from(guard.chase > 0)][guard.facing as usize], [guard.pos.cell()]);
    }
    // A player who has been hit flashes.
    let flashes = state.protection > 0 && (PROTECTION - state.protection) % 4 < 2;
    let player = &PLAYER[usize::from(flashes)][state.facing as usize];
    scene.add(if state.status() == Status::Lost { &FALLEN } else { player }, [state.player.cell()]);
    scene.add(&FOG, grid.cells(inside - shown));

    let held: String = (0..LETTERS).filter(|&letter| state.holds(letter)).map(key_name).collect();
    let (prisoners, left) = (start.prisoners.count(), state.prisoners.count());
    scene.readouts = vec![
        ("health", state.health.to_string()),
        ("keys", if held.is_empty() { "-".into() } else { held }),
        ("freed", format!("{}/{prisoners}", prisoners - left)),
        ("score", (state.points + state.guard_points).to_string()),
    ];
    (scene.focus, scene.pace) = (Some(state.player.cell()), Some(PACE));
    scene.message = state.message(grid);
    scene
}
