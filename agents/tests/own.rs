//! A module and a learner of the user's own.

#![cfg(feature = "torch")]

mod common;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use bitgym_agents::learn::tch::nn::{self, Module as _, ModuleT as _, RNN as _};
use bitgym_agents::learn::tch::{Tensor, kind};
use bitgym_agents::learn::{
    Collector, Learner, LearnerState, Loss, Module, ModuleBuilder, Obs, Outputs, Trainer,
};
use bitgym_agents::{Algo, Beam, Evaluation, Hooks, Network, Result, Run, RunInfo};
use bitgym_gym::{Rng, Spaces};
use common::{game, registry};
use tempfile::tempdir;

const SMALL: &str = "num_envs = 32\nnum_steps = 16\nnum_minibatches = 4\nbatch_size = 128\n\
                     gamma = 0.9\nlearning_rate = 0.01\neval_episodes = 8\noptimizer = 'adam'";

/// Replaces libtorch's random weights, whose generator the tests of a process share.
fn initialise(mut weights: Tensor) {
    let mut rng = Rng::new(weights.numel() as u64);
    let values = Vec::from_iter((0..weights.numel()).map(|_| 0.6 * (rng.unit() - 0.5)));
    let values = Tensor::try_from(values).unwrap().view_as(&weights);
    bitgym_agents::learn::tch::no_grad(|| weights.copy_(&values));
}

fn linear(path: nn::Path<'_>, inputs: usize, outputs: usize) -> nn::Linear {
    let config = nn::LinearConfig { bs_init: Some(nn::Init::Const(0.0)), ..Default::default() };
    let layer = nn::linear(path, inputs as i64, outputs as i64, config);
    initialise(layer.ws.shallow_clone());
    layer
}

fn split(outputs: &Tensor) -> Outputs {
    Outputs::new(outputs.slice(1, 0, -1, 1), outputs.select(1, -1))
}

/// An MLP on the features, with a batch norm, whose statistics are no trainable variables.
struct Mlp(nn::Linear, nn::BatchNorm, nn::Linear);

impl Module for Mlp {
    fn forward(&self, obs: &Obs, train: bool) -> Outputs {
        split(&self.2.forward(&self.1.forward_t(&self.0.forward(&obs.features), train).relu()))
    }
}

fn mlp() -> ModuleBuilder {
    ModuleBuilder::new("mlp", |path, Spaces { layout, actions, .. }| {
        let config = nn::BatchNormConfig { ws_init: nn::Init::Const(1.0), ..Default::default() };
        let norm = nn::batch_norm1d(path / "norm", 32, config);
        Mlp(
            linear(path / "a", layout.features.len(), 32),
            norm,
            linear(path / "b", 32, actions + 1),
        )
    })
}

struct Gru(nn::GRU, nn::Linear);

impl Module for Gru {
    fn forward(&self, obs: &Obs, _: bool) -> Outputs {
        let (mut state, mut states) = (obs.state.as_ref().unwrap().shallow_clone(), Vec::new());
        let envs = state.size()[0];
        for (features, is_first) in
            obs.features.split(envs, 0).iter().zip(obs.is_first.split(envs, 0))
        {
            let before = nn::GRUState(state.masked_fill(&is_first.unsqueeze(1), 0.0).unsqueeze(0));
            state = self.0.step(features, &before).0.squeeze_dim(0);
            states.push(state.shallow_clone());
        }
        split(&self.1.forward(&Tensor::cat(&states, 0))).with_state(state)
    }

    fn state_size(&self) -> usize {
        16
    }
}

fn create(folder: &Path, name: &str, text: &str) -> Run {
    common::create(folder, game(name), &format!("{SMALL}\n{text}"))
}

fn checkpoint(folder: &Path) -> Vec<u8> {
    std::fs::read(folder.join("checkpoint.safetensors")).unwrap()
}

#[test]
fn each_learner_trains_a_module_which_then_plays_and_searches() {
    for algo in [Algo::Ppo, Algo::Dqn, Algo::Imitation, Algo::Afterstate] {
        let (folder, task) = (tempdir().unwrap(), game("latch").build().unwrap());
        let run = create(folder.path(), "latch", &format!("algo = '{algo}'\nsteps = 16000"));
        run.with_module(mlp()).unwrap().train(Hooks::new()).unwrap();
        let policy = mlp().policy(&folder, &task).unwrap();
        assert_eq!(
            Evaluation::new(&task, 50).run(policy.clone()).unwrap().win_rate,
            Some(1.0),
            "{algo}"
        );
        let search = policy.search(Beam::new(2)).unwrap();
        assert_eq!(Evaluation::new(&task, 5).run(search).unwrap().win_rate, Some(1.0), "{algo}");
    }
}

#[test]
fn a_module_with_a_state_remembers() {
    let module = ModuleBuilder::new("gru", |path, Spaces { actions, .. }| {
        Gru(nn::gru(path, 3, 16, Default::default()), linear(path / "head", 16, actions + 1))
    });
    let (folder, task) = (tempdir().unwrap(), game("recall").build().unwrap());
    let run = create(folder.path(), "recall", "steps = 40000");
    run.with_module(module.clone()).unwrap().train(Hooks::new()).unwrap();
    let policy = module.policy(&folder, &task).unwrap();
    assert_eq!(Evaluation::new(&task, 50).run(policy).unwrap().win_rate, Some(1.0));
}

/// It fails if its frozen matrix ever changes.
struct Frozen(Tensor, nn::Linear);

impl Module for Frozen {
    fn forward(&self, obs: &Obs, _: bool) -> Outputs {
        assert!(self.0.equal(&self.0.ones_like()));
        split(&self.1.forward(&obs.features))
    }
}

#[test]
fn muon_leaves_a_frozen_matrix_alone() {
    let module = ModuleBuilder::new("frozen", |path, Spaces { layout, actions, .. }| {
        let head = linear(path / "head", layout.features.len(), actions + 1);
        Frozen(path.ones_no_train("table", &[16, 16]), head)
    });
    let folder = tempdir().unwrap();
    let run = common::create(&folder, game("latch"), "steps = 8192\noptimizer = 'muon'");
    run.with_module(module).unwrap().train(Hooks::new()).unwrap();
}

/// REINFORCE, with a running mean of the returns as its baseline.
struct Reinforce(Tensor);

impl Default for Reinforce {
    fn default() -> Self {
        Self(Tensor::zeros(1, kind::FLOAT_CPU))
    }
}

impl Learner for Reinforce {
    fn name(&self) -> &str {
        "reinforce"
    }

    fn iterate(&mut self, trainer: &mut Trainer<'_>, collector: &mut Collector) -> Result<()> {
        let rollout = collector.collect(trainer, Outputs::probs)?;
        let returns = rollout.advantages(0.9, 1.0) + &rollout.values;
        trainer.backward(
            &rollout.batch([&rollout.actions, &(&returns - &self.0)]),
            |outputs, [actions, gains]| {
                Loss::new(
                    -outputs.log_probs().gather(1, &actions.unsqueeze(1), false).squeeze_dim(1)
                        * gains,
                )
            },
        );
        trainer.optimizer_step()?;
        self.0 = self.0.lerp(&returns.mean(None), 0.5);
        trainer.log_mean("charts/baseline", &self.0);
        Ok(())
    }

    fn save(&self, state: &mut LearnerState<'_>) {
        state.put_tensor("baseline", &self.0);
    }

    fn restore(&mut self, state: &LearnerState<'_>) -> Result<()> {
        state.tensor("baseline", &[1]).map(|baseline| self.0 = baseline)
    }
}

#[test]
fn both_resume_to_the_very_same_weights_and_only_with_what_they_began_with() {
    let [whole, cut] = [(); 2].map(|()| tempdir().unwrap());
    let start = |folder: &Path| create(folder, "latch", "steps = 3072").with_module(mlp()).unwrap();
    start(whole.path()).train_with(Reinforce::default(), Hooks::new()).unwrap();
    let stop = &*Box::leak(Box::new(AtomicBool::new(false)));
    let hooks = Hooks::new()
        .stop_when(stop)
        .on_progress(|now| stop.store(now.steps == 1024, Ordering::Relaxed));
    assert!(start(cut.path()).train_with(Reinforce::default(), hooks).unwrap().stopped);

    let resume = || Run::resume(&cut, &registry()).unwrap();
    let refused = |result: Result<()>, words| {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    };
    refused(resume().train(Hooks::new()).map(drop), "only resumes with the learner `reinforce`");
    let without_module = resume().train_with(Reinforce::default(), Hooks::new());
    refused(without_module.map(drop), "only resumes with the module `mlp`");
    refused(
        resume().with_module(wrong(0)).map(drop),
        "holds the module `mlp`, not the module `wrong`",
    );
    refused(Network::load(&cut).map(drop), "only the program that defines it");

    resume().with_module(mlp()).unwrap().train_with(Reinforce::default(), Hooks::new()).unwrap();
    assert!(checkpoint(cut.path()) == checkpoint(whole.path()));
    let history = RunInfo::load(&cut).unwrap().history;
    assert_eq!(
        (history.learner.as_deref(), history.module.as_deref()),
        (Some("reinforce"), Some("mlp"))
    );
    let metrics = std::fs::read_to_string(cut.path().join("metrics.jsonl")).unwrap();
    assert_eq!(metrics.matches("charts/baseline").count(), 6);
}

struct Wrong(nn::Linear);

impl Module for Wrong {
    fn forward(&self, obs: &Obs, _: bool) -> Outputs {
        split(&self.0.forward(&obs.features))
    }
}

/// A module with so many logits.
fn wrong(logits: usize) -> ModuleBuilder {
    ModuleBuilder::new("wrong", move |path, _| Wrong(linear(path / "a", 5, logits + 1)))
}

#[test]
fn a_module_with_the_wrong_outputs_or_a_setting_that_it_ignores_is_refused_before_anything_is_written()
 {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("run");
    let error = |text, module| {
        create(&folder, "latch", text)
            .with_module(module)
            .unwrap()
            .train(Hooks::new())
            .unwrap_err()
            .to_string()
    };
    let expected =
        "the module `wrong` gives logits of shape [2, 3] for 2 observations, and not [2, 70]";
    assert_eq!(error("", wrong(3)), expected);
    assert!(error("hidden = [8]", mlp()).ends_with("it is for bitgym's own networks"));
    assert!(!folder.exists());
}
