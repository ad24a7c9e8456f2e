//! Invalid and forged uploads, access control, and bad parameters.

use std::sync::Arc;

use bitgym::replay::Replay;
use serde_json::{Value, json};

use crate::common::server::{Server, file_of};
use crate::common::{CORRIDOR, Sandbox};
use crate::{evaluated, serve, served};

#[track_caller]
fn refused(answer: Option<(u16, Value)>, status: u16, code: &str, words: &str) {
    let (found, answer) = answer.unwrap();
    assert_eq!((found, &answer["code"]), (status, &json!(code)), "{answer}");
    assert!(answer["error"].as_str().unwrap().contains(words), "{answer}");
}

#[track_caller]
fn assert_empty(server: &Server) {
    for (route, field) in [
        ("episodes", "episodes"),
        ("replays", "uploads"),
        ("levels", "levels"),
        ("summary", "players"),
    ] {
        assert_eq!(server.get(route)[field], json!([]));
    }
}

/// A file with true checksums, whose segments say that they unpack to 8 MiB each.
fn decompression_bomb(segments: u64) -> Vec<u8> {
    let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32c::crc32c(&bytes).to_le_bytes()].concat();
    let record = |kind: &[u8], first: u64, episodes: u32, body: &[u8]| {
        let numbers = [episodes, body.len() as u32, crc32c::crc32c(body)].map(u32::to_le_bytes);
        [&sealed([b"\xb6REC", kind, &first.to_le_bytes(), numbers.as_flattened()].concat()), body]
            .concat()
    };
    let body =
        [&(8u32 << 20).to_le_bytes()[..], &zstd::bulk::compress(&vec![0; 8 << 20], 1).unwrap()]
            .concat();
    let all = (0..segments).flat_map(|first| record(b"SEGM", first, 1, &body));
    file_of(&[], 1)[..16]
        .iter()
        .copied()
        .chain(all)
        .chain(record(b"DONE", segments, 0, &[0; 4]))
        .collect()
}

#[test]
fn a_file_with_anything_false_in_it_changes_nothing() {
    let sandbox = Sandbox::with(&[]);
    let (server, honest) =
        (serve(&sandbox, ""), evaluated(&sandbox, "castle --agent solver --episodes 6"));
    let post = |file: &[u8]| server.try_send("POST replays", &[], file);
    type Tamper = fn(&mut Replay);
    let forgeries: [(Tamper, _, _, _); 5] = [
        (
            |r| r.ending.score = Some(99_999),
            422,
            "differs",
            "episode 5 differs when played again: its score",
        ),
        (|r| r.actions.truncate(3), 422, "differs", "its status is playing, recorded as won"),
        (|r| r.level = r.level.clone().with_par(Some(500)), 422, "wrong_par", "a par of 500"),
        (|r| Arc::make_mut(&mut r.setup).env = "Pong-v0".into(), 422, "unplayable", "Pong-v0"),
        (
            |r| Arc::make_mut(&mut r.setup).player = "a".repeat(257),
            413,
            "too_large",
            "player's name",
        ),
    ];
    for (tamper, status, code, words) in forgeries {
        // The forged episode is in the last of three segments.
        let mut replays = honest.clone();
        tamper(&mut replays[5]);
        refused(post(&file_of(&replays, 2)), status, code, words);
    }

    let mut file = file_of(&honest, 2);
    refused(post(&file[..file.len() - 1]), 400, "damaged", "cut short");
    file[200] ^= 1;
    refused(post(&file), 400, "damaged", "damaged from byte 16");
    refused(post(b"U . G"), 400, "not_a_replay", "not a bitgym replay file");
    refused(post(&decompression_bomb(17)), 413, "too_large", "128 MiB unpacked");
    refused(post(&vec![0; (32 << 20) + 1]), 413, "too_large", "32 MiB");
    assert_empty(&server);
}

#[test]
fn a_level_that_does_not_ship_has_no_par_even_under_a_shipped_name() {
    let sandbox = Sandbox::with(&[]);
    let name = evaluated(&sandbox, "lava --agent solver --episodes 1")[0].level.name().to_owned();
    sandbox.write(&name, CORRIDOR);
    let server = serve(&sandbox, "");
    let own = evaluated(&sandbox, &format!("lava --agent solver --episodes 1 --level {name}"));
    assert_eq!((own[0].level.name(), own[0].level.par()), (&*name, Some(3)));
    server.upload(&file_of(&own, 1));
    assert!(server.get("episodes/1")["par"].is_null());
    assert!(server.get("episodes/1/frames")["about"]["par"].is_null());
    assert_eq!(server.get("levels")["levels"][0]["shipped"], false);
}

#[test]
fn writing_needs_the_token_and_this_origin_and_everything_this_host() {
    let sandbox = Sandbox::with(&[("token", "\u{feff}s3cret\r\n")]);
    let file = file_of(&evaluated(&sandbox, "lava --agent solver --episodes 2"), 9);
    let server = serve(&sandbox, "--token-file token --allow-host Lab.example");
    let token = ("Authorization", "Bearer s3cret");
    let post = |headers: &[(&str, &str)]| server.try_send("POST replays", headers, &file);
    refused(post(&[]), 401, "token", "a token is needed");
    refused(post(&[("Authorization", "Bearer s3cre")]), 401, "token", "the token is wrong");
    for origin in ["https://other.example", "null", "http://127.0.0.1:1"] {
        refused(post(&[token, ("Origin", origin)]), 403, "foreign_origin", origin);
    }
    let foreign = server.try_send("GET episodes", &[("Host", "other.example")], &[]);
    refused(foreign, 403, "foreign_host", "other.example");
    assert_empty(&server);
    assert_eq!(
        post(&[token, ("Host", "lab.example:80"), ("Origin", "http://lab.example:80")]).unwrap().0,
        201
    );
    refused(server.try_send("DELETE episodes/1", &[], &[]), 401, "token", "needed");
    sandbox.refuses(&format!("replay push last.bgr --to {}", server.url), "a token is needed");
    sandbox.json(&format!("replay push last.bgr --to {} --token-file token", server.url));
    assert!(!sandbox.text("log").contains("s3cre"));

    let private = serve(&sandbox, "--token-file token --private");
    refused(private.try_send("GET episodes", &[], &[]), 401, "token", "needed");
    assert_eq!(private.try_send("GET episodes", &[token], &[]).unwrap().0, 200);
    sandbox
        .refuses("serve --data data --port 0 --host 0.0.0.0", "needs a token; give --token-file");
}

#[test]
fn playing_needs_a_token_only_where_asked_and_its_token_allows_nothing_else() {
    let sandbox = Sandbox::with(&[("token", "admin"), ("play", "guest\r\n")]);
    let id = "0".repeat(32);
    let call = format!(r#"{{"do": "menu", "system": "en", "page": "{id}", "browser": "{id}"}}"#);
    for (flags, expected) in [
        ("", [200, 200, 200]),
        ("--play-token-file play", [401, 200, 200]),
        ("--private", [401, 401, 200]),
        ("--private --play-token-file play", [401, 200, 200]),
    ] {
        let server = serve(&sandbox, &format!("--token-file token {flags}"));
        let statuses = ["wrong", "guest", "admin"].map(|token| {
            let request = server.agent.post(format!("{}/play/call", server.url));
            let request = request.header("Authorization", format!("Bearer {token}"));
            request.content_type("application/json").send(&call).unwrap().status().as_u16()
        });
        assert_eq!(statuses, expected, "{flags}");
        let deletion =
            server.try_send("DELETE episodes/1", &[("Authorization", "Bearer guest")], &[]);
        refused(deletion, 401, "token", "wrong");
    }
    let same = "serve --data data --port 0 --token-file token --play-token-file token";
    sandbox.refuses(same, "must differ");
}

#[test]
fn a_bad_query_is_named_and_a_flood_is_slowed() {
    let (sandbox, server) = served("");
    for (route, words) in [
        ("episodes?limit=1001", "`limit` must be from 1 to 1000"),
        ("episodes?sort=size", "`sort` must be one of `time`, `score`, `excess`, and is `size`"),
        ("episodes?colour=red", "parameter `colour`"),
        ("episodes?min_step=NaN", "`min_step` must be a whole number, and is `NaN`"),
        ("episodes?upload=", "`upload` must be a whole number, and is empty"),
        ("episodes?game=lava&game=blast", "`game` is given twice"),
        ("runs?cursor=x", "`cursor` is not the `next`"),
        ("episodes?cursor=x", "`cursor`"),
        ("episodes?game=lav", "did you mean `Lava-v0`?"),
        ("episodes/x", "an id is a whole number, and `x` is not"),
    ] {
        refused(server.try_send(&format!("GET {route}"), &[], &[]), 400, "bad_request", words);
    }
    refused(server.try_send("GET episodes/7", &[], &[]), 404, "not_found", "no episode 7");
    let slow = serve(&sandbox, "--rate 1");
    let mut answers = (0..50).map(|_| slow.try_send("GET summary", &[], &[]));
    let first_refusal = answers.find(|answer| answer.as_ref().unwrap().0 != 200).flatten();
    refused(first_refusal, 429, "busy", "1 requests a second");
}
