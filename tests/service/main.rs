//! The replay service, through the binary and over loopback.

#[path = "../common/mod.rs"]
mod common;
mod lifetime;
mod nginx;
mod pushing;
mod queries;
mod refusals;
mod stalls;

use std::io::{BufRead, BufReader, Read};

use bitgym::replay::{Reader, Replay};

use crate::common::Sandbox;
use crate::common::server::Server;

fn serve(sandbox: &Sandbox, flags: &str) -> Server {
    Server::start(&sandbox.path(""), flags)
}

/// The episodes that `eval` plays with these arguments.
fn evaluated(sandbox: &Sandbox, arguments: &str) -> Vec<Replay> {
    sandbox.json(&format!("eval {arguments} --record last.bgr --overwrite"));
    Reader::open(sandbox.path("last.bgr")).unwrap().episodes().map(Result::unwrap).collect()
}

/// Whether an event stream tells of an upload before it ends or times out.
fn hears_of_an_upload(stream: impl Read) -> bool {
    BufReader::new(stream).lines().map_while(Result::ok).any(|line| line == "event: upload")
}
