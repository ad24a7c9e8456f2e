//! Stalled clients do not block others, and `/healthz` says whether uploads can be stored.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::eventually;
use crate::common::server::{Server, file_of};
use crate::{evaluated, served};

const UPLOAD: &str =
    "POST /api/v1/replays HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\nfifty bytes";

/// A connection that has sent `start`, and sends no more.
fn stalled_client(server: &Server, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(start.as_bytes()).unwrap();
    stream
}

/// All that the service says before it closes the connection.
#[track_caller]
fn read_until_closed(mut stream: TcpStream) -> String {
    let mut said = String::new();
    stream.read_to_string(&mut said).unwrap();
    said
}

fn health(server: &Server) -> (u16, Value) {
    let mut answer = server.agent.get(format!("{}/healthz", server.url)).call().unwrap();
    (answer.status().as_u16(), serde_json::from_reader(answer.body_mut().as_reader()).unwrap())
}

#[test]
fn stalled_uploads_block_no_push_and_no_delete_even_if_they_take_every_connection() {
    let (sandbox, server) = served("--timeout 3600");
    let mut stalled = Vec::from_iter((0..520).map(|_| stalled_client(&server, UPLOAD)));
    sandbox.json(&format!("eval lava --agent solver --episodes 3 --push {}", server.url));
    assert_eq!(server.ask("DELETE episodes/1", &[])["deleted"], 1);
    assert_eq!((health(&server).0, &server.get("summary")["episodes"]), (200, &json!(2)));

    // The oldest connections were evicted, and the newest are still open.
    stalled.iter().for_each(|stream| stream.set_nonblocking(true).unwrap());
    let is_open = |stream: &mut TcpStream| {
        stream.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    };
    let open = stalled.iter_mut().map(is_open).filter(|&is_open| is_open).count();
    assert!((500..512).contains(&open), "{open}");
}

#[test]
fn headers_bodies_and_idle_connections_time_out_and_an_event_stream_does_not() {
    let (sandbox, server) = served("--timeout 1");
    let mut events =
        stalled_client(&server, "GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n");
    let [silent, headers, idle, upload, call] = [
        "",
        "GET /healthz HTTP/1.1\r\nHost: loc",
        "GET /api/v1/summary HTTP/1.1\r\nHost: localhost\r\n\r\n",
        UPLOAD,
        "POST /play/call HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
         Content-Length: 9\r\n\r\n{",
    ]
    .map(|start| stalled_client(&server, start))
    .map(read_until_closed);
    assert_eq!([silent, headers], ["", ""]);
    assert!(idle.starts_with("HTTP/1.1 200"), "{idle}");
    assert!(upload.starts_with("HTTP/1.1 408") && upload.contains("\"timeout\""), "{upload}");
    assert!(call.starts_with("HTTP/1.1 4"), "{call}");

    server.upload(&file_of(&evaluated(&sandbox, "lava --agent solver --episodes 1"), 1));
    assert!(crate::announces_an_upload(&mut events));
}

#[test]
fn a_client_that_trickles_its_headers_or_reads_no_answer_is_disconnected() {
    let (_sandbox, server) = served("--timeout 1");
    // The responses are larger than the socket buffers, so the service's writes block.
    let unread = "GET /api/v1/openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(1000);
    for start in ["GET /healthz HTTP/1.1\r\nSlow: ", &unread] {
        let mut stream = stalled_client(&server, start);
        assert!(eventually(|| stream.write_all(b"a").is_err()));
    }
}

#[test]
fn an_upload_in_pieces_is_stored_once_it_is_whole_and_never_with_a_gap() {
    let (sandbox, server) = served("");
    let file = file_of(&evaluated(&sandbox, "lava --agent solver --episodes 9"), 9);
    let total = file.len();
    let send = |query: &str, bytes: &[u8]| {
        let (status, answer) =
            server.try_send(&format!("POST replays?{query}"), &[], bytes).unwrap();
        (status, answer["code"].as_str().unwrap_or_default().to_owned())
    };
    let piece = |from: usize, to: usize| {
        send(&format!("key=k&offset={from}&total={total}"), &file[from..to])
    };
    assert_eq!(piece(0, 50).0, 202);
    assert_eq!(piece(60, total), (409, "missing_piece".into()));
    assert_eq!([piece(0, 50).0, piece(50, 60).0], [202, 202]);
    assert_eq!(server.get("summary")["episodes"], 0);
    assert_eq!(piece(60, total).0, 201);
    assert_eq!(server.get("summary")["episodes"], 9);

    for (query, status) in [
        ("key=k", 400),
        ("key=k&offset=0&total=9", 400),
        ("key=k&offset=-1&total=9", 400),
        ("key=k&offset=0&total=99999999", 413),
    ] {
        assert_eq!(send(query, &file).0, status, "{query}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn health_fails_while_nothing_can_be_written_and_a_push_says_why() {
    let (sandbox, server) = served("");
    let limit_files = |bytes| {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        let (process, old) = (server.process.id().cast_signed(), std::ptr::null_mut());
        // SAFETY: `limit` outlives the call, and the old limit is not asked for.
        assert_eq!(unsafe { libc::prlimit(process, libc::RLIMIT_FSIZE, &limit, old) }, 0);
    };
    sandbox.json("eval lava --agent random --episodes 20000 --record a.bgr");
    let push = format!("replay push a.bgr --to {}", server.url);
    assert_eq!(health(&server).0, 200);

    limit_files(0);
    assert!(eventually(|| health(&server).1["code"] == "unhealthy"));
    // This limit leaves room for the health probe, but not for the upload.
    limit_files(sandbox.read("a.bgr").len() as u64 - 1000);
    assert!(eventually(|| health(&server).0 == 200));
    sandbox.refuses(&push, "cannot take the upload now: no file can be written in the data folder");
    assert_eq!(health(&server).0, 503);
    limit_files(libc::RLIM_INFINITY);
    sandbox.json(&push);
    assert_eq!(health(&server).0, 200);

    std::fs::remove_dir_all(sandbox.path("data")).unwrap();
    assert!(eventually(|| health(&server).0 == 503));
}
