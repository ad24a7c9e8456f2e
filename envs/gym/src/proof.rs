//! The result of a game's static check of a level, which needs no search.

use crate::{Budget, Rejection};

/// The result of [`Definition::prove`](crate::Definition::prove). The default neither accepts nor
/// rejects the level, and leaves the question to the solver.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Proof {
    /// Whether the level is known to be winnable, so that a search could only add its par.
    pub accepted: bool,
    /// Why the level is not playable, if that is known.
    pub rejection: Option<Rejection>,
    /// Figures for the report, such as the number of keys.
    pub details: serde_json::Map<String, serde_json::Value>,
}

impl Proof {
    /// A proof that the level can be won.
    pub fn accept() -> Self {
        Self { accepted: true, ..Self::default() }
    }

    /// A proof that the level is not playable.
    pub fn reject(rejection: Rejection) -> Self {
        Self { rejection: Some(rejection), ..Self::default() }
    }

    /// The budget for finding the level's par. It is cut short if the level is already accepted,
    /// since the par is then optional.
    pub fn budget_for_par(&self, budget: Budget) -> Budget {
        if self.accepted { budget.states(2_000_000) } else { budget }
    }

    /// Adds a figure to the details.
    pub fn with(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}
