//! Lava's scene. Entities differ in shape as well as in colour, for colour-blind players.

use bitgym_gym::scene::Shape::{Disc, Line, Polygon, Rect};
use bitgym_gym::scene::{Color, Look, Scene, Shape};
use bitgym_gym::{Bits, Cell, Grid};

use crate::board::Puzzle;
use crate::rules::State;

const NIGHT: Color = Color::rgb(0x14161f);
const TILE: Color = Color::rgb(0x222634);
const STONE: Color = Color::rgb(0x6b7389);
const MORTAR: Color = Color::rgb(0x4a5166);
const FIRE: Color = Color::rgb(0xe2481a);
const EMBER: Color = Color::rgb(0xffb03a);
const DEEP: Color = Color::rgb(0x1f6fd0);
const FOAM: Color = Color::rgb(0x9fd8ff);
const WOOD: Color = Color::rgb(0xc08a4a);
const GRAIN: Color = Color::rgb(0x6e4720);
const VIOLET: Color = Color::rgb(0xe08bff);
const MINT: Color = Color::rgb(0x4be3a4);
const MOSS: Color = Color::rgb(0x3c8f72);
const SKIN: Color = Color::rgb(0xffe066);
const WHITE: Color = Color::rgb(0xffffff);
const TEAL: Color = Color::rgb(0x145c63);

const FULL: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

pub(crate) static FLOOR: Look =
    Look::new("floor", ". ", MORTAR, &[Rect([0.03, 0.03, 0.94, 0.94], 0.08, TILE)]).paper(TILE);

pub(crate) static WALL: Look = Look::new(
    "wall",
    "##",
    STONE,
    &[
        Rect(FULL, 0.0, MORTAR),
        Rect([0.03, 0.03, 0.94, 0.44], 0.05, STONE),
        Rect([0.03, 0.53, 0.44, 0.44], 0.05, STONE),
        Rect([0.53, 0.53, 0.44, 0.44], 0.05, STONE),
    ],
)
.paper(STONE);

/// Four loose stones, so that a fluid inside shows through.
pub(crate) static CRACKED: Look = Look::new(
    "cracked_wall",
    "%%",
    Color::rgb(0xaab2c8),
    &[
        Polygon(&[[0.0, 0.0], [0.48, 0.0], [0.34, 0.24], [0.42, 0.42], [0.0, 0.36]], STONE),
        Polygon(&[[0.64, 0.0], [1.0, 0.0], [1.0, 0.5], [0.58, 0.42], [0.5, 0.24]], STONE),
        Polygon(&[[0.0, 0.52], [0.42, 0.58], [0.52, 0.78], [0.38, 1.0], [0.0, 1.0]], STONE),
        Polygon(&[[0.6, 0.58], [1.0, 0.66], [1.0, 1.0], [0.55, 1.0], [0.68, 0.78]], STONE),
    ],
);

const fn lava(name: &'static str, shapes: &'static [Shape]) -> Look {
    Look::new(name, "^^", EMBER, shapes).emoji("🔥").paper(FIRE)
}

/// Two patterns alternate, so that a lake of lava does not look tiled.
pub(crate) static LAVA: [Look; 2] = [
    lava(
        "lava",
        &[
            Rect(FULL, 0.0, FIRE),
            Polygon(&[[0.2, 0.62], [0.3, 0.3], [0.38, 0.44], [0.48, 0.18], [0.62, 0.62]], EMBER),
        ],
    ),
    lava(
        "lava_bubbling",
        &[
            Rect(FULL, 0.0, FIRE),
            Polygon(&[[0.46, 0.84], [0.58, 0.5], [0.66, 0.66], [0.74, 0.56], [0.82, 0.84]], EMBER),
            Disc([0.3, 0.3], 0.06, EMBER),
        ],
    ),
];

pub(crate) static WATER: Look = Look::new(
    "water",
    "~~",
    FOAM,
    &[
        Rect(FULL, 0.0, DEEP),
        Line(&[[0.12, 0.34], [0.27, 0.26], [0.42, 0.34], [0.57, 0.26]], 0.05, FOAM),
        Line(&[[0.43, 0.76], [0.58, 0.68], [0.73, 0.76], [0.88, 0.68]], 0.05, FOAM),
    ],
)
.paper(DEEP);

const fn target(color: Color) -> [Shape; 4] {
    const CENTRE: [f32; 2] = [0.5, 0.5];
    [
        Disc(CENTRE, 0.46, color),
        Disc(CENTRE, 0.36, NIGHT),
        Disc(CENTRE, 0.25, color),
        Disc(CENTRE, 0.13, NIGHT),
    ]
}

pub(crate) static GOAL: Look = Look::new("goal", "()", MINT, &target(MINT)).emoji("🏁");
/// A goal while orbs remain.
static SHUT_GOAL: Look = Look::new("shut_goal", "()", MOSS, &barred(target(MOSS))).emoji("🔒");

/// Adds a bar across a goal, so that colour is not the only sign that it is shut.
const fn barred([a, b, c, d]: [Shape; 4]) -> [Shape; 5] {
    [a, b, c, d, Rect([0.06, 0.43, 0.88, 0.14], 0.05, WHITE)]
}

pub(crate) static ORB: Look = Look::new(
    "orb",
    "<>",
    VIOLET,
    &[
        Polygon(&[[0.5, 0.14], [0.82, 0.5], [0.5, 0.86], [0.18, 0.5]], NIGHT),
        Polygon(&[[0.5, 0.21], [0.755, 0.5], [0.5, 0.79], [0.245, 0.5]], VIOLET),
        Polygon(&[[0.5, 0.29], [0.5, 0.5], [0.32, 0.5]], WHITE),
    ],
)
.emoji("💎");

const CRATE: [Shape; 4] = [
    Rect([0.07, 0.07, 0.86, 0.86], 0.08, GRAIN),
    Rect([0.14, 0.14, 0.72, 0.72], 0.03, WOOD),
    Line(&[[0.17, 0.17], [0.83, 0.83]], 0.07, GRAIN),
    Line(&[[0.83, 0.17], [0.17, 0.83]], 0.07, GRAIN),
];

pub(crate) static BOX: Look = Look::new("box", "[]", WOOD, &CRATE).emoji("📦");

/// Marks on a box or a door that hides something.
static HIDDEN_ORB: Look = Look::new(
    "hidden_orb",
    "[*",
    VIOLET,
    &[Disc([0.82, 0.18], 0.17, NIGHT), Disc([0.82, 0.18], 0.12, VIOLET)],
);

static HIDDEN_GOAL: Look = Look::new(
    "hidden_goal",
    "[)",
    MINT,
    &[Disc([0.18, 0.18], 0.17, MINT), Disc([0.18, 0.18], 0.08, NIGHT)],
);

/// An entity inside a fluid. Its two characters show both, for terminals without colour.
const fn in_fluid(name: &'static str, plain: &'static str, dry: &Look) -> Look {
    Look::new(name, plain, dry.ink, dry.shapes)
}

static IN_LAVA: [Look; 4] = [
    in_fluid("cracked_wall_in_lava", "%^", &CRACKED),
    in_fluid("goal_in_lava", "^)", &GOAL),
    in_fluid("shut_goal_in_lava", "^)", &SHUT_GOAL),
    in_fluid("orb_in_lava", "^*", &ORB),
];

static IN_WATER: [Look; 4] = [
    in_fluid("cracked_wall_in_water", "%~", &CRACKED),
    in_fluid("goal_in_water", "~)", &GOAL),
    in_fluid("shut_goal_in_water", "~)", &SHUT_GOAL),
    in_fluid("orb_in_water", "~*", &ORB),
];

pub(crate) static DOOR: Look = Look::new(
    "door",
    "==",
    WHITE,
    &[Rect([0.02, 0.02, 0.96, 0.96], 0.14, FOAM), Rect([0.08, 0.08, 0.84, 0.84], 0.1, TEAL)],
)
.paper(TEAL);

const fn face(skin: Color, mouth: Shape) -> [Shape; 5] {
    let (left, right) = (Disc([0.38, 0.42], 0.055, NIGHT), Disc([0.62, 0.42], 0.055, NIGHT));
    [Disc([0.5, 0.5], 0.41, NIGHT), Disc([0.5, 0.5], 0.36, skin), left, right, mouth]
}

const SMILE: Shape = Line(&[[0.35, 0.6], [0.44, 0.68], [0.56, 0.68], [0.65, 0.6]], 0.055, NIGHT);
const FROWN: Shape = Line(&[[0.35, 0.69], [0.44, 0.61], [0.56, 0.61], [0.65, 0.69]], 0.055, NIGHT);
const GRIN: Shape = Polygon(&[[0.32, 0.57], [0.68, 0.57], [0.6, 0.73], [0.4, 0.73]], NIGHT);
const GASP: Shape = Disc([0.5, 0.66], 0.08, NIGHT);

pub(crate) static PLAYER: Look = Look::new("player", ":)", SKIN, &face(SKIN, SMILE)).emoji("🙂");
static SWIMMING: Look = Look::new("player_in_water", ":o", SKIN, &face(SKIN, GASP)).emoji("😮");
static BURNED: Look = Look::new("player_in_lava", "X(", WHITE, &face(WHITE, FROWN)).emoji("🥵");
static WINNER: Look = Look::new("player_won", ":D", MINT, &face(MINT, GRIN)).emoji("🥳");
static BEATEN: Look = Look::new("player_lost", ":(", SKIN, &face(SKIN, FROWN)).emoji("😵");

pub(crate) fn draw<const N: usize>(grid: &Grid<N>, puzzle: &Puzzle<N>, state: &State<N>) -> Scene {
    let (board, now) = (&state.board, state.as_puzzle(puzzle.size));
    let inside = grid.rectangle(Cell::new(0, 0), puzzle.size);
    let cells = |bits: Bits<N>| grid.cells(bits & inside);
    let player = match state.loss() {
        _ if board.player.meets(board.lava) => &BURNED,
        Some(_) => &BEATEN,
        None if board.wins_at(board.player) => &WINNER,
        None if board.player.meets(board.water) => &SWIMMING,
        None => &PLAYER,
    };

    let odd = puzzle.size.cells().filter(|cell| (cell.x + cell.y) % 2 == 1);
    let odd = odd.fold(Bits::EMPTY, |all, cell| all | grid.bit(cell));

    let mut scene = Scene::new(puzzle.size, NIGHT);
    for (look, bits) in [
        (&FLOOR, inside - board.walls),
        (&LAVA[0], board.lava - odd),
        (&LAVA[1], board.lava & odd),
        (&WATER, board.water),
        (&WALL, board.walls),
    ] {
        scene.add(look, cells(bits));
    }
    let shut = if board.orbs.any() { board.goals } else { Bits::EMPTY };
    let entities = [
        (&CRACKED, board.cracked),
        (&GOAL, board.goals - shut),
        (&SHUT_GOAL, shut),
        (&ORB, board.orbs),
    ];
    for (i, (dry, bits)) in entities.into_iter().enumerate() {
        scene.add(dry, cells(bits - board.lava - board.water));
        scene.add(&IN_LAVA[i], cells(bits & board.lava));
        scene.add(&IN_WATER[i], cells(bits & board.water));
    }
    scene.add(&BOX, cells(board.boxes));
    for door in board.doors.indices() {
        scene.add_labelled(&DOOR, grid.cell(door), now.timer(door));
    }
    for (look, hidden) in [(&HIDDEN_GOAL, board.goals), (&HIDDEN_ORB, board.orbs)] {
        scene.add(look, cells(hidden & board.boxes));
        // The countdown stays on top, since a terminal shows only the front sprite of a cell.
        for door in (hidden & board.doors).indices() {
            scene.add_labelled(look, grid.cell(door), now.timer(door));
        }
    }
    scene.add(player, cells(board.player));
    let orbs = puzzle.board.orbs.count();
    if orbs > 0 {
        let collected = orbs.saturating_sub(board.orbs.count());
        scene.readouts.push(("orbs", format!("{collected}/{orbs}")));
    }
    scene.focus = cells(board.player).next();
    scene.message = state.loss().map(|loss| loss.explain().to_owned());
    scene
}
