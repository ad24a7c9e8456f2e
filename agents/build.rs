//! Lets this crate's tests find libtorch with no `LD_LIBRARY_PATH`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // torch-sys sets this, so it is absent without the `torch` feature.
    let Ok(libraries) = std::env::var("DEP_TCH_LIBTORCH_LIB") else { return };
    let target = |key| std::env::var(key).unwrap_or_default();
    if target("CARGO_CFG_TARGET_FAMILY") == "unix" {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    }
    if target("CARGO_CFG_TARGET_OS") == "linux" {
        // Only the old kind of rpath also serves the libraries that libtorch itself needs.
        println!("cargo::rustc-link-arg=-Wl,--disable-new-dtags");
    }
}
