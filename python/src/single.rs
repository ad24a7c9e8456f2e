//! One environment.

use bitgym_gym::{Action, Env, Error, Recorder, Snapshot, Trajectory};
use numpy::{PyArray1, PyArray3, ToPyArray};
use pyo3::prelude::*;

use crate::convert::{EpisodeRow, Pixels, episode_row, pixels, start};
use crate::errors::Result;
use crate::picture;
use crate::recording::Writer;
use crate::simulator::Simulator;
use crate::task::Task;

/// Planes, features and the mask.
type ObservationArrays<'py> =
    (Bound<'py, PyArray3<u8>>, Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<i8>>);

#[pyclass]
pub(crate) struct Single {
    pub env: Box<dyn Env>,
    recorder: Option<Box<dyn Recorder>>,
    /// The actions that the recorder has seen of this episode.
    log: Vec<Action>,
    steps: u64,
}

impl From<Box<dyn Env>> for Single {
    fn from(env: Box<dyn Env>) -> Self {
        Self { env, recorder: None, log: Vec::new(), steps: 0 }
    }
}

#[pymethods]
impl Single {
    #[new]
    fn new(task: &Task, seed: u64) -> Self {
        task.0.env(seed).into()
    }

    /// An episode that a wrapper such as `TimeLimit` has cut short is recorded as given up.
    fn reset(&mut self, seed: Option<u64>, level: Option<usize>) -> Result<()> {
        self.record()?;
        Ok(self.env.reset(start(seed, level))?)
    }

    /// Returns the reward, and whether the step terminated, truncated and was illegal.
    fn step(&mut self, py: Python<'_>, action: Action) -> Result<(f32, bool, bool, bool)> {
        py.detach(|| {
            let was_over = self.env.episode().status.is_over();
            let step = self.env.step(action)?;
            self.steps += 1;
            if self.recorder.is_some() && !was_over {
                self.log.push(action);
            }
            if step.status.is_over() {
                self.record()?;
            }
            Ok((step.reward, step.terminated(), step.truncated(), step.illegal))
        })
    }

    fn observe<'py>(&mut self, py: Python<'py>) -> ObservationArrays<'py> {
        let seen = self.env.observe();
        let mask = seen.mask.mapv(i8::from);
        (seen.planes.to_pyarray(py), seen.features.to_pyarray(py), mask.to_pyarray(py))
    }

    fn episode(&self) -> EpisodeRow {
        episode_row(&self.env.episode())
    }

    fn describe(&self) -> String {
        self.env.describe().to_string()
    }

    fn explain(&self, action: Action) -> Option<String> {
        self.env.explain(action)
    }

    fn pixels<'py>(&self, py: Python<'py>) -> Result<Pixels<'py>> {
        pixels(py, &py.detach(|| picture::board(self.env.as_ref())))
    }

    fn text(&self) -> String {
        picture::text(&self.env.scene())
    }

    /// The seconds that a step lasts, in a game that runs in real time.
    fn pace(&self) -> Option<f32> {
        self.env.scene().pace
    }

    fn snapshot(&self) -> Vec<u8> {
        self.env.snapshot().to_bytes()
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        self.env.restore(&Snapshot::from_bytes(snapshot)?)?;
        self.log.clear();
        Ok(())
    }

    fn copy(&self) -> Self {
        self.env.clone().into()
    }

    fn imagine(&self, seed: u64) -> Self {
        self.env.imagine(seed).into()
    }

    fn simulator(&self, seed: u64) -> Result<Simulator> {
        Ok(Simulator::new(self.env.simulator(seed)?, self.env.task(), 1, seed))
    }

    fn record_to(&mut self, writer: &Writer) -> Result<()> {
        self.recorder = Some(writer.recorder()?);
        self.log.clear();
        Ok(())
    }
}

impl Single {
    /// Hands the episode to the recorder, if that has seen all of it, and empties the log.
    fn record(&mut self) -> Result<()> {
        let (env, log) = (self.env.as_ref(), std::mem::take(&mut self.log));
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        if log.is_empty() || log.len() != env.episode().length as usize {
            return Ok(());
        }
        let mut trajectory = Trajectory::of(env, &log);
        trajectory.batch_steps = self.steps;
        Ok(recorder.record(env.task(), &trajectory).map_err(Error::Recording)?)
    }
}
