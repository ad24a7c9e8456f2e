//! The format as `docs/replay-format.md` gives it, written here a second time without the crate's help.

use std::time::{Duration, SystemTime};

use bitgym_gym::{Action, Status};
use bitgym_replay::{About, Assists, Class, Error};
use crc32c::crc32c;

use crate::support::*;
use crate::trek::{self, DIG, JUMP, LEFT, RIGHT};

fn with_checksum(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &crc32c(&bytes).to_le_bytes()].concat()
}

pub(crate) fn preamble(version: u32) -> Vec<u8> {
    with_checksum([&b"\x89BGR\r\n\x1a\n"[..], &version.to_le_bytes()].concat())
}

pub(crate) fn header(kind: &[u8; 4], first: u64, episodes: u32, len: u32, sum: u32) -> Vec<u8> {
    let numbers = [episodes, len, sum].map(u32::to_le_bytes);
    with_checksum([&b"\xb6REC"[..], kind, &first.to_le_bytes(), numbers.as_flattened()].concat())
}

pub(crate) fn record(kind: &[u8; 4], first: u64, episodes: u32, body: &[u8]) -> Vec<u8> {
    [&header(kind, first, episodes, body.len() as u32, crc32c(body)), body].concat()
}

pub(crate) fn records(file: &[u8]) -> Vec<&[u8]> {
    let (mut rest, mut records) = (&file[16..], Vec::new());
    while !rest.is_empty() {
        let len = u32::from_le_bytes(rest[20..24].try_into().unwrap()) as usize;
        records.push(rest.split_off(..32 + len).unwrap());
    }
    records
}

/// A file with valid checksums around a segment with arbitrary content, episode count and length.
pub(crate) fn forged(episodes: u32, claimed_len: usize, content: &[u8]) -> Vec<u8> {
    let packed = zstd::bulk::compress(content, 1).unwrap();
    let body = [&(claimed_len as u32).to_le_bytes()[..], &packed].concat();
    [preamble(1), record(b"SEGM", 0, episodes, &body), close(episodes.into(), &[[16, 0]])].concat()
}

/// The closing record, with an index of offsets and first episodes.
pub(crate) fn close(episodes: u64, index: &[[u64; 2]]) -> Vec<u8> {
    let places = index.as_flattened().iter().flat_map(|word| word.to_le_bytes());
    record(b"DONE", episodes, 0, &Vec::from_iter(places.chain((index.len() as u32).to_le_bytes())))
}

fn content(segment: &[u8]) -> Vec<u8> {
    zstd::decode_all(&segment[36..]).unwrap()
}

/// Finds three coins and wins on a row of three.
const WIN: [Action; 5] = [DIG, DIG, DIG, JUMP, RIGHT];

/// The columns of a file whose one episode is [`WIN`].
pub(crate) fn columns(time: u64) -> Vec<Vec<u8>> {
    let mut env = row_task(3).env(7);
    WIN.into_iter().for_each(|action| _ = env.step(action).unwrap());
    let setup = b"\x07Trek-v0\x05\x09max_steps\x071000000\x03obs\x06planes\x05prize\x011\
                  \x04size\x033x1\x05split\x05train\x03ada\x03\x01\x03run\x01\x03tag";
    let one = |parts: &[&[u8]]| [&[1], &parts.concat()[..]].concat();
    vec![
        one(&[setup]),
        one(&[&[0]]),
        one(&[b"\x04row3"]),
        one(&[&[1, 1]]),
        one(&[&[2, 3, 1]]),
        one(&[&[0]]),
        one(&[&7u64.to_le_bytes()]),
        one(&[&[5]]),
        one(&[&[1]]),
        one(&[&1f64.to_le_bytes()]),
        one(&[&[1, 6]]),
        one(&[&env.state_hash().to_le_bytes()]),
        one(&[&[2]]),
        one(&[&[251], &2002u16.to_le_bytes()]),
        one(&[&[253], &(2 * time).to_le_bytes()]),
        vec![5, 2, 2, 2, 251, 43, 1, 1],
    ]
}

#[test]
fn the_writer_writes_the_documented_bytes() {
    let about = About::new("ada").class(Class::Person).run("run").tag("tag").trained_for(1000);
    let about = about.help(Assists::default().hints(true));
    let bytes = file(|writer| play(writer, &row_task(3), &about, &WIN).unwrap());
    let time = replays(&bytes)[0].time.duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let (expected, segment) = (columns(time.as_millis() as u64).concat(), records(&bytes)[0]);
    assert_eq!(content(segment), expected);
    assert_eq!(segment[32..36], (expected.len() as u32).to_le_bytes());
    let framed = [preamble(1), record(b"SEGM", 0, 1, &segment[32..]), close(1, &[[16, 0]])];
    assert_eq!(bytes, framed.concat());
}

#[test]
fn a_runs_identity_follows_the_other_columns_and_is_kept_by_copies() {
    let about = About::new("ada").class(Class::Person).run("run").tag("tag").trained_for(1000);
    let about = about.help(Assists::default().hints(true)).run_id("a-1");
    let bytes = file(|writer| play(writer, &row_task(3), &about, &WIN).unwrap());
    let replay = replays(&bytes).remove(0);
    let time = replay.time.duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let expected = [&columns(time.as_millis() as u64).concat()[..], b"\x01\x01\x03a-1\x00"];
    assert_eq!(content(records(&bytes)[0]), expected.concat());
    assert_eq!(replay.setup.run_id.as_deref(), Some("a-1"));
    assert_eq!(replays(&file(|writer| writer.copy(&replay).unwrap())), [replay]);

    let learning = About::new("ppo").training_from(0);
    let bytes = file(|writer| play(writer, &row_task(3), &learning, &WIN).unwrap());
    assert!(replays(&bytes)[0].setup.training);
    for id in ["", "a/b", &"a".repeat(65)] {
        let about = About::new("ada").run_id(id);
        file(|writer| assert!(play(writer, &row_task(3), &about, &WIN).is_err(), "{id}"));
    }
}

#[test]
fn a_column_from_a_later_release_is_left_alone() {
    let (run, no_replies) = (vec![1, 0, 0], vec![1, 0, 0, 0]);
    let content = [columns(0).concat(), run, no_replies, vec![1, 42]].concat();
    assert_eq!(verify(&forged(1, content.len(), &content)).unwrap().won, 1);
}

#[test]
fn nonsense_under_valid_checksums_never_panics() {
    let (honest, mut verdicts) = (content(records(FIXTURE)[0]), [0; 4]);
    for at in 0..honest.len() {
        let cut = verify(&forged(3, at, &honest[..at]));
        assert!(matches!(cut, Err(Error::Damaged { .. })), "cut at {at}: {cut:?}");
        for value in [0, 1, 2, 4, 33, 127, 250, 251, 252, 253, 254, 255] {
            let mut content = honest.clone();
            content[at] = value;
            verdicts[match verify(&forged(3, content.len(), &content)) {
                Ok(_) => 0,
                Err(Error::Damaged { .. }) => 1,
                Err(Error::Unplayable { .. }) => 2,
                Err(Error::Differs { .. }) => 3,
                Err(other) => panic!("byte {at} = {value}: {other}"),
            }] += 1;
        }
    }
    assert!(!verdicts.contains(&0), "{verdicts:?}");
}

#[test]
fn version_1_still_reads() {
    assert_eq!(verify(FIXTURE).unwrap().steps, 19);
    let all = replays(FIXTURE);
    let told: Vec<_> = (all.iter())
        .map(|r| {
            (&*r.setup.env, &*r.setup.player, r.level.name(), r.ending.status, r.training_step)
        })
        .collect();
    assert_eq!(
        told,
        [
            ("Trek-v0", "ada", "row4", Status::Won, None),
            ("Trek-v0", "ada", "row4", Status::Playing, None),
            ("Hike-v0", "ppo", "row5", Status::Lost, Some(5000)),
            ("Trek-v0", "random", "rows-5", Status::Truncated, None),
        ]
    );
    assert_eq!(all[0].actions, [DIG, JUMP, RIGHT, RIGHT]);
    assert_eq!(all[0].level, trek::level(4));
    assert_eq!((all[0].seed, all[0].help), (7, Assists::default().undo(true).hints(true)));
    assert_eq!(all[0].time, SystemTime::UNIX_EPOCH + Duration::from_millis(1_798_189_047_542));
    assert_eq!(all[2].setup.run.as_deref(), Some("first"));
    assert_eq!(all[2].setup.tags, ["é"]);
    let classes = [0, 2, 3].map(|i| all[i].setup.class);
    assert_eq!(classes, [Some(Class::Person), Some(Class::Network), None]);
    assert_eq!((&all[2].actions[..], all[2].help.bot), (&[DIG, LEFT][..], true));
}
