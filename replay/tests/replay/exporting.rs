//! Exports hold what the environment gave at the time.

use std::fs::File;

use bitgym_gym::ndarray::{Array1, ArrayD, Axis, concatenate};
use bitgym_gym::{Autoreset, Rng, VecOptions};
use bitgym_replay::{About, EpisodeTable, Shards, csv_cell};
use ndarray_npy::{NpzReader, ReadableElement};
use serde_json::json;

use crate::support::*;
use crate::trek::{self, JUMP, LEFT};

fn joined<T: ReadableElement + Clone>(shards: &mut [NpzReader<File>], name: &str) -> ArrayD<T> {
    let parts = Vec::from_iter(
        shards.iter_mut().map(|shard| -> ArrayD<T> { shard.by_name(name).unwrap() }),
    );
    concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view()))).unwrap()
}

#[test]
fn the_arrays_equal_what_a_batch_showed_also_across_shards() {
    let (mut planes, mut masks, mut finals, mut rewards, mut flags) =
        <(Vec<u8>, Vec<bool>, Vec<u8>, Vec<f32>, Vec<_>)>::default();
    let (mut actions, mut rng) = (Vec::new(), Rng::new(0));
    let bytes = file(|writer| {
        let options = VecOptions::new(1).autoreset(Autoreset::SameStep);
        let mut envs = pool_task(&[("max_steps", "6")]).vec_env(options).unwrap();
        envs.set_recorder(Some(writer.recorder(About::new("random"))));
        for _ in 0..40 {
            loop {
                planes.extend(envs.current().obs.planes);
                masks.extend(envs.current().masks);
                let action = [0, 1, 1, 2, JUMP][rng.below(5)];
                let step = envs.step(&[action]).unwrap();
                actions.push(i32::from(action));
                rewards.push(step.rewards[0]);
                flags.push([step.terminated[0], step.truncated[0], step.illegal[0]]);
                if step.episodes().next().is_some() {
                    break finals.extend(step.final_obs.planes);
                }
            }
        }
    });
    let folder = tempfile::tempdir().unwrap();
    let path = |number: usize| folder.path().join(format!("{number}.npz"));
    let mut out = Shards::new(|number| File::create(path(number))).max_bytes(10_000);
    replays(&bytes).iter().for_each(|replay| out.add(replay, &trek::registry()).unwrap());
    let open = |number| NpzReader::new(File::open(path(number)).unwrap()).unwrap();
    let shards = &mut Vec::from_iter((0..out.finish().unwrap()).map(open));

    assert!(shards.len() > 3);
    assert!(joined::<u8>(shards, "planes").iter().eq(&planes));
    assert!(joined::<u8>(shards, "final_planes").iter().eq(&finals));
    assert!(joined::<bool>(shards, "masks").iter().eq(&masks));
    assert!(joined::<i32>(shards, "actions").iter().eq(&actions));
    assert!(joined::<f32>(shards, "rewards").iter().eq(&rewards));
    for (i, name) in ["terminated", "truncated", "illegal"].into_iter().enumerate() {
        assert!(joined::<bool>(shards, name).iter().eq(flags.iter().map(|flags| &flags[i])));
        assert!(flags.iter().any(|flags| flags[i]), "{name}");
    }
    assert_eq!(joined::<u64>(shards, "final_episode"), Array1::from_iter(0..40).into_dyn());
}

#[test]
fn a_table_has_every_field_and_its_text_stays_text() {
    let about = About::new("=cmd|'/c calc'").run("a,\"b\"\nc").tag("x").tag("y");
    let replay = &replays(&file(|writer| play(writer, &row_task(4), &about, &[LEFT]).unwrap()))[0];
    let (mut text, mut json) = (Vec::new(), Vec::new());
    for mut table in
        [EpisodeTable::csv(&mut text, &[]).unwrap(), EpisodeTable::json_lines(&mut json)]
    {
        table.add(replay, &[]).and_then(|()| table.finish()).unwrap();
    }
    let mut csv = csv::Reader::from_reader(&text[..]);
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let (headers, fields) = (csv.headers().unwrap(), json.as_object().unwrap());
    assert!(headers.len() == fields.len() && headers.iter().all(|name| fields.contains_key(name)));
    let row = csv.records().next().unwrap().unwrap();
    assert_eq!(
        [&row[3], &row[5], &row[6], &row[10]],
        ["'=cmd|'/c calc'", "a,\"b\"\nc", "x;y", "lost"]
    );
    assert_eq!(json["player"], "=cmd|'/c calc'");
}

#[test]
fn no_separator_that_a_spreadsheet_may_use_starts_a_formula() {
    for (value, cell) in [
        (json!("x;=1+1"), "x;'=1+1"),
        (json!(["a", "=2+2"]), "a;'=2+2"),
        (json!({"note": "a;@b"}), "note=a;'@b"),
        (json!("x\t+1\r-2\n@3"), "x\t'+1\r'-2\n'@3"),
        (json!("x; \"=1"), "x;' \"=1"),
        (json!("＝1"), "'＝1"),
        (json!("a-b;c=d"), "a-b;c=d"),
        (json!(-1.5), "-1.5"),
    ] {
        assert_eq!(csv_cell(&value), cell);
    }
}

/// An array past 4 GiB is too slow to test, so this looks for what lets one be written.
#[test]
fn arrays_have_sizes_of_64_bits() {
    let bytes = file(|writer| play(writer, &row_task(4), &About::new("ada"), &[LEFT]).unwrap());
    let shard = tempfile::NamedTempFile::new().unwrap();
    let mut out = Shards::new(|_| shard.reopen());
    out.add(&replays(&bytes)[0], &trek::registry()).and_then(|()| out.finish()).unwrap();
    // The first entry's header: its sizes of 32 bits are unused, and the zip64 field follows its name.
    let zip = std::fs::read(shard).unwrap();
    assert!(zip[18..26] == [0xff; 8] && zip[30..].starts_with(b"episode.npy\x01\x00"));
}
