//! Aligned memory for matrices, which is used again and again.

use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

/// Floats that start on a cache line, so that no vector straddles two.
#[derive(Default)]
pub(crate) struct Buffer {
    lines: Vec<CacheLine>,
    len: usize,
}

impl Buffer {
    pub(crate) fn zeros(len: usize) -> Self {
        Self { lines: vec![CacheLine([0.0; 16]); len.div_ceil(16)], len }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        // SAFETY: the lines are plain floats, and `len` is never more than they hold.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), self.len) }
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.lines.as_mut_ptr().cast(), self.len) }
    }
}

/// Spare buffers, by the logarithm of their capacity. The last one given back is the first to be
/// taken, since it is the most likely to be in the cache.
#[derive(Default)]
pub(super) struct Pool(Vec<Vec<Buffer>>);

impl Pool {
    /// A buffer with any content.
    pub(super) fn take(&mut self, len: usize) -> Buffer {
        let capacity = len.max(16).next_power_of_two();
        let spare = self.0.get_mut(capacity.ilog2() as usize).and_then(Vec::pop);
        Buffer { len, ..spare.unwrap_or_else(|| Buffer::zeros(capacity)) }
    }

    pub(super) fn zeros(&mut self, len: usize) -> Buffer {
        let mut buffer = self.take(len);
        buffer.fill(0.0);
        buffer
    }

    pub(super) fn give(&mut self, buffer: Buffer) {
        let Some(class) = (16 * buffer.lines.len()).checked_ilog2() else { return };
        self.0.resize_with(self.0.len().max(class as usize + 1), Vec::new);
        self.0[class as usize].push(buffer);
    }
}
