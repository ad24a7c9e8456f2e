//! The replay buffer of DQN and imitation.

use std::collections::VecDeque;

use bitgym_gym::{Action, Decoder, Encoder};
use tch::Tensor;

use super::autograd::LossTerm;
use super::graph::ForwardContext;
use super::split_range;
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::network::sparse::{Geometry, SparseInput, SparseObs};
use crate::{Network, Result};

/// An observation that owns its data, with its mask of legal actions.
#[derive(Clone, Default)]
pub(super) struct StoredObs {
    inputs: Box<[SparseInput]>,
    geometry: Geometry,
    pub mask: Box<[bool]>,
}

#[derive(Clone)]
pub(super) struct ReplaySample {
    pub state: StoredObs,
    pub action: Action,
    /// The value target is `reward_sum + discount × value(next)`.
    pub reward_sum: f32,
    pub discount: f32,
    pub next: StoredObs,
    /// The target of a flood tower's auxiliary loss: the maximum of each plane in each cell from
    /// here to the end of the episode. It is empty if that is not known.
    pub trail: StoredObs,
}

#[derive(Default)]
pub(crate) struct ReplayBuffer {
    samples: VecDeque<ReplaySample>,
    /// How many samples there were at the last [`mark`](Self::mark), and those dropped since.
    marked: usize,
    dropped: Vec<ReplaySample>,
}

impl StoredObs {
    pub(super) fn new(obs: SparseObs<'_>, mask: &[bool]) -> Self {
        Self { inputs: obs.inputs.into(), geometry: obs.geometry, mask: mask.into() }
    }

    pub(super) fn obs(&self) -> SparseObs<'_> {
        SparseObs { inputs: &self.inputs, geometry: self.geometry }
    }

    fn encode(&self, out: &mut Encoder) {
        let Geometry { width, height, player, inputs } = self.geometry;
        for n in
            [width.into(), height.into(), player.into(), inputs.into(), self.inputs.len() as u64]
        {
            out.number(n);
        }
        self.inputs.iter().for_each(|input| out.raw(&pair(input.index, input.value.to_bits())));
        out.block(&Vec::from_iter(self.mask.iter().map(|&legal| u8::from(legal))));
    }

    fn decode(input: &mut Decoder<'_>) -> bitgym_gym::Result<Self> {
        let [width, height, player, board] =
            [input.number()?, input.number()?, input.number()?, input.number()?];
        let (width, height) = (width as u8, height as u8);
        let geometry = Geometry { width, height, player: player as u16, inputs: board as u32 };
        let count = input.number_to(u32::MAX as usize)?;
        let inputs = (0..count).map(|_| {
            unpair(input).map(|[index, bits]| SparseInput { index, value: f32::from_bits(bits) })
        });
        let inputs = inputs.collect::<Result<_, _>>()?;
        let mask = input.block()?.iter().map(|&legal| legal != 0).collect();
        Ok(Self { inputs, geometry, mask })
    }
}

impl ReplaySample {
    /// Whether a sample from a file is within the bounds of the network's layers.
    fn fits(&self, Network { metadata, .. }: &Network) -> bool {
        let Self { state, next, trail, .. } = self;
        let is_seen = |state: &StoredObs| metadata.takes(state.obs());
        is_seen(state)
            && state.mask.len() == metadata.actions
            && usize::from(self.action) < metadata.actions
            && (self.discount == 0.0 || is_seen(next))
            && [0, metadata.actions].contains(&next.mask.len())
            && (trail.inputs.is_empty()
                || is_seen(trail) && trail.geometry.cells() == state.geometry.cells())
    }
}

fn pair(low: u32, high: u32) -> [u8; 8] {
    (u64::from(high) << 32 | u64::from(low)).to_le_bytes()
}

fn unpair(input: &mut Decoder<'_>) -> bitgym_gym::Result<[u32; 2]> {
    input.word().map(|word| [word as u32, (word >> 32) as u32])
}

impl ReplayBuffer {
    pub(super) fn extend(&mut self, samples: impl IntoIterator<Item = ReplaySample>, most: usize) {
        self.samples.extend(samples);
        self.dropped.extend(self.samples.drain(..self.samples.len().saturating_sub(most)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// Sets the point that [`undo`](Self::undo) returns to.
    pub(crate) fn mark(&mut self) {
        self.marked = self.samples.len();
        self.dropped.clear();
    }

    pub(crate) fn undo(&mut self) {
        self.samples =
            self.dropped.drain(..).chain(self.samples.drain(..)).take(self.marked).collect();
    }

    /// Takes as many optimizer steps on uniform minibatches as `replay_ratio` gives for `played`
    /// new environment steps. `loss` gets some samples and the network's outputs for them.
    pub(super) fn train<'a>(
        &'a self,
        trainer: &mut Trainer<'_>,
        played: usize,
        loss: impl Fn(&Network, &[&'a ReplaySample], &Tensor) -> Vec<LossTerm> + Sync,
    ) -> Result<()> {
        let (trail_coef, stop) = (trainer.settings.trail_coef as f32, trainer.stop);
        let (size, workers) = (trainer.settings.batch_size, Trainer::workers(trainer.settings));
        let count = (trainer.settings.replay_ratio * played as f64 / size as f64).ceil() as usize;
        let trail = |ReplaySample { trail, .. }: &'a ReplaySample| {
            (!trail.inputs.is_empty()).then(|| (trail.obs(), trail_coef))
        };
        for _ in (0..count).take_while(|_| !self.samples.is_empty()) {
            let draw = |_| &self.samples[trainer.rng.below(self.samples.len())];
            let batch = Vec::from_iter((0..size).map(draw));
            trainer.optimizer_step(|worker, network, gradient| {
                let samples = &batch[split_range(size, worker, workers)];
                let chunks = samples.chunks(gradient.chunk_size(&network.model));
                for chunk in chunks.take_while(|_| !stop.is_set()) {
                    let obs = chunk.iter().map(|sample| sample.state.obs());
                    let trails = Vec::from_iter(chunk.iter().copied().map(trail));
                    let context = ForwardContext { trails: &trails, ..ForwardContext::default() };
                    gradient
                        .backward(&network.model, obs, context, |out| loss(network, chunk, out));
                }
            })?;
        }
        Ok(())
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        let mut out = Encoder::default();
        out.number(self.samples.len() as u64);
        for ReplaySample { state, action, reward_sum, discount, next, trail } in &self.samples {
            state.encode(&mut out);
            out.number((*action).into());
            out.raw(&pair(reward_sum.to_bits(), discount.to_bits()));
            next.encode(&mut out);
            trail.encode(&mut out);
        }
        archive.put_bytes("buffer", out.into_bytes());
    }

    pub(super) fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        let input = &mut Decoder::new(archive.bytes("buffer")?);
        for _ in 0..input.number()? {
            let (state, action) = (StoredObs::decode(input)?, input.number()? as Action);
            let [reward_sum, discount] = unpair(input)?.map(f32::from_bits);
            let (next, trail) = (StoredObs::decode(input)?, StoredObs::decode(input)?);
            let sample = ReplaySample { state, action, reward_sum, discount, next, trail };
            if !sample.fits(network) {
                return Err(archive.damaged("a step in its buffer does not fit its network"));
            }
            self.samples.push_back(sample);
        }
        Ok(())
    }
}
