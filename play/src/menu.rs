//! What a menu offers: every registered game, with its modes and the person's progress.

use bitgym_gym::scene::Color;
use bitgym_gym::{Registry, TaskBuilder};
use serde::Serialize;

use crate::blast;
use crate::messages::Translator;
use crate::player::Player;
use crate::request::Mode;

/// One game in a menu. Its texts are in the player's language.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MenuEntry {
    /// The game's name.
    pub game: &'static str,
    /// The line under the name.
    pub tagline: String,
    /// The accent colour.
    pub color: Color,
    /// The ways to play it. The standard game is first, and the daily challenge is last.
    pub modes: Vec<MenuMode>,
    /// How far the person has got, such as `3 of 63 stars`.
    pub progress: String,
    /// The person's stars for each level of the campaign, if there is one.
    pub stars: Vec<u8>,
    /// Whether the game has a level editor.
    pub has_editor: bool,
    /// Whether a network ships for it.
    pub has_agent: bool,
}

/// One way to play a game.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MenuMode {
    /// Its word for [`GameRequest::from_menu`](crate::GameRequest::from_menu).
    pub mode: &'static str,
    /// What people call it.
    pub label: String,
    /// What it is, where its label does not tell.
    pub note: Option<String>,
}

/// Each game with its name in a menu, in the order of their registration.
pub(crate) fn games(registry: &Registry) -> impl Iterator<Item = (&'static str, TaskBuilder)> {
    registry.specs().filter_map(|spec| {
        // A bare name means a game's first version, so a later version needs its full id.
        let is_first = registry.task(spec.name()).ok()?.spec().id == spec.id;
        Some((if is_first { spec.name() } else { spec.id }, registry.task(spec.id).ok()?))
    })
}

pub(crate) fn modes(game: &TaskBuilder) -> Vec<&'static str> {
    [&[Mode::standard(game).word()], game.definition().guide().menu_option.1, &["daily"]].concat()
}

impl MenuEntry {
    /// The entries of all games.
    pub fn all(player: &Player) -> Vec<Self> {
        let (profile, language) = (player.profile(), player.language());
        let entries = games(player.platform.registry()).map(|(name, game)| {
            let (spec, guide) = (game.spec(), game.definition().guide());
            let translator = Translator::new(&guide);
            let translate = |text| translator.translate(language, text);
            let is_campaign = Mode::standard(&game) == Mode::Campaign;
            let stars = if is_campaign { profile.campaign(&game) } else { Vec::new() };
            let (won, all) =
                (stars.iter().map(|&it| usize::from(it)).sum::<usize>(), 3 * stars.len());
            let progress = match blast::is_blast(spec) {
                true => language
                    .format("best_score", &[("score", &language.number(profile.blast.best))]),
                false if is_campaign => {
                    language.format("stars_of", &[("won", &won), ("all", &all)])
                }
                false => String::new(),
            };
            let mode = |mode: &'static str| {
                let own = guide.mode_notes.iter().find(|it| it.0 == mode).map(|it| translate(it.1));
                let note =
                    own.or_else(|| (mode == "daily").then(|| language.text("daily_note").into()));
                MenuMode { mode, label: translate(mode), note }
            };
            Self {
                game: name,
                tagline: translate(guide.tagline),
                color: guide.color,
                modes: modes(&game).into_iter().map(mode).collect(),
                progress,
                stars,
                has_editor: game.definition().palette().is_some(),
                has_agent: player.platform.has_pretrained(spec.id),
            }
        });
        entries.collect()
    }
}
