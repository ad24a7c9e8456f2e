//! Recognising the episodes of a test, by which players are ranked.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::{Registry, Start, Task};
use serde_json::{Value, json};

use super::Fact;
use crate::Setup;
use crate::format::{Row, Segment};

/// A test is the first so many episodes of the task's list under this seed, as `eval` plays them
/// by default.
pub(crate) const TEST_EPISODES: usize = 1000;
const TEST_SEED: u64 = 0;

/// How far down the list an episode is looked for, to tell the rest of a long `eval` from a test
/// under another seed.
const LONGEST_LIST: usize = 1 << 20;

/// An episode of a test, as someone played it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Try {
    /// Which of the test's episodes it is.
    pub number: usize,
    /// A hash of the moves and the help. Copies of an episode have the same.
    pub digest: i64,
}

pub(crate) struct Test {
    /// The game and the options that make a leaderboard.
    pub board: Value,
    task: Task,
    starts: Vec<Start>,
}

impl Test {
    /// The test that episodes of this setup can be part of, or why there is none.
    pub(crate) fn of(registry: &Registry, setup: &Setup) -> Result<Self, String> {
        let option = |name: &str| setup.options.get(name).map(String::as_str);
        if setup.training {
            return Err("the player was learning from it".into());
        } else if option("split") != Some("test") {
            return Err("it was not played on the test split".into());
        } else if let Some(name) = Setup::NARROWING.iter().find(|name| option(name).is_some()) {
            return Err(format!("`{name}` leaves out some of the test's levels"));
        }
        let task = registry.task(&setup.env).and_then(|game| game.options(&setup.options).build());
        let task = task.map_err(|cause| format!("its options make no test: {cause}"))?;
        // The time limit of an episode that was verified without the pool may have been another.
        if option("max_steps") != Some(&task.max_steps().to_string()) {
            return Err("its recording does not state `max_steps`".into());
        }
        let options = BTreeMap::from_iter(task.options().affecting_rules());
        let starts = (0..TEST_EPISODES as u64).map(|k| task.listed_episode(TEST_SEED, k).0);
        let board = json!({"env": task.spec().id, "options": options});
        Ok(Self { board, starts: starts.collect(), task })
    }

    /// `level` is the index of the episode's level in its pool.
    pub(crate) fn try_of(&self, segment: &Segment, row: &Row, level: usize) -> Option<Try> {
        let start = Start::seed(row.seed).on_level(level);
        let mut numbers = (level..TEST_EPISODES).step_by(self.task.num_levels());
        let number = numbers.find(|&k| self.starts[k] == start)?;
        let moves = segment.actions(row).iter().flat_map(|action| action.to_le_bytes());
        let hash = blake3::hash(&Vec::from_iter(moves.chain([row.help.bits()])));
        let digest = i64::from_le_bytes(std::array::from_fn(|i| hash.as_bytes()[i]));
        Some(Try { number, digest })
    }

    /// Whether an episode comes after the test, in the list that the test is the start of.
    fn is_followed_by(&self, seed: u64, level: usize) -> bool {
        let start = Start::seed(seed).on_level(level);
        let numbers = (level..LONGEST_LIST).step_by(self.task.num_levels());
        numbers
            .filter(|&k| k >= TEST_EPISODES)
            .any(|k| self.task.listed_episode(TEST_SEED, k as u64).0 == start)
    }
}

/// A setup's index in an upload, and a training step: one player at one stage.
pub(crate) type Contestant = (usize, Option<i64>);

/// What one contestant has played in an upload.
#[derive(Default)]
struct Played {
    episodes: usize,
    numbers: BTreeSet<usize>,
    /// The seed and the level of the first episode on a level that ships.
    first: Option<(u64, usize)>,
}

/// The tests of an upload's setups, and how much of them it holds.
#[derive(Default)]
pub(crate) struct Ranking {
    tests: Vec<Result<Test, String>>,
    played: BTreeMap<Contestant, Played>,
}

impl Ranking {
    /// Setups are added in the order of their indices.
    pub(super) fn add_setup(&mut self, registry: &Registry, setup: &Setup) {
        self.tests.push(Test::of(registry, setup));
    }

    pub(crate) fn test(&self, setup: usize) -> Option<&Test> {
        self.tests[setup].as_ref().ok()
    }

    /// `level` is the index of the episode's level in its pool, if it ships.
    pub(super) fn add(&mut self, fact: &Fact, level: Option<usize>) {
        let played = self.played.entry((fact.setup, fact.measure.training_step)).or_default();
        played.episodes += 1;
        played.numbers.extend(fact.test.map(|it| it.number));
        played.first = played.first.or(level.map(|level| (fact.seed, level)));
    }

    /// Those who have played as many episodes as a test has and yet not the test, each with why.
    pub(crate) fn misses(&self, setups: &[Setup]) -> Vec<(Contestant, String)> {
        let miss = |(&contestant, played): (&Contestant, &Played)| {
            let (setup, found) = (&setups[contestant.0], played.numbers.len());
            if played.episodes < TEST_EPISODES || found == TEST_EPISODES {
                return None;
            }
            let reason = match (&self.tests[contestant.0], played.first) {
                (Ok(test), Some((seed, level))) if test.is_followed_by(seed, level) => return None,
                (Ok(_), _) => format!(
                    "it has {found} of the 1,000 episodes that `eval` plays with seed 0 on the \
                     levels that ship"
                ),
                // Nothing says that these were meant as a test.
                (Err(_), _) if setup.class.is_none() => return None,
                (Err(reason), _) => reason.clone(),
            };
            Some((contestant, reason))
        };
        self.played.iter().filter_map(miss).collect()
    }
}
