//! What a player is shown: the planes and the features.

use bitgym_gym::{Bearing, Bits, Canvas, Dir, Feature, Grid, Layout, Plane};

use crate::marks::{GUARDS, TARGETS};
use crate::rules::{HEALTH, PROTECTION, RELOAD, State};

/// How much of the castle an observation shows.
pub(crate) trait Sight: Send + Sync + 'static {
    fn layout<const N: usize>(&self, grid: &Grid<N>) -> Layout;

    /// Draws the planes of the layout.
    fn draw<const N: usize>(&self, grid: &Grid<N>, state: &State<N>, canvas: &mut impl Canvas);

    /// The cells of the board that it shows.
    fn shown<const N: usize>(&self, grid: &Grid<N>, state: &State<N>) -> Bits<N>;
}

/// The planes that every [`Sight`] draws, at this grid's size, and the [`features`].
pub(crate) fn layout<const N: usize>(grid: &Grid<N>) -> Layout {
    let bearing = |i| Bearing::Toward(Dir::from_index(i));
    let things = ["player", "wall", "exit", "prisoner"].into_iter();
    let things = things.chain(["key_a", "key_b", "key_c", "key_d"]);
    let things = things.chain(["door_a", "door_b", "door_c", "door_d"]).map(Plane::flag);
    let guards = ["guard_up", "guard_right", "guard_down", "guard_left"].into_iter().enumerate();
    let guards = guards.map(|(i, name)| Plane::flag(name).with_bearing(bearing(i)));
    let planes = things.chain(guards).chain([Plane::flag("guard_target")]);

    let flag = |name| Feature::new(name, 0.0, 1.0);
    let facings = ["facing_up", "facing_right", "facing_down", "facing_left"].into_iter();
    let facings = facings.enumerate().map(|(i, name)| flag(name).with_bearing(bearing(i)));
    let counts =
        [("health", HEALTH), ("reload", RELOAD), ("protection", PROTECTION), ("step_mod_4", 3)];
    let features = (["holds_a", "holds_b", "holds_c", "holds_d"].map(flag).into_iter())
        .chain(facings)
        .chain(counts.map(|(name, high)| Feature::new(name, 0.0, high.into())));
    Layout::new(grid.size(), Vec::from_iter(planes), Vec::from_iter(features))
        .with_player_plane(0)
        .symmetric()
}

/// All are about the player alone, so they say nothing of what is out of sight.
#[inline(always)]
pub(crate) fn features<const N: usize>(state: &State<N>, canvas: &mut impl Canvas) {
    let State { held, facing, health, reload, protection, step, .. } = *state;
    canvas.flag_features(held | 0x10 << facing as u8);
    canvas.features([health.into(), reload.into(), protection.into(), (step % 4) as f32]);
}

/// The whole castle.
pub(crate) struct Whole;

impl Sight for Whole {
    fn layout<const N: usize>(&self, grid: &Grid<N>) -> Layout {
        layout(grid)
    }

    #[inline(always)]
    fn draw<const N: usize>(&self, grid: &Grid<N>, state: &State<N>, canvas: &mut impl Canvas) {
        canvas.flag(grid.bit(state.player.cell()));
        canvas.flag(state.walls);
        let mut planes = canvas.blank(TARGETS + 1, TARGETS + 1);
        state.marks.draw(&mut planes);
        if state.marks.is_partial {
            state.things().indices().for_each(|at| planes.set(state.plane_of(at), at));
        }
        for (number, on_duty) in state.roll() {
            let guard = state.guards[number];
            planes.set_if(on_duty, GUARDS + guard.facing as usize, grid.index(guard.spot.cell()));
            if guard.chase > 0 {
                planes.set_if(on_duty, TARGETS, grid.index(guard.target().cell()));
            }
        }
    }

    fn shown<const N: usize>(&self, grid: &Grid<N>, _: &State<N>) -> Bits<N> {
        grid.all()
    }
}
