//! Routes, queries, headers and uploads, sent to a service in this process.

use std::io::{Cursor, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, LazyLock};
use std::thread;

use bitgym_replay::recover;
use bitgym_replay::service::{Config, Service};

use crate::replays;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/database");

static ADDRESS: LazyLock<SocketAddr> = LazyLock::new(|| {
    let config = Config::new(DATA).address("127.0.0.1", 0).rate(1_000_000);
    let service = Service::bind(config, bitgym_suite::registry()).unwrap();
    let address = service.address();
    thread::spawn(|| service.run(Arc::default()));
    address
});

/// The input is a line with the route, and a line for each header. If it starts with a control
/// character, it is uploaded as a segment instead.
pub(crate) fn request(input: &[u8]) -> bool {
    let (mut lines, mut body) = (input.split(|&byte| byte == b'\n'), Vec::new());
    let mut request = [b"GET /", lines.next().unwrap_or_default(), b" HTTP/1.1\r\n"].concat();
    request.extend(lines.flat_map(|header| [header, b"\r\n"].concat()));
    if input.first().is_some_and(u8::is_ascii_control) {
        recover(Cursor::new(replays::file_of(input)), &mut body).unwrap();
        request =
            format!("POST /api/v1/replays HTTP/1.1\r\nContent-Length: {}\r\n", body.len()).into();
    }
    request.extend(b"Host: localhost\r\nConnection: close\r\n\r\n".iter().chain(&body));

    let (mut stream, mut start) = (TcpStream::connect(*ADDRESS).unwrap(), *b"HTTP/1.1 200");
    stream.write_all(&request).and_then(|()| stream.read_exact(&mut start)).unwrap();
    assert!(start[9] < b'5', "{}", start.escape_ascii());
    start[9] == b'2'
}

pub(crate) fn request_seeds() -> Vec<Vec<u8>> {
    let routes = [
        "episodes?game=lava&sort=excess&order=asc&limit=2&cursor=20.1",
        "episodes?status=won&player=solver&tag=a&level=b&run=c&min_step=1&max_step=9&upload=1",
        "episodes?sort=score&cursor=1bff0000000000000.-3",
        "episodes/1/frames",
        "levels?game=castle&limit=3",
        "runs?limit=1",
        "replays?limit=1",
        "leaderboards?game=blast",
        "daily?date=2026-12-25",
        "summary\nHost: [::1]:80",
        "summary\nOrigin: http://localhost\nAuthorization: Bearer any",
    ];
    [replays::segment_seeds(), routes.map(|route| format!("api/v1/{route}").into()).into()].concat()
}
