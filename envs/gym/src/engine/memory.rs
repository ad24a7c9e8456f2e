//! Getting at a pool that is larger than the caches.

/// Starts to fetch the head of a value into the cache.
#[inline(always)]
pub(super) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>().min(1024) + 63).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let line =
            std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset.min(size_of::<T>() - 1));
        // SAFETY: a prefetch reads nothing and cannot fault, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) };
    }
    let _ = value;
}

/// A table that is read at random. It asks for huge pages, since with small ones each read would
/// also walk the page tables.
pub(super) fn table<T>(len: usize, entry: impl FnMut() -> T) -> Box<[T]> {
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
