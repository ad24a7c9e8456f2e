//! The level generator: it lays a board out, repairs it until every particle is reachable, and
//! keeps it if the planner clears it.
//!
//! Pools store only seeds, so changing any random draw here changes `Spark-v0`.

mod boards;
mod layout;
mod recipes;
mod repair;
mod runs;

use bitgym_gym::{Error, Options, Result, Source, board_words};

use self::boards::{LevelGenerator, PoolRecipe};
use self::runs::RunGenerator;
use crate::board::TICKS_PER_SECOND;
use crate::state::{FAST, STEP_TICKS};

const RUN_STEPS: u32 = 20_000;

/// The pools that the options choose.
pub(crate) fn source(options: &Options) -> Result<Source> {
    let defaults = [("mode", "board"), ("stage", ""), ("recipe", ""), ("difficulty", "easy")];
    let mut chosen = defaults.into_iter().filter_map(|(name, default)| {
        options.get(name).filter(|&value| value != default).map(|value| (name, value))
    });
    let spec = match (chosen.next(), chosen.next()) {
        (Some((a, first)), Some((b, second))) => {
            return Err(Error::Invalid(format!(
                "`{a}={first}` and `{b}={second}` each choose the boards, so give only one"
            )));
        }
        (Some(("mode", _)), _) => {
            return Ok(Source::pools(RunGenerator::new(), RUN_STEPS).ignoring_option("difficulty"));
        }
        (Some(("stage", _)), _) => PoolRecipe::stage(options.parse("stage").unwrap_or(1)),
        (choice, _) => PoolRecipe::named(choice.map_or("easy", |(_, name)| name)),
    };
    // The step limit is high enough that the board's own clock always ends the episode first.
    let steps =
        u32::from(spec.recipe.seconds * TICKS_PER_SECOND / STEP_TICKS[usize::from(FAST)]) + 1;
    let is_difficulty = options.get("difficulty") == Some(&spec.name);
    let source = match spec.recipe.size.area().div_ceil(64) {
        1 => Source::pools(LevelGenerator::<{ board_words(1) }>::new(spec), steps),
        2 => Source::pools(LevelGenerator::<{ board_words(2) }>::new(spec), steps),
        3 => Source::pools(LevelGenerator::<{ board_words(3) }>::new(spec), steps),
        _ => Source::pools(LevelGenerator::<{ board_words(5) }>::new(spec), steps),
    };
    Ok(if is_difficulty { source } else { source.ignoring_option("difficulty") })
}
