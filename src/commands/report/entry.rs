//! One run in a report, whether it plays now or comes from a recording.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bitgym::Task;
use bitgym::agents::{Agent, RunInfo};
use bitgym::replay::Setup;

use super::columns::RunScores;

/// One run of an agent. Exactly one of `player` and `recorded` is set.
pub(super) struct ReportRun {
    pub source: PathBuf,
    /// The learner's name, the player's name in a recording, or else the source.
    pub family: String,
    /// The other options and settings that determine the run, except for its seed.
    pub method: BTreeMap<String, String>,
    /// Distinguishes runs of the same method. A run without a seed gets its own row.
    pub seed: Option<String>,
    pub steps: Option<u64>,
    pub info: Option<RunInfo>,
    pub player: Option<LiveAgent>,
    pub recorded: Option<RecordedRun>,
    pub scores: RunScores,
}

pub(super) struct LiveAgent {
    /// The agent, built for the test split.
    pub agent: Agent,
    /// The levels that it trained on, if they are known.
    pub train: Option<Task>,
    /// The test split of the pool that it trained on, if that is not the report's pool.
    pub own_test: Option<Task>,
    /// Caveats to print below the table.
    pub remarks: Vec<String>,
}

pub(super) struct RecordedRun {
    pub run: Option<String>,
    /// The setup of its first episode.
    pub setup: Setup,
    pub files: Vec<PathBuf>,
}
