//! `list`, `bench`, and what all commands share.

use std::process::Command;

use serde_json::json;

use crate::common::{Ran, Sandbox, column, fields};

#[test]
fn list_shows_every_game_with_its_spaces() {
    let sandbox = Sandbox::with(&[]);
    let ids: Vec<_> = bitgym::registry().specs().map(|spec| spec.id).collect();
    assert_eq!(column(&sandbox.json("list"), "id"), json!(ids));
    let hard = sandbox.summary("list LAVA -o difficulty=hard -o obs=packed");
    assert_eq!(hard["planes_shape"], json!([17, 1, 24]));
    assert_eq!(hard["values"]["max_steps"], "256");
}

#[test]
fn typos_are_refused_with_the_nearest_name() {
    let sandbox = Sandbox::with(&[]);
    for (arguments, words) in [
        ("trace lavva", "did you mean `Lava"),
        ("trace Lava-v1", "did you mean `Lava-v0`?"),
        ("bench lava -o dificulty=easy", "did you mean `difficulty`?"),
        ("solve lava 01-run -o difficulty=esy", "did you mean `easy`?"),
        ("bench lava -o difficulty", "KEY=VALUE"),
        ("bench lava -o size=4x4", "the levels need 8x8"),
        ("bench lava --envs 0", "number of environments"),
        ("bench lava --envs 99999999999", "number of environments"),
        ("trace lava --level 01-rum", "did you mean `01-run`?"),
        ("eval lava --agent solvr", "did you mean `solver`?"),
        ("eval lava --agent random --episodes 0", "from 1 up"),
        ("solve lava 01-run --memory lots", "as in 500MB"),
        ("play lava", "needs a terminal"),
    ] {
        sandbox.refuses(arguments, words);
    }
    let ran = Ran::of(sandbox.command("list").env("BITGYM_ISA", "avx"));
    ran.exits(2).says("BITGYM_ISA: unknown instruction set");
}

#[test]
fn a_label_that_a_service_would_refuse_is_refused_before_the_work() {
    let (sandbox, long) = (Sandbox::with(&[]), "é".repeat(129));
    for command in ["eval lava --agent random", "play lava --web --port 0"] {
        for (flags, words) in [
            (format!("--player {long}"), "the player's name `éé"),
            (format!("--run {long}"), "has 258 bytes, over the limit of 256"),
            (format!("--tag {long}"), "the tag `éé"),
            (["--tag a"; 33].join(" "), "33 tags are over the limit of 32"),
            ("--run ..".into(), "cannot be called"),
        ] {
            sandbox.refuses(&format!("{command} --record a.bgr {flags}"), words);
        }
    }
    let most = ["--tag a"; 32].join(" ");
    sandbox.refuses(&format!("play lava --web --port 0 --record a.bgr {most}"), "daily challenge");
    assert!(sandbox.names("").is_empty());
    let player = &long[2..];
    sandbox.json(&format!("eval lava --agent random --record a.bgr {most} --player {player}"));
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    let sandbox = Sandbox::with(&[("token", "two words")]);
    sandbox.json("eval lava --agent random --episodes 3 --record a.bgr --player ada");
    for (arguments, words) in [
        ("replay info a.bgr --game lavaa", "did you mean `Lava`?"),
        ("replay export a.bgr --game lavaa", "did you mean `Lava`?"),
        ("replay render a.bgr --player adda", "did you mean `ada`?"),
        ("watch a.bgr --game lavaa", "did you mean `Lava`?"),
        ("replay render a.bgr --out a.png --fps 9", "--fps"),
        ("replay render a.bgr --out a.html --fps 9", "--fps"),
        ("replay render a.bgr --out a.html --cell 20", "--cell"),
        ("replay export a.bgr --out a.csv --obs flat", "--obs is for arrays"),
        ("replay export a.bgr --out b.bgr --shard-size 1MB", "--shard-size is for arrays"),
        ("replay export a.bgr --out a.jsonl --labels", "--labels is for arrays"),
        ("replay export a.bgr --states 5", "--labels"),
        ("replay push a.bgr --to 127.0.0.1:0 --token-file token", "token: the token must be"),
        ("watch a.bgr -o difficulty=hard", "a recording has its own"),
        ("watch a.bgr --level 01-run", "a recording has its own"),
        ("watch a.bgr --json", "leave out --json"),
        ("watch lava a.bgr --agent random", "one game"),
        ("play --json", "leave out --json"),
        ("play --web --plain", "--plain"),
        ("play --agent solvr", "did you mean `solver`?"),
        ("play --overwrite", "--record"),
        ("eval lava --agent random --overwrite", "--record"),
        ("eval lava --agent random --token-file token", "add --push"),
        ("serve --port 0 --allow-host https://lab.example", "is no host name"),
        ("serve --port 0 --allow-host *.example", "is no host name"),
    ] {
        sandbox.refuses(arguments, words);
    }
    assert!(sandbox.json("replay info a.bgr --game blast").is_empty());
    assert_eq!(
        column(&sandbox.json("replay info a.bgr --episode 1 --list"), "episode"),
        json!([1])
    );
}

#[test]
fn a_game_that_only_the_file_knows_can_be_asked_for() {
    let sandbox = Sandbox::with(&[]);
    let fixture = include_bytes!("../../replay/tests/fixtures/v1.bgr");
    sandbox.write("a.bgr", fixture);
    assert!(!sandbox.json("replay info a.bgr --game trek").is_empty());
    assert!(sandbox.json("replay info a.bgr --game trek --tag absent").is_empty());
    sandbox.refuses("replay info a.bgr --game trec", "did you mean `Trek`?");
}

#[test]
fn bench_reports_both_rates_on_the_forced_instruction_set() {
    let mut command = Sandbox::with(&[])
        .command("bench lava -o split=test --envs 200,3 --threads 2 --seconds 0.1 --json");
    let lines = Ran::of(command.current_dir(".").env("BITGYM_ISA", "scalar")).exits(0).lines();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["envs"])), [200, 3]);
    let line = &lines[0];
    let found = fields(line, &["isa", "observation_bytes", "bytes_per_step"]);
    assert_eq!(found, json!(["scalar", 640, 640 + 4 + 4 + 3]));
    assert!(
        ["steps_per_second", "fill_per_second"].iter().all(|rate| line[rate].as_f64() > Some(0.0))
    );
}

#[test]
fn bench_without_observations_has_no_fill_rate() {
    let lines =
        Sandbox::with(&[]).run("bench blast --advance --seconds 0.1 --json").exits(0).lines();
    assert!(
        lines[0]["steps_per_second"].as_f64() > Some(0.0) && lines[0]["fill_per_second"].is_null()
    );
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("script", sandbox.run("completions bash").exits(0).stdout);
    let ask = "source ./script; COMP_WORDS=(bitgym replay render --sh); COMP_CWORD=3; \
               _bitgym bitgym --sh render; echo ${COMPREPLY[*]}";
    let ran = Ran::of(Command::new("bash").args(["-c", ask]).current_dir(sandbox.path("")));
    assert_eq!(ran.stdout, "--sheet\n");
}

#[cfg(not(feature = "torch"))]
#[test]
fn without_libtorch_training_says_how_to_get_it() {
    let sandbox = Sandbox::with(&[]);
    sandbox.refuses("train lava --out run", "make build");
    assert!(!sandbox.path("run").exists());
}
