//! Builds the fixture of runs for the viewer's tests, so that they need no training.

use std::sync::Arc;

use bitgym::replay::{Class, Reader, Replay, Writer};
use bitgym::{Rng, Status};

use crate::common::Sandbox;
use crate::evaluated;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runs.bgr");
const EPISODES: usize = 240;
const STEPS_APART: u64 = 1000;

/// Two runs that are both named `seed0`. The first has two players of Lava, one of Blast, and a
/// test at its last step. A learner is random play that gives way to the solver's, and to
/// some lucky wins far over par.
fn runs(sandbox: &Sandbox) -> Vec<Replay> {
    let [random, solver] = ["random", "solver"].map(|agent| {
        evaluated(sandbox, &format!("lava --agent {agent} --episodes {EPISODES} -o split=train"))
    });
    let mut lucky = evaluated(sandbox, "lava --agent random --episodes 2000 -o split=train");
    lucky.retain(|replay| replay.ending.status == Status::Won);
    let mut rng = Rng::new(0);
    let mut learner = |pace: usize| {
        let episodes = (0..EPISODES).map(|i| {
            let has_learned = rng.below(EPISODES) * 100 < i * pace;
            let win = if i % 3 == 0 { &lucky[i / 3 % lucky.len()] } else { &solver[i] };
            if has_learned { win.clone() } else { random[i].clone() }
        });
        Vec::from_iter(episodes)
    };
    let parts = [
        ("first", "ppo", true, learner(130)),
        ("first", "rival", true, learner(30)),
        ("first", "ppo", true, evaluated(sandbox, "blast --agent random --episodes 12")),
        ("first", "ppo", false, evaluated(sandbox, "lava --agent solver --episodes 30")),
        ("second", "dqn", true, learner(70)),
    ];
    let mut all = Vec::new();
    for (id, player, training, episodes) in parts {
        for (i, mut replay) in episodes.into_iter().enumerate() {
            let setup = Arc::make_mut(&mut replay.setup);
            (setup.run, setup.run_id) = (Some("seed0".into()), Some(id.into()));
            (setup.player, setup.class) = (player.into(), Some(Class::Network));
            setup.training = training;
            let place = if training { i + 1 } else { EPISODES };
            replay.training_step = Some(STEPS_APART * place as u64);
            all.push(replay);
        }
    }
    all
}

/// `BITGYM_BLESS=1` writes the file if it is missing.
#[test]
fn the_viewers_fixture_holds_the_runs_described_here() {
    let runs = runs(&Sandbox::with(&[]));
    if std::env::var_os("BITGYM_BLESS").is_some()
        && let Ok(writer) = Writer::create(FIXTURE)
    {
        runs.iter().for_each(|replay| writer.copy(replay).unwrap());
        writer.finish().unwrap();
    }
    let gist = |replay: Replay| (replay.setup, replay.training_step, replay.seed, replay.actions);
    let mut fixture = Reader::open(FIXTURE).unwrap();
    assert!(fixture.episodes().map(|replay| gist(replay.unwrap())).eq(runs.into_iter().map(gist)));
}
