//! The manual says what the binary does.

use std::path::Path;

use crate::common::Sandbox;

/// Each game's page holds the output of `bitgym list`, so that its table cannot drift.
#[test]
fn each_game_has_a_page_with_its_listing() {
    for spec in bitgym::registry().specs() {
        let name = spec.name().to_lowercase();
        let page = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/{name}.md"));
        let listing = Sandbox::with(&[]).run(&format!("list {name}")).exits(0).stdout;
        let page = std::fs::read_to_string(page).unwrap();
        assert!(page.contains(listing.trim_end()), "docs/{name}.md should hold:\n{listing}");
    }
}
