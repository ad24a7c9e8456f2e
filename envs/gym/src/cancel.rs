//! Cancelling long work from another thread.

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// A reference to a flag that cancels work. It is `Copy` and `Eq`, so that settings such as a
/// [`Budget`](crate::Budget) can hold it. The default is never set.
#[derive(Debug, Clone, Copy)]
pub struct CancelFlag(&'static AtomicBool);

impl CancelFlag {
    /// Watches `flag`.
    pub fn new(flag: &'static AtomicBool) -> Self {
        Self(flag)
    }

    /// Whether the work should end.
    pub fn is_set(self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Fails if the work should end.
    pub fn check(self) -> Result<()> {
        if self.is_set() { Err(Error::Invalid("the work was cancelled".into())) } else { Ok(()) }
    }
}

impl Default for CancelFlag {
    fn default() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self(&NEVER)
    }
}

impl PartialEq for CancelFlag {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for CancelFlag {}
