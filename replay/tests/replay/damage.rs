//! Files that were cut, changed, or never were replays.

use std::io::Cursor;

use bitgym_replay::{Error, Replay, recover};

use crate::format::{close, preamble, record, records};
use crate::support::*;

/// For each byte of the fixture: where its record starts, and how many episodes lie before that.
fn record_positions() -> Vec<(u64, u64)> {
    let mut record_positions = vec![(0, 0); 16];
    for record in records(FIXTURE) {
        let first = u64::from_le_bytes(record[8..16].try_into().unwrap());
        record_positions.extend(vec![(record_positions.len() as u64, first); record.len()]);
    }
    record_positions
}

#[test]
fn every_change_of_one_byte_is_found_in_its_record() {
    let mut bytes = FIXTURE.to_vec();
    for (at, position) in record_positions().into_iter().enumerate() {
        for change in 1..=255 {
            bytes[at] = FIXTURE[at] ^ change;
            match verify(&bytes) {
                Err(Error::Damaged { offset, episodes, .. }) if (offset, episodes) == position => {}
                other => panic!("byte {at} ^ {change}: {other:?}"),
            }
        }
        bytes[at] = FIXTURE[at];
    }
}

#[test]
fn every_cut_is_found_and_the_episodes_before_it_still_open() {
    let all = replays(FIXTURE);
    for (len, (_, whole)) in record_positions().into_iter().enumerate().skip(1) {
        let (bytes, position) = (&FIXTURE[..len], (len as u64, whole));
        match verify(bytes) {
            Err(Error::Cut { offset, episodes, .. }) if (offset, episodes) == position => {}
            other => panic!("cut at {len}: {other:?}"),
        }
        let Ok(mut reader) = open(bytes) else { continue };
        let read: Vec<_> = reader.episodes().map(Result::ok).collect();
        let before = all[..whole as usize].iter().cloned().map(Some);
        assert_eq!(read, before.chain([None]).collect::<Vec<_>>());
        assert!(matches!(reader.episode(whole), Err(Error::Cut { .. })));
    }
}

#[test]
fn an_episode_opens_without_the_segments_before_it() {
    let mut bytes = FIXTURE.to_vec();
    bytes[60] ^= 1;
    let mut reader = open(&bytes).unwrap();
    assert_eq!(
        reader.episode(0).unwrap_err().to_string(),
        "damaged from byte 16: a record's body does not match its checksum \
         (episodes before the damage: 0)"
    );
    assert_eq!(reader.episode(3).unwrap(), replays(FIXTURE)[3]);
}

#[test]
fn the_index_leads_past_a_damaged_header_and_a_wrong_one_is_damage() {
    let (mut bytes, records) = (FIXTURE.to_vec(), records(FIXTURE));
    bytes[20] ^= 1;
    assert_eq!(open(&bytes).unwrap().episode(3).unwrap(), replays(FIXTURE)[3]);
    let second = 16 + records[0].len() as u64;
    for index in [[second, 2], [second + 1, 3], [u64::MAX, 0], [16, 3]] {
        let bytes = [&preamble(1), records[0], records[1], &close(4, &[index])].concat();
        assert!(verify(&bytes).unwrap_err().to_string().contains("the index does not match"));
        assert_eq!(open(&bytes).unwrap().episode(3).unwrap(), replays(FIXTURE)[3]);
    }
}

/// The episodes that are recovered, without their numbers, and how many are said to be missing.
fn recovered(bytes: &[u8]) -> (Vec<u64>, u64) {
    let mut saved = Vec::new();
    let recovery = recover(Cursor::new(bytes), &mut saved).unwrap();
    assert_eq!(verify(&saved).unwrap(), recovery.saved);
    let number = |replay: &Replay| {
        let same = |known: &Replay| (known.time, &known.actions) == (replay.time, &replay.actions);
        replays(FIXTURE).into_iter().find(same).unwrap().number
    };
    (replays(&saved).iter().map(number).collect(), recovery.missing)
}

#[test]
fn recovery_keeps_every_segment_that_a_change_a_gap_or_a_cut_has_spared() {
    let second = 16 + records(FIXTURE)[0].len();
    let end = second + records(FIXTURE)[1].len();
    for at in 0..FIXTURE.len() {
        let (mut changed, mut gapped) = (FIXTURE.to_vec(), FIXTURE.to_vec());
        changed[at] ^= 0x55;
        gapped.remove(at);
        let expected = match at {
            16.. if at < second => (vec![3], 3),
            16.. if at < end => (vec![0, 1, 2], 1),
            _ => (vec![0, 1, 2, 3], 0),
        };
        assert_eq!((recovered(&changed), recovered(&gapped)), (expected.clone(), expected), "{at}");
        let whole = [(end, 4), (second, 3), (0, 0)].into_iter().find(|&(len, _)| at + 1 >= len);
        assert_eq!(recovered(&FIXTURE[..=at]).0, Vec::from_iter(0..whole.unwrap().1));
    }
}

#[test]
fn recovery_rebuilds_the_index_joins_files_and_refuses_what_is_no_replay() {
    let mut saved = Vec::new();
    recover(Cursor::new(&FIXTURE[..FIXTURE.len() - 9]), &mut saved).unwrap();
    assert_eq!(saved, FIXTURE);
    let joined = [FIXTURE, &[0xb6; 200_000], FIXTURE].concat();
    assert_eq!(recovered(&joined), (vec![0, 1, 2, 3, 0, 1, 2, 3], 0));
    let refusal = |bytes: &[u8]| recover(Cursor::new(bytes), Vec::new()).unwrap_err();
    assert!(matches!(refusal(b"U . G"), Error::NotAReplay));
    assert!(matches!(refusal(&preamble(2)), Error::Newer { .. }));
}

#[test]
fn whole_records_cannot_be_dropped_repeated_swapped_or_appended() {
    let records = records(FIXTURE);
    for order in [&[1, 2][..], &[0, 2], &[0, 0, 1, 2], &[1, 0, 2], &[0, 1, 2, 2]] {
        let bytes = order.iter().fold(preamble(1), |file, &i| [&file, records[i]].concat());
        assert!(matches!(verify(&bytes), Err(Error::Damaged { .. })), "{order:?}");
    }
}

#[test]
fn an_unknown_record_is_checked_and_skipped_unless_it_claims_episodes() {
    let records = records(FIXTURE);
    let with =
        |extra: &[u8]| [&preamble(1), extra, records[0], records[1], &close(4, &[])].concat();
    let mut note = record(b"NOTE", 0, 0, b"from a later release");
    assert_eq!(verify(&with(&note)).unwrap(), verify(FIXTURE).unwrap());
    assert_eq!(open(&with(&note)).unwrap().episode(3).unwrap(), replays(FIXTURE)[3]);
    note[40] ^= 1;
    for extra in [note, record(b"NOTE", 0, 1, b"")] {
        assert!(matches!(verify(&with(&extra)), Err(Error::Damaged { offset: 16, .. })));
    }
}

#[test]
fn other_files_and_newer_ones_are_not_called_damaged() {
    let newer = "the file has format version 2, and this bitgym reads up to 1";
    for (bytes, message) in [
        (&b""[..], "not a bitgym replay file"),
        (b"U . G\n", "not a bitgym replay file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not a bitgym replay file"),
        (&preamble(2), newer),
    ] {
        let error = verify(bytes).unwrap_err();
        assert_eq!((&*error.to_string(), error.is_failed_verification()), (message, false));
    }
}
