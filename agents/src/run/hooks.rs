//! How a caller follows, records and stops a run.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bitgym_gym::Recorder;
use serde::Serialize;

use crate::Summary;

/// Where a run stands. A resumed run counts from its very start.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps played and learned from.
    pub steps: u64,
    /// Their rate, over the whole run.
    pub steps_per_second: f64,
    /// How much of the budget is spent, from 0 to 1.
    pub fraction: f64,
    /// The time spent.
    pub elapsed: Duration,
    /// The time to go, which is an estimate if the budget is in steps.
    pub time_left: Duration,
    /// How far a curriculum has got.
    pub difficulty: Option<String>,
    /// The latest training episodes that the network played alone, once one has ended. Their
    /// actions were sampled, so the network's best actions usually do better.
    pub recent: Option<Summary>,
    /// The line that `metrics.jsonl` got for the latest rollout.
    pub metrics: serde_json::Value,
}

/// How a run ended. A resumed run counts from its very start.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The steps played and learned from.
    pub steps: u64,
    /// Their rate.
    pub steps_per_second: f64,
    /// The time spent.
    pub seconds: f64,
    /// Whether the stop flag ended the run before its budget did.
    pub stopped: bool,
    /// Whether the folder holds this run. It does not if the run was to replace another, and was
    /// stopped before it had learned from a rollout.
    pub saved: bool,
    /// As [`Progress::recent`].
    pub recent: Option<Summary>,
}

type OnProgress<'a> = Box<dyn FnMut(&Progress) + 'a>;

/// What a caller attaches to a run. None of it changes what is learned.
#[derive(Default)]
#[must_use]
pub struct Hooks<'a> {
    pub(crate) on_progress: Option<OnProgress<'a>>,
    pub(crate) stop: Option<&'static AtomicBool>,
    pub(crate) recorder: Option<Box<dyn Recorder>>,
}

impl<'a> Hooks<'a> {
    /// No hooks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `callback` after each rollout has been learned from, on the thread that trains.
    pub fn on_progress(self, callback: impl FnMut(&Progress) + 'a) -> Self {
        Self { on_progress: Some(Box::new(callback)), ..self }
    }

    /// Once `flag` is true, the run drops the rollout that is under way, saves and returns.
    pub fn stop_when(self, flag: &'static AtomicBool) -> Self {
        Self { stop: Some(flag), ..self }
    }

    /// Records the training episodes.
    pub fn recorder(self, recorder: Box<dyn Recorder>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }
}
