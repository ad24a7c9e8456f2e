//! The shapes and bounds of observations and actions.

use ndarray::{ArrayView2, ArrayView4};
use serde::Serialize;

use crate::{Dir, Error, Options, Result, Size};

/// The direction that a plane or a feature stands for, in a [symmetric](Layout::symmetric) game. A
/// network uses it to permute them when it rotates the board. Those that rotate into one another
/// must be adjacent in the layout, in the order of these variants and of [`Dir::ALL`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bearing {
    /// One of the four directions, as for a plane of the guards that face up.
    Toward(Dir),
    /// Along the diagonal `/`. A quarter turn or a mirror swaps it with `Backslash`.
    Slash,
    /// Along the diagonal `\`.
    Backslash,
}

/// One named plane of an observation. Its cells hold 0 to `high`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Plane {
    /// What the plane shows.
    pub name: &'static str,
    /// The largest value that a cell can hold.
    pub high: u8,
    /// Which way the things on it point, if they do.
    pub bearing: Option<Bearing>,
}

impl Plane {
    /// A plane that is 1 where a thing is.
    pub const fn flag(name: &'static str) -> Self {
        Self::counter(name, 1)
    }

    /// A plane that holds a number from 0 to `high` in each cell.
    pub const fn counter(name: &'static str, high: u8) -> Self {
        Self { name, high, bearing: None }
    }

    /// Says which way the things on it point.
    pub const fn with_bearing(self, bearing: Bearing) -> Self {
        Self { bearing: Some(bearing), ..self }
    }

    /// How many bit planes it takes under `obs=packed`.
    pub const fn bits(self) -> usize {
        (u8::BITS - self.high.leading_zeros()) as usize
    }
}

/// One named scalar of an observation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Feature {
    /// What the number means.
    pub name: &'static str,
    /// Its least value.
    pub low: f32,
    /// Its greatest value.
    pub high: f32,
    /// Which way it points, if it does.
    pub bearing: Option<Bearing>,
}

impl Feature {
    /// A feature that lies from `low` to `high`.
    pub const fn new(name: &'static str, low: f32, high: f32) -> Self {
        Self { name, low, high, bearing: None }
    }

    /// Says which way it points.
    pub const fn with_bearing(self, bearing: Bearing) -> Self {
        Self { bearing: Some(bearing), ..self }
    }
}

/// What a game shows a player, in the order in which [`Game::observe`](crate::Game::observe)
/// draws it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Layout {
    /// The size of every plane.
    pub size: Size,
    /// The planes.
    pub planes: Vec<Plane>,
    /// The scalar features.
    pub features: Vec<Feature>,
    /// The plane whose one cell is the player, if any. A network can centre its view there.
    pub player_plane: Option<usize>,
    /// The plane of the cells that are as solid as the board's edge, if any. A network can skip them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_plane: Option<usize>,
    /// The planes that each show a piece to be placed. See [`with_pieces`](Self::with_pieces).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub piece_planes: Vec<usize>,
    /// Whether the game is the same on a rotated or mirrored board. Planes and features with a
    /// [`Bearing`] rotate with it, and actions as [`ActionSymmetry`](crate::ActionSymmetry) says.
    /// The rules may prefer a direction only to break ties.
    pub symmetric: bool,
}

impl Layout {
    /// Planes of `size`, and features.
    pub fn new(
        size: Size,
        planes: impl Into<Vec<Plane>>,
        features: impl Into<Vec<Feature>>,
    ) -> Self {
        Self {
            size,
            planes: planes.into(),
            features: features.into(),
            player_plane: None,
            wall_plane: None,
            piece_planes: Vec::new(),
            symmetric: false,
        }
    }

    /// Says that the game is [`symmetric`](Self::symmetric).
    pub fn symmetric(self) -> Self {
        Self { symmetric: true, ..self }
    }

    /// Says which plane shows the player.
    pub fn with_player_plane(self, plane: usize) -> Self {
        Self { player_plane: Some(plane), ..self }
    }

    /// Says which plane shows the walls. They must act as the board's edge does, and what the other
    /// planes show in their cells must not matter.
    pub fn with_wall_plane(self, plane: usize) -> Self {
        Self { wall_plane: Some(plane), ..self }
    }

    /// Says which planes each show a piece, drawn in the top left corner. Action `k × area + cell`
    /// must place the `k`-th piece with that corner on the cell, and any other actions follow. A
    /// network can then score a placement by the cells that it covers.
    pub fn with_pieces(self, planes: impl IntoIterator<Item = usize>) -> Self {
        Self { piece_planes: planes.into_iter().collect(), ..self }
    }
}

/// The form in which observations are handed out: the option `obs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ObsKind {
    /// A byte a cell: planes `[C, H, W]` and features `[F]`.
    Planes,
    /// A bit a cell: planes `[B, 1, ceil(H × W / 8)]` and features `[F]`.
    ///
    /// Each plane becomes [`Plane::bits`] bit planes, least significant first. In a bit plane,
    /// cell `i = y × W + x` is bit `i % 8` of byte `i / 8`, and the spare bits are 0.
    Packed,
    /// One vector: no planes, and features `[C × H × W + F]`, the planes' cells first.
    Flat,
    /// A picture of the game's scene in place of the planes, `[8H, 8W, 3]`, and no features. A game
    /// that has features shows them in eight more rows of pixels.
    Rgb,
}

/// The observation and action spaces of a [`Task`](crate::Task), for one environment.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spaces {
    /// The content of an observation of the whole board.
    pub layout: Layout,
    /// Its form.
    pub obs: ObsKind,
    /// The option `crop`: an observation shows only the cells so far from the player.
    pub crop: Option<usize>,
    /// The option `unit_scale`: the `f32` part of an observation is on a log scale of about 1.
    pub unit_scale: bool,
    /// The cells that an observation shows, whose sides are `W` and `H` in its shape.
    pub size: Size,
    /// The number of actions, which count from 0.
    pub actions: usize,
}

/// With `unit_scale`, a bound beyond this counts as this, since such values are seldom reached.
const WIDEST_BOUND: f32 = 1e4;

/// `scale × log2(1 + |value|)` with the value's sign. The logarithm is the float's own exponent,
/// linear between powers of two, so it is fast and the same on every machine.
#[inline(always)]
pub(crate) fn unit_scaled(value: f32, scale: f32) -> f32 {
    let steps = (1.0 + value.abs()).to_bits() as i32 - 1f32.to_bits() as i32;
    (steps as f32 * f32::EPSILON * scale).copysign(value)
}

impl Spaces {
    /// The side of a cell under `obs=rgb`, in pixels.
    pub const TILE: usize = 8;

    pub(crate) fn new(layout: Layout, options: &Options, actions: usize) -> Result<Self> {
        let obs = match options.get("obs") {
            Some("packed") => ObsKind::Packed,
            Some("flat") => ObsKind::Flat,
            Some("rgb") => ObsKind::Rgb,
            _ => ObsKind::Planes,
        };
        let (crop, unit_scale) = (options.parse("crop"), options.parse("unit_scale") == Some(true));
        if crop.is_some() && layout.player_plane.is_none() {
            return Err(Error::Invalid(
                "`crop` needs a player to centre on, and this game has none".into(),
            ));
        }
        let size = crop.map_or(layout.size, |radius| Size::new(2 * radius + 1, 2 * radius + 1));
        Ok(Self { layout, obs, crop, unit_scale, size, actions })
    }

    /// The shape of the `u8` part of one observation.
    pub fn planes_shape(&self) -> [usize; 3] {
        let (size, Layout { planes, features, .. }) = (self.size, &self.layout);
        match self.obs {
            ObsKind::Planes => [planes.len(), size.height, size.width],
            ObsKind::Packed => [planes.iter().map(|p| p.bits()).sum(), 1, size.area().div_ceil(8)],
            ObsKind::Flat => [0; 3],
            ObsKind::Rgb => {
                let rows = size.height + usize::from(!features.is_empty());
                [rows * Self::TILE, size.width * Self::TILE, 3]
            }
        }
    }

    /// The length of the `f32` part of one observation.
    pub fn features_len(&self) -> usize {
        let Layout { planes, features, .. } = &self.layout;
        match self.obs {
            ObsKind::Planes | ObsKind::Packed => features.len(),
            ObsKind::Flat => planes.len() * self.size.area() + features.len(),
            ObsKind::Rgb => 0,
        }
    }

    /// The least and the greatest value of each number in the `f32` part.
    pub fn feature_bounds(&self) -> Vec<[f32; 2]> {
        let mut bounds = Vec::from_iter(self.unscaled_bounds());
        for (bounds, scale) in bounds.iter_mut().zip(self.feature_scales()) {
            *bounds = bounds.map(|bound| unit_scaled(bound, scale));
        }
        bounds
    }

    fn unscaled_bounds(&self) -> impl Iterator<Item = [f32; 2]> {
        let cells = if self.obs == ObsKind::Flat { self.size.area() } else { 0 };
        let planes = self.layout.planes.iter();
        let cells = planes.flat_map(move |it| std::iter::repeat_n([0.0, it.high.into()], cells));
        cells
            .chain(self.layout.features.iter().map(|it| [it.low, it.high]))
            .take(self.features_len())
    }

    /// With `unit_scale`, the scale for [`unit_scaled`] of each number in the `f32` part.
    pub(crate) fn feature_scales(&self) -> Vec<f32> {
        let scale = |[low, high]: [f32; 2]| {
            unit_scaled(low.abs().max(high.abs()).clamp(1.0, WIDEST_BOUND), 1.0).recip()
        };
        self.unscaled_bounds().filter(|_| self.unit_scale).map(scale).collect()
    }

    /// The bytes that a step writes for each environment: the observation, the mask, the reward
    /// and the three flags.
    pub fn bytes_per_step(&self) -> usize {
        self.planes_len() + 4 * self.features_len() + self.actions + 4 + 3
    }

    pub(crate) fn planes_len(&self) -> usize {
        self.planes_shape().iter().product()
    }
}

/// The observations of a batch, in standard layout. The first axis is the slot.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Observations<'a> {
    /// `[N, C, H, W]`, or as [`ObsKind`] says.
    pub planes: ArrayView4<'a, u8>,
    /// `[N, F]`.
    pub features: ArrayView2<'a, f32>,
}

impl Observations<'_> {
    /// Refuses slices that would not hold exactly these observations.
    pub(crate) fn check_room(&self, planes: &[u8], features: &[f32]) -> crate::Result<()> {
        for (what, got, expected) in [
            ("bytes of planes", planes.len(), self.planes.len()),
            ("features", features.len(), self.features.len()),
        ] {
            if got != expected {
                let cause = format!("the observations have {expected} {what}, not {got}");
                return Err(crate::Error::Invalid(cause));
            }
        }
        Ok(())
    }
}
