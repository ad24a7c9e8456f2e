//! Finding the leaderboard entries of an upload: players that have played a whole test.

use std::collections::BTreeMap;

use bitgym_gym::{Registry, Start, Status};
use serde_json::{Value, json};

use super::Fact;
use crate::service::store::Sums;
use crate::{Help, Setup};

/// A test is the first so many episodes of the task's list under this seed, as `eval` plays them
/// by default.
pub(crate) const TEST_EPISODES: usize = 1000;
const TEST_SEED: u64 = 0;

pub(crate) struct Entry {
    pub setup: usize,
    pub training_step: Option<i64>,
    /// The game and the options that make a leaderboard.
    pub board: Value,
    pub sums: Sums,
}

struct Test {
    board: Value,
    starts: Vec<Start>,
    levels: usize,
}

impl Test {
    fn of(registry: &Registry, setup: &Setup) -> Option<Self> {
        let is_test = setup.options.get("split")? == "test"
            && !Setup::NARROWING.iter().any(|&part| setup.options.contains_key(part));
        let game = registry.task(&setup.env).ok().filter(|_| is_test && setup.class.is_some())?;
        let task = game.options(&setup.options).build().ok()?;
        // The time limit of an episode that was verified without the pool may have been another.
        let is_explicit = setup.options.get("max_steps")? == &task.max_steps().to_string();
        let options = task.options().of_play();
        is_explicit.then(|| Self {
            board: json!({"env": setup.env, "options": BTreeMap::from_iter(options)}),
            starts: (0..TEST_EPISODES as u64)
                .map(|k| task.listed_episode(TEST_SEED, k).0)
                .collect(),
            levels: task.num_levels(),
        })
    }
}

#[derive(Default)]
pub(super) struct Ranking {
    /// By setup: the test that it can enter, if any.
    tests: BTreeMap<usize, Option<Test>>,
    /// By setup and training step: the test episodes that have been played, and their sums.
    attempts: BTreeMap<(usize, Option<i64>), (Vec<u16>, Sums)>,
}

impl Ranking {
    /// `level` is the index of the episode's level in its pool.
    pub(super) fn add(&mut self, registry: &Registry, setups: &[Setup], fact: &Fact, level: usize) {
        let test =
            self.tests.entry(fact.setup).or_insert_with(|| Test::of(registry, &setups[fact.setup]));
        let counts = fact.help == Help::default() && fact.measure.status != Status::Playing;
        let (Some(test), true) = (test, counts) else { return };
        let start = Start::seed(fact.seed).on_level(level);
        let Some(k) =
            (level..TEST_EPISODES).step_by(test.levels).find(|&k| test.starts[k] == start)
        else {
            return;
        };
        // The first try counts, so that playing an episode again gains nothing.
        let (played, sums) =
            self.attempts.entry((fact.setup, fact.measure.training_step)).or_default();
        if let Err(place) = played.binary_search(&(k as u16)) {
            played.insert(place, k as u16);
            sums.add(&fact.measure, 1);
        }
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        let whole = self.attempts.iter().filter(|(_, (played, _))| played.len() == TEST_EPISODES);
        let entries = whole.filter_map(|(&(setup, training_step), &(_, sums))| {
            Some(Entry {
                setup,
                training_step,
                board: self.tests[&setup].as_ref()?.board.clone(),
                sums,
            })
        });
        entries.collect()
    }
}
