//! Memory stays within its bound, whatever a file claims and however long it is.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use bitgym_gym::VecOptions;
use bitgym_replay::{About, Error, Reader, Writer};

use crate::format::{columns, forged, header, preamble};
use crate::support::*;
use crate::trek::{self, LEFT};

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + change, most.max(now + change)));
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What `work` returns, and the most bytes that it held at once.
fn peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    HELD.set((0, 0));
    (work(), HELD.get().1 as usize)
}

#[test]
fn a_forged_length_causes_no_large_allocation() {
    let huge = [253, 0, 0, 0, 0, 0, 1, 0, 0];
    let honest = columns(0).concat();
    let mut files = vec![
        [preamble(1), header(b"SEGM", 0, 1, u32::MAX, 0)].concat(),
        forged(u32::MAX, honest.len(), &honest),
        forged(1, u32::MAX as usize, &honest),
        forged(1, honest.len(), &vec![0; 20 << 20]),
    ];
    // The count of each column, then the length of a game's id, a level's name and its data.
    for (column, at) in (0..16).map(|column| (column, 0)).chain([(0, 1), (2, 1), (4, 1)]) {
        let mut columns = columns(0);
        columns[column].splice(at..=at, huge);
        files.push(forged(1, honest.len() + 8, &columns.concat()));
    }
    let mut long_episode = columns(0);
    long_episode[7] = vec![1, 252, 255, 255, 255, 255];
    files.push(forged(1, honest.len() + 4, &long_episode.concat()));

    for (i, file) in files.iter().enumerate() {
        let (result, bytes) = peak(|| verify(file));
        assert!(matches!(result, Err(Error::Damaged { offset: 16, .. })), "file {i}: {result:?}");
        assert!(bytes < 2 << 20, "file {i} took {bytes} bytes");
    }
}

#[test]
fn ten_times_the_episodes_take_no_more_memory() {
    let folder = tempfile::tempdir().unwrap();
    let [few, many] = [20, 200].map(|steps| {
        let path = folder.path().join(format!("{steps}.bgr"));
        let mut envs = pool_task(&[]).vec_env(VecOptions::new(1000)).unwrap();
        let (written, writing) = peak(|| {
            let writer = Writer::create(&path).unwrap();
            envs.set_recorder(Some(writer.recorder(About::new("lemming"))));
            (0..steps).for_each(|_| _ = envs.step(&[LEFT; 1000]).unwrap());
            writer.finish().unwrap()
        });
        let (read, reading) = peak(|| Reader::open(&path).unwrap().verify(&trek::registry()));
        assert_eq!((read.unwrap(), written.episodes), (written, 1000 * steps));
        (writing, reading)
    });
    // The writer's peak is loose: what its own thread frees is not counted here.
    assert!(many.1 <= few.1 + few.1 / 10 && many.0 < 12 << 20, "{few:?}, then {many:?}");
}
