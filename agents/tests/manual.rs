//! The manual states the real defaults.

use bitgym_agents::{Algo, Architecture, Device, Settings};

const MANUAL: &str = include_str!("../../docs/settings.md");

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let listed = MANUAL.split("```").find_map(|block| block.strip_prefix("toml")).unwrap();
    let defaults = Settings::default().with_minutes(5.0);
    assert_eq!(Settings::from_toml(listed).unwrap(), defaults);
    assert_eq!(listed.matches(" = ").count(), defaults.to_toml().lines().count());
}

/// The settings in the row of a network or a learner, if it has one.
fn row(name: impl std::fmt::Display) -> Vec<(String, String)> {
    let row = MANUAL.lines().find(|line| line.starts_with(&format!("| `{name}` | `")));
    let cells = row.into_iter().flat_map(|row| row.split('`'));
    cells.filter_map(|pair| pair.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect()
}

#[test]
fn the_manual_lists_what_each_network_and_learner_changes() {
    for (&network, &algo) in
        Architecture::ALL.iter().flat_map(|a| Algo::ALL.iter().map(move |b| (a, b)))
    {
        let mut listed = Settings::default()
            .with_overrides(
                &[row(network), row(algo), row(format!("{algo}` with `{network}"))].concat(),
            )
            .unwrap();
        (listed.network, listed.algo) = (network, algo);
        assert_eq!(listed, Settings::defaults(algo, network, Device::Cpu));
    }
}
