//! Spark: route a spark through every particle with one button that flips all the switches.
//!
//! Register [`Spark`] to use it; `docs/spark.md` has the rules, the files and the options.
//! [`Definition::prove`] finds the particles that no play can collect:
//!
//! ```
//! use bitgym_gym::Definition;
//! use bitgym_spark::Spark;
//!
//! let proof = Spark.prove(&Spark.read_level("S.o#o")?)?;
//! assert_eq!(proof.rejection.unwrap().reason, "the particle at (4, 0) is stranded");
//! # Ok::<(), bitgym_gym::Error>(())
//! ```

mod array;
mod board;
mod circuit;
mod codec;
mod events;
mod files;
mod game;
mod generate;
mod guide;
mod heat;
mod lanes;
mod observe;
mod others;
mod palette;
mod prover;
mod reach;
mod rules;
mod run;
mod scene;
mod solve;
mod state;
mod text_guide;

use bitgym_gym::drawing::unwrapped;
use bitgym_gym::{
    ActionSymmetry, Guide, ParseError, Proof, Result, Rules, Setup, Size, Source, Spec, TextGuide,
    board_words,
};
use bitgym_gym::{ArrayForm, Palette};
use bitgym_gym::{BuiltinLevel, Definition, Level, OptionKind, OptionSpec, Options, ParKind};

use crate::board::WORDS;
use crate::game::Rulebook;
use crate::lanes::StateColumns;

/// The game `Spark-v0`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spark;

#[rustfmt::skip]
const ACTION_NAMES: [&str; 16] = [
    "wait", "flip", "inviso", "flip+inviso",
    "faster", "flip+faster", "inviso+faster", "flip+inviso+faster",
    "slower", "flip+slower", "inviso+slower", "flip+inviso+slower",
    "teleport", "flip+teleport", "inviso+teleport", "flip+inviso+teleport",
];

impl Definition for Spark {
    fn spec(&self) -> Spec {
        let stages = OptionKind::Integer(1, board::STAGES as i64);
        let recipes = OptionKind::Choice(&board::RECIPES);
        let modes = OptionKind::Choice(&["board", "run"]);
        Spec::new("Spark-v0", "Flip every switch at once to steer a spark through the particles")
            .with_levels(ParKind::BestKnown)
            .with_action_names(&ACTION_NAMES)
            .with_action_symmetry(ActionSymmetry::Invariant)
            .with_formats(&["txt"])
            .with_difficulties(&["easy", "medium", "hard"])
            .with_option(OptionSpec::new("stage", stages, "boards of one stage of a run").of_pool())
            .with_option(OptionSpec::new("recipe", recipes, "boards of one recipe").of_pool())
            .with_option(OptionSpec::new("mode", modes, "what an episode is").or("board"))
    }

    fn guide(&self) -> Guide {
        guide::guide()
    }

    fn text_guide(&self, options: &Options) -> TextGuide {
        text_guide::text_guide(options.get("mode") == Some("run"))
    }

    fn source(&self, options: &Options) -> Result<Source> {
        generate::source(options)
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        let (size, is_run) = (setup.size, setup.options.get("mode") == Some("run"));
        fn in_columns<const N: usize>(size: Size, is_run: bool) -> Rules {
            Rules::with_lanes::<_, StateColumns<N>>(Rulebook::new(size, is_run))
        }
        Ok(match size.area().div_ceil(64) {
            1 => in_columns::<{ board_words(1) }>(size, is_run),
            2 => in_columns::<{ board_words(2) }>(size, is_run),
            3 => in_columns::<{ board_words(3) }>(size, is_run),
            4 | 5 => in_columns::<{ board_words(5) }>(size, is_run),
            _ => in_columns::<WORDS>(size, is_run),
        })
    }

    fn parts(&self, level: &Level) -> Option<Vec<Level>> {
        board::single_boards(level).ok().filter(|boards| boards.len() > 1)
    }

    fn read_level(&self, text: &str) -> Result<Level, ParseError> {
        unwrapped(text, files::read)
    }

    fn write_level(&self, level: &Level, format: &str) -> Result<String> {
        files::write(level, format)
    }

    fn prove(&self, level: &Level) -> Result<Proof> {
        prover::report(level)
    }

    fn palette(&self) -> Option<Palette> {
        Some(palette::palette())
    }

    fn array_form(&self) -> Option<ArrayForm> {
        Some(array::FORM)
    }

    fn builtin_levels(&self) -> Vec<BuiltinLevel> {
        BuiltinLevel::all(bitgym_levels::texts("spark"))
    }
}
