//! Lava: collect every orb and reach a goal while lava and water spread.
//!
//! Register [`Lava`] to use it; `docs/lava.md` has the rules, the files and the options.

mod array;
mod board;
mod codec;
mod files;
mod game;
mod generate;
mod guide;
mod lanes;
mod observe;
mod palette;
mod rules;
mod scene;
mod solve;
mod text_guide;

use bitgym_gym::drawing::unwrapped;
use bitgym_gym::{
    ActionSymmetry, Guide, ParseError, Result, Rules, Setup, Size, Source, Spec, TextGuide,
    board_words,
};
use bitgym_gym::{ArrayForm, Grid, Palette};
use bitgym_gym::{BuiltinLevel, Definition, Level, OptionKind, OptionSpec, Options, ParKind};

use crate::board::Puzzle;
use crate::game::{Rewards, Rulebook};
use crate::generate::{EASY, HARD, LevelGenerator, MEDIUM};
use crate::lanes::StateColumns;

/// The game `Lava-v0`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lava;

impl Definition for Lava {
    fn spec(&self) -> Spec {
        let share = OptionKind::Number(0.0, 1.0);
        let shaping = |name, about| OptionSpec::new(name, share, about).of_rewards();
        Spec::new("Lava-v0", "Collect every orb and reach a goal while lava and water spread")
            .with_levels(ParKind::Exact)
            .with_action_names(&["up", "right", "down", "left"])
            .with_action_symmetry(ActionSymmetry::Directions)
            .with_formats(&["json", "txt"])
            .with_difficulties(&["easy", "medium", "hard"])
            .with_option(shaping("orb_reward", "what an orb pays").or("0"))
            .with_option(
                shaping("step_cost", "what a step costs; a loss pays for the rest").or("0"),
            )
    }

    fn guide(&self) -> Guide {
        guide::guide()
    }

    fn text_guide(&self, _: &Options) -> TextGuide {
        text_guide::text_guide()
    }

    fn source(&self, options: &Options) -> Result<Source> {
        Ok(match options.get("difficulty") {
            Some("medium") => {
                Source::pools(LevelGenerator::<{ board_words(2) }>::new(&MEDIUM), 128)
            }
            Some("hard") => Source::pools(LevelGenerator::<{ board_words(3) }>::new(&HARD), 256),
            _ => Source::pools(LevelGenerator::<{ board_words(1) }>::new(&EASY), 64),
        })
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        let Setup { options, size, .. } = *setup;
        let rewards = Rewards {
            orb: options.parse("orb_reward").unwrap_or_default(),
            step_cost: options.parse("step_cost").unwrap_or_default(),
        };
        fn in_columns<const N: usize>(size: Size, rewards: Rewards) -> Rules {
            Rules::with_lanes::<_, StateColumns<N>>(Rulebook::new(size, rewards))
        }
        Ok(match size.area().div_ceil(64) {
            ..=1 => in_columns::<{ board_words(1) }>(size, rewards),
            2 => in_columns::<{ board_words(2) }>(size, rewards),
            3 => in_columns::<{ board_words(3) }>(size, rewards),
            4..=6 => in_columns::<{ board_words(6) }>(size, rewards),
            // The words of a larger board do not fit the registers, and columns are then slower.
            _ => Rules::new(Rulebook::<16>::new(size, rewards)),
        })
    }

    fn read_level(&self, text: &str) -> Result<Level, ParseError> {
        unwrapped(text, files::read)
    }

    fn write_level(&self, level: &Level, format: &str) -> Result<String> {
        files::write(level, format)
    }

    fn palette(&self) -> Option<Palette> {
        Some(palette::palette())
    }

    fn array_form(&self) -> Option<ArrayForm> {
        Some(array::FORM)
    }

    fn best_return(&self, options: &Options, level: &Level, par: u32) -> Option<f64> {
        let orbs =
            Puzzle::<16>::decode(&Grid::new(level.size()), level.data()).ok()?.board.orbs.count();
        let [orb, cost] = ["orb_reward", "step_cost"].map(|name| options.parse::<f64>(name));
        Some(1.0 + orb? * orbs as f64 - cost? * f64::from(par))
    }

    fn builtin_levels(&self) -> Vec<BuiltinLevel> {
        BuiltinLevel::all(bitgym_levels::texts("lava/campaign"))
    }
}
