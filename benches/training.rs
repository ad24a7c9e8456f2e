//! The parts of a PPO iteration on one thread, through the CPU kernels and through libtorch.
//!
//! Throughput is in observations, or for the optimizer in steps.

mod common;

use std::time::Instant;

use bitgym::agents::learn::{Collector, Learner, Loss, Outputs, Trainer};
use bitgym::agents::{Hooks, IfExists, Result, Run, Settings};
use criterion::Throughput;

/// A learner that times what it can ask of the trainer.
struct Timer(String);

impl Learner for Timer {
    fn name(&self) -> &str {
        "timer"
    }

    fn iterate(&mut self, trainer: &mut Trainer<'_>, collector: &mut Collector) -> Result<()> {
        let rollout = collector.collect(trainer, Outputs::probs)?;
        let (obs, batch) = (rollout.obs(), rollout.batch([&rollout.actions]));
        let update = |trainer: &mut Trainer<'_>, batch| {
            trainer.backward(batch, |outputs, [actions]| {
                let log_probs = outputs.log_probs().gather(1, &actions.unsqueeze(1), false);
                Loss::new(outputs.values.square() - log_probs.squeeze_dim(1))
            });
        };
        let mut criterion = common::criterion();
        let mut group = criterion.benchmark_group(format!("training/{}", self.0));
        group.throughput(Throughput::Elements(rollout.actions.numel() as u64));
        group.bench_function("inference", |bench| bench.iter(|| trainer.forward(&obs)));
        group.bench_function("update", |bench| bench.iter(|| update(trainer, &batch)));

        let one = trainer.minibatches(&batch).remove(0);
        group.throughput(Throughput::Elements(1)).bench_function("optimizer", |bench| {
            bench.iter_custom(|count| {
                let step = |_| {
                    update(trainer, &one);
                    let began = Instant::now();
                    trainer.optimizer_step().unwrap();
                    began.elapsed()
                };
                (0..count).map(step).sum()
            });
        });
        Ok(())
    }
}

fn main() {
    for (game, network) in
        [("lava", "mlp"), ("lava", "flood"), ("lava", "resnet"), ("blast", "placement")]
    {
        for (kernels, name) in [("true", "kernels"), ("false", "libtorch")] {
            let pairs = [
                ("network", network),
                ("kernels", kernels),
                ("threads", "1"),
                ("num_envs", "64"),
                ("num_steps", "8"),
                ("num_minibatches", "512"),
                ("steps", "512"),
                ("eval_episodes", "0"),
                // So many steps on one batch would otherwise ruin the weights.
                ("learning_rate", "1e-9"),
            ];
            let pairs = pairs.map(|(name, value)| (name.into(), value.into()));
            let (game, folder) =
                (bitgym::registry().task(game).unwrap(), tempfile::tempdir().unwrap());
            let task = game.clone().build().unwrap();
            let settings = Settings::from_file_and_overrides(&task, None, &pairs, None).unwrap();
            let run = Run::create(&folder, game, settings, IfExists::Refuse).unwrap();
            run.train_with(Timer(format!("{network}/{name}")), Hooks::new()).unwrap();
        }
    }
}
