//! Play in a browser. The pages only draw and report input; a [`ClientSession`] plays every move,
//! on a server or as WebAssembly in the page.

mod client;
mod games;
#[cfg(test)]
mod tests;
mod views;

pub use self::client::{Call, ClientSession};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$((concat!("/play/", $name), include_str!(concat!("../../web/play/", $name)))),*]
    };
}

/// All but those of `web/play/site`, which only the static site has.
const FILES: &[(&str, &str)] = &files![
    "api.js",
    "bars.js",
    "blast/announcer.js",
    "blast/backdrop.js",
    "blast/board.js",
    "blast/gallery.js",
    "blast/hand.js",
    "blast/materials.js",
    "blast/panels.js",
    "blast/screen.js",
    "blast/worlds.js",
    "dialogs.js",
    "editor.js",
    "files.js",
    "film.js",
    "game.js",
    "help.js",
    "home.js",
    "levels.js",
    "main.js",
    "play.css",
    "scene.js",
    "server.js",
    "sound.js",
    "surface.js",
    "touch.js",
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
