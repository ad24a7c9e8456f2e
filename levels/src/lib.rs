//! The levels and pools that ship with bitgym, embedded so that an installed binary has them.
//!
//! Only the games use this crate, and its API is not stable.

/// Each file's path within this crate, and its content, in the order of the paths.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The content of a file, such as `lava/pools/easy-train.pool`.
pub fn file(path: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(name, _)| *name == path).map(|(_, content)| *content)
}

/// The `.txt` files directly in `folder`, in order: each one's name without that ending, and its
/// text.
pub fn texts(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, content)| {
        let name = path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(".txt")?;
        Some((name, str::from_utf8(content).ok()?)).filter(|_| !name.contains('/'))
    })
}
