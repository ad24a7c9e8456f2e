//! Trains a `tch` module of your own with one of bitgym's learners.
//!
//! ```text
//! cargo run --release --features torch --example own_module -- runs/convnet
//! ```

use std::path::Path;

use bitgym::Spaces;
use bitgym::agents::learn::tch::nn::{self, Module as _};
use bitgym::agents::learn::{Module, ModuleBuilder, Obs, Outputs};
use bitgym::agents::{Algo, Evaluation, Hooks, IfExists, Result, Run, Settings};

const CHANNELS: i64 = 32;

/// Three dilated convolutions, which see seven cells far, and a linear layer on the player's cell.
struct ConvNet {
    tower: nn::Sequential,
    head: nn::Linear,
    player_plane: i64,
}

impl ConvNet {
    fn new(path: &nn::Path<'_>, Spaces { layout, actions, .. }: &Spaces) -> Self {
        let (mut tower, mut inputs) = (nn::seq(), layout.planes.len() as i64);
        for dilation in [1, 2, 4] {
            let config = nn::ConvConfig { padding: dilation, dilation, ..Default::default() };
            let conv = nn::conv2d(path / format!("conv{dilation}"), inputs, CHANNELS, 3, config);
            (tower, inputs) = (tower.add(conv).add_fn(|x| x.relu()), CHANNELS);
        }
        let head = nn::linear(path / "head", CHANNELS, *actions as i64 + 1, Default::default());
        Self { tower, head, player_plane: layout.player_plane.unwrap_or(0) as i64 }
    }
}

impl Module for ConvNet {
    fn forward(&self, obs: &Obs, _train: bool) -> Outputs {
        let cells = self.tower.forward(&obs.planes.clamp_max(1.0));
        let at_player = cells * obs.planes.narrow(1, self.player_plane, 1);
        let outputs = self.head.forward(&at_player.flatten(2, 3).sum_dim_intlist(2, false, None));
        Outputs::new(outputs.slice(1, 0, -1, 1), outputs.select(1, -1))
    }
}

/// Trains for so many steps, and returns the win rate on the test split.
fn train(folder: &Path, steps: u64) -> Result<f64> {
    let game = bitgym::registry().task("Lava-v0")?;
    let module = ModuleBuilder::new("convnet", ConvNet::new);
    // Any learner takes the module. Imitation is the one that needs the fewest steps.
    let settings = Settings::of(Algo::Imitation).with_steps(steps);
    let run = Run::create(folder, game.clone(), settings, IfExists::Refuse)?;
    run.with_module(module.clone())?.train(Hooks::new())?;

    let test = game.option("split", "test").build()?;
    let summary = Evaluation::new(&test, 1000).run(module.policy(folder, &test)?)?;
    Ok(summary.win_rate.unwrap_or_default())
}

fn main() -> anyhow::Result<()> {
    let folder = std::env::args().nth(1).unwrap_or("runs/convnet".into());
    println!("It wins {:.1}% of the test levels.", 100.0 * train(folder.as_ref(), 300_000)?);
    Ok(())
}

/// Random play wins 2%.
#[test]
fn it_learns() {
    let win_rate = train(tempfile::tempdir().unwrap().path(), 50_000).unwrap();
    assert!(win_rate > 0.06, "{win_rate}");
}
