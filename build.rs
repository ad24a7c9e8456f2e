//! Lets a binary that links libtorch find it with no `LD_LIBRARY_PATH`.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // torch-sys sets this, so it is absent without the `torch` feature.
    let Some(libraries) = env::var_os("DEP_TCH_LIBTORCH_LIB") else { return };
    // The real folder and not the link in the checkout, so that the binary can leave the checkout.
    let libraries = std::fs::canonicalize(&libraries).unwrap_or(libraries.into());
    let libraries = libraries.display();
    // The archive of `make dist` has them in `lib/bitgym`, beside `bin`.
    let (own, more) = match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => return,
        Ok("macos") => ("@executable_path", ""),
        // Only the old kind of rpath also serves the libraries that libtorch itself needs.
        Ok("linux") => ("$ORIGIN", ",--disable-new-dtags"),
        _ => ("$ORIGIN", ""),
    };
    println!("cargo::rustc-link-arg=-Wl,-rpath,{own}/../lib/bitgym,-rpath,{libraries}{more}");
}
