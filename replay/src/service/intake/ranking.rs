//! Recognising the episodes of a test: the fixed evaluation by which leaderboards rank players.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::{Registry, Start, Task};
use serde_json::{Value, json};

use super::episode::{TestEpisode, VerifiedEpisode};
use crate::Setup;
use crate::format::{Segment, SegmentRow};

/// A test is the first `TEST_EPISODES` episodes that `eval` plays with the seed `TEST_SEED`.
pub(crate) const TEST_EPISODES: usize = 1000;
const TEST_SEED: u64 = 0;

/// How far beyond the test an episode is searched for, to distinguish the later episodes of a long
/// `eval` from an `eval` with another seed.
const LONGEST_LIST: usize = 1 << 20;

pub(crate) struct LeaderboardTest {
    /// The game and the options that identify the leaderboard.
    pub board: Value,
    task: Task,
    starts: Vec<Start>,
}

impl LeaderboardTest {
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
        // Without an explicit `max_steps`, the episode may have been verified under another time
        // limit than the pool's.
        if option("max_steps") != Some(&task.max_steps().to_string()) {
            return Err("its recording does not state `max_steps`".into());
        }
        let options = BTreeMap::from_iter(task.options().affecting_rules());
        let starts = (0..TEST_EPISODES as u64).map(|k| task.listed_episode(TEST_SEED, k).0);
        let board = json!({"env": task.spec().id, "options": options});
        Ok(Self { board, starts: starts.collect(), task })
    }

    /// Identifies a recorded episode as one of the test's. `level` is its level's index in the
    /// pool.
    pub(crate) fn identify(
        &self,
        segment: &Segment,
        row: &SegmentRow,
        level: usize,
    ) -> Option<TestEpisode> {
        let start = Start::seed(row.seed).on_level(level);
        let mut numbers = (level..TEST_EPISODES).step_by(self.task.num_levels());
        let number = numbers.find(|&k| self.starts[k] == start)?;
        let moves = segment.actions(row).iter().flat_map(|action| action.to_le_bytes());
        let hash = blake3::hash(&Vec::from_iter(moves.chain([row.help.bits()])));
        let digest = i64::from_le_bytes(std::array::from_fn(|i| hash.as_bytes()[i]));
        Some(TestEpisode { number, digest })
    }

    /// Whether an `eval` with the test's seed would play this episode after those of the test.
    fn is_followed_by(&self, seed: u64, level: usize) -> bool {
        let start = Start::seed(seed).on_level(level);
        let numbers = (level..LONGEST_LIST).step_by(self.task.num_levels());
        numbers
            .filter(|&k| k >= TEST_EPISODES)
            .any(|k| self.task.listed_episode(TEST_SEED, k as u64).0 == start)
    }
}

/// A player at one point of its training: the index of its setup in the upload, and the training
/// step.
pub(crate) type Contestant = (usize, Option<i64>);

/// What one contestant has played in an upload.
#[derive(Default)]
struct ContestantProgress {
    episodes: usize,
    numbers: BTreeSet<usize>,
    /// The seed and the level of the first episode on a level that ships.
    first: Option<(u64, usize)>,
}

/// The test of each setup in an upload, and how much of it each contestant has played.
#[derive(Default)]
pub(crate) struct Ranking {
    tests: Vec<Result<LeaderboardTest, String>>,
    played: BTreeMap<Contestant, ContestantProgress>,
}

impl Ranking {
    /// Setups are added in the order of their indices.
    pub(super) fn add_setup(&mut self, registry: &Registry, setup: &Setup) {
        self.tests.push(LeaderboardTest::of(registry, setup));
    }

    pub(crate) fn test(&self, setup: usize) -> Option<&LeaderboardTest> {
        self.tests[setup].as_ref().ok()
    }

    /// `level` is the index of the episode's level in its pool, if it ships.
    pub(super) fn add(&mut self, verified: &VerifiedEpisode, level: Option<usize>) {
        let played =
            self.played.entry((verified.setup, verified.metrics.training_step)).or_default();
        played.episodes += 1;
        played.numbers.extend(verified.test.map(|it| it.number));
        played.first = played.first.or(level.map(|level| (verified.seed, level)));
    }

    /// The contestants who played at least a test's number of episodes, but not the test itself,
    /// each with the reason.
    pub(crate) fn misses(&self, setups: &[Setup]) -> Vec<(Contestant, String)> {
        let miss = |(&contestant, played): (&Contestant, &ContestantProgress)| {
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
                // Without a declared class, these episodes were probably not meant for a
                // leaderboard.
                (Err(_), _) if setup.class.is_none() => return None,
                (Err(reason), _) => reason.clone(),
            };
            Some((contestant, reason))
        };
        self.played.iter().filter_map(miss).collect()
    }
}
