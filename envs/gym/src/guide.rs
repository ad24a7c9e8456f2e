//! What a game tells the people who play it.

use crate::scene::Color;

/// How a game is presented to a person.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Guide {
    /// The line under its name in a menu.
    pub tagline: &'static str,
    /// Its rules, in a few sentences.
    pub rules: &'static str,
    /// Its accent colour.
    pub color: Color,
}

impl Guide {
    /// A guide with these texts.
    pub const fn new(tagline: &'static str, rules: &'static str, color: Color) -> Self {
        Self { tagline, rules, color }
    }
}
