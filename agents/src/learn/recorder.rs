//! One recorder for all the stages of a curriculum.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitgym_gym::{Recorder, Task, Trajectory};

#[derive(Clone)]
pub(super) struct SharedRecorder(Arc<Mutex<RecorderState>>);

struct RecorderState {
    recorder: Box<dyn Recorder>,
    other_steps: u64,
}

impl SharedRecorder {
    pub(super) fn new(recorder: Box<dyn Recorder>) -> Self {
        Self(Arc::new(Mutex::new(RecorderState { recorder, other_steps: 0 })))
    }

    /// Sets the steps played on the other stages, since each stage's batch counts only its own.
    pub(super) fn set_other_steps(&self, steps: u64) {
        self.lock().other_steps = steps;
    }

    fn lock(&self) -> MutexGuard<'_, RecorderState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Recorder for SharedRecorder {
    fn record(&mut self, task: &Task, trajectory: &Trajectory<'_>) -> std::io::Result<()> {
        let (mut shared, mut trajectory) = (self.lock(), *trajectory);
        trajectory.batch_steps += shared.other_steps;
        shared.recorder.record(task, &trajectory)
    }
}
