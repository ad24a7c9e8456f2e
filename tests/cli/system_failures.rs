//! Closed pipes, full disks, little memory, no home, and processes that share a folder.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use crate::common::{BINARY, HOPELESS, Ran, Sandbox, eventually};

fn with_a_recording() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.json("eval lava --agent random --episodes 300 --record a.bgr");
    sandbox
}

/// Runs the binary under a `ulimit`. A write past the limit of `-f` fails like one to a full disk.
fn limited(sandbox: &Sandbox, limit: &str, arguments: &str) -> Ran {
    let script = format!("ulimit {limit}; exec \"$0\" {arguments}");
    Ran::of(Command::new("sh").args(["-c", &script, BINARY]).current_dir(sandbox.path("")))
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_costs_no_file_and_changes_no_verdict() {
    let sandbox = with_a_recording();
    for arguments in [
        "--help",
        "list",
        "trace lava",
        "solve lava 01-run --boards",
        "generate lava --count 3 --out new",
        "eval lava --agent random --episodes 5 --record b.bgr",
        "report lava random --episodes 2",
        "replay info a.bgr --list",
        "replay verify a.bgr --json",
        "completions zsh",
    ] {
        let ran = Ran::of(sandbox.command(arguments).stdout(closed_pipe())).exits(0);
        assert_eq!(ran.stderr, "", "{arguments}");
    }
    assert_eq!(sandbox.summary("replay verify b.bgr")["episodes"], 5);
    assert_eq!(sandbox.names("new").len(), 3);
    sandbox.write("no.txt", HOPELESS);
    Ran::of(sandbox.command("check lava 01-run no.txt").stdout(closed_pipe())).exits(1);
}

#[test]
fn a_full_disk_is_named_and_spoils_no_earlier_file() {
    let sandbox = with_a_recording();
    for arguments in
        ["render a.bgr --out a.gif", "export a.bgr --out data/", "recover a.bgr --out c.bgr"]
    {
        sandbox.json(&format!("replay {arguments}"));
    }
    let files =
        || ["a.gif", "data/episodes.csv", "data/shard-00000.npz", "c.bgr"].map(|f| sandbox.read(f));
    let before = files();
    for (arguments, words) in [
        ("replay render a.bgr --episode 1 --out a.gif", "cannot write a.gif"),
        ("generate lava --count 3 --out new", "cannot write new/easy-"),
        ("pool build lava --count 3 --out new/a.pool", "cannot write new/a.pool"),
        ("eval lava --agent random --record b.bgr", "b.bgr: File too large"),
        ("replay export a.bgr --out data/ --overwrite", "cannot write data/"),
        ("replay export a.bgr --out new/a.npz", "cannot write new/a.npz"),
        ("replay recover a.bgr --out c.bgr --overwrite", "cannot write c.bgr"),
        ("list > list.txt", "too large"),
    ] {
        limited(&sandbox, "-f 0", arguments).exits(2).says(words);
    }
    assert!(files() == before && sandbox.names("new").is_empty());
    assert_eq!(sandbox.json("generate lava --count 3 --out new").len(), 3);
}

#[test]
fn a_recording_that_fills_the_disk_is_named_and_whole_up_to_its_cut() {
    let sandbox = with_a_recording();
    let old = sandbox.read("a.bgr");
    for (flags, file) in [("b.bgr", "b.bgr"), ("a.bgr --overwrite", "a.bgr.partial")] {
        let eval = format!("eval lava --agent random --episodes 1M --record {flags}");
        limited(&sandbox, "-f 1000", &eval).exits(2).says(&format!("{file}: File too large"));
        assert!(
            sandbox.run(&format!("replay verify {file}")).exits(1).stdout.contains("cut short")
        );
        sandbox.json(&format!("replay recover {file} --out saved.bgr --overwrite"));
        assert!(sandbox.summary("replay verify saved.bgr")["episodes"].as_u64() > Some(300));
    }
    assert_eq!(sandbox.read("a.bgr"), old);
}

#[cfg(target_os = "linux")]
#[test]
fn what_is_past_a_limit_is_refused_in_little_memory() {
    let deep = |open: &str| format!("{{\"walls\": {}", open.repeat(500_000));
    let (lists, objects) = (deep("["), deep("{\"a\":"));
    let (wide, tall) = (".".repeat(3_000_000), ".\n".repeat(1_500_000));
    let sandbox = Sandbox::with(&[
        ("lists", &lists),
        ("objects", &objects),
        ("wide", &wide),
        ("tall", &tall),
    ]);
    File::create(sandbox.path("huge")).unwrap().set_len(20 << 30).unwrap();
    let mut cases = vec![
        ("eval lava --agent huge".to_owned(), "huge"),
        ("replay info huge".into(), "not a bitgym replay file"),
        ("pool build lava --count 1 --out huge".into(), "is not a pool file"),
        ("serve --token-file huge".into(), "4 MiB"),
        ("bench lava --envs 4194305".into(), "number of environments"),
        ("bench castle -o size=32x32 --envs 4000000".into(), "number of environments"),
        ("bench lava --envs 2000000".into(), "memory is short"),
        ("bench lava -o size=33x8".into(), "up to 32x32"),
    ];
    for game in bitgym::registry().specs().map(|spec| spec.name()) {
        cases.push((format!("check {game} huge"), "4 MiB"));
        cases
            .extend(["lists", "objects", "wide", "tall"].map(|f| (format!("check {game} {f}"), f)));
    }
    for (arguments, words) in cases {
        let ran = limited(&sandbox, "-v 500000", &arguments).exits(2).says(words);
        assert!(ran.stderr.len() < 1000, "{arguments}: {}", ran.stderr);
    }
}

#[test]
fn only_what_has_to_save_needs_a_home() {
    let sandbox = Sandbox::with(&[("home", "a file, so that no folder can be made in it")]);
    sandbox.json("eval lava --agent pretrained --episodes 2 --record a.bgr");
    sandbox.json("replay render a.bgr");
    sandbox.refuses("serve --port 0", "home/bitgym/service");
}

#[test]
fn two_processes_generate_into_one_folder() {
    let sandbox = Sandbox::with(&[]);
    let start = |()| {
        sandbox
            .command("generate lava --count 200 --out new")
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!([(); 2].map(start).iter_mut().all(|process| process.wait().unwrap().success()));
    assert_eq!((sandbox.names("new").len(), sandbox.json("check lava new").len()), (200, 200));
}

#[test]
fn a_recording_under_way_is_not_replaced() {
    let sandbox = with_a_recording();
    fs::rename(sandbox.path("a.bgr"), sandbox.path("b.bgr")).unwrap();
    let mut command =
        sandbox.command("eval blast --agent solver --episodes 1M --threads 1 --record a.bgr");
    let mut first = command.spawn().unwrap();
    let has_begun =
        eventually(|| sandbox.path("a.bgr").metadata().is_ok_and(|file| file.len() > 0));
    let again = "eval lava --agent random --episodes 1 --record a.bgr --overwrite";
    let others =
        [again, "replay recover b.bgr --out a.bgr --overwrite"].map(|line| sandbox.run(line));
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(has_begun);
    for ran in others {
        ran.exits(2).says("another recording");
    }
    sandbox.json(again);
}
