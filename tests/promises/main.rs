//! What programs rely on stays: see `docs/compatibility.md`. The flags are held in `src/cli`, and
//! the Python API in `python/tests`.

#[path = "../common/mod.rs"]
mod common;

mod fields;
mod pinned;
mod routes;
