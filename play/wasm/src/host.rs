//! Calls to JavaScript. `web/play/site/module.js` is the other side.

use serde::Serialize;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Milliseconds since the page was opened.
    pub(crate) safe fn elapsed() -> f64;
    /// Milliseconds since 1970.
    pub(crate) safe fn system_time() -> f64;
    /// Takes the JSON of a function's name and its arguments. Returns its result's length, or -1.
    fn invoke(json: *const u8, len: usize) -> isize;
    fn copy_result(out: *mut u8);
}

/// Calls the function that is named first in `call`, with the rest. Returns its bytes, if any.
pub(crate) fn ask(call: impl Serialize) -> Option<Vec<u8>> {
    let json = serde_json::to_vec(&call).ok()?;
    // SAFETY: the host reads only these bytes.
    let len = unsafe { invoke(json.as_ptr(), json.len()) };
    let mut result = vec![0; usize::try_from(len).ok()?];
    // SAFETY: the host writes as many bytes as it has just announced.
    unsafe { copy_result(result.as_mut_ptr()) };
    Some(result)
}

pub(crate) fn ask_for_text(call: impl Serialize) -> Option<String> {
    String::from_utf8(ask(call)?).ok()
}
