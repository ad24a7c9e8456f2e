//! A batch of environments, whose buffers NumPy sees without a copy.

use bitgym_gym::ndarray::{ArrayView, ArrayView1, Dimension};
use bitgym_gym::{Action, Autoreset, Rng, Snapshot, VecEnv, VecOptions};
use numpy::{Element, PyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::convert::{EpisodeRow, LevelRow, episode_row, level, level_row, slice, start};
use crate::copies::{ObservationArrays, SpareObservations};
use crate::errors::{Result, invalid};
use crate::info::BatchInfo;
use crate::recording::Writer;
use crate::sampler::BatchSampler;
use crate::simulator::Simulator;
use crate::single::Single;
use crate::task::Task;
use crate::work::interruptible;

/// A slot, with a seed if one is chosen, and with a level's index or a new level.
type StartRow = (usize, Option<u64>, Option<usize>, Option<LevelRow>);

#[pyclass]
pub(crate) struct Batch {
    pub envs: Box<dyn VecEnv>,
    actions: Vec<Action>,
    info: BatchInfo,
    spare: SpareObservations,
    sampler: Option<BatchSampler>,
}

#[pymethods]
impl Batch {
    /// `mode` is the value of one of Gymnasium's `AutoresetMode`.
    #[new]
    fn new(task: &Task, num_envs: usize, mode: &str, threads: usize, seed: u64) -> Result<Self> {
        let autoreset = match mode {
            "NextStep" => Autoreset::NextStep,
            "SameStep" => Autoreset::SameStep,
            "Disabled" => Autoreset::Disabled,
            _ => return Err(invalid(format!("unknown autoreset mode `{mode}`"))),
        };
        let options = VecOptions::new(num_envs).autoreset(autoreset).threads(threads).seed(seed);
        let envs = task.0.vec_env(options)?;
        let (info, spare) = (BatchInfo::new(envs.as_ref())?, SpareObservations::default());
        Ok(Self { envs, actions: vec![0; num_envs], info, spare, sampler: None })
    }

    /// Views of all that a step writes, by name.
    fn buffers<'py>(owner: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let (batch, views) = (owner.try_borrow()?, Views { owner, all: PyDict::new(owner.py()) });
        let (step, info) = (batch.envs.current(), &batch.info);
        views.add("planes", step.obs.planes)?;
        views.add("features", step.obs.features)?;
        views.add("final_planes", step.final_obs.planes)?;
        views.add("final_features", step.final_obs.features)?;
        views.add("masks", step.masks)?;
        views.add("packed_masks", step.packed_masks)?;
        views.add("rewards", step.rewards)?;
        views.add("terminated", step.terminated)?;
        views.add("truncated", step.truncated)?;
        views.add_column("ended", &info.ended)?;
        for (prefix, columns) in [("", &info.current), ("final_", &info.last)] {
            views.add_column(&format!("{prefix}illegal"), &columns.illegal)?;
            views.add_column(&format!("{prefix}is_success"), &columns.success)?;
            views.add_column(&format!("{prefix}level"), &columns.level)?;
            views.add_column(&format!("{prefix}par"), &columns.par)?;
            views.add_column(&format!("{prefix}score"), &columns.score)?;
        }
        Ok(views.all)
    }

    /// Returns how many episodes ended.
    fn step(&mut self, py: Python<'_>, actions: PyReadonlyArray1<'_, i64>) -> Result<usize> {
        self.step_by(py, slice(&actions)?, |envs, actions| envs.step(actions).map(drop))
    }

    /// As `step`, and also returns the planes and the features, as arrays of their own.
    fn step_anew<'py>(
        &mut self,
        actions: PyReadonlyArray1<'py, i64>,
    ) -> Result<(usize, ObservationArrays<'py>)> {
        let (py, mut fresh) = (actions.py(), self.spare.take(self.envs.as_ref()));
        let (planes, features) = fresh.parts();
        let step = |envs: &mut dyn VecEnv, actions: &_| envs.step_into(actions, planes, features);
        Ok((self.step_by(py, slice(&actions)?, step)?, fresh.into_arrays(py)?))
    }

    fn advance(&mut self, py: Python<'_>, actions: PyReadonlyArray1<'_, i64>) -> Result<()> {
        self.step_by(py, slice(&actions)?, |envs, actions| envs.advance(actions).map(drop))
            .map(drop)
    }

    /// Brings the views up to date after `step_anew` or `advance`.
    fn observe(&mut self) {
        self.envs.observe();
    }

    /// `saved` is what `save_sampler` returned for a batch with the same levels. Returns the level
    /// score, if that needs the learner's estimates.
    fn start_sampler(
        &mut self,
        task: &Task,
        settings: Vec<(String, String)>,
        saved: Option<&[u8]>,
    ) -> Result<Option<&'static str>> {
        let sampler = BatchSampler::new(&task.0, self.envs.as_ref(), &settings, saved)?;
        Ok(self.sampler.insert(sampler).value_score())
    }

    fn save_sampler(&self) -> Option<Vec<u8>> {
        self.sampler.as_ref().map(BatchSampler::to_bytes)
    }

    /// Returns the sampler's metrics.
    fn update_sampler(
        &mut self,
        py: Python<'_>,
        estimates: Option<PyReadonlyArray1<'_, f32>>,
        seed: u64,
    ) -> Result<[(&'static str, f64); 3]> {
        let sampler = self.sampler.as_mut().ok_or_else(|| invalid("the batch has no sampler"))?;
        let (envs, estimates) = (self.envs.as_mut(), estimates.as_ref().map(slice).transpose()?);
        let metrics = interruptible(py, 0, || sampler.update(envs, estimates, seed));
        self.info.after_reset(self.envs.as_ref())?;
        metrics
    }

    /// Steps through rows of actions without returning to Python, as the benchmark's baseline.
    fn step_in_rust(&mut self, rows: PyReadonlyArray1<'_, Action>) -> Result<()> {
        let mut rows = slice(&rows)?.chunks(self.actions.len());
        Ok(rows.try_for_each(|actions| self.envs.step(actions).map(drop))?)
    }

    /// Steps with random legal actions as `bitgym bench` does, for the instruction counts.
    fn step_at_random(&mut self, steps: usize, seed: u64) -> Result<()> {
        let mut rng = Rng::new(seed);
        for _ in 0..steps {
            self.envs.sample_legal(&mut rng, &mut self.actions)?;
            self.envs.step(&self.actions)?;
        }
        Ok(())
    }

    fn reset(&mut self, py: Python<'_>, starts: Vec<StartRow>) -> Result<()> {
        py.detach(|| {
            // A new level may be refused, so all are checked before any slot changes.
            for row in starts.iter().filter_map(|(.., row)| row.clone()) {
                self.envs.task().check_level(&level(row)?)?;
            }
            for (slot, seed, index, row) in starts {
                match row {
                    Some(row) => self.envs.reset_slot_to(slot, &level(row)?, start(seed, None))?,
                    None => self.envs.reset_slot(slot, start(seed, index))?,
                }
                self.sampler.iter_mut().for_each(|sampler| sampler.after_reset(slot));
            }
            Ok(self.info.after_reset(self.envs.as_ref())?)
        })
    }

    fn num_levels(&self) -> usize {
        self.envs.task().num_levels()
    }

    fn level(&self, index: usize) -> Result<LevelRow> {
        Ok(level_row(&self.envs.task().level(index)?))
    }

    fn find_level(&self, name: &str) -> Option<usize> {
        crate::task::Task(self.envs.task().clone()).find_level(name)
    }

    fn levels(&self) -> Result<Vec<LevelRow>> {
        (0..self.actions.len()).map(|slot| Ok(level_row(&self.envs.level(slot)?))).collect()
    }

    /// Returns the first index.
    fn add_levels(&mut self, rows: Vec<LevelRow>) -> Result<usize> {
        Ok(self.envs.add_levels(&rows.into_iter().map(level).collect::<Result<Vec<_>>>()?)?.start)
    }

    fn replace_levels(&mut self, rows: Vec<(usize, LevelRow)>) -> Result<()> {
        let levels = rows.into_iter().map(|(index, row)| Ok((index, level(row)?)));
        self.envs.replace_levels(&levels.collect::<Result<Vec<_>>>()?)?;
        Ok(self.info.after_reset(self.envs.as_ref())?)
    }

    fn set_level_weights(&mut self, weights: Option<PyReadonlyArray1<'_, f32>>) -> Result<()> {
        let weights = weights.as_ref().map(slice).transpose()?;
        Ok(self.envs.set_level_weights(weights)?)
    }

    /// The episodes that the last step ended, with their slots.
    fn finished(&self) -> Vec<(usize, EpisodeRow)> {
        self.envs.current().episodes().map(|(slot, episode)| (slot, episode_row(episode))).collect()
    }

    fn single(&self, slot: usize) -> Result<Single> {
        Ok(self.envs.env(slot)?.into())
    }

    fn simulator(&self, seed: u64) -> Result<Simulator> {
        Ok(Simulator::new(self.envs.simulator(seed)?, self.envs.task(), self.actions.len(), seed))
    }

    fn snapshot(&self) -> Vec<u8> {
        self.envs.snapshot().to_bytes()
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        self.envs.restore(&Snapshot::from_bytes(snapshot)?)?;
        Ok(self.info.after_reset(self.envs.as_ref())?)
    }

    fn restore_slots(&mut self, snapshots: Vec<(usize, PyBackedBytes)>) -> Result<()> {
        // Any of them may be refused, so a single environment tries them all before a slot changes.
        let mut trial = self.envs.env(0)?;
        let read = |(slot, bytes): &(usize, PyBackedBytes)| {
            let snapshot = Snapshot::from_bytes(bytes)?;
            trial.restore(&snapshot).map(|()| (*slot, snapshot))
        };
        for (slot, snapshot) in
            snapshots.iter().map(read).collect::<bitgym_gym::Result<Vec<_>>>()?
        {
            self.envs.restore_slot(slot, &snapshot)?;
        }
        Ok(self.info.after_reset(self.envs.as_ref())?)
    }

    fn record_to(&mut self, writer: &Writer) -> Result<()> {
        self.envs.set_recorder(Some(writer.recorder()?));
        Ok(())
    }
}

impl Batch {
    fn step_by(
        &mut self,
        py: Python<'_>,
        actions: &[i64],
        step: impl FnOnce(&mut dyn VecEnv, &[Action]) -> bitgym_gym::Result<()> + Send,
    ) -> Result<usize> {
        narrow(actions, self.envs.task().spaces().actions - 1, &mut self.actions)?;
        py.detach(|| {
            let stepped = step(self.envs.as_mut(), &self.actions);
            let ended = self.info.after_step(self.envs.as_ref())?;
            self.sampler.iter_mut().try_for_each(|it| it.after_step(self.envs.as_ref()))?;
            Ok(stepped.map(|()| ended)?)
        })
    }
}

/// Converts actions to their narrow type. A cast would wrap, so their range is checked first.
pub(crate) fn narrow(actions: &[i64], last: usize, out: &mut [Action]) -> Result<()> {
    // An action out of range makes itself or its distance to the last one negative.
    let signs = |&action: &i64| action | (last as i64).wrapping_sub(action);
    if actions.iter().fold(0, |all, action| all | signs(action)) < 0 {
        let slot = actions.iter().position(|action| signs(action) < 0).unwrap_or(0);
        let action = actions[slot];
        return Err(invalid(format!(
            "action {action} for slot {slot} is out of range: actions are 0 to {last}"
        )));
    }
    if actions.len() != out.len() {
        let (got, expected) = (actions.len(), out.len());
        return Err(invalid(format!("got {got} actions for {expected} environments")));
    }
    out.iter_mut().zip(actions).for_each(|(narrow, &wide)| *narrow = wide as Action);
    Ok(())
}

struct Views<'a, 'py> {
    owner: &'a Bound<'py, Batch>,
    all: Bound<'py, PyDict>,
}

impl Views<'_, '_> {
    /// `buffer` must be one of the owner's.
    fn add<T: Element, D: Dimension>(
        &self,
        name: &str,
        buffer: ArrayView<'_, T, D>,
    ) -> PyResult<()> {
        // SAFETY: the array keeps the owner alive, and the owner's buffers never move.
        let view = unsafe { PyArray::borrow_from_array(&buffer, self.owner.clone().into_any()) };
        self.all.set_item(name, view)
    }

    fn add_column<T: Element>(&self, name: &str, column: &[T]) -> PyResult<()> {
        self.add(name, ArrayView1::from(column))
    }
}
