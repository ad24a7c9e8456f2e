//! Blast: place pieces on an 8×8 board, clear rows and columns, and last as long as you can.
//!
//! Register [`Blast`] to play it; `docs/blast.md` has the rules, the files and the options. A
//! [`Position`] gives the round solver without an environment:
//!
//! ```
//! use bitgym_blast::{Objective, Position};
//!
//! let board = "........\n".repeat(6) + "###...##\n###...##\n";
//! let position: Position = format!("{board}\n###/###  ##/##").parse()?;
//! let best = position.solve(Objective::Lines);
//! assert_eq!((best.placed, best.lines, best.board.count_ones()), (2, 2, 4));
//! # Ok::<(), bitgym_gym::ParseError>(())
//! ```

mod board;
mod codec;
mod deal;
mod files;
mod game;
mod guide;
mod lanes;
mod observe;
mod piece;
mod position;
mod rules;
mod scene;
mod solve;
mod state;
mod text_guide;

use bitgym_gym::drawing::unwrapped;
use bitgym_gym::{BuiltinLevel, Definition, Level, OptionKind, OptionSpec, Options, ParseError};
use bitgym_gym::{Guide, Result, Rules, Setup, Source, Spec, TextGuide};

pub use board::quality;
pub use position::Position;
pub use solve::{Objective, Round};

use crate::deal::Dealer;
use crate::game::Rulebook;
use crate::lanes::StateColumns;
use crate::rules::RuleSet;
use crate::state::State;

/// The game `Blast-v0`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Blast;

impl Definition for Blast {
    fn spec(&self) -> Spec {
        let dealers = OptionKind::Choice(&["original", "blind", "fair"]);
        let rewards = OptionKind::Choice(&["placement", "score"]);
        let revives = OptionSpec::new("revives", OptionKind::Switch, "whether revives are offered");
        let reward = OptionSpec::new("reward", rewards, "what pays, and the solver's aim");
        Spec::new("Blast-v0", "Place pieces, clear rows and columns, and last as long as you can")
            .with_formats(&["json", "txt"])
            .with_option(OptionSpec::new("dealer", dealers, "who picks the pieces").or("original"))
            .with_option(revives.or("true"))
            .with_option(reward.or("placement"))
    }

    fn guide(&self) -> Guide {
        guide::guide()
    }

    fn text_guide(&self, options: &Options) -> TextGuide {
        text_guide::text_guide(
            options.parse("revives").unwrap_or(true),
            options.get("reward") == Some("score"),
        )
    }

    fn source(&self, _: &Options) -> Result<Source> {
        Ok(Source::fixed(codec::level(&State::NEW).with_name("start"), 1000))
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        let Setup { options, isa, .. } = *setup;
        let dealer = match options.get("dealer") {
            Some("blind") => Dealer::Blind,
            Some("fair") => Dealer::Fair,
            _ => Dealer::Original,
        };
        let rules = RuleSet { dealer, offers: options.parse("revives").unwrap_or(true), isa };
        let rewards_score = options.get("reward") == Some("score");
        Ok(Rules::with_lanes::<_, StateColumns>(Rulebook { rules, rewards_score }))
    }

    fn read_level(&self, text: &str) -> Result<Level, ParseError> {
        unwrapped(text, |text| files::read(text).map(|state| codec::level(&state)))
    }

    fn write_level(&self, level: &Level, format: &str) -> Result<String> {
        files::write(&codec::read_level(level.data())?, format)
    }

    fn builtin_levels(&self) -> Vec<BuiltinLevel> {
        BuiltinLevel::all(bitgym_levels::texts("blast"))
    }
}
