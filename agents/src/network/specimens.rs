//! Small random networks and boards, for tests.

use bitgym_gym::{Bearing, Dir, Feature, Layout, Plane, Rng, Size};

use super::inputs::Inputs;
use super::model::Model;
use super::symmetry::{Symmetry, Turn};
use super::ties::Ties;
use super::{About, TowerPlan};
use crate::Settings;

/// The settings of each kind of network whose weights can be tied, and whether its game steers.
pub(crate) const TIED: [(&str, bool); 4] = [
    ("", true),
    ("algo = 'recurrent-ppo'", true),
    ("network = 'flood'", true),
    ("network = 'flood'", false),
];

pub(crate) struct Specimen {
    pub model: Model,
    pub ties: Ties,
    about: About,
}

fn layout(side: usize) -> Layout {
    let guards = Dir::ALL.map(|dir| Plane::flag("guard").with_bearing(Bearing::Toward(dir)));
    let facing = |dir| Feature::new("facing", 0.0, 1.0).with_bearing(Bearing::Toward(dir));
    let planes = [&[Plane::flag("player"), Plane::counter("timer", 4)], &guards[..]].concat();
    Layout::new(Size::new(side, side), planes, Dir::ALL.map(facing)).with_player_plane(0)
}

impl Specimen {
    /// It has five actions. Its first width takes both paths of the sparse layer.
    pub(crate) fn new(text: &str, steers: bool) -> Self {
        let text = format!("{text}\nhidden = [72, 16]\nview_radius = 2\nchannels = 16\nblocks = 2");
        let (settings, layout) = (Settings::from_toml(&text).unwrap(), layout(5));
        let tower = TowerPlan::new(&settings, true, steers);
        let about = About::new(&settings, &layout, 5, tower);
        let (mut model, mut rng) = (Model::plan(&about), Rng::new(1));
        model.parameters = vec![0.0; model.len()];
        for layer in &model.layers {
            let bound = 3.0 / (layer.shape[0] as f32).sqrt();
            let own = &mut model.parameters[layer.weights.start..layer.bias.end];
            own.fill_with(|| bound * (rng.unit() - 0.5));
        }
        let ties = match about.tower.is_some_and(|tower| !tower.can_be_tied()) {
            true => Ties::none(&model),
            false => {
                Ties::symmetric(&model, Symmetry { view: &about.view, layout: &layout, steers })
            }
        };
        ties.spread(&ties.pick(&model.parameters), &mut model.parameters);
        Self { model, ties, about }
    }

    /// Boards of several sizes, each drawn from a seed and turned.
    pub(crate) fn inputs(&self, boards: impl IntoIterator<Item = (u64, Turn)>) -> Inputs {
        let mut inputs = Inputs::default();
        for (seed, turn) in boards {
            let (mut rng, side) = (Rng::new(seed), 3 + seed as usize % 4);
            let (mut planes, mut features) = (vec![0; 6 * side * side], [0.0; 4]);
            for plane in [0, 1, 1, 1, 1, 1, 2, 3, 3, 5] {
                let [x, y] = turn.cell([rng.below(side), rng.below(side)], side);
                let turned = if plane < 2 { plane } else { 2 + turn.direction(plane - 2) };
                let value = if plane == 1 { rng.range(1..=4) } else { 1 };
                planes[(turned * side + y) * side + x] = value as u8;
            }
            features[turn.direction(rng.below(4))] = 1.0;
            let encoder = self.about.view.encoder(&layout(side), self.about.tower.is_some());
            encoder.unwrap().push(Some((&planes, &features)), &mut inputs);
        }
        inputs
    }

    /// So many boards as they are.
    pub(crate) fn boards(&self, count: u64) -> Inputs {
        self.inputs((0..count).map(|seed| (seed, Turn::all()[0])))
    }
}
