//! The replay service under load, on loopback: `cargo bench --bench service -- 10000000`.
//!
//! It uploads that many `easy` Lava episodes as 50 training runs would, and then times the viewer's
//! queries, first alone and then while more is uploaded.

#[path = "../tests/common/server.rs"]
#[allow(dead_code, unreachable_pub, reason = "the tests use the rest")]
mod server;

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bitgym::Rng;
use bitgym::replay::{Class, Reader, Replay};

use self::server::{Server, file_of};

const UPLOAD: usize = 10_000;
const RUNS: usize = 50;
const ROUNDS: usize = 100;

fn eval_replays(arguments: &str) -> Vec<Replay> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut eval = Command::new(env!("CARGO_BIN_EXE_bitgym"));
    eval.args(format!("eval lava {arguments} --record").split(' ')).arg(file.path());
    assert!(eval.stdout(Stdio::null()).status().unwrap().success());
    Reader::open(&file).unwrap().episodes().map(Result::unwrap).collect()
}

/// The n-th upload of a run: episodes from all over the pool, as in training.
fn upload(replays: &[Replay], run: usize, n: usize, rng: &mut Rng) -> Vec<u8> {
    let mut setup = replays[0].setup.clone();
    let own = Arc::make_mut(&mut setup);
    (own.player, own.class, own.run) =
        ("ppo".into(), Some(Class::Network), Some(format!("run-{run}")));
    own.tags = vec![format!("group-{}", run % 5)];
    let episodes = (0..UPLOAD).map(|i| {
        let mut replay = replays[rng.below(replays.len())].clone();
        (replay.setup, replay.time) = (setup.clone(), SystemTime::now());
        replay.training_step = Some(20 * (n * UPLOAD + i) as u64);
        replay
    });
    file_of(&Vec::from_iter(episodes), UPLOAD)
}

/// What the viewer's pages ask for.
fn queries(replays: &[Replay], episodes: usize, rng: &mut Rng) -> Vec<(&'static str, String)> {
    let (run, level, id) =
        (rng.below(RUNS), replays[rng.below(replays.len())].level.name(), 1 + rng.below(episodes));
    let step = 20 * rng.below(episodes / RUNS);
    vec![
        ("summary", "summary".into()),
        ("latest", "episodes".into()),
        ("by score", "episodes?game=lava&sort=score".into()),
        ("over par", format!("episodes?tag=group-{}&sort=excess", run % 5)),
        ("run, lost", format!("episodes?run=run-{run}&status=lost&sort=score&order=asc")),
        ("level", format!("episodes?level={level}&sort=excess")),
        (
            "curve point",
            format!("episodes?run=run-{run}&min_step={step}&max_step={}", step + 50_000),
        ),
        ("episode", format!("episodes/{id}")),
        ("frames", format!("episodes/{id}/frames")),
        ("solver", format!("episodes/{id}/solver")),
        ("runs", "runs".into()),
        ("curves", format!("runs/run-{run}")),
        ("levels", format!("levels?prefix={}", &level[..6])),
        ("leaderboards", "leaderboards".into()),
        ("entry", format!("episodes?entry={}&sort=excess", 1 + run % 20)),
        ("uploads", "replays".into()),
    ]
}

/// Repeats the queries while `keep_going`, and prints each one's median and 99th percentile.
fn time_queries(
    server: &Server,
    replays: &[Replay],
    episodes: usize,
    keep_going: impl Fn(usize) -> bool,
) {
    let (mut rng, mut times) = (Rng::new(2), std::collections::BTreeMap::<_, Vec<Duration>>::new());
    for _ in (0..).take_while(|&round| keep_going(round)) {
        for (name, route) in queries(replays, episodes, &mut rng) {
            let began = Instant::now();
            let next = server.get(&route)["next"].as_str().map(str::to_owned);
            times.entry(name).or_default().push(began.elapsed());
            if let Some(next) = next.filter(|_| route.starts_with("episodes?")) {
                let began = Instant::now();
                server.get(&format!("{route}&cursor={next}"));
                times.entry("next page").or_default().push(began.elapsed());
            }
        }
    }
    let all = times.values().flatten().copied().collect();
    for (name, mut times) in times.into_iter().chain([("all", all)]) {
        times.sort();
        let [median, worst] = [50, 99].map(|percent| times[(times.len() - 1) * percent / 100]);
        println!("  {name:<14} median {median:>9.2?}   p99 {worst:>9.2?}   of {}", times.len());
    }
}

fn main() {
    let episodes =
        std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1_000_000).max(RUNS * UPLOAD);
    let folder = tempfile::tempdir().unwrap();
    let (server, mut rng) = (Server::start(folder.path(), "--rate 1000000"), Rng::new(1));
    let replays = ["solver", "random"]
        .map(|agent| eval_replays(&format!("--agent {agent} -o split=train --episodes 100000")))
        .concat();
    for player in 0..20 {
        server
            .upload(&file_of(&eval_replays(&format!("--agent solver --player p{player}")), UPLOAD));
    }
    let (uploads, mut spent) = (episodes / UPLOAD, Duration::ZERO);
    for i in 0..uploads {
        let file = upload(&replays, i * RUNS / uploads, i % uploads.div_ceil(RUNS), &mut rng);
        let began = Instant::now();
        server.upload(&file);
        spent += began.elapsed();
        if (i + 1) % (uploads / 10) == 0 {
            let rate = (uploads / 10 * UPLOAD) as f64 / std::mem::take(&mut spent).as_secs_f64();
            println!("{:>10} stored: {rate:.0} episodes a second", (i + 1) * UPLOAD);
        }
    }
    println!("queries alone");
    time_queries(&server, &replays, episodes, |round| round < ROUNDS);
    println!("queries during uploads");
    let more = Vec::from_iter((0..ROUNDS).map(|n| upload(&replays, RUNS, n, &mut rng)));
    std::thread::scope(|scope| {
        let uploading = scope.spawn(|| more.iter().for_each(|file| _ = server.upload(file)));
        time_queries(&server, &replays, episodes, |_| !uploading.is_finished());
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id()))
        .unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim();
    let bytes = folder.path().join("data/replays.sqlite3").metadata().unwrap().len();
    println!("peak memory {peak}, database {} MB", bytes / 1_000_000);
}
