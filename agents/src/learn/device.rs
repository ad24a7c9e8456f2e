//! Finding the GPU.

use std::sync::OnceLock;

use crate::{Device, Error, Result};

/// libtorch's device, if this machine and this libtorch have it.
pub(crate) fn open(device: Device) -> Result<tch::Device> {
    static CUDA: OnceLock<Result<(), String>> = OnceLock::new();
    match device {
        Device::Cpu => Ok(tch::Device::Cpu),
        Device::Cuda => match CUDA.get_or_init(load_cuda) {
            Ok(()) => Ok(tch::Device::Cuda(0)),
            Err(cause) => Err(Error::Invalid(format!("cannot train on cuda: {cause}"))),
        },
    }
}

/// The linker drops this library, since nothing calls it by name. Loading it registers its kernels.
fn load_cuda() -> Result<(), String> {
    // SAFETY: it is a part of the libtorch that is already linked, and is made to be loaded late.
    let library = unsafe { libloading::Library::new(libloading::library_filename("torch_cuda")) };
    std::mem::forget(library.map_err(|_| {
        "this libtorch has no CUDA; install PyTorch 2.11.0 with it, and build with \
         `LIBTORCH_USE_PYTORCH=1 make build`"
    })?);
    tch::Cuda::is_available().then_some(()).ok_or_else(|| "no GPU was found".into())
}
