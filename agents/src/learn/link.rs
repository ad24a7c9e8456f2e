//! Transfers between the host and the device.
//!
//! They all go through here, where they are counted, and `clippy.toml` forbids the other ways. On a
//! CPU they are counted all the same, so a test there knows what a GPU would be sent.

#![allow(clippy::disallowed_methods)]

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tch::kind::Element;
use tch::{Device, Kind, Tensor};

use super::Metrics;

const COUNTERS: [&str; 4] =
    ["device/uploads", "device/upload_bytes", "device/downloads", "device/download_bytes"];

#[derive(Clone)]
pub(crate) struct Link {
    pub device: Device,
    counts: Arc<[AtomicU64; 4]>,
}

impl Link {
    pub(crate) fn new(device: Device) -> Self {
        Self { device, counts: Arc::default() }
    }

    /// A vector on the device.
    pub(super) fn upload<T: Element>(&self, values: &[T]) -> Tensor {
        self.count(0, size_of_val(values));
        Tensor::from_slice(values).to_device(self.device)
    }

    pub(super) fn upload_indices(&self, indices: impl IntoIterator<Item = usize>) -> Tensor {
        self.upload(&Vec::from_iter(indices.into_iter().map(|index| index as i64)))
    }

    /// Starts to upload some of the bytes. They must not change until the next download, and on a
    /// CPU for as long as the tensor is used.
    pub(super) fn upload_pinned(&self, bytes: &PinnedBytes, start: usize, len: usize) -> Tensor {
        self.count(0, len);
        let is_async = self.device.is_cuda();
        bytes.tensor.narrow(0, start as i64, len as i64).to_device_(
            self.device,
            Kind::Uint8,
            is_async,
            false,
        )
    }

    /// The elements of a tensor. It waits for the device to compute them.
    pub(super) fn download<T: Element + Copy>(&self, tensor: &Tensor) -> Vec<T> {
        let (len, tensor) = (tensor.numel(), tensor.to_kind(T::KIND));
        let mut values = vec![T::ZERO; len];
        self.count(2, size_of_val(&values[..]));
        tensor.copy_data(&mut values, len);
        values
    }

    /// Memory from which a CUDA device can copy by itself, while the host goes on.
    pub(super) fn pinned(&self, len: usize) -> PinnedBytes {
        let tensor = Tensor::zeros(len as i64, (Kind::Uint8, Device::Cpu));
        // The public `pin_memory` warns on every call that is given a device, as tch's always is.
        let tensor =
            if self.device.is_cuda() { tensor.internal_pin_memory(self.device) } else { tensor };
        PinnedBytes { data: tensor.data_ptr() as usize, len, tensor }
    }

    fn count(&self, first: usize, bytes: usize) {
        self.counts[first].fetch_add(1, Ordering::Relaxed);
        self.counts[first + 1].fetch_add(bytes as u64, Ordering::Relaxed);
    }

    /// The counts since the last call.
    pub(super) fn take_counts(&self) -> Metrics {
        let counts = self.counts.iter().map(|count| count.swap(0, Ordering::Relaxed) as f64);
        COUNTERS.into_iter().zip(counts).collect()
    }
}

pub(super) struct PinnedBytes {
    tensor: Tensor,
    /// The tensor's address, which never changes.
    data: usize,
    len: usize,
}

impl Deref for PinnedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the tensor owns `len` bytes there, and no operation writes to it or to its views.
        unsafe { std::slice::from_raw_parts(self.data as *const u8, self.len) }
    }
}

impl DerefMut for PinnedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`. Bytes that were uploaded are only changed as `upload_pinned` allows.
        unsafe { std::slice::from_raw_parts_mut(self.data as *mut u8, self.len) }
    }
}

/// A CPU tensor with these elements, for the CPU kernels' results.
pub(super) fn on_host(values: &[f32]) -> Tensor {
    Tensor::from_slice(values)
}

/// The elements of a contiguous CPU tensor, for the CPU kernels to read.
pub(super) fn host_slice<T: Element>(tensor: &Tensor) -> &[T] {
    assert!(tensor.kind() == T::KIND && tensor.device() == Device::Cpu && tensor.is_contiguous());
    match tensor.numel() {
        0 => &[],
        // SAFETY: as just checked, the tensor holds this many elements in a row. It lives as long
        // as the slice, and no tensor is written to while the kernels run on it.
        len => unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), len) },
    }
}

/// As [`host_slice`], for the CPU kernels to update a tensor in place.
pub(super) fn host_slice_mut(tensor: &mut Tensor) -> &mut [f32] {
    let len = host_slice::<f32>(tensor).len();
    assert!(len > 0);
    // SAFETY: `host_slice` has checked the tensor. Others that share its memory are not in use while
    // the optimizer runs.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), len) }
}
