//! What a game declares so that language models can play it.

/// How a game is presented to a language model. A person sees pictures and learns by trying, but a
/// model has to work out each move from the rules, so here they are exact.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextGuide {
    /// The rules. They call things by the names of the observation's planes and features.
    pub rules: String,
    /// How the planes are drawn in a grid. One that is not listed gets a letter of its name.
    pub symbols: &'static [Symbol],
    /// In a game with [pieces](crate::Layout::with_pieces), the names of the actions that follow
    /// the placements.
    pub other_actions: &'static [&'static str],
}

impl TextGuide {
    /// A guide with default symbols.
    pub fn new(rules: impl Into<String>) -> Self {
        Self { rules: rules.into(), symbols: &[], other_actions: &[] }
    }

    /// Sets the [`symbols`](Self::symbols).
    pub fn with_symbols(self, symbols: &'static [Symbol]) -> Self {
        Self { symbols, ..self }
    }

    /// Sets the [`other_actions`](Self::other_actions).
    pub fn with_other_actions(self, other_actions: &'static [&'static str]) -> Self {
        Self { other_actions, ..self }
    }
}

/// The characters that stand for a plane. A cell shows those of all its planes, one after another,
/// and a counter's value after them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// The plane's name.
    pub plane: &'static str,
    /// ASCII without digits, spaces, `.` or `,`. No symbol may be the start of another.
    pub text: &'static str,
    /// Whether it marks the cells where the plane is 0.
    pub is_negated: bool,
}

impl Symbol {
    /// `text` marks the cells where the plane is not 0.
    pub const fn new(plane: &'static str, text: &'static str) -> Self {
        Self { plane, text, is_negated: false }
    }

    /// `text` marks the cells where a flag is 0, as suits a plane of what is visible.
    pub const fn unless(plane: &'static str, text: &'static str) -> Self {
        Self { plane, text, is_negated: true }
    }
}
