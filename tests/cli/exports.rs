//! `replay export`: solver labels, and replacing an earlier export.

use std::fs::{self, File};

use bitgym::agents::Label;
use bitgym::gym::Trajectory;
use bitgym::ndarray::ArrayD;
use bitgym::replay::{About, Reader, Writer};
use bitgym::{Budget, Start};
use ndarray_npy::{NpzReader, ReadableElement};

use crate::common::Sandbox;

pub(crate) fn array<T: ReadableElement>(sandbox: &Sandbox, file: &str, name: &str) -> Vec<T> {
    let mut shard = NpzReader::new(File::open(sandbox.path(file)).unwrap()).unwrap();
    let array: ArrayD<T> = shard.by_name(name).unwrap();
    array.into_iter().collect()
}

#[test]
fn labels_count_down_to_a_win_and_tell_lost_from_unknown() {
    // The lava reaches the middle of the top row after three moves.
    let sandbox =
        Sandbox::with(&[("a.txt", ". U . . G\n# # # . #\n# # # . #\n# # # . #\n# # # L #\n")]);
    let game = bitgym::registry().task("lava").unwrap().levels_from(sandbox.path("a.txt"));
    let (task, [right, left]) = (game.unwrap().build().unwrap(), [1, 3]);
    let writer = Writer::create(sandbox.path("a.bgr")).unwrap();
    for actions in [&[right, right, right][..], &[left, right]] {
        let mut env = task.env(0);
        actions.iter().for_each(|&action| _ = env.step(action).unwrap());
        writer.record(&task, &Trajectory::of(env.as_ref(), actions), &About::new("me")).unwrap();
    }
    writer.finish().unwrap();

    assert_eq!(sandbox.summary("replay export a.bgr --labels --out a.npz")["unknown_labels"], 0);
    assert_eq!(array::<i8>(&sandbox, "a.npz", "winnable"), [1, 1, 1, 1, 0]);
    assert_eq!(array::<i32>(&sandbox, "a.npz", "moves_to_win"), [3, 2, 1, 3, -1]);
    let only_right = [false, true, false, false];
    let best = [only_right, only_right, only_right, only_right, [false; 4]];
    assert_eq!(array::<bool>(&sandbox, "a.npz", "best_actions"), best.as_flattened());

    sandbox.json("eval lava --agent solver --episodes 1 --record b.bgr");
    let starved = sandbox.summary("replay export b.bgr --labels --states 1 --out b.npz");
    let winnable = array::<i8>(&sandbox, "b.npz", "winnable");
    assert_eq!(winnable[0], -1);
    assert_eq!(starved["unknown_labels"], winnable.iter().filter(|&&label| label == -1).count());
    sandbox.json("eval blast --agent random --episodes 3 --record c.bgr");
    assert_eq!(sandbox.summary("replay export c.bgr --labels --out c.npz")["unknown_labels"], 0);
}

#[test]
fn labels_are_the_solvers_own_across_shards_levels_and_threads() {
    let sandbox = Sandbox::with(&[]);
    sandbox.json("eval lava -o num_levels=5 --agent random --episodes 40 --record a.bgr");
    let mut expected = Vec::new();
    for replay in Reader::open(sandbox.path("a.bgr")).unwrap().episodes().map(Result::unwrap) {
        let mut env = replay.start(&bitgym::registry()).unwrap();
        for &action in &replay.actions {
            let label = Label::of(env.as_ref(), &Budget::default(), 0).unwrap();
            expected.push(label.moves_to_win.map_or(-1, u32::cast_signed));
            env.step(action).unwrap();
        }
    }
    for flags in ["--threads 1", "--threads 3 --shard-size 30kB"] {
        let export = sandbox.summary(&format!("replay export a.bgr --labels --overwrite {flags}"));
        let shards = export["shards"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        let found = shards.flat_map(|shard| array::<i32>(&sandbox, shard, "moves_to_win"));
        assert_eq!(Vec::from_iter(found), expected);
    }
}

#[test]
fn a_label_does_not_depend_on_the_hidden_seed() {
    let sandbox = Sandbox::with(&[]);
    let plain = bitgym::registry().task("blast").unwrap();
    let mut start = plain.clone().build().unwrap().env(0);
    (0..2).for_each(|_| _ = start.step(start.legal_actions()[0]).unwrap());
    sandbox.write("a.json", start.describe().to_string());
    let task = plain.levels_from(sandbox.path("a.json")).unwrap().build().unwrap();
    let writer = Writer::create(sandbox.path("a.bgr")).unwrap();
    for seed in 0..8 {
        let mut env = task.env(0);
        env.reset(Start::seed(seed)).unwrap();
        let action = env.legal_actions()[0];
        env.step(action).unwrap();
        writer.record(&task, &Trajectory::of(env.as_ref(), &[action]), &About::new("me")).unwrap();
    }
    writer.finish().unwrap();
    sandbox.json("replay export a.bgr --labels --out a.npz");
    let best = array::<bool>(&sandbox, "a.npz", "best_actions");
    assert!(best.contains(&true) && best == best[..best.len() / 8].repeat(8));
}

#[test]
fn an_export_is_replaced_whole_or_not_at_all() {
    let sandbox = Sandbox::with(&[("data/shard-50000.npz", "mine")]);
    sandbox.json("eval lava --agent random --episodes 50 --record a.bgr");
    let whole = sandbox.read("a.bgr");
    sandbox.write("cut.bgr", &whole[..whole.len() - 1]);
    sandbox.json("replay export a.bgr --out data --shard-size 50kB");
    let old = sandbox.contents("data");
    sandbox.refuses("replay export cut.bgr --out data --overwrite", "data is unchanged");
    sandbox.refuses("replay export a.bgr --tag none --out data --overwrite", "no episode matches");
    assert!(old.len() > 6 && sandbox.contents("data") == old);
    assert_eq!(sandbox.run("replay export cut.bgr --json").exits(2).lines()[0]["episodes"], 50);

    fs::remove_file(sandbox.path("data/shard-00001.npz")).unwrap();
    sandbox.json("replay export a.bgr --out data --overwrite");
    let left = ["episodes.csv", "episodes.jsonl", "shard-00000.npz", "shard-50000.npz"];
    assert_eq!(sandbox.names("data"), left);
}
