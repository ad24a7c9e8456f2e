//! Prefetching and allocation, for level tables and buffers that are larger than the caches.

use crate::{Error, Result};

/// How many bytes ahead of its stores a loop prefetches the output.
const PREFETCH_DISTANCE: usize = 1024;

/// Prefetches the cache line at each of the `offsets` from `start`.
#[inline(always)]
fn fetch(start: *const u8, offsets: impl Iterator<Item = usize>) {
    #[cfg(target_arch = "x86_64")]
    for offset in offsets {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing and cannot fault, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, offsets);
}

/// Asks the processor to load a value into its caches, up to its first kilobyte.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let offsets = (0..size_of::<T>().min(1024) + 63).step_by(64);
    fetch(std::ptr::from_ref(value).cast(), offsets.map(|offset| offset.min(size_of::<T>() - 1)));
}

/// Prefetches later output before `length` bytes of `out` are written. Stores that miss the cache
/// complete one at a time, while prefetches overlap.
#[inline(always)]
pub(super) fn prefetch_output(out: &[u8], length: usize) {
    fetch(out.as_ptr().wrapping_add(PREFETCH_DISTANCE), (0..length).step_by(64));
}

/// Allocates a table for random access. It asks for huge pages, since with small ones most reads
/// would also miss the TLB.
pub(super) fn huge_page_table<T>(len: usize, entry: impl FnMut() -> T) -> Box<[T]> {
    let mut table = Vec::<T>::with_capacity(len);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = table.as_mut_ptr().cast::<u8>();
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let bytes = (len * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: the range lies in the allocation, and this advice changes no content. If it
            // is refused, the pages stay small.
            unsafe { libc::madvise(start.add(skipped).cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    table.resize_with(len, entry);
    table.into()
}

/// Reserves a batch's memory and frees it untouched. This makes a shortage an error, where a failed
/// allocation would abort the process.
pub(super) fn check_memory(slots: usize, each: usize) -> Result<()> {
    let (mut trial, bytes) = (Vec::<u8>::new(), slots.saturating_mul(each));
    std::hint::black_box(&mut trial).try_reserve_exact(bytes).map_err(|_| {
        let needed = bytes.div_ceil(1_000_000);
        Error::Invalid(format!(
            "{slots} environments need {needed} MB, and memory is short of that"
        ))
    })
}
