//! `--overwrite` never destroys an input, and keeps the old output until the new one is complete.

use std::fs;

use crate::common::{CORRIDOR, Sandbox, eventually};

const EVAL: &str = "eval lava --agent random";

#[test]
fn a_refused_command_keeps_the_old_recording_and_leaves_no_new_one() {
    let sandbox = Sandbox::with(&[]);
    sandbox.json(&format!("{EVAL} --episodes 5 --record keep.bgr"));
    let old = sandbox.read("keep.bgr");
    for flags in ["--record keep.bgr --overwrite", "--record new.bgr"] {
        sandbox.refuses(&format!("{EVAL} --threads 0 {flags}"), "threads");
    }
    assert_eq!((sandbox.names(""), sandbox.read("keep.bgr")), (vec!["keep.bgr".into()], old));

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, old) = (taken.local_addr().unwrap().port(), sandbox.read("keep.bgr"));
    let play = format!("play --web --port {port} --record keep.bgr --overwrite");
    sandbox.refuses(&play, "cannot listen");
    assert_eq!(sandbox.read("keep.bgr"), old);
}

#[test]
fn a_kill_keeps_the_old_recording_and_the_new_episodes() {
    let sandbox = Sandbox::with(&[]);
    sandbox.json(&format!("{EVAL} --episodes 5 --record a.bgr"));
    let mut command = sandbox.command(&format!("{EVAL} --episodes 1G --record a.bgr --overwrite"));
    let (old, mut writer) = (sandbox.read("a.bgr"), command.spawn().unwrap());
    let size = || sandbox.path("a.bgr.partial").metadata().map_or(0, |file| file.len());
    let has_episodes = eventually(|| size() > 300_000);
    writer.kill().and_then(|()| writer.wait()).unwrap();
    assert!(has_episodes && sandbox.read("a.bgr") == old);
    let saved = sandbox.summary("replay recover a.bgr.partial --out saved.bgr");
    assert!(saved["episodes"].as_u64() > Some(5));
}

#[cfg(unix)]
#[test]
fn no_output_replaces_an_input_or_a_file_that_is_no_recording() {
    let files = [("levels/a.txt", CORRIDOR), ("notes.md", "mine"), ("token.bgr", "secret")];
    let sandbox = Sandbox::with(&files);
    std::os::unix::fs::symlink("levels/a.txt", sandbox.path("soft.bgr")).unwrap();
    fs::hard_link(sandbox.path("levels/a.txt"), sandbox.path("hard.bgr")).unwrap();
    for (flags, words) in [
        ("--level levels/a.txt --record soft.bgr", "is read by this command as levels/a.txt"),
        ("--level levels/a.txt --record hard.bgr", "is read by this command as levels/a.txt"),
        ("--level levels --record levels/a.txt", "belongs to levels"),
        ("--record notes.md", "is not a recording"),
        ("--push 127.0.0.1:0 --token-file token.bgr --record token.bgr", "is read by this command"),
    ] {
        sandbox.refuses(&format!("play lava --overwrite {flags}"), words);
    }
    assert!(files.iter().all(|(name, content)| sandbox.read(name) == content.as_bytes()));
    for _ in 0..2 {
        sandbox.json(&format!("{EVAL} --level levels --record levels/a.bgr --overwrite"));
    }
}
