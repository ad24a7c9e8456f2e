//! Castle: find the keys, free the prisoners and get out past the guards.
//!
//! Register [`Castle`] to use it; `docs/castle.md` has the rules, the files and the options. The
//! prover is [`Definition::prove`]:
//!
//! ```
//! use bitgym_castle::Castle;
//! use bitgym_gym::Definition;
//!
//! let proof = Castle.prove(&Castle.read_level("S.A.a.X")?)?;
//! assert!(proof.rejection.unwrap().reason.starts_with("door A at (2, 0) guards its own key"));
//! # Ok::<(), bitgym_gym::Error>(())
//! ```

mod array;
mod board;
mod codec;
mod files;
mod game;
mod generate;
mod guide;
mod lanes;
mod lines;
mod observe;
mod palette;
mod prover;
mod rules;
mod scene;
mod solve;
mod sparse;
mod text_guide;
mod view;

use bitgym_gym::drawing::unwrapped;
use bitgym_gym::{
    ActionSymmetry, Guide, ParseError, Proof, Result, Rules, Setup, Size, Source, Spec, TextGuide,
    board_words,
};
use bitgym_gym::{ArrayForm, Palette};
use bitgym_gym::{BuiltinLevel, Definition, Grid, Level, OptionKind, OptionSpec, Options, ParKind};

use crate::board::{FloorPlan, WORDS};
use crate::game::Rulebook;
use crate::generate::{EASY, EXPERT, HARD, LevelGenerator, MEDIUM};
use crate::lanes::StateColumns;
use crate::observe::FullView;
use crate::view::LocalView;

/// The game `Castle-v0`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Castle;

impl Definition for Castle {
    fn spec(&self) -> Spec {
        let rewards = OptionKind::Choice(&["rescue", "score"]);
        let reward = OptionSpec::new("reward", rewards, "score also pays for guards");
        let radii = OptionKind::Integer(1, view::MAX_RADIUS as i64);
        Spec::new("Castle-v0", "Find the keys, free the prisoners and get out past the guards")
            .with_levels(ParKind::LowerBound)
            .with_action_names(&["up", "right", "down", "left", "shoot", "wait"])
            .with_action_symmetry(ActionSymmetry::Directions)
            .with_formats(&["txt"])
            .with_difficulties(&["easy", "medium", "hard", "expert"])
            .with_option(reward.or("rescue").of_rewards())
            .with_option(OptionSpec::new("view", radii, "shows only this far around the player"))
    }

    fn guide(&self) -> Guide {
        guide::guide()
    }

    fn text_guide(&self, options: &Options) -> TextGuide {
        text_guide::text_guide(self.hides_state(options))
    }

    fn source(&self, options: &Options) -> Result<Source> {
        Ok(match options.get("difficulty") {
            Some("medium") => LevelGenerator::<{ board_words(4) }>::source(&MEDIUM),
            Some("hard") => LevelGenerator::<{ board_words(6) }>::source(&HARD),
            Some("expert") => LevelGenerator::<WORDS>::source(&EXPERT),
            _ => LevelGenerator::<{ board_words(3) }>::source(&EASY),
        })
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        let (size, guards) = (setup.size, setup.options.get("reward") == Some("score"));
        fn in_full_view<const N: usize>(size: Size, rewards_guards: bool) -> Rules {
            Rules::with_lanes::<_, StateColumns<N>>(Rulebook::new(size, FullView, rewards_guards))
        }
        Ok(match (size.area().div_ceil(64), setup.options.parse("view")) {
            (..=3, None) => in_full_view::<{ board_words(3) }>(size, guards),
            (4, None) => in_full_view::<{ board_words(4) }>(size, guards),
            (..=6, None) => in_full_view::<{ board_words(6) }>(size, guards),
            (_, None) => in_full_view::<WORDS>(size, guards),
            (..=6, Some(radius @ ..=5)) => Rules::new(Rulebook::<{ board_words(6) }, _>::new(
                size,
                LocalView::<{ board_words(2) }>::new(radius),
                guards,
            )),
            (_, Some(radius)) => {
                Rules::new(Rulebook::<WORDS, _>::new(size, LocalView::<WORDS>::new(radius), guards))
            }
        })
    }

    fn hides_state(&self, options: &Options) -> bool {
        options.get("view").is_some()
    }

    fn read_level(&self, text: &str) -> Result<Level, ParseError> {
        unwrapped(text, files::read)
    }

    fn write_level(&self, level: &Level, format: &str) -> Result<String> {
        files::write(level, format)
    }

    fn prove(&self, level: &Level) -> Result<Proof> {
        let grid = Grid::<WORDS>::new(level.size());
        Ok(prover::report(&grid, &FloorPlan::decode(&grid, level.data())?))
    }

    fn palette(&self) -> Option<Palette> {
        Some(palette::palette())
    }

    fn array_form(&self) -> Option<ArrayForm> {
        Some(array::FORM)
    }

    fn builtin_levels(&self) -> Vec<BuiltinLevel> {
        BuiltinLevel::all(bitgym_levels::texts("castle"))
    }
}
