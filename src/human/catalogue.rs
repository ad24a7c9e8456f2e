//! What a menu offers.

use anyhow::Result;
use bitgym::gym::BuiltinLevel;
use bitgym::gym::scene::Color;

use super::{Order, Profile};
use crate::cli::Levels;

pub(crate) struct Entry {
    pub game: &'static str,
    pub about: &'static str,
    /// In short. Those of Blast are among its translated words.
    pub rules: &'static str,
    pub color: Color,
    /// After the built-in levels: an option and its values, each a way to play.
    pub more: (&'static str, &'static [&'static str]),
}

pub(crate) const ENTRIES: [Entry; 4] = [
    Entry {
        game: "Lava",
        rules: "Collect every orb, then reach a goal. After each of your moves, lava and water spread by a \
         cell, and turn to wall where they meet. Boxes can be pushed and stop both; cracked walls \
         stop only you. A door opens when its count runs out.",
        about: "Outrun the lava, one move at a time",
        color: Color::rgb(0xff7a3d),
        more: ("difficulty", &["easy", "medium", "hard"]),
    },
    Entry {
        game: "Blast",
        rules: "",
        about: "Place pieces, clear lines, keep the combo alive",
        color: Color::rgb(0xe85cc4),
        more: ("dealer", &["fair", "blind"]),
    },
    Entry {
        game: "Castle",
        rules: "Free every prisoner, then leave by the exit. A key opens the doors with its letter. \
        A guard sees only straight ahead, and runs to where it saw you. Five hits end the raid.",
        about: "Free the prisoners and slip past the guards",
        color: Color::rgb(0xf2c14e),
        more: ("difficulty", &["easy", "medium", "hard", "expert"]),
    },
    Entry {
        game: "Spark",
        rules: "Steer the spark through every particle before the clock runs out. One key flips \
        all the switches, and each particle that you take becomes one. Diodes pass one way, a via \
        leads to its twin, and a capacitor drops more particles.",
        about: "One button flips every switch",
        color: Color::rgb(0x4de8ff),
        more: ("mode", &["run"]),
    },
];

impl Entry {
    /// The ways to play it: the standard one first, and the daily challenge last.
    pub(crate) fn ways(&self) -> Vec<&'static str> {
        [&[if self.game == "Blast" { "classic" } else { "campaign" }], self.more.1, &["daily"]]
            .concat()
    }

    pub(crate) fn order(&self, way: &str) -> Result<Order> {
        let option = self.more.1.contains(&way).then(|| (self.more.0.into(), way.into()));
        match way {
            "daily" => Order::daily(self.game),
            _ => Order::new(self.game, option.as_slice(), &Levels { paths: Vec::new() }, None),
        }
    }

    /// How far a person has got.
    pub(crate) fn progress(&self, profile: &Profile) -> String {
        match bitgym::registry().task(self.game) {
            Ok(game) if game.spec().winnable => {
                let levels = game.definition().builtin_levels();
                let stars =
                    |level: &BuiltinLevel| usize::from(profile.stars(game.spec().id, level.name));
                format!("{} of {} stars", levels.iter().map(stars).sum::<usize>(), 3 * levels.len())
            }
            _ => format!("best {}", indicatif::HumanCount(profile.blast.best)),
        }
    }
}
