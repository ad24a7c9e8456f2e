//! A target network, for learners that bootstrap from old weights.

use super::batch::Inputs;
use super::data_parallel::DataParallel;
use super::learner::LearnerState;
use super::module::Outputs;
use super::trainer::Trainer;
use crate::Result;

/// A copy of the network that stays as it is until it is [updated](Self::update).
pub struct TargetNetwork {
    network: DataParallel,
    value_scale: f32,
}

impl TargetNetwork {
    /// A copy of the trainer's network.
    pub fn new(trainer: &Trainer<'_>) -> Self {
        let Trainer { blueprint, link, network, .. } = trainer;
        let parameters = network.parameters().zeros_like();
        let network = DataParallel::new(blueprint, link, parameters, network.replicas.len());
        let mut copy = Self { network, value_scale: 1.0 };
        copy.update(trainer);
        copy
    }

    /// A forward pass without gradients.
    pub fn forward(&mut self, inputs: &Inputs) -> Outputs {
        self.network.set_value_scale(self.value_scale);
        self.network.forward(inputs)
    }

    /// Takes the trainer's present weights.
    pub fn update(&mut self, trainer: &Trainer<'_>) {
        self.network.parameters_mut().copy_(trainer.network.parameters());
        self.value_scale = trainer.metadata.value_scale;
    }

    /// Stores it. A learner's state has room for one.
    pub fn save(&self, LearnerState { archive, trainer, .. }: &mut LearnerState<'_>) {
        let parameters = trainer.blueprint.expand(trainer.link.download(self.network.parameters()));
        archive.put_floats("target", &[parameters.len()], &parameters);
        archive.put_section("target_value_scale", &self.value_scale);
    }

    /// Reads what [`save`](Self::save) stored.
    pub fn restore(
        &mut self,
        LearnerState { archive, trainer, .. }: &LearnerState<'_>,
    ) -> Result<()> {
        let Trainer { blueprint, link, metadata, .. } = trainer;
        let parameters = blueprint.contract(&archive.floats("target", &[blueprint.len()])?);
        self.network.parameters_mut().copy_(&link.upload(&parameters));
        // In version 1 the scale never changed during a run of DQN.
        self.value_scale =
            archive.optional_section("target_value_scale")?.unwrap_or(metadata.value_scale);
        Ok(())
    }
}
