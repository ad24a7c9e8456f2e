//! Generated boards: laid out, repaired until all is reachable, and kept if a witness clears them.
//!
//! Every draw here is part of the definition of `Spark-v0`, since pools store only seeds.

mod boards;
mod layout;
mod recipes;
mod repair;
mod runs;

use bitgym_gym::{Error, Options, Result, Source};

use self::boards::{Order, Press};
use self::runs::Runs;
use crate::board::TICKS_A_SECOND;
use crate::state::{FAST, PACES};

const RUN_STEPS: u32 = 20_000;

/// The pools that the options choose.
pub(crate) fn source(options: &Options) -> Result<Source> {
    let defaults = [("mode", "board"), ("stage", ""), ("recipe", ""), ("difficulty", "easy")];
    let mut chosen = defaults.into_iter().filter_map(|(name, default)| {
        options.get(name).filter(|&value| value != default).map(|value| (name, value))
    });
    let order = match (chosen.next(), chosen.next()) {
        (Some((a, first)), Some((b, second))) => {
            return Err(Error::Invalid(format!(
                "`{a}={first}` and `{b}={second}` each choose the boards, so give only one"
            )));
        }
        (Some(("mode", _)), _) => {
            return Ok(Source::pools(Runs::new(), RUN_STEPS).ignoring_option("difficulty"));
        }
        (Some(("stage", _)), _) => Order::stage(options.parse("stage").unwrap_or(1)),
        (choice, _) => Order::named(choice.map_or("easy", |(_, name)| name)),
    };
    // The clock always ends a board first.
    let steps = u32::from(order.recipe.seconds * TICKS_A_SECOND / PACES[usize::from(FAST)]) + 1;
    let is_difficulty = options.get("difficulty") == Some(&order.name);
    let source = match order.recipe.size.area().div_ceil(64) {
        1 => Source::pools(Press::<1>::new(order), steps),
        2 => Source::pools(Press::<2>::new(order), steps),
        3 => Source::pools(Press::<3>::new(order), steps),
        _ => Source::pools(Press::<5>::new(order), steps),
    };
    Ok(if is_difficulty { source } else { source.ignoring_option("difficulty") })
}
