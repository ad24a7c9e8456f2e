//! The manual says what the binary does.

use std::path::Path;

use crate::common::{Sandbox, pages};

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

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let slug = |line: &str| {
        let words = line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                |text: String| text.lines().any(|l| l.starts_with('#') && slug(l) == heading);
            let is_there =
                heading.is_empty() || std::fs::read_to_string(&target).is_ok_and(has_heading);
            assert!(target.exists() && is_there, "{}: {link}", page.display());
        }
    }
}

/// The example has tests of its own.
#[test]
fn the_guide_quotes_its_example() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let guide = std::fs::read_to_string(root.join("docs/adding-a-game.md")).unwrap();
    let quotes =
        Vec::from_iter(guide.split("```").filter_map(|part| part.strip_prefix("rust\n// ")));
    assert_eq!(quotes.len(), guide.matches("```rust").count());
    for (file, code) in quotes.into_iter().map(|quote| quote.split_once('\n').unwrap()) {
        let source = std::fs::read_to_string(root.join("examples/slide").join(file)).unwrap();
        assert!(words(&source).contains(&words(code)), "{file} does not hold:\n{code}");
    }
}
