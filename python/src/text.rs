//! An environment that is played by text.

use bitgym_agents::Evaluation;
use bitgym_gym::{Action, Budget, Error, Recorder, Start, Status};
use bitgym_text::{Mode, Score, TextEnv, TextOptions, TextView};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::convert::{json, start};
use crate::errors::Result;
use crate::recording::Writer;
use crate::single::Single;
use crate::task::Task;
use crate::work::{cancel_flag, interruptible};

/// The fields of Python's `Score`, in order.
type ScoreRow = (
    f64,
    bool,
    u32,
    u32,
    Option<u32>,
    Option<i64>,
    Option<String>,
    Option<Vec<&'static str>>,
    Option<f64>,
);

#[pyclass]
pub(crate) struct Text {
    env: TextEnv,
    recorder: Option<Box<dyn Recorder>>,
    steps: u64,
}

#[pymethods]
impl Text {
    #[new]
    fn new(task: &Task, one_shot: bool, format: &str, history: usize, seed: u64) -> Result<Self> {
        let options = TextOptions::new(if one_shot { Mode::OneShot } else { Mode::Turns });
        let view = TextView::new(&task.0, options.format(format.parse()?).history(history))?;
        Ok(Self { env: view.env(seed), recorder: None, steps: 0 })
    }

    fn rules(&self) -> &str {
        self.env.view().rules()
    }

    fn move_names(&self) -> Vec<&str> {
        (0..=Action::MAX).map_while(|action| self.env.view().move_name(action)).collect()
    }

    /// An episode that is cut short is recorded as given up.
    fn reset(&mut self, seed: Option<u64>, level: Option<usize>) -> Result<()> {
        if !self.env.env().episode().status.is_over() {
            self.record()?;
        }
        Ok(self.env.reset(start(seed, level))?)
    }

    /// Returns the reward, whether the turn terminated, truncated and was illegal, and its error.
    fn step(
        &mut self,
        reply: &Bound<'_, PyString>,
    ) -> Result<(f64, bool, bool, bool, Option<String>)> {
        let was_over = self.env.env().episode().status.is_over();
        // A model's output may have half of a surrogate pair, which is no reason to fail.
        let turn = self.env.step(&reply.to_string_lossy())?;
        if turn.status.is_over() && !was_over {
            self.record()?;
        }
        let truncated = turn.status == Status::Truncated;
        Ok((turn.reward, turn.status.is_terminated(), truncated, turn.illegal, turn.error))
    }

    /// Returns the moves, or else what the model is told.
    fn parse(&self, reply: &Bound<'_, PyString>) -> (Vec<Action>, Option<String>) {
        let found = self.env.view().parse(&reply.to_string_lossy());
        found.map_or_else(|error| (Vec::new(), Some(error)), |actions| (actions, None))
    }

    fn observation(&mut self) -> String {
        self.env.observation()
    }

    fn state_of(&self, other: &mut Single) -> Result<String> {
        Ok(self.env.view().state(other.env.as_mut())?)
    }

    fn messages(&mut self) -> String {
        json(self.env.messages())
    }

    /// A copy of the environment behind the text.
    fn single(&self) -> Single {
        self.env.env().duplicate().into()
    }

    /// With `solver_states`, the moves are graded.
    fn score(&self, py: Python<'_>, solver_states: Option<u64>) -> Result<ScoreRow> {
        score_row(py, &self.env, solver_states)
    }

    fn replies(&self) -> Vec<&str> {
        self.env.trajectory().replies.iter().map(|reply| reply.text.as_str()).collect()
    }

    /// The first observation of an episode of the evaluation sequence.
    fn prompt(&mut self, seed: u64, number: u64) -> Result<String> {
        self.reset_listed(seed, number)?;
        Ok(self.env.observation())
    }

    /// Plays a reply to that, and scores it.
    fn answer(
        mut this: PyRefMut<'_, Self>,
        seed: u64,
        number: u64,
        reply: &Bound<'_, PyString>,
        solver_states: Option<u64>,
    ) -> Result<ScoreRow> {
        this.reset_listed(seed, number)?;
        this.step(reply)?;
        if solver_states.is_none() {
            return this.score(reply.py(), None);
        }
        // Other threads may score while the solver works.
        let env = this.env.clone();
        drop(this);
        score_row(reply.py(), &env, solver_states)
    }

    fn reset_listed(&mut self, seed: u64, number: u64) -> Result<()> {
        Ok(self.env.reset(self.listed(seed, number))?)
    }

    fn demonstrations(&self, py: Python<'_>, seed: u64, number: u64) -> Result<String> {
        let (view, start) = (self.env.view(), self.listed(seed, number));
        interruptible(py, 1, || {
            let budget = Evaluation::solver_budget().cancel_on(cancel_flag());
            Ok(json(view.demonstrations(start, &budget)?))
        })
    }

    fn copy(&self) -> Self {
        Self { env: self.env.clone(), recorder: None, steps: 0 }
    }

    fn record_to(&mut self, writer: &Writer) -> Result<()> {
        self.recorder = Some(writer.recorder()?);
        Ok(())
    }
}

impl Text {
    fn listed(&self, seed: u64, number: u64) -> Start {
        self.env.view().task().listed_episode(seed, number).0
    }

    fn record(&mut self) -> Result<()> {
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        let mut trajectory = self.env.trajectory();
        self.steps += trajectory.actions.len() as u64;
        trajectory.batch_steps = self.steps;
        if !trajectory.actions.is_empty() {
            recorder.record(self.env.view().task(), &trajectory).map_err(Error::Recording)?;
        }
        Ok(())
    }
}

fn score_row(py: Python<'_>, env: &TextEnv, solver_states: Option<u64>) -> Result<ScoreRow> {
    let score = match solver_states.map(|states| Budget::default().states(states)) {
        None => env.score(),
        Some(budget) => {
            interruptible(py, 1, || Ok(env.graded_score(&budget.cancel_on(cancel_flag()))?))?
        }
    };
    let Score { reward, won, moves, illegal, par, excess, error, grades, progress, .. } = score;
    let grades = grades.map(|grades| grades.into_iter().map(|it| it.name()).collect());
    Ok((reward, won, moves, illegal, par, excess, error, grades, progress))
}
