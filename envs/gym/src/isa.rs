//! Choosing the instruction set at run time.

use std::fmt;
use std::str::FromStr;

use fearless_simd::{Level, Simd};

use crate::{Error, Result};

/// An instruction set that this machine has. Results never depend on which one is used.
#[derive(Debug, Clone, Copy)]
pub struct Isa {
    name: &'static str,
    level: Level,
}

/// Work that is compiled once for each instruction set. Mark `run`, and all that it calls in its
/// inner loop, `#[inline(always)]`: only code that ends up inside it gets the wider instructions.
pub(crate) trait Kernel {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

impl Isa {
    const NAMES: [&str; 4] = ["avx512", "avx2", "neon", "scalar"];

    /// The instruction sets that this machine has, fastest first. The last is always `scalar`.
    pub fn available() -> Vec<Self> {
        let found = Level::new();
        #[cfg(target_arch = "x86_64")]
        let wide = [
            ("avx512", found.as_avx512().map(Level::Avx512)),
            ("avx2", found.as_avx2().map(Level::Avx2)),
        ];
        #[cfg(target_arch = "aarch64")]
        let wide = [("neon", found.as_neon().map(Level::Neon))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let wide = [("", Some(found).filter(|_| false))];
        let all = wide.into_iter().chain([("scalar", Some(Level::fallback()))]);
        all.filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// The one that the environment variable `BITGYM_ISA` names, or else the fastest.
    pub fn detect() -> Result<Self> {
        match std::env::var_os("BITGYM_ISA").filter(|name| !name.is_empty()) {
            Some(name) => (name.to_string_lossy().parse())
                .map_err(|error| Error::Invalid(format!("BITGYM_ISA: {error}"))),
            None => Ok(Self::available()[0]),
        }
    }

    /// `avx512`, `avx2`, `neon` or `scalar`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The same instruction set for `fearless_simd::dispatch!`, for a kernel with explicit vectors.
    pub fn level(self) -> Level {
        self.level
    }

    /// Calls `work` compiled for this instruction set. Mark the closure, and what it calls in its
    /// inner loop, `#[inline(always)]`: only code that ends up inside it is affected.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        struct Plain<F>(F);
        impl<R, F: FnOnce() -> R> Kernel for Plain<F> {
            type Output = R;

            #[inline(always)]
            fn run<S: Simd>(self, _: S) -> R {
                (self.0)()
            }
        }
        self.dispatch(Plain(work))
    }

    #[inline(always)]
    pub(crate) fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        #[inline(always)]
        fn enter<S: Simd, K: Kernel>(simd: S, kernel: K) -> K::Output {
            simd.vectorize(
                #[inline(always)]
                || kernel.run(simd),
            )
        }
        match self.level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(simd) => enter(simd, kernel),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(simd) => enter(simd, kernel),
            #[cfg(target_arch = "aarch64")]
            Level::Neon(simd) => enter(simd, kernel),
            _ => enter(fearless_simd::Fallback::new(), kernel),
        }
    }
}

impl FromStr for Isa {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (wanted, available) = (name.trim().to_lowercase().replace('-', ""), Self::available());
        if !Self::NAMES.contains(&wanted.as_str()) {
            return Err(Error::unknown("instruction set", name, Self::NAMES));
        }
        available.iter().copied().find(|isa| isa.name == wanted).ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|isa| isa.name).collect();
            Error::Invalid(format!("this machine lacks {wanted}; it has {}", names.join(", ")))
        })
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
