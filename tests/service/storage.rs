//! The data folder: databases of each version, and one host at a time.

use serde_json::json;

use crate::common::server::{Server, file_of};
use crate::common::{Sandbox, column, signal};
use crate::{all_pages, entries, evaluated, listed_by, serve};

fn opened(fixture: &[u8]) -> (Sandbox, Server) {
    let sandbox = Sandbox::with(&[("data/keep", "")]);
    sandbox.write("data/replays.sqlite3", zstd::decode_all(fixture).unwrap());
    let server = serve(&sandbox, "--rate 1000000");
    (sandbox, server)
}

/// Every episode plays as it is listed, and the points of the run `fixture` list all of its own.
fn assert_consistent(server: &Server, episodes: usize, in_curves: usize) {
    let all = all_pages(server, "episodes", "limit=1000");
    assert_eq!(json!([all.len(), server.get("summary")["episodes"]]), json!([episodes, episodes]));
    let uploads = server.get("replays")["uploads"].take();
    let sizes = uploads.as_array().unwrap().iter().map(|it| it["episodes"].as_u64().unwrap());
    assert_eq!(sizes.sum::<u64>(), episodes as u64);
    for episode in all.iter().filter(|it| it["id"].as_u64() < Some(200)) {
        let about = server.get(&format!("episodes/{}/frames", episode["id"]))["about"].take();
        assert!(["level", "steps"].iter().all(|field| about[field] == episode[field]), "{about}");
    }
    let (run, mut listed) = (server.get("runs/fixture"), 0);
    for point in run["curves"][0]["points"].as_array().unwrap() {
        assert_eq!(point["episodes"], listed_by(server, point).len());
        listed += point["episodes"].as_u64().unwrap();
    }
    assert_eq!(json!([run["curves"][0]["player"], listed]), json!(["ppo", in_curves]));
}

#[test]
fn a_database_of_version_1_opens_whole() {
    let (sandbox, server) = opened(include_bytes!("../fixtures/v1.sqlite3.zst"));
    assert_eq!(
        server.get("summary")["games"],
        json!(["Blast-v0", "Castle-v0", "Lava-v0", "Spark-v0"])
    );
    assert_consistent(&server, 1180, 176);
    let run = server.get("runs/fixture");
    assert_eq!(json!([run["wins"], run["mean_excess"]]), json!([10, 23.4]));
    let entry = &entries(&server)[0];
    assert_eq!(json!([entry["win_rate"], entry["steps"], entry["upload"]]), json!([1.0, 14454, 3]));
    assert_eq!(server.upload(include_bytes!("../fixtures/v1.bgr"))["duplicate"], true);

    // A new option must not split a leaderboard, or else it needs a migration.
    for player in ["solver", "today"] {
        sandbox.json(&format!("eval lava --agent solver --player {player} --push {}", server.url));
    }
    let boards = server.get("leaderboards")["leaderboards"].take();
    assert!(boards[1].is_null(), "{boards}");
    assert_eq!(column(&entries(&server), "player"), json!(["solver", "today"]));
}

/// The fixture has `v1.bgr`, `training.bgr` less episodes 6 and 140, and the solver's test twice.
#[test]
fn what_version_1_deleted_can_come_again_and_what_it_ranked_twice_is_one_entry() {
    let (_sandbox, server) = opened(include_bytes!("../fixtures/v1-used.sqlite3.zst"));
    assert_consistent(&server, 2178, 174);
    assert_eq!(column(&entries(&server), "upload"), json!([3]));
    assert_eq!(server.upload(include_bytes!("../fixtures/training.bgr"))["stored"], 2);
    assert_consistent(&server, 2180, 176);
}

/// The fixture has `v1.bgr`, `training.bgr` less episode 6, the solver's test of Lava in the run
/// `ranked`, the first 10 episodes of that test by the player `part`, and 3 of a run with an id.
#[test]
fn a_database_of_version_2_opens_whole() {
    let (sandbox, server) = opened(include_bytes!("../fixtures/v2.sqlite3.zst"));
    assert_consistent(&server, 1192, 175);
    assert_eq!(server.get("runs/0f44a598a483a6bf")["name"], "net.safetensors");
    assert_eq!(server.get("runs/ranked")["id"], entries(&server)[0]["run_id"]);
    assert_eq!(listed_by(&server, &entries(&server)[0]).len(), 1000);
    assert_eq!(server.upload(include_bytes!("../fixtures/training.bgr"))["stored"], 1);
    let rest = evaluated(&sandbox, "lava --agent solver --player part");
    server.upload(&file_of(&rest[10..], 1000));
    assert_eq!(column(&entries(&server), "player"), json!(["solver", "part"]));
}

#[test]
fn a_second_host_is_refused_until_the_first_has_left_or_its_file_is_deleted() {
    let sandbox = Sandbox::with(&[("data/hosts/node7.host", "")]);
    for words in ["the host `node7` is using it", "delete data/hosts/node7.host"] {
        sandbox.refuses("serve --data data --port 0", words);
    }
    assert_eq!(sandbox.names("data"), ["hosts"], "the database was not touched");
    std::fs::remove_file(sandbox.path("data/hosts/node7.host")).unwrap();

    let hosts =
        || Vec::from_iter(sandbox.names("data/hosts").into_iter().filter(|it| it != "lock"));
    for mut server in [serve(&sandbox, ""), serve(&sandbox, "")] {
        server.upload(include_bytes!("../fixtures/v1.bgr"));
        assert_eq!(hosts().len(), 1);
        signal("TERM", server.process.id());
        server.process.wait().unwrap();
    }
    assert!(hosts().is_empty(), "a stopped service leaves its folder free to move");

    let server = serve(&sandbox, "");
    std::fs::remove_file(sandbox.path(&format!("data/hosts/{}", hosts()[0]))).unwrap();
    let (status, answer) = server.try_send("DELETE episodes/1", &[], &[]).unwrap();
    assert!(status == 500 && answer["error"].as_str().unwrap().contains("taken over"), "{answer}");
}
