//! What the training loop asks of an algorithm.

use tch::Tensor;

use super::collector::Collector;
use super::trainer::Trainer;
use crate::Result;
use crate::archive::Archive;

/// A learning algorithm.
pub trait Learner: Send {
    /// What `run.json` and reports call it. A run only resumes with a learner of the same name.
    fn name(&self) -> &str;

    /// Collects a rollout and updates the network.
    ///
    /// If it fails, as when the run is stopped, the weights and the environments are put back as
    /// they were. The learner must then leave its own state as it was too.
    fn iterate(&mut self, trainer: &mut Trainer<'_>, collector: &mut Collector) -> Result<()>;

    /// Stores whatever it keeps from one iteration to the next.
    fn save(&self, _state: &mut LearnerState<'_>) {}

    /// Reads what [`save`](Self::save) stored, before a resumed run's first iteration.
    fn restore(&mut self, _state: &LearnerState<'_>) -> Result<()> {
        Ok(())
    }
}

/// A learner's part of the file that a run resumes from.
pub struct LearnerState<'a> {
    pub(crate) archive: &'a mut Archive,
    pub(crate) trainer: &'a Trainer<'a>,
    pub(crate) collector: &'a Collector,
}

impl<'a> LearnerState<'a> {
    /// The trainer whose run is saved or resumed.
    pub fn trainer(&self) -> &Trainer<'a> {
        self.trainer
    }

    /// Stores a tensor as 32-bit floats.
    pub fn put_tensor(&mut self, name: &str, tensor: &Tensor) {
        let shape = Vec::from_iter(tensor.size().into_iter().map(|len| len as usize));
        let values = self.trainer.link.download(&tensor.detach());
        self.archive.put_floats(&format!("learner.{name}"), &shape, &values);
    }

    /// A stored tensor, on the run's device. It must have this shape.
    pub fn tensor(&self, name: &str, shape: &[i64]) -> Result<Tensor> {
        let lens = Vec::from_iter(shape.iter().map(|&len| len as usize));
        let values = self.archive.floats(&format!("learner.{name}"), &lens)?;
        Ok(self.trainer.link.upload(&values).view(shape))
    }
}
