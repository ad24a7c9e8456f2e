//! What `push` does with each kind of answer, from a server that follows a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::common::{Ran, Sandbox};

const RECEIPT: &str =
    r#"201 Created|{"episodes": 3, "steps": 9, "stored": 3, "ranked": 0, "unranked": []}"#;
/// The connection is closed without an answer.
const HANG_UP: &str = "";

struct Request {
    line: String,
    time: Instant,
    bytes: usize,
}

/// A server on loopback that gives these answers in turn, and then the last one again. Each is a
/// status with any headers, and after a `|` a body.
fn scripted(answers: &[&'static str]) -> (String, Receiver<Request>) {
    let (listener, answers) = (TcpListener::bind("127.0.0.1:0").unwrap(), answers.to_vec());
    let (url, (heard, requests)) =
        (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for (turn, stream) in listener.incoming().enumerate() {
            let mut stream = BufReader::new(stream.unwrap());
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let bytes = length.map_or(0, |length| length.parse().unwrap());
            stream.read_exact(&mut vec![0; bytes]).unwrap();
            _ = heard.send(Request { line: head[0].clone(), time: Instant::now(), bytes });
            if let Some((head, body)) = answers[turn.min(answers.len() - 1)].split_once('|') {
                let framing = format!("Connection: close\r\nContent-Length: {}", body.len());
                _ = write!(stream.get_mut(), "HTTP/1.1 {head}\r\n{framing}\r\n\r\n{body}");
            }
        }
    });
    (url, requests)
}

fn with_episodes(arguments: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.json(&format!("eval lava --agent random --record a.bgr {arguments}"));
    sandbox
}

#[test]
fn a_transient_failure_is_retried_and_not_before_the_server_asks() {
    let sandbox = with_episodes("--episodes 3");
    let busy = "429 Too Many Requests\r\nRetry-After: 2|";
    let (url, requests) = scripted(&[busy, HANG_UP, "503 Service Unavailable|", RECEIPT]);
    assert_eq!(sandbox.summary(&format!("replay push a.bgr --to {url}"))["stored"], 3);
    let times = Vec::from_iter(requests.try_iter().map(|request| request.time));
    assert!(times.len() == 4 && times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn each_failure_is_named_and_tried_only_as_often_as_can_help() {
    let sandbox = with_episodes("--episodes 3");
    for (answer, tries, words) in [
        ("502 Bad Gateway|<html>", 5, "the service behind it is down"),
        ("503 Busy\r\nRetry-After: 3600|", 1, "(try again in 3600 s)"),
        ("503 Busy\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT|", 1, "(try again in "),
        (
            r#"507 Full|{"error": "disk is full", "code": "disk_full"}"#,
            1,
            "upload now: disk is full",
        ),
        ("507 Full|<html>", 1, "has no room"),
        ("413 Too Large|<html>", 1, "must take bodies of 1 MB"),
        ("308 Moved\r\nLocation: /new/api/v1/replays|", 1, "redirects to /new;"),
        ("401 Unauthorized|<html>", 1, "a proxy before the service denies access"),
        ("404 Not Found|<html>", 1, "no bitgym service is at this address"),
        ("200 OK|<html>", 1, "answers, but is no bitgym service"),
    ] {
        let (url, requests) = scripted(&[answer]);
        let said = sandbox.run(&format!("replay push a.bgr --to {url}")).exits(2).stderr;
        assert!(said.contains(words) && !said.contains("cannot reach"), "{answer}: {said}");
        assert_eq!(requests.try_iter().count(), tries, "{answer}");
    }
}

#[test]
fn episodes_that_a_proxy_turns_away_follow_with_the_next_push() {
    let (sandbox, (url, _)) = (Sandbox::with(&[]), scripted(&["413 Too Large|<html>", RECEIPT]));
    let eval = || sandbox.run(&format!("eval lava --agent random --episodes 3 --push {url}"));
    assert!(eval().exits(0).stderr.contains("follow with the next --push"));
    assert!(eval().exits(0).stderr.contains("From an earlier command: pushed 3 episodes"));
}

#[test]
fn pieces_start_again_if_they_are_lost() {
    let sandbox = with_episodes("-o split=train --episodes 40000");
    let sizes = |answers: &[&'static str]| {
        let (url, requests) = scripted(answers);
        sandbox.json(&format!("replay push a.bgr --to {url}"));
        Vec::from_iter(requests.try_iter().map(|request| request.bytes))
    };
    let whole = sizes(&["202 Accepted|{}", RECEIPT]);
    assert!(
        whole.len() == 2 && whole[0] == 1_000_000 && whole[0] + whole[1] > 1 << 20,
        "{whole:?}"
    );
    let lost = r#"409 Conflict|{"error": "start again", "code": "missing_piece"}"#;
    let again = sizes(&["202 Accepted|{}", lost, RECEIPT]);
    assert_eq!(again[2..], whole);
}

#[test]
fn only_the_proxy_of_the_scheme_is_asked_and_its_refusal_names_it() {
    let sandbox = with_episodes("--episodes 3");
    let [(plain, to_plain), (tls, to_tls)] = [(); 2].map(|()| scripted(&["403 Forbidden|"]));
    for (url, proxy, asked, other, target) in [
        ("http://lab.invalid", &plain, &to_plain, &to_tls, "CONNECT lab.invalid:80 "),
        ("https://lab.invalid", &tls, &to_tls, &to_plain, "CONNECT lab.invalid:443 "),
    ] {
        let mut command = sandbox.command(&format!("replay push a.bgr --to {url}"));
        command.env_clear().env("HTTP_PROXY", &plain).env("HTTPS_PROXY", &tls);
        let said = Ran::of(&mut command).exits(2).stderr;
        assert!(said.contains(&proxy.replace("http://", "through the proxy ")), "{said}");
        assert!(asked.try_recv().unwrap().line.starts_with(target) && other.try_recv().is_err());
    }
}

#[test]
fn the_reason_why_a_test_is_not_ranked_is_passed_on() {
    let sandbox = with_episodes("--episodes 3");
    let (url, _) =
        scripted(&[r#"201 Created|{"episodes": 3, "steps": 9, "stored": 3, "ranked": 0,
        "unranked": [{"player": "ada\u001b", "run": "first", "reason": "it had hints"}]}"#]);
    let replay = sandbox.run(&format!("replay push a.bgr --json --to {url}")).exits(0);
    let reasons = json!([{"player": "ada\u{1b}", "run": "first", "reason": "it had hints"}]);
    assert_eq!(replay.lines()[0]["unranked"], reasons);
    let eval = sandbox.run(&format!("eval lava --agent random --episodes 3 --push {url}")).exits(0);
    for said in [replay.stderr, eval.stderr] {
        assert!(
            said.contains("in run first is not ranked: it had hints") && !said.contains('\x1b')
        );
    }
}
