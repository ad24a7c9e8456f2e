//! The networks that ship, alone and guiding a search, in a binary without libtorch.

use std::collections::HashMap;

use bitgym::agents::{Beam, Network};
use bitgym::{Autoreset, Policy, Start, VecOptions};

use crate::common::Sandbox;

#[test]
fn each_game_has_a_small_pretrained_network_that_plays_it_well() {
    let sandbox = Sandbox::with(&[]);
    for (game, figure, least) in [
        ("lava", "win_rate", 0.85),
        ("lava -o difficulty=medium", "win_rate", 0.55),
        ("blast -o dealer=blind -o revives=false", "mean_length", 70.0),
        ("castle -o difficulty=hard", "win_rate", 0.55),
        ("spark", "win_rate", 0.8),
    ] {
        let summary = sandbox.summary(&format!("eval {game} --agent pretrained --episodes 60"));
        assert!(summary[figure].as_f64().unwrap() >= least, "{game}: {summary}");
    }
    for id in ["Lava-v0", "Blast-v0", "Castle-v0", "Spark-v0"] {
        let file = |kind| format!("{}/agents/pretrained/{id}.{kind}", env!("CARGO_MANIFEST_DIR"));
        assert!(std::fs::metadata(file("safetensors")).unwrap().len() <= 2_000_000, "{id}");
        let settings = bitgym::agents::Settings::load(file("toml")).unwrap();
        let network = Network::pretrained(id).unwrap();
        let steps = settings.steps.unwrap().next_multiple_of(settings.num_envs as u64);
        assert_eq!((network.algo(), network.steps()), (settings.algo, steps), "{id}");
    }
}

#[test]
fn a_pretrained_network_plays_boards_of_any_size() {
    let wide = format!("U{} G\n", " .".repeat(30));
    let sandbox = Sandbox::with(&[("small.txt", "U . G\n"), ("wide.txt", &wide)]);
    for level in ["small.txt", "wide.txt", "small.txt -o size=32x32"] {
        let eval = format!("eval lava --agent PreTrained --episodes 1 --level {level}");
        assert_eq!(sandbox.summary(&eval)["win_rate"], 1.0, "{level}");
    }
}

#[test]
fn a_search_does_better_than_its_network_and_its_episodes_verify() {
    let sandbox = Sandbox::with(&[]);
    let eval = "eval blast -o dealer=blind -o revives=false -o max_steps=300 --agent pretrained \
                --episodes 8";
    let [alone, searching] = ["", " --beam 8 --record a.bgr"]
        .map(|flags| sandbox.summary(&format!("{eval}{flags}"))["mean_length"].as_f64().unwrap());
    assert!(searching > 1.3 * alone, "{alone}, {searching}");
    assert_eq!(sandbox.summary("replay verify a.bgr")["episodes"], 8);
    sandbox.refuses("eval lava --agent solver --beam 4", "--beam needs a network");
    sandbox.refuses("eval lava --agent pretrained --beam 0", "a width from 1 to 4096");
    sandbox.refuses("eval lava --agent pretrianed", "did you mean `pretrained`?");
}

/// Two episodes that were dealt the same first tray differ only in what is still to come.
#[test]
fn a_search_does_not_depend_on_the_hidden_seed() {
    let task = bitgym::registry().task("blast").unwrap().option("dealer", "blind").build().unwrap();
    let (mut env, mut first_seen) = (task.env(0), HashMap::new());
    let twins = (0..100_000).filter_map(|seed| {
        env.reset(Start::seed(seed)).unwrap();
        Some([first_seen.insert(env.observe().planes.to_owned(), seed)?, seed])
    });
    let policy = Network::pretrained("Blast-v0").unwrap().policy(&task).unwrap();
    let twins = Vec::from_iter(twins.take(5));
    assert_eq!(twins.len(), 5);
    for seeds in twins {
        let mut batch = task.vec_env(VecOptions::new(2).autoreset(Autoreset::Disabled)).unwrap();
        let (mut search, mut actions) = (policy.clone().search(Beam::new(8)).unwrap(), [0; 2]);
        for (slot, seed) in seeds.into_iter().enumerate() {
            batch.reset_slot(slot, Start::seed(seed)).unwrap();
            search.begin(slot, 1);
        }
        for _ in 0..3 {
            search.act(batch.as_ref(), &mut actions).unwrap();
            assert_eq!(actions[0], actions[1]);
            batch.step(&actions).unwrap();
        }
    }
}

#[test]
fn a_report_guides_only_networks_and_refuses_what_it_would_ignore() {
    let sandbox = Sandbox::with(&[("a.svg", "mine")]);
    let rows = sandbox.json("report blast -o max_steps=30 random pretrained --beam 2 --episodes 4");
    assert!(rows[1]["test"]["iqm"].as_f64() > rows[0]["test"]["iqm"].as_f64(), "{rows:?}");
    sandbox.refuses("report lava -o split=train random", "takes no `split`");
    sandbox.refuses("report lava random --curves a.svg", "needs the folder of a run");
    assert_eq!(sandbox.read("a.svg"), b"mine");
}
