//! The replay service, through the binary and over loopback.

#[path = "../common/mod.rs"]
mod common;
mod deleting;
mod leaderboards;
mod lifetime;
mod nginx;
mod pushing;
mod queries;
mod refusals;
mod runs;
mod stalls;
mod storage;
mod viewer_fixture;

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use bitgym::replay::{Reader, Replay, Setup};
use serde_json::Value;

use crate::common::Sandbox;
use crate::common::server::Server;

fn serve(sandbox: &Sandbox, flags: &str) -> Server {
    Server::start(&sandbox.path(""), flags)
}

/// A service in a new, empty sandbox.
fn served(flags: &str) -> (Sandbox, Server) {
    let sandbox = Sandbox::with(&[]);
    let server = serve(&sandbox, flags);
    (sandbox, server)
}

/// The episodes that `eval` plays with these arguments.
fn evaluated(sandbox: &Sandbox, arguments: &str) -> Vec<Replay> {
    sandbox.json(&format!("eval {arguments} --record last.bgr --overwrite"));
    Reader::open(sandbox.path("last.bgr")).unwrap().episodes().map(Result::unwrap).collect()
}

fn relabelled(replays: &[Replay], change: impl Fn(&mut Setup)) -> Vec<Replay> {
    let mut replays = replays.to_vec();
    replays.iter_mut().for_each(|replay| change(Arc::make_mut(&mut replay.setup)));
    replays
}

/// Every item of every page.
fn all_pages(server: &Server, route: &str, query: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = server.get(&format!("{route}?{query}{cursor}"));
        items.extend(page[route].as_array().unwrap().iter().cloned());
        let Some(next) = page["next"].as_str() else { return items };
        cursor = format!("&cursor={next}");
    }
}

/// The episodes that the `filter` of a curve's point or of a leaderboard entry lists.
fn listed_by(server: &Server, owner: &Value) -> Vec<Value> {
    let pairs = owner["filter"].as_object().unwrap().iter();
    let query = pairs.map(|(name, value)| format!("&{name}={value}").replace('"', ""));
    let query = String::from_iter(query);
    let episodes = all_pages(server, "episodes", &format!("limit=600{query}"));
    assert_eq!(server.get(&format!("episodes?limit=1{query}"))["total"], episodes.len());
    episodes
}

/// The entries of all leaderboards.
fn entries(server: &Server) -> Vec<Value> {
    let boards = server.get("leaderboards")["leaderboards"].take();
    let boards = boards.as_array().unwrap().iter();
    boards.flat_map(|board| board["entries"].as_array().unwrap().clone()).collect()
}

/// Whether an event stream tells of an upload before it ends or times out.
fn announces_an_upload(stream: impl Read) -> bool {
    BufReader::new(stream).lines().map_while(Result::ok).any(|line| line == "event: upload")
}
