//! A stand-in for a model's server, on a free port of loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

#[derive(Clone)]
pub struct ChatRequest {
    /// How many came before it.
    pub number: usize,
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

/// A status line with any headers after it, and a body.
pub type ChatResponse = (&'static str, String);

pub struct ModelServer {
    pub url: String,
    requests: Arc<Mutex<Vec<ChatRequest>>>,
}

/// A completion of 5 tokens to a prompt of 100.
pub fn says(content: &str) -> ChatResponse {
    let choice =
        json!({"message": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 5});
    ("200 OK", json!({"choices": [choice], "usage": usage}).to_string())
}

impl ModelServer {
    /// It serves until the tests end, with a thread for each connection.
    pub fn start(answer: impl Fn(&ChatRequest) -> ChatResponse + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let seen = requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let (seen, answer) = (seen.clone(), answer.clone());
                thread::spawn(move || serve(&stream, &seen, &*answer));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<ChatRequest> {
        self.requests.lock().unwrap().clone()
    }

    /// The flags of `eval` that let it play.
    pub fn flags(&self) -> String {
        format!("--model tiny --base-url {} --replies replies.jsonl", self.url)
    }
}

fn serve(
    mut stream: &TcpStream,
    seen: &Mutex<Vec<ChatRequest>>,
    answer: &dyn Fn(&ChatRequest) -> ChatResponse,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = Vec::from_iter(lines).join("\n");
    let mut body =
        vec![0; head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let mut seen = seen.lock().unwrap();
    let request =
        ChatRequest { number: seen.len(), head, body: serde_json::from_slice(&body).unwrap() };
    seen.push(request.clone());
    drop(seen);
    let (status, body) = answer(&request);
    let length = body.len();
    let response =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}");
    stream.write_all(response.as_bytes()).ok()
}
