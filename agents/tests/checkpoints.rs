//! Opening checkpoints, good and bad, without libtorch.

mod common;

use std::fs;

use bitgym_agents::{Error, Evaluation, Network};
use bitgym_gym::{Policy, VecOptions};
use common::{game, undeclared_registry, walk, walk_in};

/// Format version 1, trained on Walk with sides 3 and 4. Every later version must open it.
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1.safetensors");

fn load(bytes: &[u8]) -> Result<Network, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Network::load(&file)
}

#[test]
fn version_1_opens_and_plays_at_par() {
    let network = Network::load(FIXTURE).unwrap();
    assert_eq!((network.env_id(), network.steps()), ("Walk-v0", 50_016));
    assert!(network.options().any(|option| option == ("size", "4x4")));
    for task in [walk(&[4]), walk(&[3])] {
        let summary = Evaluation::new(&task, 200).run(network.policy(&task).unwrap()).unwrap();
        assert_eq!((summary.win_rate, summary.mean_excess), (Some(1.0), Some(0.0)));
    }
}

#[test]
fn a_checkpoint_plays_a_game_that_declares_no_action_symmetry() {
    let task = walk_in(&undeclared_registry(), &[4]);
    let policy = Network::load(FIXTURE).unwrap().policy(&task).unwrap();
    assert_eq!(Evaluation::new(&task, 50).run(policy).unwrap().mean_excess, Some(0.0));
}

#[test]
fn any_changed_or_missing_byte_is_noticed() {
    let good = fs::read(FIXTURE).unwrap();
    for place in (0..good.len()).step_by(41) {
        let mut changed = good.clone();
        changed[place] ^= 0x10;
        for bad in [&changed[..], &good[..place]] {
            assert!(matches!(load(bad), Err(Error::Damaged { .. })), "at byte {place}");
        }
    }
}

#[test]
fn a_later_format_asks_for_a_newer_program() {
    let (mut bytes, version) = (fs::read(FIXTURE).unwrap(), br#"\"version\":1"#);
    let place = bytes.windows(version.len()).position(|window| window == version).unwrap();
    bytes[place + version.len() - 1] = b'3';
    let error = load(&bytes).unwrap_err().to_string();
    assert!(error.ends_with("has format version 3, so it needs a newer bitgym"), "{error}");
}

#[test]
fn a_path_without_a_checkpoint_says_so() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Network::load(&folder).unwrap_err().to_string().contains("holds no run"));
    assert!(matches!(Network::load(folder.path().join("missing")), Err(Error::Io { .. })));
}

#[test]
fn another_game_or_form_of_observation_is_refused() {
    let (network, lock) = (Network::load(FIXTURE).unwrap(), game("lock").build().unwrap());
    let error = |task| network.policy(task).unwrap_err().to_string();
    assert_eq!(error(&lock), "the network plays Walk-v0, not Lock-v0");
    let flat = walk(&[4]).to_builder().option("obs", "flat").build().unwrap();
    assert_eq!(error(&flat), "a network takes observations as obs=planes or obs=packed");

    let (mut policy, env) =
        (network.policy(&walk(&[4])).unwrap(), lock.vec_env(VecOptions::new(1)));
    assert!(policy.act(env.unwrap().as_ref(), &mut [0]).is_err());
}
