//! Ctrl-C, SIGTERM and SIGHUP.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};

use crate::common::{Sandbox, eventually, signal};

fn start(sandbox: &Sandbox, arguments: &str, ignored: Option<c_int>) -> Child {
    let mut command = sandbox.stoppable(arguments, ignored);
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Sends the signals, and returns the one that ended the process, with its stderr.
fn stop(mut process: Child, numbers: &[c_int]) -> (Option<c_int>, String) {
    numbers.iter().for_each(|number| signal(&number.to_string(), process.id()));
    if !eventually(|| process.try_wait().unwrap().is_some()) {
        process.kill().unwrap();
    }
    let output = process.wait_with_output().unwrap();
    (output.status.signal(), String::from_utf8(output.stderr).unwrap())
}

/// Runs a command up to its first request to a service that never answers. `URL` is its address.
fn stuck_pushing(sandbox: &Sandbox, arguments: &str, ignored: Option<c_int>) -> (Child, TcpStream) {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = arguments.replace("URL", &service.local_addr().unwrap().to_string());
    let process = start(sandbox, &arguments, ignored);
    service.set_nonblocking(true).unwrap();
    let mut request = None;
    assert!(eventually(|| {
        request = service.accept().ok();
        request.is_some()
    }));
    (process, request.unwrap().0)
}

#[test]
fn a_signal_ends_the_wait_for_a_silent_service_and_the_episodes_are_kept() {
    let sandbox = Sandbox::with(&[]);
    let eval = "eval lava --agent random --episodes 7 --push URL";
    for (number, flags) in [(SIGINT, ""), (SIGTERM, " --record a.bgr"), (SIGHUP, "")] {
        let (process, _request) = stuck_pushing(&sandbox, &format!("{eval}{flags}"), None);
        let (ended_by, said) = stop(process, &[number]);
        assert_eq!(ended_by, Some(number), "{said}");
        let file = said.split("bitgym replay push ").nth(1).unwrap().split(' ').next().unwrap();
        assert_eq!(sandbox.summary(&format!("replay verify {file}"))["episodes"], 7);
    }
    let (process, _request) = stuck_pushing(&sandbox, "replay push a.bgr --to URL", None);
    assert_eq!(stop(process, &[SIGTERM]).0, Some(SIGTERM));
}

#[test]
fn under_nohup_a_hangup_stays_ignored() {
    let (sandbox, eval) = (Sandbox::with(&[]), "eval lava --agent random --episodes 7 --push URL");
    let (process, _request) = stuck_pushing(&sandbox, eval, Some(SIGHUP));
    assert_eq!(stop(process, &[SIGHUP, SIGTERM]).0, Some(SIGTERM));
}

#[test]
fn a_second_signal_does_not_wait_for_the_first_to_be_obeyed() {
    let sandbox = Sandbox::with(&[]);
    let eval = "eval lava --agent random --episodes 7 --push URL";
    let (mut process, _request) = stuck_pushing(&sandbox, eval, None);
    signal("TERM", process.id());
    assert!(eventually(|| {
        signal("INT", process.id());
        process.try_wait().unwrap().is_some()
    }));
    assert_eq!(stop(process, &[]), (Some(SIGINT), String::new()));
}

#[test]
fn an_export_that_is_stopped_leaves_no_temporary_file_and_all_of_the_old_export() {
    let sandbox = Sandbox::with(&[]);
    sandbox.json("eval lava --agent random --episodes 100k --record a.bgr");
    sandbox.json("replay export a.bgr --count 30 --out data --shard-size 100kB");
    let old = sandbox.contents("data");
    for number in [SIGINT, SIGTERM, SIGHUP] {
        let export = "replay export a.bgr --out data --shard-size 100kB --overwrite";
        let process = start(&sandbox, export, None);
        assert!(eventually(|| sandbox.names("data").len() > old.len() + 4));
        assert_eq!(stop(process, &[number]).0, Some(number));
        assert!(sandbox.contents("data") == old);
    }
}
