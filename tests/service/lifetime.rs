//! Starting, stopping and killing the service, and pushing while it is down.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use bitgym::Rng;
use serde_json::json;

use crate::common::server::file_of;
use crate::common::{Sandbox, column, json_lines, signal};
use crate::{evaluated, serve, served};

#[test]
fn killed_a_hundred_times_it_keeps_all_that_it_acknowledged_and_no_half_upload() {
    let (sandbox, mut rng) = (Sandbox::with(&[]), Rng::new(0));
    let mut replays = evaluated(&sandbox, "lava --agent solver --episodes 600");
    let (mut acknowledged, mut sent) = (Vec::new(), 0);
    // The wait before the kill grows until uploads get through, so that a slow machine stores some
    // too.
    let mut longest = 60_000;
    for _ in 0..100 {
        longest += if acknowledged.is_empty() { 10_000 } else { 0 };
        let (server, wait) =
            (serve(&sandbox, ""), Duration::from_micros(rng.below(longest) as u64));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(wait);
                signal("KILL", server.process.id());
            });
            loop {
                sent += 1;
                let mut setup = replays[0].setup.clone();
                Arc::make_mut(&mut setup).run = Some(sent.to_string());
                replays.iter_mut().for_each(|replay| replay.setup = setup.clone());
                let Some((201, _)) = server.try_send("POST replays", &[], &file_of(&replays, 200))
                else {
                    break;
                };
                acknowledged.push(sent.to_string());
            }
        });
    }
    let server = serve(&sandbox, "");
    let runs = server.get("runs?limit=1000")["runs"].as_array().unwrap().clone();
    assert!(!acknowledged.is_empty());
    assert!(acknowledged.iter().all(|name| runs.iter().any(|run| run["name"] == **name)));
    for run in &runs {
        let page =
            server.get(&format!("episodes?limit=1000&run={}", run["name"].as_str().unwrap()));
        assert!(
            run["episodes"] == 600 && page["episodes"].as_array().unwrap().len() == 600,
            "{run}"
        );
    }
    assert_eq!(
        column(server.get("replays?limit=1000")["uploads"].as_array().unwrap(), "episodes"),
        json!(vec![600; runs.len()])
    );
}

#[test]
fn a_stream_hears_of_changes_and_sigterm_ends_it_and_the_service_cleanly() {
    let (sandbox, mut server) = served("");
    let stream = server.agent.get(format!("{}/api/v1/events", server.url)).call().unwrap();
    server.upload(&file_of(&evaluated(&sandbox, "lava --agent solver --episodes 3"), 9));
    server.ask("DELETE episodes/2", &[]);
    server.try_send("GET runs/a%0A%1Bb", &[], &[]);
    signal("TERM", server.process.id());
    let lines = Vec::from_iter(
        BufReader::new(stream.into_body().into_reader()).lines().map(Result::unwrap),
    );
    assert_eq!(
        [&lines[2], &lines[5], &lines[6]],
        ["event: upload", "event: delete", "data: {\"deleted\":1,\"entries\":[]}"]
    );
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
    let log = sandbox.text("log");
    assert_eq!(column(&json_lines(&log), "status"), json!([null, 200, 201, 200, 404, null]));
    assert!(!log.contains('\x1b'));
}

#[test]
fn the_viewers_polling_is_logged_only_if_it_fails() {
    let sandbox = Sandbox::with(&[("token", "t")]);
    let server = serve(&sandbox, "--token-file token --private");
    for token in ["Bearer t", "Bearer wrong", "Bearer t"] {
        server.try_send("GET summary", &[("Authorization", token)], &[]).unwrap();
    }
    assert_eq!(column(&json_lines(&sandbox.text("log")), "status"), json!([null, 401]));
}

#[test]
fn episodes_wait_while_the_service_is_away_and_follow_with_the_next_push() {
    let sandbox = Sandbox::with(&[]);
    // This server rejects the pushes as if it were down, while keeping the port reserved.
    sandbox.write("token", "t");
    let server = serve(&sandbox, "--token-file token");
    let eval = format!("eval lava --agent solver --push {}", server.url);
    sandbox.run(&format!("{eval} --episodes 5")).exits(0).says("follow with the next --push");
    let next = sandbox.run(&format!("{eval} --token-file token")).exits(0);
    next.says("From an earlier command: pushed 5 episodes").says("on a leaderboard");
    sandbox.run(&format!("{eval} --episodes 1 --token-file token")).exits(0);
    assert_eq!(server.get("summary")["episodes"], 1006);
}

#[test]
fn a_long_file_is_pushed_in_parts_and_a_cut_one_as_far_as_it_goes() {
    let (sandbox, server) = served("");
    sandbox.json("eval lava --agent solver --episodes 60000 --record a.bgr");
    sandbox.write("cut.bgr", &sandbox.read("a.bgr")[..300_000]);
    let push = format!("replay push cut.bgr --json --to {}", server.url);
    let part = sandbox.run(&push).exits(2).lines().remove(0);
    let rest = sandbox.summary(&format!("replay push a.bgr --to {}", server.url));
    assert_eq!(part["stored"].as_u64().unwrap() + rest["stored"].as_u64().unwrap(), 60_000);
    assert!(part["stored"] != 0 && server.get("replays")["uploads"].as_array().unwrap().len() > 1);
}

#[test]
fn a_push_over_https_starts_with_a_handshake() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let heard = std::thread::spawn(move || {
        let mut record = [0; 2];
        std::io::Read::read_exact(&mut listener.accept().unwrap().0, &mut record).map(|()| record)
    });
    let sandbox = Sandbox::with(&[]);
    sandbox.json("eval lava --agent random --episodes 1 --record a.bgr");
    sandbox.refuses(&format!("replay push a.bgr --to {url}"), &url);
    assert_eq!(heard.join().unwrap().unwrap(), [22, 3]);
}
