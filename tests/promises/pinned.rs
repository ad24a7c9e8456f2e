//! Lists of what is promised, which may only grow.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Holds `found` against `tests/promises/NAME.txt`. `BITGYM_BLESS=1` adds what is new to that file,
/// and nothing ever takes a line out of it.
#[track_caller]
pub(crate) fn keeps(name: &str, found: impl IntoIterator<Item = String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/promises/{name}.txt"));
    let (text, found) = (fs::read_to_string(&path).unwrap_or_default(), BTreeSet::from_iter(found));
    let promised = BTreeSet::from_iter(text.lines().map(String::from));
    let lines = |lines: &mut dyn Iterator<Item = &String>| -> String {
        lines.map(|line| format!("{line}\n")).collect()
    };
    let broken = lines(&mut promised.difference(&found));
    assert!(broken.is_empty(), "these are promised in {name}.txt, and gone:\n{broken}");
    if std::env::var_os("BITGYM_BLESS").is_some() {
        return fs::write(path, lines(&mut found.iter())).unwrap();
    }
    let new = lines(&mut found.difference(&promised));
    assert!(new.is_empty(), "make these private, or promise them with BITGYM_BLESS=1:\n{new}");
}
