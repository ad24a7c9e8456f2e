//! Resuming runs whose files were changed at random and given a valid checksum. It needs libtorch,
//! so it is no target of `fuzz`. `BITGYM_FUZZ_SECONDS` has it go on for that long.

#![cfg(feature = "torch")]

mod common;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::time::Instant;

use bitgym_agents::{Error, Hooks, Result, Run};
use bitgym_gym::Rng;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

fn pick<T: Clone>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.below(all.len())].clone()
}

/// Changes something at any depth.
fn mutate(value: &mut Value, rng: &mut Rng) {
    let mut parts = match value {
        Value::Object(fields) => Vec::from_iter(fields.values_mut()),
        Value::Array(items) => Vec::from_iter(items),
        _ => Vec::new(),
    };
    if !parts.is_empty() && rng.below(8) > 0 {
        return mutate(parts.swap_remove(rng.below(parts.len())), rng);
    }
    let odd = json!([0, 1, 3, 255, u32::MAX, u64::MAX, -1, 0.5, 1e300, "", "1", [], null, true]);
    *value = pick(rng, odd.as_array().unwrap());
}

/// Edits an archive's header and its tensor of encoded bytes, if any, and fixes the checksum.
fn forge(file: &[u8], edit: &mut dyn FnMut(&mut Value, &mut [u8])) -> Vec<u8> {
    let (_, index) = SafeTensors::read_metadata(file).unwrap();
    let mut header = serde_json::from_str(&index.metadata().as_ref().unwrap()["bitgym"]).unwrap();
    let mut tensors = BTreeMap::from_iter(SafeTensors::deserialize(file).unwrap().tensors());
    let own = ["buffer", "replay_buffer", "episodes", "levels"]
        .into_iter()
        .find(|&name| tensors.contains_key(name));
    let mut bytes = own.map_or(Vec::new(), |name| tensors[name].data().into());
    edit(&mut header, &mut bytes);
    let edited = TensorView::new(Dtype::U8, vec![bytes.len()], &bytes).unwrap();
    tensors.extend(own.map(|name| (name.into(), edited)));

    let mut hash = Xxh3::new();
    tensors.remove("checksum");
    hash.update(header.to_string().as_bytes());
    for (name, tensor) in &tensors {
        hash.update(name.as_bytes());
        hash.update(tensor.data());
    }
    let sum = hash.digest().to_le_bytes();
    tensors.insert("checksum".into(), TensorView::new(Dtype::U8, vec![8], &sum).unwrap());
    safetensors::serialize(tensors, Some(HashMap::from([("bitgym".into(), header.to_string())])))
        .unwrap()
}

/// Resumes a stored run, with the file `target` forged.
fn resume(run: &str, target: &str, mut edit: impl FnMut(&mut Value, &mut [u8])) -> Result<()> {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(run);
    let copy = tempfile::tempdir().unwrap();
    for path in fs::read_dir(fixture).unwrap().map(|file| file.unwrap().path()) {
        let (file, is_target) = (fs::read(&path).unwrap(), path.file_stem().unwrap() == target);
        let file = if is_target { forge(&file, &mut edit) } else { file };
        fs::write(copy.path().join(path.file_name().unwrap()), file).unwrap();
    }
    let run = Run::resume(&copy, &common::registry())?;
    let longer = run.settings().clone().with_steps(run.steps().saturating_add(128));
    run.with_settings(longer)?.train(Hooks::new()).map(drop)
}

fn is_accepted(case: u64) -> bool {
    let rng = &mut Rng::new(case);
    let run = pick(
        rng,
        &["v1/recurrent-ppo", "v1/dqn", "v1/imitation", "v1/afterstate", "v2/ppo", "v2/dqn"],
    );
    let target =
        if run == "v1/imitation" && rng.below(3) == 0 { "demonstrations" } else { "resume" };
    let edit = |header: &mut Value, bytes: &mut [u8]| match bytes.is_empty() || rng.below(3) == 0 {
        true => mutate(header, rng),
        false => bytes[rng.below(bytes.len())] ^= pick(rng, &[1, 2, 4, 0x20, 0x7f, 0x80, 0xff]),
    };
    resume(run, target, edit).is_ok()
}

#[test]
fn counts_that_would_overflow_are_refused() {
    for place in ["/adam_updates", "/target_steps", "/curriculum/episodes", "/curriculum/wins"] {
        let edit = |header: &mut Value, _: &mut [u8]| {
            *header.pointer_mut(place).unwrap() = u64::MAX.into()
        };
        assert!(matches!(resume("v1/dqn", "resume", edit), Err(Error::Damaged { .. })), "{place}");
    }
}

#[test]
fn a_forged_run_is_refused_or_goes_on() {
    let seconds = std::env::var("BITGYM_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let (start, mut outcomes, mut panics) = (Instant::now(), [0; 2], Vec::new());
    for case in (0..).take_while(|&case| case < 200 || start.elapsed().as_secs() < seconds) {
        match std::panic::catch_unwind(|| is_accepted(case)) {
            Ok(is_accepted) => outcomes[usize::from(is_accepted)] += 1,
            Err(_) => panics.push(case),
        }
    }
    println!("refused and accepted: {outcomes:?}");
    assert!(panics.is_empty() && !outcomes.contains(&0), "these cases panic: {panics:?}");
}
