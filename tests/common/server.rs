//! `bitgym serve` on a free port of loopback, and requests to it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use ureq::http::Request;

pub struct Server {
    pub process: Child,
    /// The JSON line that it printed when it started.
    pub greeting: Value,
    pub url: String,
    pub agent: ureq::Agent,
}

impl Server {
    /// The data goes to `data` in this folder, and the log to `log`.
    pub fn start(folder: &Path, flags: &str) -> Self {
        let log = std::fs::File::create(folder.join("log")).unwrap();
        let port = if flags.contains("--port") { "" } else { "--port 0" };
        let mut command = Command::new(env!("CARGO_BIN_EXE_bitgym"));
        command.args(format!("serve --json --data data {port} {flags}").split_whitespace());
        let mut process =
            command.current_dir(folder).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let greeting: Value = serde_json::from_str(&line).unwrap();
        let url = greeting["url"].as_str().unwrap().to_owned();
        let agent =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { process, greeting, url, agent }
    }

    /// The status and the JSON of the response, or `None` if the request failed. `request` is a
    /// method and a route, as in `GET summary`.
    pub fn try_send(
        &self,
        request: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Option<(u16, Value)> {
        let (method, route) = request.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("{}/api/v1/{route}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = match body {
            [] => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        }
        .ok()?;
        let text = response.body_mut().read_to_string().ok()?;
        Some((response.status().as_u16(), serde_json::from_str(&text).unwrap()))
    }

    #[track_caller]
    pub fn ask(&self, request: &str, body: &[u8]) -> Value {
        let (status, answer) = self.try_send(request, &[], body).unwrap();
        assert!(status < 300, "{request}: {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        self.ask(&format!("GET {route}"), &[])
    }

    #[track_caller]
    pub fn upload(&self, file: &[u8]) -> Value {
        self.ask("POST replays", file)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A replay file of these episodes, with `segment` of them in each segment.
pub fn file_of(replays: &[bitgym::replay::Replay], segment: usize) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let writer = bitgym::replay::Writer::overwrite(&file).unwrap();
    for replays in replays.chunks(segment) {
        replays.iter().for_each(|replay| writer.copy(replay).unwrap());
        writer.flush().unwrap();
    }
    writer.finish().unwrap();
    std::fs::read(file).unwrap()
}
