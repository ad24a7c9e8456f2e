//! `eval --model` against a stand-in server, and `prompts`.

use std::process::Stdio;
use std::sync::Barrier;
use std::time::Duration;

use bitgym::replay::{Class, Reader};
use serde_json::json;

use crate::common::model::{ChatResponse, ModelServer, says};
use crate::common::{CORRIDOR, Ran, Sandbox, column, eventually, fields};

const KEY: &str = "sk-a-secret-of-some-length";

fn corridor() -> Sandbox {
    Sandbox::with(&[("level.txt", CORRIDOR)])
}

fn eval(server: &ModelServer, more: &str) -> String {
    format!("eval lava --level level.txt {} {more}", server.flags())
}

fn error(status: &'static str, message: &str) -> ChatResponse {
    (status, json!({"error": {"message": message}}).to_string())
}

#[test]
fn a_model_plays_and_its_words_are_recorded() {
    let replies =
        ["Hello.", "Up is a wall.\nAnswer: right, up", "<b>Then</b>\n**Answer:** right x2"];
    let (sandbox, server) = (corridor(), ModelServer::start(move |it| says(replies[it.number])));
    let flags =
        "--episodes 1 --history 1 --param temperature=0.5 --param effort=low --record a.bgr";
    let summary = sandbox.summary(&eval(&server, flags));
    let names =
        ["win_rate", "mean_excess", "replies", "unparsed", "illegal_moves", "prompt_tokens"];
    assert_eq!(fields(&summary, &names), json!([1.0, 2.0, 3, 1, 2, 300]));

    let last = server.requests().pop().unwrap();
    assert!(last.head.starts_with("POST /v1/chat/completions ") && !last.head.contains("Bearer"));
    assert_eq!(
        fields(&last.body, &["model", "temperature", "effort"]),
        json!(["tiny", 0.5, "low"])
    );
    let messages = last.body["messages"].as_array().unwrap();
    assert_eq!(column(messages, "role"), json!(["system", "user", "assistant", "user"]));

    sandbox.json("replay verify a.bgr");
    let replay = Reader::open(sandbox.path("a.bgr")).unwrap().episode(0).unwrap();
    assert!(
        replay.replies.iter().map(|it| (it.step, &*it.text)).eq([0, 1, 3].into_iter().zip(replies))
    );
    assert_eq!(replay.setup.class, Some(Class::LanguageModel));
    assert!(replay.setup.tags.contains(&"temperature=0.5".into()));
    for command in ["render a.bgr --out a.gif", "export a.bgr --out a.npz", "info a.bgr --list"] {
        sandbox.json(&format!("replay {command}"));
    }
}

#[test]
fn requests_run_side_by_side() {
    let together = Barrier::new(4);
    let server = ModelServer::start(move |_| {
        together.wait();
        says("right x3")
    });
    let flags = "--episodes 8 --parallel 4 --timeout 30 --retries 0";
    assert_eq!(corridor().summary(&eval(&server, flags))["win_rate"], 1.0);
}

#[test]
fn timeouts_rate_limits_and_server_errors_are_retried() {
    let server = ModelServer::start(|request| match request.number {
        0 => {
            std::thread::sleep(Duration::from_secs(5));
            says("left")
        }
        1 => error("429 Too Many Requests\r\nretry-after: 0.01", "Slow down."),
        2 => error("503 Service Unavailable\r\nretry-after-ms: 10", "Loading."),
        3 => error("400 Bad Request\r\nx-should-retry: true\r\nretry-after-ms: 10", "Again."),
        _ => says("right x3"),
    });
    let summary = corridor().summary(&eval(&server, "--episodes 1 --timeout 2 --retries 4"));
    assert_eq!(fields(&summary, &["win_rate", "replies", "failed"]), json!([1.0, 1, 0]));
}

#[test]
fn a_failed_request_is_no_loss_and_the_same_command_goes_on() {
    let filtered =
        json!({"choices": [{"message": {"content": ""}, "finish_reason": "content_filter"}]});
    let server = ModelServer::start(move |request| match request.number {
        2 => error("400 Bad Request", "The context is too long."),
        3 => error("200 OK", "The provider is down."),
        4 => ("200 OK", filtered.to_string()),
        5 => ("200 OK", "<html>".into()),
        1 => says("right"),
        _ => says("right x3"),
    });
    let (sandbox, command) =
        (corridor(), eval(&server, "--episodes 6 --parallel 1 --retries 0 --json"));
    let first = sandbox.run(&command).exits(3).says("4 of 6 episodes could not be finished");
    assert_eq!(fields(&first.lines()[0], &["episodes", "win_rate", "failed"]), json!([2, 1.0, 4]));
    let second = sandbox.run(&command).exits(0).says("Going on from 3 replies");
    assert_eq!(fields(&second.lines()[0], &["episodes", "replies", "failed"]), json!([6, 7, 0]));
    assert_eq!(server.requests().len(), 11);
}

#[test]
fn a_server_that_is_down_ends_the_run_without_a_score() {
    let (sandbox, server) =
        (corridor(), ModelServer::start(|_| error("500 Oops", "Out of memory.")));
    let ran = sandbox.run(&eval(&server, "--retries 0 --parallel 1 --record a.bgr")).exits(3);
    assert!(ran.says("Out of memory.").stdout.is_empty() && !sandbox.path("a.bgr").exists());
    assert_eq!(server.requests().len(), 8);
}

#[test]
fn prompts_that_are_refused_do_not_keep_later_ones_from_being_asked() {
    let server = ModelServer::start(|request| match request.number {
        1..=10 => ("400 Bad Request", "Too long".into()),
        11 => error("403 Forbidden", "Flagged."),
        _ => says("right x3"),
    });
    let ran = corridor().run(&eval(&server, "--episodes 20 --parallel 1 --json")).exits(3);
    assert_eq!(fields(&ran.lines()[0], &["episodes", "mean_reward"]), json!([9, 1.0]));
}

#[test]
fn replies_to_a_level_with_other_walls_are_refused() {
    let sandbox = Sandbox::with(&[("a.xsb", "#######\n#@ $ .#\n#######")]);
    let server = ModelServer::start(|_| says("right x3"));
    let command = format!("eval sokoban --level a.xsb --one-shot --episodes 1 {}", server.flags());
    sandbox.json(&command);
    sandbox.write("a.xsb", "#######\n#@ $. #\n#######");
    sandbox.refuses(&command, "a reply to another state");
}

#[test]
fn a_killed_run_keeps_its_replies() {
    let server = ModelServer::start(|request| {
        if request.number == 4 {
            std::thread::sleep(Duration::from_secs(60));
        }
        says("right")
    });
    let (sandbox, command) = (corridor(), eval(&server, "--episodes 2 --parallel 1"));
    let mut process = sandbox.command(&command).stdout(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| server.requests().len() == 5));
    sandbox.refuses(&command, "another evaluation is writing there");
    process.kill().and_then(|()| process.wait()).unwrap();
    let torn = sandbox.text("replies.jsonl").replace('\n', "\r\n\n") + "{\"episode\":1,\"st";
    sandbox.write("replies.jsonl", torn);
    for _ in 0..2 {
        assert_eq!(fields(&sandbox.summary(&command), &["win_rate", "replies"]), json!([1.0, 6]));
    }
    assert_eq!(server.requests().len(), 7);
}

#[test]
fn replies_of_version_1_are_read_and_never_mixed_with_others() {
    let (sandbox, server) = (corridor(), ModelServer::start(|_| error("401 Unauthorized", "No.")));
    let stored = include_str!("../fixtures/v1-replies.jsonl");
    sandbox.write("replies.jsonl", stored);
    assert_eq!(sandbox.summary(&eval(&server, "--episodes 1"))["mean_excess"], 1.0);
    sandbox.refuses(&eval(&server, "--one-shot"), "give --replies another file");
    sandbox.refuses(&eval(&server, "--param seed=1"), "it has params {}");
    sandbox.write("level.txt", CORRIDOR.replace("U . *", "U * ."));
    sandbox.refuses(&eval(&server, "--episodes 1"), "a reply to another state");
    assert_eq!(sandbox.text("replies.jsonl"), stored);
    for (content, words) in [
        (stored.replace("\"version\":1", "\"version\":2"), "newer release"),
        (stored.replacen("\"step\"", "step", 1), "line 2"),
        ("My notes".into(), "not a file of replies"),
    ] {
        sandbox.write("replies.jsonl", &content);
        sandbox.refuses(&eval(&server, "--episodes 1"), words);
        assert_eq!(sandbox.text("replies.jsonl"), content);
    }
}

#[test]
fn the_key_is_sent_and_never_shown_or_stored() {
    let server = ModelServer::start(|request| match request.number {
        0 => says(&format!("{}\nAnswer: right x3", request.head)),
        _ => error("401 Unauthorized", &request.head),
    });
    let sandbox = corridor();
    let run = |more| Ran::of(sandbox.command(&eval(&server, more)).env("OPENAI_API_KEY", KEY));
    let played = run("--episodes 1 --record a.bgr --json").exits(0);
    let refused = run("--episodes 100 --parallel 1").exits(2).says("Bearer [the key]");
    let replay = Reader::open(sandbox.path("a.bgr")).unwrap().episode(0).unwrap();
    let all = [played.stdout, refused.stderr, sandbox.text("replies.jsonl"), format!("{replay:?}")];
    assert!(!all.concat().contains(KEY));
    assert!(server.requests().iter().all(|it| it.head.contains(&format!("Bearer {KEY}"))));
    assert_eq!(server.requests().len(), 2);

    // The stand-in is also the proxy, so nothing could leave loopback.
    let mut far = sandbox.command("eval lava --model m --base-url http://lab.test/v1 --replies b");
    let far = far.env("OPENAI_API_KEY", KEY).env("http_proxy", server.url.trim_end_matches("/v1"));
    Ran::of(far).exits(2).says("would reach lab.test unencrypted");
}

#[test]
fn reasoning_that_is_returned_apart_is_kept_but_not_played() {
    let message = json!({"content": null, "reasoning_content": "Answer: right x3"});
    let body = json!({"choices": [{"message": message, "finish_reason": "length"}]}).to_string();
    let (sandbox, server) = (corridor(), ModelServer::start(move |_| ("200 OK", body.clone())));
    let summary = sandbox.summary(&eval(&server, "--episodes 1 --one-shot"));
    let names = ["win_rate", "unparsed", "cut_off", "prompt_tokens"];
    assert_eq!(fields(&summary, &names), json!([0.0, 1, 1, null]));
    assert!(sandbox.text("replies.jsonl").contains("<think>Answer: right x3</think>"));
}

#[test]
fn wrong_flags_are_refused_before_any_request() {
    let (sandbox, server) = (corridor(), ModelServer::start(|_| says("")));
    for (flags, words) in [
        ("--agent random", "cannot be used with"),
        ("--param stream=true", "cannot set `stream`"),
        ("-o obs=rgb", "takes the place of"),
        ("--api-key-env NO_SUCH_KEY", "is not set"),
        ("--record replies.jsonl", "a file each"),
    ] {
        sandbox.refuses(&eval(&server, flags), words);
    }
    sandbox.refuses("eval lava --agent random --one-shot", "cannot be used with");
    sandbox.refuses("eval lava --model m --replies a --base-url localhost", "is no address");
    assert!(server.requests().is_empty());
}

#[test]
fn prompts_are_those_that_eval_sends_and_solutions_win() {
    let sandbox = corridor();
    let chats = sandbox.json("prompts sokoban --one-shot --solutions --episodes 3");
    let prompts = column(&sandbox.json("prompts sokoban --one-shot --episodes 3"), "messages");
    let server = ModelServer::start(move |request| {
        assert_eq!(request.body["messages"], prompts[request.number]);
        says(chats[request.number]["messages"][2]["content"].as_str().unwrap())
    });
    let flags = "-o split=train --one-shot --episodes 3 --parallel 1";
    let summary = sandbox.summary(&format!("eval sokoban {} {flags}", server.flags()));
    assert_eq!(fields(&summary, &["win_rate", "mean_excess"]), json!([1.0, 0.0]));
    sandbox.refuses("prompts sokoban --solutions -o split=test", "kept unseen");
}

#[test]
fn a_recording_of_version_1_has_its_replies_and_can_be_traced() {
    let sandbox = corridor();
    sandbox.write("a.bgr", include_bytes!("../fixtures/v1-replies.bgr"));
    sandbox.json("replay verify a.bgr");
    let episode = sandbox.summary("replay info a.bgr --episode 0");
    assert_eq!(episode["replies"][0], json!({"step": 0, "text": "Hello."}));
    let states =
        sandbox.json(&format!("trace lava --level level.txt --actions {}", episode["actions"]));
    assert_eq!(column(&states[1..], "illegal"), json!([true, false, false, false]));
}
