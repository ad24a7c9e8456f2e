//! The manual states the real defaults.

use bitgym_agents::Settings;

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let manual = include_str!("../../docs/training.md");
    let listed = manual.split("```").find_map(|block| block.strip_prefix("toml")).unwrap();
    let defaults = Settings::default().with_minutes(5.0);
    assert_eq!(Settings::from_toml(listed).unwrap(), defaults);
    assert_eq!(listed.matches(" = ").count(), defaults.to_toml().lines().count());
}
