//! What a menu offers: every registered game, with its modes and the person's progress.

use bitgym_gym::scene::Color;
use serde::Serialize;

use crate::blast;
use crate::messages::with_commas;
use crate::player::Player;

/// One game in a menu.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MenuEntry {
    /// The game's name.
    pub game: &'static str,
    /// The line under the name.
    pub tagline: &'static str,
    /// The accent colour.
    pub color: Color,
    /// The ways to play it, for [`GameRequest::from_menu`](crate::GameRequest::from_menu). The
    /// standard game is first, and the daily challenge is last.
    pub modes: Vec<&'static str>,
    /// How far the person has got, such as `3 of 63 stars`.
    pub progress: String,
}

impl MenuEntry {
    /// The entries of all games, in the order of their registration.
    pub fn all(player: &Player) -> Vec<Self> {
        let (registry, profile) = (player.platform.registry(), player.profile());
        let games = registry.specs().filter_map(|spec| {
            // A bare name means a game's first version, so a later version needs its full id.
            let is_first = registry.task(spec.name()).ok()?.spec().id == spec.id;
            Some((if is_first { spec.name() } else { spec.id }, registry.task(spec.id).ok()?))
        });
        let entries = games.map(|(name, game)| {
            let (spec, guide) = (game.spec(), game.definition().guide());
            let levels = game.definition().builtin_levels();
            let stars = levels.iter().map(|level| usize::from(profile.stars(spec.id, level.name)));
            let (standard, progress) = if blast::is_blast(spec) {
                ("classic", format!("best {}", with_commas(profile.blast.best)))
            } else if levels.is_empty() {
                ("classic", String::new())
            } else {
                ("campaign", format!("{} of {} stars", stars.sum::<usize>(), 3 * levels.len()))
            };
            let modes = [&[standard], guide.menu_option.1, &["daily"]].concat();
            Self { game: name, tagline: guide.tagline, color: guide.color, modes, progress }
        });
        entries.collect()
    }
}
