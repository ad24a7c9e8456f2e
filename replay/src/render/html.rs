//! One HTML file that plays episodes, with nothing to fetch.

use bitgym_gym::Playback;
use serde_json::json;

/// The modules of the page, each after those that it imports.
const MODULES: [&str; 5] = [
    include_str!("../../web/dom.js"),
    include_str!("../../web/paint.js"),
    include_str!("../../web/playback.js"),
    include_str!("../../web/player.js"),
    include_str!("../../web/offline.js"),
];

pub(super) fn page(playbacks: &[Playback], together: usize) -> String {
    // The modules are concatenated, so their imports are dropped. Each import must be on one line.
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let script = Vec::from_iter(lines.filter(|line| !line.starts_with("import "))).join("\n");
    // In JSON, `<` occurs only inside strings. Escaping it keeps a name from closing the script
    // element.
    let data =
        json!({"together": together, "playbacks": playbacks}).to_string().replace('<', "\\u003c");
    let style = include_str!("../../web/player.css");
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>bitgym replay</title>\n<style>\n{style}</style>\n\
         <body class=\"offline\">\n<noscript>This replay needs JavaScript.</noscript>\n\
         <script type=\"application/json\" id=\"playbacks\">{data}</script>\n\
         <script type=\"module\">\n{script}\n</script>\n</html>\n"
    )
}
