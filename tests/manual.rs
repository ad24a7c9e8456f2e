//! Every `sh` block of the manual runs, a page at a time, with the work cut down by `manual.sh`.

mod common;

use std::path::Path;
use std::process::Command;

use common::server::Server;
use common::{BINARY, Ran, Sandbox, pages};

/// Commands that create the files that a page assumes the reader already has.
const GIVEN: [(&str, &str); 2] = [
    ("evaluation.md", "for run in lava ppo-1 dqn-1; do bitgym train lava --out runs/$run; done"),
    (
        "service.md",
        "for file in old eval; do bitgym eval lava --agent random --record $file.bgr; done",
    ),
];

#[test]
fn the_commands_of_each_page_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut blocks_run = 0;
    for (page, text) in pages() {
        let sandbox = Sandbox::with(&[]);
        let blocks = Vec::from_iter(text.split("```").filter_map(|part| part.strip_prefix("sh\n")));
        let given = GIVEN.iter().find(|(name, _)| page.ends_with(name)).map_or("", |given| given.1);
        let server = Server::start(&sandbox.path(""), "");
        let commands = (blocks.concat().replace("bin/bitgym ", "bitgym "))
            .replace("localhost:7474", server.url.trim_start_matches("http://"))
            .replace("agents/pretrained/", "\"$ROOT\"/agents/pretrained/");
        let script = format!("{}\n{given}\n{commands}", include_str!("manual.sh"));
        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).current_dir(sandbox.path("")).env_remove("XDG_DATA_HOME");
        let ran =
            Ran::of(shell.env("HOME", sandbox.path("")).env("BINARY", BINARY).env("ROOT", root));
        assert_eq!(ran.code, 0, "{}:\n{}", page.display(), ran.stderr);
        blocks_run += blocks.len();
    }
    assert!(blocks_run > 10);
}
