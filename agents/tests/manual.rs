//! The manual states the real defaults.

use bitgym_agents::{Algo, Settings};

const MANUAL: &str = include_str!("../../docs/settings.md");

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let listed = MANUAL.split("```").find_map(|block| block.strip_prefix("toml")).unwrap();
    let defaults = Settings::default().with_minutes(5.0);
    assert_eq!(Settings::from_toml(listed).unwrap(), defaults);
    assert_eq!(listed.matches(" = ").count(), defaults.to_toml().lines().count());
}

#[test]
fn the_manual_lists_what_each_learner_changes() {
    for algo in Algo::ALL {
        let row = MANUAL.lines().rfind(|line| line.starts_with(&format!("| `{algo}` | `")));
        let own = row.into_iter().flat_map(|row| row.split('`').filter(|part| part.contains('=')));
        let listed = Settings::default().with_overrides(&Vec::from_iter(
            own.filter_map(|pair| pair.split_once('=')).map(|(a, b)| (a.into(), b.into())),
        ));
        let mut listed = listed.unwrap();
        listed.algo = *algo;
        assert_eq!(listed, Settings::of(*algo));
    }
}
