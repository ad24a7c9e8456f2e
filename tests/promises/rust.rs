//! The public items of the crates, from rustdoc's JSON.

use std::path::Path;

use regex_lite::{Captures, Regex};

use crate::pinned::keeps;

const CRATES: [&str; 9] =
    ["", "_agents", "_blast", "_castle", "_gym", "_lava", "_replay", "_spark", "_suite"];

/// Marks that the compiler gives, and that no program on stable Rust can name.
const UNSTABLE: [&str; 3] = ["Freeze", "StructuralPartialEq", "UnsafeUnpin"];

#[test]
#[ignore = "`make test-api` writes what it reads"]
fn public_api() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("doc");
    let mut items = Vec::new();
    for name in CRATES {
        let api = public_api::Builder::from_rustdoc_json(folder.join(format!("bitgym{name}.json")));
        items.extend(api.omit_blanket_impls(true).build().unwrap().items().map(|i| i.to_string()));
    }
    items.retain(|item| !UNSTABLE.iter().any(|mark| item.contains(mark)));
    // What a type lacks is no promise, since it may gain that.
    items.retain(|item| !item.starts_with("impl") || !item.contains(" !"));

    // A private module is no part of a name, so that an item can move to another file.
    let path = Regex::new(r"\b((?:[a-z_0-9]+::)+)([A-Z])").unwrap();
    let shortened = |parts: &Captures<'_>| {
        let (modules, initial) = (parts[1].trim_end_matches(':'), &parts[2]);
        let mut outer =
            std::iter::successors(Some(modules), |path| Some(path.rsplit_once("::")?.0));
        match outer.find(|module| items.contains(&format!("pub mod {module}"))) {
            Some(module) => format!("{module}::{initial}"),
            None => initial.to_owned(),
        }
    };
    keeps("rust", items.iter().map(|item| path.replace_all(item, shortened).into_owned()));
}
