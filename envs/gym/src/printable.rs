//! Escapes text from outside before it goes into a message.

use std::borrow::Cow;
use std::path::Path;

/// `text` with its control characters escaped, so that printing it cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    let escaped = |c: char| if c.is_control() { c.escape_default().collect() } else { vec![c] };
    Cow::Owned(text.chars().flat_map(escaped).collect())
}

/// A path as it is [safe to print](printable).
pub fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}
