//! The levels and pools that ship with bitgym, embedded so that an installed binary has them.
//!
//! Only the games use this crate, and its API is not stable.

use std::sync::OnceLock;

/// Each file's path within this crate, and its content, in the order of the paths.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

type Loader = fn(&str) -> Option<&'static [u8]>;

/// Gives the files that are not embedded. In WebAssembly those are the pools.
pub static LOADER: OnceLock<Loader> = OnceLock::new();

/// The content of a file, such as `lava/pools/easy-train.pool`.
pub fn file(path: &str) -> Option<&'static [u8]> {
    let embedded = FILES.iter().find(|(name, _)| *name == path).map(|(_, content)| *content);
    embedded.or_else(|| LOADER.get()?(path))
}

/// The `.txt` files directly in `folder`, in order: each one's name without that ending, and its
/// text.
pub fn texts(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, content)| {
        let name = path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(".txt")?;
        Some((name, str::from_utf8(content).ok()?)).filter(|_| !name.contains('/'))
    })
}
