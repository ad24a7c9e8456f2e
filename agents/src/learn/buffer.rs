//! The latest steps, kept to be learned from several times.

use std::collections::VecDeque;

use bitgym_gym::{Action, Decoder, Encoder};
use tch::Tensor;

use super::autograd::Term;
use super::graph::Context;
use super::share;
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::network::inputs::{Frame, Input, Sight};
use crate::{Network, Result};

/// What a network takes of a state, and its legal actions.
#[derive(Clone, Default)]
pub(super) struct State {
    inputs: Box<[Input]>,
    frame: Frame,
    pub mask: Box<[bool]>,
}

#[derive(Clone)]
pub(super) struct Sample {
    pub state: State,
    pub action: Action,
    /// What followed the action is worth this, plus `discount` times the worth of `next`.
    pub earned: f32,
    pub discount: f32,
    pub next: State,
    /// All that each cell held from here to a win, or nothing if that is not known.
    pub trail: State,
}

#[derive(Default)]
pub(super) struct Buffer {
    samples: VecDeque<Sample>,
    /// How many samples there were at the last [`mark`](Self::mark), and those dropped since.
    marked: usize,
    dropped: Vec<Sample>,
}

impl State {
    pub(super) fn new(sight: Sight<'_>, mask: &[bool]) -> Self {
        Self { inputs: sight.inputs.into(), frame: sight.frame, mask: mask.into() }
    }

    pub(super) fn sight(&self) -> Sight<'_> {
        Sight { inputs: &self.inputs, frame: self.frame }
    }

    fn encode(&self, out: &mut Encoder) {
        let Frame { width, height, player, inputs } = self.frame;
        [width.into(), height.into(), player.into(), inputs.into(), self.inputs.len() as u64]
            .into_iter()
            .for_each(|n| out.number(n));
        self.inputs.iter().for_each(|input| out.raw(&pair(input.index, input.value.to_bits())));
        out.block(&Vec::from_iter(self.mask.iter().map(|&legal| u8::from(legal))));
    }

    fn decode(input: &mut Decoder<'_>) -> bitgym_gym::Result<Self> {
        let [width, height, player, board] =
            [input.number()?, input.number()?, input.number()?, input.number()?];
        let frame = Frame {
            width: width as u8,
            height: height as u8,
            player: player as u16,
            inputs: board as u32,
        };
        let count = input.number_to(u32::MAX as usize)?;
        let inputs = (0..count).map(|_| {
            unpair(input).map(|[index, bits]| Input { index, value: f32::from_bits(bits) })
        });
        let inputs = inputs.collect::<Result<_, _>>()?;
        Ok(Self { inputs, frame, mask: input.block()?.iter().map(|&legal| legal != 0).collect() })
    }
}

impl Sample {
    fn fits(&self, Network { about, .. }: &Network) -> bool {
        let Self { state, next, trail, .. } = self;
        let is_seen = |state: &State| about.takes(state.sight());
        is_seen(state)
            && state.mask.len() == about.actions
            && usize::from(self.action) < about.actions
            && (self.discount == 0.0 || is_seen(next))
            && [0, about.actions].contains(&next.mask.len())
            && (trail.inputs.is_empty()
                || is_seen(trail) && trail.frame.cells() == state.frame.cells())
    }
}

fn pair(low: u32, high: u32) -> [u8; 8] {
    (u64::from(high) << 32 | u64::from(low)).to_le_bytes()
}

fn unpair(input: &mut Decoder<'_>) -> bitgym_gym::Result<[u32; 2]> {
    input.word().map(|word| [word as u32, (word >> 32) as u32])
}

impl Buffer {
    pub(super) fn extend(&mut self, samples: impl IntoIterator<Item = Sample>, most: usize) {
        self.samples.extend(samples);
        self.dropped.extend(self.samples.drain(..self.samples.len().saturating_sub(most)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// Sets the point that [`undo`](Self::undo) returns to.
    pub(super) fn mark(&mut self) {
        self.marked = self.samples.len();
        self.dropped.clear();
    }

    pub(super) fn undo(&mut self) {
        self.samples =
            self.dropped.drain(..).chain(self.samples.drain(..)).take(self.marked).collect();
    }

    /// Takes the gradient steps that so many steps of play have earned. `loss` is given a piece of
    /// a minibatch, with its outputs.
    pub(super) fn teach<'a>(
        &'a self,
        trainer: &mut Trainer<'_>,
        played: usize,
        loss: impl Fn(&Network, &[&'a Sample], &Tensor) -> Vec<Term> + Sync,
    ) -> Result<()> {
        let (weight, stop) = (trainer.settings.trail_coef as f32, trainer.stop);
        let (size, workers) = (trainer.settings.batch_size, Trainer::workers(trainer.settings));
        let count = (trainer.settings.replay_ratio * played as f64 / size as f64).ceil() as usize;
        for _ in (0..count).take_while(|_| !self.samples.is_empty()) {
            let batch = Vec::from_iter(
                (0..size).map(|_| &self.samples[trainer.rng.below(self.samples.len())]),
            );
            trainer.descend(|worker, network, gradient| {
                let pieces =
                    batch[share(size, worker, workers)].chunks(gradient.piece(&network.model));
                for piece in pieces.take_while(|_| !stop.is_set()) {
                    let sights = piece.iter().map(|sample| sample.state.sight());
                    let trails =
                        Vec::from_iter(piece.iter().map(|s| {
                            (!s.trail.inputs.is_empty()).then(|| (s.trail.sight(), weight))
                        }));
                    gradient.add(
                        &network.model,
                        sights,
                        Context { trails: &trails, ..Context::default() },
                        |outputs| loss(network, piece, outputs),
                    );
                }
            })?;
        }
        Ok(())
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        let mut out = Encoder::default();
        out.number(self.samples.len() as u64);
        for Sample { state, action, earned, discount, next, trail } in &self.samples {
            state.encode(&mut out);
            out.number((*action).into());
            out.raw(&pair(earned.to_bits(), discount.to_bits()));
            next.encode(&mut out);
            trail.encode(&mut out);
        }
        archive.put_bytes("buffer", out.into_bytes());
    }

    pub(super) fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        let input = &mut Decoder::new(archive.bytes("buffer")?);
        for _ in 0..input.number()? {
            let (state, action) = (State::decode(input)?, input.number()? as Action);
            let [earned, discount] = unpair(input)?.map(f32::from_bits);
            let (next, trail) = (State::decode(input)?, State::decode(input)?);
            let sample = Sample { state, action, earned, discount, next, trail };
            if !sample.fits(network) {
                return Err(archive.damaged("a step in its buffer does not fit its network"));
            }
            self.samples.push_back(sample);
        }
        Ok(())
    }
}
