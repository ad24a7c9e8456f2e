//! Sokoban, with the rules, rewards and time limit of the Boxoban papers.
//!
//! Register [`Sokoban`] to use it; `docs/sokoban.md` has the rules, the files and the options.

mod array;
mod board;
mod codec;
mod files;
mod game;
mod generate;
mod guide;
mod lanes;
mod palette;
mod rules;
mod scene;
mod solve;
mod text_guide;

use bitgym_gym::{ActionSymmetry, BuiltinLevel, Definition, Guide, Level, LevelEntry, board_words};
use bitgym_gym::{ArrayForm, Grid, Palette};
use bitgym_gym::{
    Notation, Options, ParKind, ParseError, Result, Rules, Setup, Source, Spec, TextGuide,
};

use crate::board::Board;
use crate::files::Lurd;
use crate::game::Rulebook;
use crate::generate::{EASY, HARD, LevelGenerator, MEDIUM};
use crate::lanes::StateColumns;
use crate::rules::{STEP_COST, WIN_REWARD};

/// The time limit of the Boxoban papers.
const MAX_STEPS: u32 = 120;

/// The game `Sokoban-v0`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sokoban;

impl Definition for Sokoban {
    fn spec(&self) -> Spec {
        Spec::new("Sokoban-v0", "Push every box onto a target")
            .with_levels(ParKind::Exact)
            .with_action_names(&["up", "right", "down", "left"])
            .with_action_symmetry(ActionSymmetry::Directions)
            .with_formats(&["txt", "xsb", "sok"])
            .with_difficulties(&["easy", "medium", "hard"])
    }

    fn guide(&self) -> Guide {
        guide::guide()
    }

    fn text_guide(&self, _: &Options) -> TextGuide {
        text_guide::text_guide()
    }

    fn source(&self, options: &Options) -> Result<Source> {
        let source = match options.get("difficulty") {
            Some("medium") => {
                Source::pools(LevelGenerator::<{ board_words(2) }>::new(&MEDIUM), MAX_STEPS)
            }
            Some("hard") => {
                Source::pools(LevelGenerator::<{ board_words(2) }>::new(&HARD), MAX_STEPS)
            }
            _ => Source::pools(LevelGenerator::<{ board_words(1) }>::new(&EASY), MAX_STEPS),
        };
        Ok(source.limiting_datasets())
    }

    fn rules(&self, &Setup { size, .. }: &Setup<'_>) -> Result<Rules> {
        Ok(match size.area().div_ceil(64) {
            ..=2 if size.width > lanes::MAX_WIDTH => {
                Rules::new(Rulebook::<{ board_words(5) }>::new(size))
            }
            ..=1 => Rules::with_lanes::<_, StateColumns<{ board_words(1) }>>(Rulebook::new(size)),
            2 => Rules::with_lanes::<_, StateColumns<{ board_words(2) }>>(Rulebook::new(size)),
            3..=5 => Rules::new(Rulebook::<{ board_words(5) }>::new(size)),
            _ => Rules::new(Rulebook::<16>::new(size)),
        })
    }

    fn read_level(&self, text: &str) -> Result<Level, ParseError> {
        LevelEntry::only(files::read(text))
    }

    fn read_collection(&self, text: &str) -> Vec<LevelEntry> {
        files::read(text)
    }

    fn write_level(&self, level: &Level, _format: &str) -> Result<String> {
        files::write(level)
    }

    fn notation(&self) -> Option<&dyn Notation> {
        Some(&Lurd)
    }

    fn palette(&self) -> Option<Palette> {
        Some(palette::palette())
    }

    fn array_form(&self) -> Option<ArrayForm> {
        Some(array::FORM)
    }

    fn best_return(&self, _: &Options, level: &Level, par: u32) -> Option<f64> {
        let (board, _) = Board::<16>::from_data(&Grid::new(level.size()), level.data()).ok()?;
        let rewards = f64::from(WIN_REWARD) + (board.boxes - board.targets).count() as f64;
        Some(rewards - f64::from(STEP_COST) * f64::from(par))
    }

    fn builtin_levels(&self) -> Vec<BuiltinLevel> {
        BuiltinLevel::all(bitgym_levels::texts("sokoban/campaign"))
    }
}
