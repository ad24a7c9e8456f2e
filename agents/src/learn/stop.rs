//! The caller's request to stop, which every long loop of training looks at.

use std::sync::atomic::{AtomicBool, Ordering};

use bitgym_gym::{Budget, Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Stop(pub Option<&'static AtomicBool>);

impl Stop {
    pub(super) fn is_set(self) -> bool {
        self.0.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// A budget that ends its search once this is set.
    pub(super) fn cancels(self, budget: Budget) -> Budget {
        self.0.into_iter().fold(budget, Budget::cancel_on)
    }

    /// Fails once it is set, so that `?` abandons the rollout.
    pub(super) fn check(self) -> Result<()> {
        if self.is_set() { Err(Error::Invalid("training was stopped".into())) } else { Ok(()) }
    }
}
