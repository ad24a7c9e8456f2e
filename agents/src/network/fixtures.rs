//! Small random networks and boards, for tests.

use bitgym_gym::{Bearing, Dir, Feature, Layout, Plane, Rng, Size};

use super::metadata::Metadata;
use super::model::Model;
use super::sharing::WeightSharing;
use super::sparse::SparseBatch;
use super::symmetry::Symmetry;
use super::tower::TowerSpec;
use super::transform::Transform;
use crate::Settings;

/// The settings of each kind of network that can share weights, and whether its first four actions
/// are directions.
pub(crate) const SYMMETRIC: [(&str, bool); 4] = [
    ("", true),
    ("algo = 'recurrent-ppo'", true),
    ("network = 'flood'", true),
    ("network = 'flood'", false),
];

pub(crate) struct Fixture {
    pub model: Model,
    pub sharing: WeightSharing,
    metadata: Metadata,
}

fn layout(side: usize) -> Layout {
    let guards = Dir::ALL.map(|dir| Plane::flag("guard").with_bearing(Bearing::Toward(dir)));
    let facing = |dir| Feature::new("facing", 0.0, 1.0).with_bearing(Bearing::Toward(dir));
    let planes = [&[Plane::flag("player"), Plane::counter("timer", 4)], &guards[..]].concat();
    Layout::new(Size::new(side, side), planes, Dir::ALL.map(facing)).with_player_plane(0)
}

impl Fixture {
    /// It has five actions. The width of 72 covers both the blocked and the plain sparse loop.
    pub(crate) fn new(text: &str, directional: bool) -> Self {
        let text = format!("{text}\nhidden = [72, 16]\nview_radius = 2\nchannels = 16\nblocks = 2");
        let (settings, layout) = (Settings::from_toml(&text).unwrap(), layout(5));
        let tower = TowerSpec::new(&settings, true, directional);
        let metadata = Metadata::new(&settings, &layout, 5, tower);
        let (mut model, mut rng) = (Model::plan(&metadata), Rng::new(1));
        model.parameters = vec![0.0; model.len()];
        for layer in &model.layers {
            let bound = 3.0 / (layer.shape[0] as f32).sqrt();
            let own = &mut model.parameters[layer.weights.start..layer.bias.end];
            own.fill_with(|| bound * (rng.unit() - 0.5));
        }
        let sharing = match metadata.tower.is_some_and(|tower| !tower.can_share_weights()) {
            true => WeightSharing::none(&model),
            false => WeightSharing::symmetric(
                &model,
                Symmetry { view: &metadata.view, layout: &layout, directional },
            ),
        };
        sharing.scatter(&sharing.gather(&model.parameters), &mut model.parameters);
        Self { model, sharing, metadata }
    }

    /// Boards of several sizes, each drawn from a seed and transformed.
    pub(crate) fn inputs(&self, boards: impl IntoIterator<Item = (u64, Transform)>) -> SparseBatch {
        let mut inputs = SparseBatch::default();
        for (seed, transform) in boards {
            let (mut rng, side) = (Rng::new(seed), 3 + seed as usize % 4);
            let (mut planes, mut features) = (vec![0; 6 * side * side], [0.0; 4]);
            for plane in [0, 1, 1, 1, 1, 1, 2, 3, 3, 5] {
                let [x, y] = transform.cell([rng.below(side), rng.below(side)], side);
                let turned = if plane < 2 { plane } else { 2 + transform.direction(plane - 2) };
                let value = if plane == 1 { rng.range(1..=4) } else { 1 };
                planes[(turned * side + y) * side + x] = value as u8;
            }
            features[transform.direction(rng.below(4))] = 1.0;
            let encoder = self.metadata.view.encoder(&layout(side), self.metadata.tower.is_some());
            encoder.unwrap().push(Some((&planes, &features)), &mut inputs);
        }
        inputs
    }

    /// So many boards, untransformed.
    pub(crate) fn boards(&self, count: u64) -> SparseBatch {
        self.inputs((0..count).map(|seed| (seed, Transform::all()[0])))
    }
}
