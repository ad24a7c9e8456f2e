//! A learner of your own, on bitgym's rollouts, networks, checkpoints and metrics.
//!
//! ```text
//! cargo run --release --features torch --example own_learner -- runs/a2c
//! ```

use std::path::Path;

use bitgym::agents::learn::{Collector, Learner, Loss, Outputs, Trainer};
use bitgym::agents::{Evaluation, Hooks, IfExists, Network, Result, Run, Settings};

/// Advantage actor-critic: one gradient step on each rollout.
struct A2c;

impl Learner for A2c {
    fn name(&self) -> &str {
        "a2c"
    }

    fn iterate(&mut self, trainer: &mut Trainer<'_>, collector: &mut Collector) -> Result<()> {
        let Settings { gamma, gae_lambda, ent_coef, vf_coef, .. } = *trainer.settings();
        let rollout = collector.collect(trainer, Outputs::probs)?;
        let advantages = rollout.advantages(gamma, gae_lambda);
        let returns = &advantages + &rollout.values;
        let advantages = &advantages / (advantages.std(false) + 1e-8);

        let batch = rollout.batch([&rollout.actions, &advantages, &returns]);
        trainer.backward(&batch, |outputs, [actions, advantages, returns]| {
            let log_probs = outputs.log_probs();
            let chosen = log_probs.gather(1, &actions.unsqueeze(1), false).squeeze_dim(1);
            let value_loss = (&outputs.values - returns).square();
            let entropy = -(outputs.probs() * log_probs).sum_dim_intlist(1, false, None);
            Loss::new(-chosen * advantages + vf_coef * &value_loss - ent_coef * &entropy)
                .log("losses/value_loss", &value_loss)
                .log("losses/entropy", &entropy)
        });
        trainer.optimizer_step()
    }
}

/// Trains for so many steps, and returns the win rate on the test split.
fn train(folder: &Path, steps: u64) -> Result<f64> {
    let game = bitgym::registry().task("Lava-v0")?;
    let mut settings = Settings::default().with_steps(steps);
    (settings.num_envs, settings.num_steps) = (64, 8);
    Run::create(folder, game.clone(), settings, IfExists::Refuse)?.train_with(A2c, Hooks::new())?;

    let test = game.option("split", "test").build()?;
    let summary = Evaluation::new(&test, 1000).run(Network::load(folder)?.policy(&test)?)?;
    Ok(summary.win_rate.unwrap_or_default())
}

fn main() -> anyhow::Result<()> {
    let folder = std::env::args().nth(1).unwrap_or("runs/a2c".into());
    println!("It wins {:.1}% of the test levels.", 100.0 * train(folder.as_ref(), 1_000_000)?);
    Ok(())
}

#[test]
fn it_learns() {
    let win_rate = train(tempfile::tempdir().unwrap().path(), 100_000).unwrap();
    assert!(win_rate > 0.2, "{win_rate}");
}
