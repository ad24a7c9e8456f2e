//! Room on the service's port for play in the browser, which this crate knows nothing of.

use serde_json::Value;

/// Pages and one call, behind the service's guards.
#[doc(hidden)]
pub trait Extension: Send + Sync + 'static {
    /// The text of a file that the service itself does not have. The ending of `path` gives its
    /// type, and one without is a page.
    fn file(&self, path: &str) -> Option<&'static str>;

    /// Answers `POST /play/call` with an object, or says why not. It has a thread of its own. Each
    /// replay file that it adds to `recorded` is then taken in as an upload, and the last one's
    /// receipt goes into the answer as `recorded`.
    fn call(&self, request: Value, recorded: &mut Vec<Vec<u8>>) -> Result<Value, String>;

    /// Says that the service is stopping. What it adds to `recorded` is still taken in.
    fn close(&self, recorded: &mut Vec<Vec<u8>>);
}
