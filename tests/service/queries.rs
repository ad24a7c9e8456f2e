//! Lists and sums, against the episodes themselves.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bitgym::Rng;
use bitgym::replay::{Reader, Replay};
use serde_json::{Value, json};

use crate::common::server::file_of;
use crate::common::{Sandbox, column, fields};
use crate::{all_pages, evaluated, serve};

const ODD: &str = "'; DROP TABLE episodes; --/%";
const ODD_ESCAPED: &str = "%27%3B%20DROP%20TABLE%20episodes%3B%20--%2F%25";

/// Episodes of three games under several labels, at times that tie and go back.
fn mixed_episodes(sandbox: &Sandbox) -> Vec<Replay> {
    let plays = [
        "lava --agent solver -o num_levels=9",
        "lava --agent random -o num_levels=9",
        "spark --agent random",
        "blast --agent random",
    ];
    let mut all = plays.map(|play| evaluated(sandbox, &format!("{play} --episodes 100"))).concat();
    let mut rng = Rng::new(1);
    rng.shuffle(&mut all);
    for replay in &mut all {
        let setup = Arc::make_mut(&mut replay.setup);
        setup.run = [None, Some("a".to_owned()), Some(ODD.to_owned())][rng.below(3)].clone();
        setup.tags = if rng.percent(30) { vec!["t".into()] } else { vec![] };
        replay.time = UNIX_EPOCH + Duration::from_secs(rng.below(60) as u64);
        replay.training_step = Some(1000 * rng.below(100) as u64);
    }
    all
}

#[test]
fn every_filter_in_every_order_pages_through_what_a_plain_sort_gives() {
    let sandbox = Sandbox::with(&[]);
    let (server, all) = (serve(&sandbox, "--rate 1000000"), mixed_episodes(&sandbox));
    all.chunks(150).for_each(|part| _ = server.upload(&file_of(part, 40)));
    let level = all.iter().find(|replay| replay.setup.env == "Lava-v0").unwrap().level.name();
    type Filter<'a> = (String, &'a dyn Fn(usize, &Replay) -> bool);
    let filters: [Filter<'_>; 9] = [
        (String::new(), &|_, _| true),
        ("game=BLAST".into(), &|_, r| r.setup.env == "Blast-v0"),
        (format!("run={ODD_ESCAPED}"), &|_, r| r.setup.run.as_deref() == Some(ODD)),
        ("player=random&status=won".into(), &|_, r| {
            r.setup.player == "random" && r.excess().is_some()
        }),
        ("status=lost&tag=t".into(), &|_, r| {
            r.ending.status.to_string() == "lost" && r.setup.tags == ["t"]
        }),
        (format!("level={level}"), &|_, r| r.level.name() == level),
        ("level=start&run=a".into(), &|_, r| {
            r.level.name() == "start" && r.setup.run.as_deref() == Some("a")
        }),
        ("upload=2".into(), &|i, _| (150..300).contains(&i)),
        ("min_step=5000&max_step=41000".into(), &|_, r| {
            (Some(5000)..=Some(41_000)).contains(&r.training_step)
        }),
    ];
    type Sort = (&'static str, fn(&Replay) -> Option<f64>);
    let sorts: [Sort; 3] = [
        ("time", |r| Some(r.time.duration_since(UNIX_EPOCH).unwrap().as_secs_f64())),
        ("score", |r| Some(r.ending.score.map_or(r.ending.total_reward, |score| score as f64))),
        ("excess", |r| r.excess().map(|excess| excess as f64)),
    ];
    for (index, (filter, keeps)) in filters.iter().enumerate() {
        assert!(all.iter().enumerate().any(|(i, replay)| keeps(i, replay)), "{filter}");
        for (sort, key) in &sorts[..if index < 7 { 3 } else { 1 }] {
            let kept = all.iter().enumerate().filter(|(i, replay)| keeps(*i, replay));
            let mut expected =
                Vec::from_iter(kept.filter_map(|(i, replay)| Some((key(replay)?, i + 1))));
            expected.sort_by(|a, b| a.partial_cmp(b).unwrap());
            for order in ["asc", "desc"] {
                let query = format!("limit=7&sort={sort}&order={order}&{filter}");
                let found = column(&all_pages(&server, "episodes", &query), "id");
                assert_eq!(found, Value::from_iter(expected.iter().map(|&(_, id)| id)), "{query}");
                assert_eq!(
                    server.get(&format!("episodes?{query}"))["total"],
                    expected.len(),
                    "{query}"
                );
                expected.reverse();
            }
        }
    }
    assert_eq!(server.get("episodes")["episodes"].as_array().unwrap().len(), 50);
    let levels = all_pages(&server, "levels", "limit=4");
    assert_eq!(levels.len(), 110);
    assert_eq!(levels.iter().map(|l| l["episodes"].as_u64().unwrap()).sum::<u64>(), 400);
    assert_eq!(all_pages(&server, "levels", "limit=2&game=lava&prefix=easy").len(), 9);
    assert_eq!(all_pages(&server, "runs", "limit=1").len(), 2);
}

#[test]
fn an_episode_comes_back_as_it_went_in_and_the_same_segments_are_stored_once() {
    let sandbox = Sandbox::with(&[]);
    let (server, all) = (serve(&sandbox, ""), mixed_episodes(&sandbox));
    let post =
        |count: usize| server.try_send("POST replays", &[], &file_of(&all[..count], 10)).unwrap();
    let receipts = [20, 20, 30]
        .map(post)
        .map(|(status, receipt)| json!([status, receipt["id"], receipt["stored"]]));
    assert_eq!(json!(receipts), json!([[201, 1, 20], [200, 1, 0], [201, 2, 10]]));

    let (stored, mut expected) = (server.get("episodes/25"), all[24].clone());
    let mut info = json!(expected.info());
    info["run_id"] = server.get("runs/a")["id"].take();
    for (field, value) in info.as_object().unwrap() {
        assert!(field == "episode" || stored[field] == *value, "{stored}");
    }
    let url = format!("{}/api/v1/episodes/25/download", server.url);
    let file = server.agent.get(url).call().unwrap().body_mut().read_to_vec().unwrap();
    expected.number = 0;
    assert_eq!(Reader::new(std::io::Cursor::new(file)).unwrap().episode(0).unwrap(), expected);
}

#[test]
fn after_deletions_every_sum_is_as_if_the_episodes_had_never_come() {
    let sandboxes = [(); 2].map(|()| Sandbox::with(&[]));
    let ([full, spare], all) =
        (sandboxes.each_ref().map(|sandbox| serve(sandbox, "")), mixed_episodes(&sandboxes[0]));
    all.chunks(150).for_each(|part| _ = full.upload(&file_of(part, 40)));
    assert_eq!(full.ask("DELETE replays/2", &[])["deleted"], 150);
    (1..=3).for_each(|id| _ = full.ask(&format!("DELETE episodes/{id}"), &[]));
    full.ask(&format!("DELETE runs/{ODD_ESCAPED}"), &[]);
    let left =
        all[3..150].iter().chain(&all[300..]).filter(|r| r.setup.run.as_deref() != Some(ODD));
    spare.upload(&file_of(&Vec::from_iter(left.cloned()), 40));

    let [full_sums, spare_sums] = [&full, &spare].map(|server| {
        let run = server.get("runs/a");
        let mut rows = all_pages(server, "levels", "");
        for curve in run["curves"].as_array().unwrap() {
            rows.extend(curve["points"].as_array().unwrap().clone());
        }
        rows.extend(run["by_game"].as_array().unwrap().clone());
        let names = ["name", "min_step", "episodes", "steps", "win_rate", "mean_excess"];
        let mut rows =
            Vec::from_iter(rows.iter().chain([&run]).map(|row| fields(row, &names).to_string()));
        rows.sort();
        (rows, server.get("summary"))
    });
    assert_eq!(full_sums, spare_sums);
    assert_eq!(
        full.upload(&file_of(&all[150..300], 40))["stored"],
        150,
        "what was deleted can come again"
    );
}
