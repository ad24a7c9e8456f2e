//! Which tests are ranked, that copies count once, and the reasons given for unranked tests.

use bitgym::replay::{Assists, Class, Replay};
use serde_json::{Value, json};

use crate::common::model::{ModelServer, says};
use crate::common::server::file_of;
use crate::common::{Sandbox, column};
use crate::{entries, evaluated, listed_by, relabelled, serve, served};

/// The tests of three agents that have one name, and win different levels.
fn seeds(sandbox: &Sandbox) -> [Vec<Replay>; 3] {
    [0.3, 0.4, 0.5].map(|epsilon| {
        let test = evaluated(sandbox, &format!("lava --agent solver --epsilon {epsilon}"));
        relabelled(&test, |setup| (setup.run, setup.tags) = (Some("seed".into()), Vec::new()))
    })
}

fn wins(test: &[Replay]) -> usize {
    test.iter().filter(|replay| replay.excess().is_some()).count()
}

/// Writes `best.bgr`, with the wins of all the tests first.
fn join(sandbox: &Sandbox, tests: &[Vec<Replay>]) {
    sandbox.write("all.bgr", file_of(&tests.concat(), 1000));
    sandbox.json("replay export all.bgr --sort best --out best.bgr");
}

#[test]
fn joined_and_sorted_tests_rank_as_their_agents_do_and_only_once() {
    let sandbox = Sandbox::with(&[]);
    let (server, mut tests) = (serve(&sandbox, ""), seeds(&sandbox));
    for (test, id) in tests.iter_mut().zip(["a", "b", "c"]) {
        *test = relabelled(test, |setup| setup.run_id = Some(id.into()));
    }
    let expected = json!([["a", "b", "c"], tests.each_ref().map(|test| wins(test))]);
    let board = || json!(["run_id", "wins"].map(|field| column(&entries(&server), field)));
    join(&sandbox, &tests);
    let joined = server.upload(&sandbox.read("best.bgr"));
    assert_eq!((&joined["ranked"], board()), (&json!(3), expected.clone()));

    // Each test is uploaded again, in two halves.
    for test in &tests {
        let halves = [&test[400..], &test[..400]].map(|half| server.upload(&file_of(half, 300)));
        assert_eq!(column(&halves, "ranked"), json!([0, 1]));
    }
    assert_eq!(board(), expected);
    let gone = server.ask(&format!("DELETE replays/{}", joined["id"]), &[]);
    assert_eq!((gone, board()), (json!({"deleted": 3000, "entries": []}), expected));
    let best = &entries(&server)[0];
    let own = listed_by(&server, best);
    assert!(own.len() == 1000 && own.iter().all(|it| it["ranked"] == true && it["run_id"] == "a"));
    assert_eq!(best["wins"], own.iter().filter(|it| it["status"] == "won").count());
}

#[test]
fn joined_tests_that_nothing_tells_apart_are_not_ranked() {
    let sandbox = Sandbox::with(&[]);
    let (server, tests) = (serve(&sandbox, ""), seeds(&sandbox));
    join(&sandbox, &tests);
    let pushed = sandbox.run(&format!("replay push best.bgr --to {}", server.url)).exits(0);
    pushed.says("in run seed is not ranked: it has different tries");
    assert_eq!(entries(&server), Vec::<Value>::new());
    tests.iter().for_each(|test| _ = server.upload(&file_of(test, 1000)));
    assert_eq!(column(&entries(&server), "wins"), json!(tests.each_ref().map(|test| wins(test))));
}

#[test]
fn an_evaluation_that_is_pushed_three_times_is_one_entry_until_its_last_copy_goes() {
    let (sandbox, server) = served("");
    for _ in 0..3 {
        sandbox.json(&format!("eval lava --agent solver --push {}", server.url));
    }
    for upload in 1..=3 {
        let board = entries(&server);
        assert_eq!(column(&board, "upload"), json!([upload]));
        assert_eq!(board[0]["episodes"], 1000);
        assert_eq!(listed_by(&server, &board[0]).len(), 1000);
        let gone = server.ask(&format!("DELETE replays/{upload}"), &[]);
        assert_eq!(gone["entries"].as_array().unwrap().len(), usize::from(upload == 3));
    }
    assert_eq!(server.get("leaderboards")["leaderboards"], json!([]));
}

#[test]
fn a_whole_test_that_is_not_ranked_says_why() {
    let sandbox = Sandbox::with(&[]);
    let (server, test) = (serve(&sandbox, ""), evaluated(&sandbox, "lava --agent solver"));
    let refused = |replays: &[Replay], words: &str| {
        let receipt = server.upload(&file_of(replays, 300));
        let reason = receipt["unranked"][0]["reason"].as_str().unwrap_or_default();
        assert!(receipt["ranked"] == 0 && reason.contains(words), "{words}: {receipt}");
    };
    let mut helped = test.clone();
    helped[999].help = Assists::default().hints(true);
    refused(&helped, "undo, hints or a bot");
    refused(&helped, "undo, hints or a bot");
    refused(&[&test[..999], &test[..1]].concat(), "it has 999 of the 1,000 episodes");
    for (flags, words) in [
        ("solver --seed 1", "with seed 0"),
        ("solver -o split=train", "not played on the test split"),
        ("solver -o num_levels=500", "`num_levels` leaves out"),
        ("solver -o shard=0/2", "`shard` leaves out"),
        ("random", "no class"),
    ] {
        refused(&evaluated(&sandbox, &format!("lava --agent {flags}")), words);
    }
    let part = server.upload(&file_of(&test[..10], 10));
    assert_eq!((&part["unranked"], entries(&server)), (&json!([]), vec![]));
}

#[test]
fn a_test_is_ranked_only_beside_its_like_and_a_board_says_by_what() {
    let (sandbox, server) = served("");
    for play in [
        "lava --agent random -o obs=packed",
        "lava --agent solver",
        "lava --agent solver -o max_steps=99",
        "blast --agent random -o dealer=blind",
    ] {
        let test = relabelled(&evaluated(&sandbox, play), |it| it.class = Some(Class::Search));
        assert_eq!(server.upload(&file_of(&test, 300))["ranked"], 1, "{play}");
    }
    let boards = server.get("leaderboards")["leaderboards"].take();
    let boards = boards.as_array().unwrap();
    assert_eq!(column(boards, "deciding"), json!(["mean_score", "win_rate", "win_rate"]));
    assert_eq!(
        column(&boards[..2], "ranked_by"),
        json!([["mean_score"], ["win_rate", "mean_return", "mean_excess"]])
    );
    let lava = boards[1]["entries"].as_array().unwrap();
    assert_eq!(
        json!([boards[1]["options"]["max_steps"], column(lava, "rank"), column(lava, "player")]),
        json!(["64", [1, 2], ["solver", "random"]])
    );
    assert!(lava[0]["mean_excess"] == 0.0 && lava[1]["win_rate"].as_f64() < Some(0.05));
}

#[test]
fn a_test_is_one_entry_whatever_its_run_was_called_and_however_it_was_observed() {
    let (sandbox, server) = served("");
    let test = |flags: &str| {
        let test = evaluated(&sandbox, &format!("lava --agent solver {flags}"));
        relabelled(&test, |setup| (setup.run_id, setup.tags) = (Some("one".into()), Vec::new()))
    };
    let [old, new] = ["--run old", "--run new"].map(test);
    let halves = [&old[..500], &new[500..]].map(|half| server.upload(&file_of(half, 500)));
    assert_eq!(column(&halves, "ranked"), json!([0, 1]));
    for copy in [new, test("-o obs=flat"), test("-o size=12x12")] {
        server.upload(&file_of(&copy, 1000));
    }
    for upload in 1..=4 {
        let board = entries(&server);
        assert_eq!((board.len(), listed_by(&server, &board[0]).len()), (1, 1000));
        assert_eq!(server.ask(&format!("DELETE replays/{upload}"), &[])["entries"], json!([]));
    }
    // Other moves are another entry, which its options tell apart.
    server.upload(&file_of(&test("--epsilon 0.3"), 1000));
    let options = column(&entries(&server), "options");
    assert!(options[0]["size"] == "12x12" && options[1]["size"] != "12x12", "{options}");
}

#[test]
fn a_language_model_is_ranked_in_its_own_class_and_keeps_its_words() {
    let ((sandbox, server), reply) = (served(""), "Hm.\nAnswer: up, left x3, down x3");
    let model = ModelServer::start(move |_| says(reply));
    sandbox.json(&format!("eval lava --agent solver --push {}", server.url));
    let summary =
        sandbox.summary(&format!("eval lava {} --one-shot --push {}", model.flags(), server.url));
    let boards = server.get("leaderboards")["leaderboards"].take();
    assert_eq!(column(boards.as_array().unwrap(), "class"), json!(["language_model", "search"]));
    let entry = &boards[0]["entries"][0];
    assert_eq!(entry["wins"].as_f64().unwrap() / 1000.0, summary["win_rate"]);

    // Deleting an episode writes its segment again.
    server.ask("DELETE episodes/1001", &[]);
    let playback = server.get("episodes/1002/frames");
    assert_eq!(playback["replies"], json!([{"step": 0, "text": reply}]));
    assert!(playback["frames"].as_array().unwrap().len() <= 9);
}
