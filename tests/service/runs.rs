//! Runs, their figures and their learning curves.

use bitgym::replay::Replay;
use serde_json::{Value, json};

use crate::common::column;
use crate::common::server::file_of;
use crate::{all_pages, evaluated, listed_by, relabelled, served};

/// The episodes as `player` would record them in training, one every 500 steps.
fn training(replays: &[Replay], player: &str, run_id: &str) -> Vec<Replay> {
    let mut replays = relabelled(replays, |setup| {
        (setup.player, setup.training) = (player.into(), true);
        (setup.run, setup.run_id) = (Some("seed0".into()), Some(run_id.into()));
    });
    replays.iter_mut().zip(0..).for_each(|(replay, i)| replay.training_step = Some(500 * i));
    replays
}

/// The mean over the episodes that have the field.
fn mean(episodes: &[Value], field: &str) -> Option<f64> {
    let values = Vec::from_iter(episodes.iter().filter_map(|episode| episode[field].as_f64()));
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

#[test]
fn two_runs_of_one_name_stay_apart() {
    let (sandbox, server) = served("");
    let [ppo, dqn] = [("solver", "ppo"), ("random", "dqn")].map(|(agent, id)| {
        training(&evaluated(&sandbox, &format!("lava --agent {agent} --episodes 20")), id, id)
    });
    // The last upload is from a resume.
    for replays in [&ppo[..10], &dqn[..5], &ppo[10..]] {
        server.upload(&file_of(replays, 20));
    }
    let runs = all_pages(&server, "runs", "limit=1");
    assert_eq!(
        json!(["id", "name", "episodes", "players"].map(|field| column(&runs, field))),
        json!([["ppo", "dqn"], ["seed0", "seed0"], [20, 5], [["ppo"], ["dqn"]]])
    );
    assert_eq!(server.get("runs/ppo")["win_rate"], 1.0);
    assert_eq!(column(&all_pages(&server, "episodes", "run=dqn"), "run_id"), json!(vec!["dqn"; 5]));
    let upload = server.get("replays")["uploads"][1].take();
    assert_eq!(upload["runs"], json!([{"id": "dqn", "name": "seed0"}]));
    assert_eq!(upload["players"], json!(["dqn"]));

    for request in ["GET runs/seed0", "DELETE runs/seed0", "GET episodes?run=seed0"] {
        let (status, answer) = server.try_send(request, &[], &[]).unwrap();
        assert_eq!(status, 409);
        assert_eq!(answer["error"], "2 runs are called `seed0`; give an id: dqn, ppo");
    }
    assert_eq!(server.ask("DELETE runs/dqn", &[])["deleted"], 5);
    assert_eq!(server.get("runs/seed0")["episodes"], 20);
}

#[test]
fn a_run_that_is_renamed_keeps_one_curve() {
    let (sandbox, server) = served("");
    let all = training(&evaluated(&sandbox, "lava --agent solver --episodes 40"), "ppo", "one");
    server.upload(&file_of(&all[..20], 20));
    server.upload(&file_of(&relabelled(&all[20..], |setup| setup.run = Some("new".into())), 20));
    let curves = server.get("runs/one")["curves"].take();
    assert_eq!(column(curves.as_array().unwrap(), "run"), json!(["new"]));
    let points = curves[0]["points"].as_array().unwrap();
    let listed = Vec::from_iter(points.iter().map(|point| listed_by(&server, point).len()));
    assert_eq!((json!(listed), listed.iter().sum()), (column(points, "episodes"), 40_usize));
    for (key, total) in [("one", 40), ("new", 40), ("seed0", 20), ("nobody", 0)] {
        assert_eq!(server.get(&format!("episodes?run={key}"))["total"], total, "{key}");
    }
    assert_eq!(server.get("summary")["runs_with_ids"], json!([{"id": "one", "name": "new"}]));
}

#[test]
fn a_point_lists_exactly_its_own_episodes_and_has_their_means() {
    let (sandbox, server) = served("");
    let played = evaluated(&sandbox, "lava --agent solver --epsilon 0.2 --episodes 120");
    let mut test = relabelled(&training(&played, "a", "one"), |setup| setup.training = false);
    test.iter_mut().for_each(|replay| replay.training_step = Some(59 * 500));
    for replays in [training(&played[..60], "a", "one"), training(&played[60..], "b", "one"), test]
    {
        server.upload(&file_of(&replays, 25));
    }
    server.upload(&file_of(&training(&played, "a", "another"), 25));

    let (run, mut seen, mut is_mixed) = (server.get("runs/one"), Vec::new(), false);
    let curves = run["curves"].as_array().unwrap();
    assert_eq!(column(curves, "player"), json!(["a", "b", "a"]));
    assert_eq!(column(curves, "training"), json!([true, true, false]));
    for curve in curves {
        for point in curve["points"].as_array().unwrap() {
            let own = listed_by(&server, point);
            let wins = own.iter().filter(|episode| episode["status"] == "won").count();
            assert_eq!(json!([point["episodes"], point["measured"]]), json!([own.len(), wins]));
            assert_eq!(point["mean_excess"].to_string(), json!(mean(&own, "excess")).to_string());
            for field in ["player", "training", "run_id"] {
                assert!(own.iter().all(|episode| episode[field] == curve[field]), "{field}");
            }
            is_mixed |= 0 < wins && wins < own.len();
            seen.extend(own.iter().map(|episode| episode["id"].as_u64().unwrap()));
        }
    }
    seen.sort_unstable();
    assert!(is_mixed && seen == Vec::from_iter(1..=240));
}

#[test]
fn nothing_is_averaged_across_games_and_blast_has_no_win_rate() {
    let (sandbox, server) = served("");
    for play in ["lava --agent solver", "blast --agent random", "spark --agent random"] {
        sandbox.json(&format!("eval {play} --episodes 8 --run mixed --push {}", server.url));
    }
    let run = server.get("runs")["runs"][0].take();
    assert_eq!(run["episodes"], 24);
    for mean in ["win_rate", "mean_return", "mean_length", "mean_score", "mean_excess"] {
        assert!(run[mean].is_null(), "{run}");
    }
    let games = run["by_game"].as_array().unwrap();
    assert_eq!(column(games, "env"), json!(["Blast-v0", "Lava-v0", "Spark-v0"]));
    assert_eq!(column(games, "winnable"), json!([false, true, true]));
    assert_eq!(column(&games[..2], "win_rate"), json!([null, 1.0]));
    for game in games {
        let filter = format!("game={}", game["env"].as_str().unwrap());
        let score = mean(&all_pages(&server, "episodes", &filter), "score");
        assert_eq!(game["mean_score"].as_f64(), score);
        assert_eq!(all_pages(&server, "runs", &filter)[0]["mean_score"].as_f64(), score);
    }
    assert!(server.get("levels?game=blast")["levels"][0]["win_rate"].is_null());
}
