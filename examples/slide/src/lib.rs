//! Slide: glide over the ice until a rock stops you, and come to rest on the flag.

mod board;
mod files;
mod game;
mod generate;
mod guide;
mod rules;
mod scene;

use bitgym_gym::drawing::unwrapped;
use bitgym_gym::{ActionSymmetry, Result, Rules, Setup, Source, Spec};
use bitgym_gym::{Definition, Grid, Guide, Level, Options, ParKind, ParseError};

/// The default time limit.
const MAX_STEPS: u32 = 32;

/// The game `Slide-v0`.
pub struct Slide;

impl Definition for Slide {
    fn spec(&self) -> Spec {
        Spec::new("Slide-v0", "Glide over the ice, and come to rest on the flag")
            .with_levels(ParKind::Exact)
            .with_action_names(&["up", "right", "down", "left"])
            .with_action_symmetry(ActionSymmetry::Directions)
            .with_formats(&["txt"])
    }

    fn guide(&self) -> Guide {
        guide::guide()
    }

    fn source(&self, _: &Options) -> Result<Source> {
        Ok(Source::pools(generate::Ponds, MAX_STEPS))
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        Ok(Rules::new(game::Rulebook { grid: Grid::new(setup.size) }))
    }

    fn read_level(&self, text: &str) -> Result<Level, ParseError> {
        unwrapped(text, files::read)
    }

    fn write_level(&self, level: &Level, _format: &str) -> Result<String> {
        files::write(level)
    }
}
