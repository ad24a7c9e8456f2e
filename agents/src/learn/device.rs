//! Finding the GPU.

use std::ffi::c_int;
use std::sync::OnceLock;

use libloading::Library;

use crate::{Device, Error, Result};

const NO_DRIVER: &str = "no NVIDIA driver is installed";

/// The device that `auto` stands for here, or else the same one.
pub(crate) fn resolve(device: Device) -> Device {
    match device {
        Device::Auto if open(Device::Cuda).is_ok() => Device::Cuda,
        Device::Auto => Device::Cpu,
        chosen => chosen,
    }
}

/// libtorch's device, if this machine and this libtorch have it.
pub(crate) fn open(device: Device) -> Result<tch::Device> {
    static CUDA: OnceLock<Result<(), String>> = OnceLock::new();
    match device {
        Device::Cpu => Ok(tch::Device::Cpu),
        Device::Auto => open(resolve(device)),
        Device::Mps if tch::utils::has_mps() => Ok(tch::Device::Mps),
        Device::Mps => Err(Error::Invalid(
            "cannot train on mps: it needs a Mac with Apple silicon, and a libtorch for that"
                .into(),
        )),
        Device::Cuda => match CUDA.get_or_init(load_cuda) {
            Ok(()) => Ok(tch::Device::Cuda(0)),
            Err(cause) => Err(Error::Invalid(format!("cannot train on cuda: {cause}"))),
        },
    }
}

/// The linker drops this library, since nothing calls it by name. Loading it registers its kernels.
fn load_cuda() -> Result<(), String> {
    let name = libloading::library_filename("torch_cuda");
    // SAFETY: it is a part of the libtorch that is already linked, and is made to be loaded late.
    let library = unsafe { Library::new(&name) }.map_err(|cause| {
        // The system's message starts with the file that it could not load.
        match cause.to_string() {
            cause if cause.starts_with(&*name.to_string_lossy()) => {
                "this libtorch has no CUDA; the manual's page on installing says when one that \
                 has is fetched"
                    .to_owned()
            }
            cause if cause.starts_with("libcuda.") => NO_DRIVER.to_owned(),
            cause => {
                format!("libtorch's CUDA library, or one that it needs, did not load: {cause}")
            }
        }
    })?;
    let versions = ["cudaDriverGetVersion", "cudaRuntimeGetVersion"].map(|f| version(&library, f));
    std::mem::forget(library);
    if tch::Cuda::is_available() {
        return Ok(());
    }
    let shown = |version: c_int| format!("{}.{}", version / 1000, version % 1000 / 10);
    Err(match versions {
        [Some(0), _] => NO_DRIVER.into(),
        // A driver runs every runtime of its own major version.
        [Some(driver), Some(runtime)] if driver / 1000 < runtime / 1000 => format!(
            "the NVIDIA driver supports CUDA {}, and this libtorch needs {}; update the driver, or \
             install PyTorch 2.11.0 for an older CUDA",
            shown(driver),
            shown(runtime)
        ),
        _ => "no GPU was found; see `nvidia-smi` and CUDA_VISIBLE_DEVICES".into(),
    })
}

/// Calls one of the CUDA runtime's functions that give a version, as in 12080 for 12.8.
fn version(library: &Library, function: &str) -> Option<c_int> {
    let mut version = 0;
    // SAFETY: both functions have this signature, and only write the one number.
    let status = unsafe {
        let get = library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(function.as_bytes());
        get.ok()?(&mut version)
    };
    (status == 0).then_some(version)
}
