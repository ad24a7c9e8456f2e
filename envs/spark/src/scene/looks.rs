//! The parts of a circuit board. Each kind of spark has a shape of its own, so colour is never
//! the only sign.

use bitgym_gym::facing_looks;
use bitgym_gym::scene::Shape::{Disc, Line, Polygon, Rect};
use bitgym_gym::scene::{Color, Look, POINTERS, Shape};

pub(super) const BENCH: Color = Color::rgb(0x06110e);
const RESIN: Color = Color::rgb(0x0d2b24);
const TRACK: Color = Color::rgb(0x174538);
const DOT: Color = Color::rgb(0x2c6b57);
const CHIP: Color = Color::rgb(0x59626b);
const SOLDER: Color = Color::rgb(0xe4ecf2);
const COPPER: Color = Color::rgb(0xe0925a);
const GLOW: Color = Color::rgb(0xfff06a);
const CHARGE: Color = Color::rgb(0x86a8ff);
const PLASMA: Color = Color::rgb(0x4de8ff);
const EMBER: Color = Color::rgb(0xff6a3d);
const VENOM: Color = Color::rgb(0xff5fc8);
const VIOLET: Color = Color::rgb(0xc39bff);
const BULLION: Color = Color::rgb(0xffc533);
const WHITE: Color = Color::rgb(0xffffff);

const CENTRE: [f32; 2] = [0.5, 0.5];

pub(crate) static TRACE: Look = Look::new(
    "trace",
    ". ",
    DOT,
    &[
        Rect([0.0, 0.0, 1.0, 1.0], 0.0, RESIN),
        Rect([0.0, 0.47, 1.0, 0.06], 0.0, TRACK),
        Rect([0.47, 0.0, 0.06, 1.0], 0.0, TRACK),
    ],
)
.paper(RESIN);

pub(crate) static WALL: Look = Look::new(
    "wall",
    "##",
    CHIP,
    &[Rect([0.0, 0.0, 1.0, 1.0], 0.0, BENCH), Rect([0.04, 0.04, 0.92, 0.92], 0.1, CHIP)],
)
.paper(CHIP);

pub(crate) static START: Look =
    Look::new("start", "S ", DOT, &[Rect([0.3, 0.3, 0.4, 0.4], 0.06, DOT)]);

pub(crate) static PARTICLE: Look = Look::new(
    "particle",
    "()",
    GLOW,
    &[Disc(CENTRE, 0.34, GLOW.alpha(50)), Disc(CENTRE, 0.2, GLOW), Disc([0.45, 0.45], 0.07, WHITE)],
);

const fn blade(slant: usize, color: Color) -> [Shape; 2] {
    let ends: &[[[f32; 2]; 2]; 2] = &[[[0.18, 0.82], [0.82, 0.18]], [[0.18, 0.18], [0.82, 0.82]]];
    [Disc(CENTRE, 0.2, BENCH), Line(&ends[slant], 0.13, color)]
}

/// A broken switch has lost its middle.
const fn stubs(tips: &'static [[[f32; 2]; 2]; 2]) -> [Shape; 2] {
    [Line(&tips[0], 0.11, EMBER), Line(&tips[1], 0.11, EMBER)]
}

/// The switches by slant, and then by heat. Dots show the heat, as well as the colour.
pub(crate) static SWITCHES: [[Look; 4]; 2] = [
    [
        Look::new("slash", "//", SOLDER, &blade(0, SOLDER)),
        Look::new("slash_warm", "/'", COPPER, &heated(0, COPPER, 0.0)),
        Look::new("slash_hot", "/\"", EMBER, &heated(0, EMBER, 0.09)),
        Look::new(
            "slash_broken",
            ",'",
            EMBER,
            &stubs(&[[[0.16, 0.84], [0.28, 0.72]], [[0.72, 0.28], [0.84, 0.16]]]),
        ),
    ],
    [
        Look::new("backslash", "\\\\", SOLDER, &blade(1, SOLDER)),
        Look::new("backslash_warm", "\\'", COPPER, &heated(1, COPPER, 0.0)),
        Look::new("backslash_hot", "\\\"", EMBER, &heated(1, EMBER, 0.09)),
        Look::new(
            "backslash_broken",
            "`.",
            EMBER,
            &stubs(&[[[0.16, 0.16], [0.28, 0.28]], [[0.72, 0.72], [0.84, 0.84]]]),
        ),
    ],
];

/// A switch with a dot for each degree of heat. `second` is the radius of the second dot.
const fn heated(slant: usize, color: Color, second: f32) -> [Shape; 4] {
    let [pad, blade] = blade(slant, color);
    [pad, blade, Disc([0.5, 0.13], 0.09, color), Disc([0.5, 0.87], second, color)]
}

static ARROWS: [[[f32; 2]; 3]; 4] = [
    [[0.5, 0.16], [0.82, 0.78], [0.18, 0.78]],
    [[0.84, 0.5], [0.22, 0.82], [0.22, 0.18]],
    [[0.5, 0.84], [0.18, 0.22], [0.82, 0.22]],
    [[0.16, 0.5], [0.78, 0.18], [0.78, 0.82]],
];

const fn diode(dir: usize) -> [Shape; 2] {
    let bars = [
        [0.18, 0.1, 0.64, 0.1],
        [0.8, 0.18, 0.1, 0.64],
        [0.18, 0.8, 0.64, 0.1],
        [0.1, 0.18, 0.1, 0.64],
    ];
    [Polygon(&ARROWS[dir], COPPER), Rect(bars[dir], 0.03, COPPER)]
}

pub(crate) static DIODES: [Look; 4] = [
    Look::new("diode_up", "^^", COPPER, &diode(0)),
    Look::new("diode_right", ">>", COPPER, &diode(1)),
    Look::new("diode_down", "vv", COPPER, &diode(2)),
    Look::new("diode_left", "<<", COPPER, &diode(3)),
];

pub(crate) static VIA: Look =
    Look::new("via", "1 ", WHITE, &[Disc(CENTRE, 0.44, COPPER), Disc(CENTRE, 0.34, BENCH)])
        .paper(Color::rgb(0x7a4a26));

pub(crate) static CAPACITOR: Look = Look::new(
    "capacitor",
    "][",
    CHARGE,
    &[
        Rect([0.08, 0.45, 0.84, 0.1], 0.0, CHARGE),
        Rect([0.42, 0.3, 0.16, 0.4], 0.0, RESIN),
        Rect([0.28, 0.14, 0.14, 0.72], 0.04, CHARGE),
        Rect([0.58, 0.14, 0.14, 0.72], 0.04, CHARGE),
    ],
);

pub(crate) static DROP: Look =
    Look::new("drop", "+ ", CHARGE, &[Disc(CENTRE, 0.17, CHARGE), Disc(CENTRE, 0.11, RESIN)]);

const fn spark(dir: usize, color: Color) -> [Shape; 4] {
    let halo = Disc(CENTRE, 0.5, color.alpha(70));
    [halo, Polygon(&POINTERS[dir], color), Disc(CENTRE, 0.3, color), Disc(CENTRE, 0.17, WHITE)]
}

/// Only the outline of a spark.
const fn ghost(dir: usize, color: Color) -> [Shape; 3] {
    [Polygon(&POINTERS[dir], color), Disc(CENTRE, 0.3, color), Disc(CENTRE, 0.23, RESIN)]
}

const fn drone(dir: usize, color: Color) -> [Shape; 3] {
    let eye = Rect([0.38, 0.38, 0.24, 0.24], 0.03, BENCH);
    [Polygon(&POINTERS[dir], color), Rect([0.22, 0.22, 0.56, 0.56], 0.06, color), eye]
}

const fn arc(dir: usize, color: Color) -> [Shape; 3] {
    let bolt = &[[0.6, 0.26], [0.38, 0.5], [0.62, 0.5], [0.4, 0.74]];
    [Polygon(&POINTERS[dir], color), Disc(CENTRE, 0.35, color), Line(bolt, 0.09, BENCH)]
}

const fn gold(dir: usize, color: Color) -> [Shape; 3] {
    let star = &[
        [0.5, 0.2],
        [0.58, 0.42],
        [0.8, 0.5],
        [0.58, 0.58],
        [0.5, 0.8],
        [0.42, 0.58],
        [0.2, 0.5],
        [0.42, 0.42],
    ];
    [Polygon(&POINTERS[dir], color), Disc(CENTRE, 0.34, color), Polygon(star, WHITE)]
}

pub(crate) static PLAYER: [Look; 4] = facing_looks!("player", "@", spark, PLASMA);
pub(crate) static INVISIBLE: [Look; 4] = facing_looks!("player_safe", "*", ghost, WHITE);
pub(crate) static DRONES: [Look; 4] = facing_looks!("drone", "D", drone, EMBER);
pub(crate) static ARCS: [Look; 4] = facing_looks!("arc", "A", arc, VIOLET);
pub(crate) static GOLD: [Look; 4] = facing_looks!("gold", "$", gold, BULLION);

pub(crate) static HUNTER: Look = Look::new(
    "hunter",
    "HH",
    VENOM,
    &[
        Polygon(&[[0.5, 0.02], [0.98, 0.5], [0.5, 0.98], [0.02, 0.5]], VENOM),
        Disc(CENTRE, 0.2, WHITE),
        Disc(CENTRE, 0.1, BENCH),
    ],
)
.emoji("👾");

pub(crate) static BURNT: Look = Look::new(
    "player_lost",
    "XX",
    WHITE,
    &[
        Disc(CENTRE, 0.46, EMBER),
        Line(&[[0.3, 0.3], [0.7, 0.7]], 0.13, WHITE),
        Line(&[[0.7, 0.3], [0.3, 0.7]], 0.13, WHITE),
    ],
)
.emoji("💥");
