//! Replay files, as `docs/replay-format.md` lays them out.

use std::io::{self, Cursor};

use bitgym_replay::{EpisodeTable, Reader, recover};
use crc32c::crc32c;

use crate::common::accepted;

const FIXTURE: &[u8] = include_bytes!("../../tests/fixtures/v1.bgr");
const PREAMBLE: usize = 16;
const HEADER: usize = 32;

fn number_at(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize
}

/// Where each record starts and ends, by the lengths in their headers.
fn records(file: &[u8]) -> Vec<(usize, usize)> {
    let record = |at: usize| {
        (at + HEADER <= file.len())
            .then(|| (at, file.len().min(at + HEADER + number_at(file, at + 20))))
    };
    std::iter::successors(record(PREAMBLE), |&(_, end)| record(end)).collect()
}

fn fix_checksums(file: &mut [u8]) {
    for (at, end) in records(file) {
        for (summed, offset) in [(at + HEADER..end, at + 24), (at..at + 28, at + 28)] {
            let sum = crc32c(&file[summed]);
            file[offset..offset + 4].copy_from_slice(&sum.to_le_bytes());
        }
    }
}

/// The input is a whole file. One of odd length keeps its own checksums, to exercise recovery.
pub(crate) fn file(input: &[u8]) -> bool {
    let (mut file, mut saved) = (input.to_vec(), Vec::new());
    if input.len().is_multiple_of(2) {
        fix_checksums(&mut file);
    }
    if let Some(recovery) = accepted(recover(Cursor::new(&file), &mut saved)) {
        let again = Reader::new(Cursor::new(saved)).unwrap().episodes().map(Result::unwrap).count();
        assert_eq!(again as u64, recovery.saved.episodes);
    }
    let Some(mut reader) = accepted(Reader::new(Cursor::new(&file))) else { return false };
    for number in [3, 0, u64::MAX] {
        accepted(reader.episode(number));
    }
    accepted(reader.summary()).is_some()
}

pub(crate) fn file_seeds() -> Vec<Vec<u8>> {
    vec![
        FIXTURE.into(),
        include_bytes!("../../tests/fixtures/v1-replies.bgr").into(),
        include_bytes!("../../replay/tests/fixtures/v1.bgr").into(),
    ]
}

/// Builds a file of one segment. The input's first byte is the number of episodes, and the rest is
/// the uncompressed content.
pub(crate) fn file_of(input: &[u8]) -> Vec<u8> {
    let (&episodes, content) = input.split_first().unwrap_or((&0, &[]));
    let packed = zstd::bulk::compress(content, -5).unwrap();
    let mut file = [&FIXTURE[..PREAMBLE + 16], &[0; 20], &packed].concat();
    for (at, number) in [(16, episodes.into()), (20, 4 + packed.len()), (HEADER, content.len())] {
        file[PREAMBLE + at..][..4].copy_from_slice(&(number as u32).to_le_bytes());
    }
    fix_checksums(&mut file);
    file
}

pub(crate) fn segment(input: &[u8]) -> bool {
    let mut reader = Reader::new(Cursor::new(file_of(input))).unwrap();
    let (mut table, mut count) = (EpisodeTable::csv(io::sink(), &[]).unwrap(), 0);
    for replay in reader.episodes().filter_map(accepted) {
        table.add(&replay, &[]).unwrap();
        count += 1;
    }
    accepted(reader.summary());
    accepted(reader.verify(&bitgym_suite::registry()));
    count > 0
}

pub(crate) fn segment_seeds() -> Vec<Vec<u8>> {
    let unpack = |(at, end): (usize, usize)| {
        let content = || zstd::decode_all(&FIXTURE[at + HEADER + 4..end]).unwrap();
        (FIXTURE[at + 16] > 0).then(|| [&FIXTURE[at + 16..at + 17], &content()].concat())
    };
    records(FIXTURE).into_iter().filter_map(unpack).collect()
}
