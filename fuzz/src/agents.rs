//! Checkpoints, settings and options.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use bitgym_agents::{Algo, Network, Settings};
use bitgym_gym::{Policy, Task, VecOptions, text};
use bitgym_suite::registry;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use xxhash_rust::xxh3::Xxh3;

use crate::common::{GAMES, accepted};

/// The smallest network that plays a game of the registry.
const CHECKPOINT: &[u8] = include_bytes!("../../agents/pretrained/Blast-v0.safetensors");

static TASK: LazyLock<Task> = LazyLock::new(|| registry().task("blast").unwrap().build().unwrap());

/// The input is a checkpoint's JSON header. The safetensors container around it is kept valid.
pub(crate) fn checkpoint(input: &[u8]) -> bool {
    let (Ok(header), mut hash) = (str::from_utf8(input), Xxh3::new()) else { return false };
    let mut tensors = BTreeMap::from_iter(SafeTensors::deserialize(CHECKPOINT).unwrap().tensors());
    tensors.remove("checksum");
    hash.update(input);
    for (name, tensor) in &tensors {
        hash.update(name.as_bytes());
        hash.update(tensor.data());
    }
    let sum = hash.digest().to_le_bytes();
    tensors.insert("checksum".into(), TensorView::new(Dtype::U8, vec![8], &sum).unwrap());
    let metadata = Some(HashMap::from([("bitgym".into(), header.into())]));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, safetensors::serialize(tensors, metadata).unwrap()).unwrap();

    let policy = accepted(Network::load(&file).and_then(|network| network.policy(&TASK)));
    let batch = TASK.vec_env(VecOptions::new(1)).unwrap();
    policy.is_some_and(|mut policy| accepted(policy.act(batch.as_ref(), &mut [0])).is_some())
}

pub(crate) fn checkpoint_seeds() -> Vec<Vec<u8>> {
    let (_, index) = SafeTensors::read_metadata(CHECKPOINT).unwrap();
    vec![index.metadata().as_ref().unwrap()["bitgym"].clone().into()]
}

/// The input is a settings file. Its first line is also tried as a `--set` and as an `-o`.
pub(crate) fn settings(input: &[u8]) -> bool {
    let Some(text) = accepted(text::decode(input)) else { return false };
    let mut is_option = false;
    if let Some((name, value)) = text.lines().next().and_then(|line| line.split_once('=')) {
        accepted(Settings::from_file_and_overrides(
            &TASK,
            None,
            &[(name.into(), value.into())],
            None,
        ));
        for game in &*GAMES {
            is_option |= accepted(game.clone().option(name, value).check_options()).is_some();
        }
    }
    let Some(settings) = accepted(Settings::from_toml(&text)) else { return is_option };
    accepted(Settings::from_toml(&settings.to_toml())).is_some()
}

pub(crate) fn settings_seeds() -> Vec<Vec<u8>> {
    let files = Algo::ALL.iter().map(|&algo| Settings::of(algo).to_toml().into_bytes());
    let lines = ["hidden = [8, 16.0]", "steps = 1e7", "size=9x9", "shard=1/3", "step_cost=0.5"];
    files.chain(lines.map(Vec::from)).collect()
}
