//! One HTML file that plays episodes, with nothing to fetch.

use serde_json::json;

use crate::film::Film;

/// The modules of the page, each after those that it imports.
const MODULES: [&str; 5] = [
    include_str!("../../web/dom.js"),
    include_str!("../../web/paint.js"),
    include_str!("../../web/film.js"),
    include_str!("../../web/player.js"),
    include_str!("../../web/offline.js"),
];

pub(super) fn page(films: &[Film], together: usize) -> String {
    // As one module they need no imports, each of which has a line of its own.
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let script = Vec::from_iter(lines.filter(|line| !line.starts_with("import "))).join("\n");
    // `<` can only be within a string, where its escape keeps a name from closing the element.
    let data = json!({"together": together, "films": films}).to_string().replace('<', "\\u003c");
    let style = include_str!("../../web/player.css");
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>bitgym replay</title>\n<style>\n{style}</style>\n\
         <body class=\"offline\">\n<noscript>This replay needs JavaScript.</noscript>\n\
         <script type=\"application/json\" id=\"films\">{data}</script>\n\
         <script type=\"module\">\n{script}\n</script>\n</html>\n"
    )
}
