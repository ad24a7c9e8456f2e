//! Play in a browser. The pages only draw and report input; a [`ClientSession`] plays every move.

mod client;
mod views;

pub use self::client::{Call, ClientSession};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$((concat!("/play/", $name), include_str!(concat!("../../web/play/", $name)))),*]
    };
}

const FILES: [(&str, &str); 13] = files![
    "play.css",
    "main.js",
    "api.js",
    "dialogs.js",
    "sound.js",
    "surface.js",
    "scene.js",
    "touch.js",
    "levels.js",
    "blast.js",
    "announcer.js",
    "board.js",
    "worlds.js",
];

/// The content type and the text of the page `/play` or of one of its files. The page also loads
/// styles and helpers from the replay viewer, which must be served beside it.
pub fn file(path: &str) -> Option<(&'static str, &'static str)> {
    if path == "/play" {
        return Some(("text/html; charset=utf-8", include_str!("../../web/play.html")));
    }
    let &(name, text) = FILES.iter().find(|(name, _)| *name == path)?;
    let is_css = name.ends_with(".css");
    Some((if is_css { "text/css; charset=utf-8" } else { "text/javascript; charset=utf-8" }, text))
}
