//! The observation's planes and features.

use std::hint::select_unpredictable;

use bitgym_gym::{Bearing, Bits, Canvas, Dir, Feature, Layout, Plane, Size, SparsePlanes};

use crate::board::{MAX_CAPACITORS, MAX_SECONDS, MAX_VIAS, STAGES, SparkKind, TICKS_PER_SECOND};
use crate::heat::{BREAKING_HEAT, BROKEN_TICKS};
use crate::others::{HUNTER_MOVE_TICKS, MOVE_TICKS};
use crate::run::{LIVES, State};
use crate::state::{
    BoardState, CHAIN_WINDOW, CHARGE_PER_TICK, FAST, FULL_CHARGE, MAX_CHAIN, SAFE_TICKS, TELEPORTS,
};

pub(crate) fn layout(size: Size) -> Layout {
    let bearings = Dir::ALL.map(Bearing::Toward);
    let facing = |names: [&'static str; 4]| {
        names.into_iter().zip(bearings).map(|(name, way)| Plane::flag(name).with_bearing(way))
    };
    let mut planes = vec![
        Plane::flag("player"),
        Plane::flag("wall"),
        Plane::flag("slash").with_bearing(Bearing::Slash),
        Plane::flag("backslash").with_bearing(Bearing::Backslash),
        Plane::flag("particle"),
    ];
    planes.extend(facing(["diode_up", "diode_right", "diode_down", "diode_left"]));
    planes.push(Plane::counter("via", MAX_VIAS as u8));
    planes.extend(["capacitor", "drop"].map(|name| Plane::counter(name, MAX_CAPACITORS as u8)));
    planes.extend(facing(["drone_up", "drone_right", "drone_down", "drone_left"]));
    planes.push(Plane::flag("hunter"));
    planes.extend(facing(["arc_up", "arc_right", "arc_down", "arc_left"]));
    planes.extend(facing(["gold_up", "gold_right", "gold_down", "gold_left"]));
    planes.push(Plane::counter("heat", BREAKING_HEAT));
    planes.push(Plane::counter("broken", BROKEN_TICKS as u8));
    planes.push(Plane::flag("safe"));

    let flag = |name| Feature::new(name, 0.0, 1.0);
    let headings = ["heading_up", "heading_right", "heading_down", "heading_left"].map(flag);
    let mut features =
        Vec::from_iter(headings.into_iter().zip(bearings).map(|(f, way)| f.with_bearing(way)));
    // The phase is the slant of the next new switch, so a symmetry transforms it like a slant.
    features.push(flag("phase_0").with_bearing(Bearing::Slash));
    features.push(flag("phase_1").with_bearing(Bearing::Backslash));
    features.extend(["bonus", "caught"].map(flag));
    let counts = [
        ("clock", MAX_SECONDS as u16 * TICKS_PER_SECOND),
        ("chain", MAX_CHAIN.into()),
        ("window", CHAIN_WINDOW),
        ("speed", FAST.into()),
        ("charge", FULL_CHARGE / CHARGE_PER_TICK),
        ("teleports", TELEPORTS.into()),
        ("safe_ticks", SAFE_TICKS),
        ("lives", LIVES.into()),
        ("stage", STAGES as u16),
        ("drone_due", MOVE_TICKS),
        ("hunter_due", HUNTER_MOVE_TICKS),
    ];
    features.extend(counts.map(|(name, high)| Feature::new(name, 0.0, high.into())));
    Layout::new(size, planes, features).with_player_plane(0).with_wall_plane(1).symmetric()
}

/// The plane of the drones that head up, after which come those of all other sparks.
pub(crate) const FIRST_SPARK_PLANE: usize = 12;

/// A spark's plane, from [`FIRST_SPARK_PLANE`]. A hunter has one, and the other kinds one for each heading.
#[inline(always)]
pub(crate) fn spark_plane(kind: u32, heading: u32) -> u32 {
    let is_hunter = kind == SparkKind::Hunter as u32;
    (0x9540u32.unbounded_shr(4 * kind) & 0xf) + select_unpredictable(is_hunter, 0, heading)
}

/// Draws the planes after the player's. The player's `heading`, `phase` and `elapsed` take the place of
/// the state's own, and `sparks` fills in the planes of the other sparks.
#[inline(always)]
pub(crate) fn draw_board<const N: usize>(
    State { play, circuit, .. }: &State<N>,
    (heading, phase, elapsed): (Dir, bool, u16),
    out: &mut impl Canvas,
    sparks: impl FnOnce(SparsePlanes<'_>),
) {
    let ([slashes, backslashes], [up, right, down, left]) =
        (play.slants(circuit, phase), circuit.diodes);
    let flags = [circuit.walls, slashes, backslashes, play.particles, up, right, down, left];
    out.flags(flags.len(), |i| flags[i]);
    // Most planes are empty on most boards, and adjacent empty planes are cleared in one fill.
    // `before` and `after` count such planes around the 13 of the sparks, as bytes and as bits.
    let (is_plain, has_arc) =
        ((circuit.vias | play.capacitors).is_empty(), circuit.has(SparkKind::Arc));
    if !is_plain {
        let [a, b, c, d, e] = circuit.tags;
        numbered(circuit.vias, [a, b, c, d], out);
        numbered(play.capacitors, [a, b, c, d, e], out);
        numbered(play.drops, [a, b, c, d, e], out);
    }
    let before = if is_plain { (3, 4 + 5 + 5) } else { (0, 0) };
    let after = if has_arc { (0, 0) } else { (2, 2 + 8) };
    let blank = out.blank(before.0 + 13 + after.0, before.1 + 13 + after.1);
    sparks(blank.after(before.0, before.1));
    if has_arc {
        out.counter_bits(play.breaks.heat);
        out.counter_bits(timers(play, elapsed));
    }
    out.flag(circuit.safe.0[heading as usize]);
}

#[inline(always)]
pub(crate) fn draw<const N: usize>(state: &State<N>, out: &mut impl Canvas) {
    let State { play, circuit, .. } = state;
    out.flag(Bits::<N>::single(play.player.index()));
    draw_board(
        state,
        (play.player.heading, play.phase, play.elapsed),
        out,
        #[inline(always)]
        |mut planes| {
            for number in circuit.numbers() {
                let (kind, pose) = (circuit.kinds[number], play.sparks[number]);
                planes.set(spark_plane(kind as u32, pose.heading as u32) as usize, pose.index());
            }
        },
    );

    let flags = [u8::from(circuit.settings.bonus) << 6, u8::from(play.caught) << 7];
    out.flag_features(
        1 << play.player.heading as u8 | 0x10 << u8::from(play.phase) | flags[0] | flags[1],
    );
    out.features([
        (circuit.ticks - play.elapsed).into(),
        play.chain.into(),
        play.window.into(),
        play.speed.into(),
        f32::from(play.charge) / f32::from(CHARGE_PER_TICK),
        play.teleports.into(),
        play.safe_ticks.into(),
        state.lives.into(),
        circuit.settings.stage.into(),
        (MOVE_TICKS - play.elapsed % MOVE_TICKS).into(),
        (HUNTER_MOVE_TICKS - play.elapsed % HUNTER_MOVE_TICKS).into(),
    ]);
}

/// Draws a counter plane with the tag of each of `cells`.
#[inline(always)]
fn numbered<const N: usize, const K: usize>(
    cells: Bits<N>,
    mut tags: [Bits<N>; K],
    out: &mut impl Canvas,
) {
    for tag in &mut tags {
        *tag &= cells;
    }
    out.counter_bits(tags);
}

/// The ticks until each broken switch mends, bit-sliced.
#[inline(always)]
fn timers<const N: usize>(play: &BoardState<N>, elapsed: u16) -> [Bits<N>; 8] {
    let mut timers = [Bits::EMPTY; 8];
    for &(at, mends) in play.breaks.outages() {
        for (bit, timer) in timers.iter_mut().enumerate() {
            *timer |= Bits::single(at.into()).when((mends - elapsed) >> bit & 1 != 0);
        }
    }
    timers
}
