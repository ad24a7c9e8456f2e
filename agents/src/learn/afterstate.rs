//! Learning the value of afterstates by TD(λ).
//!
//! An afterstate is the position after a move and before any chance. The player takes the move whose
//! reward and afterstate are worth most, so the network needs no output for each action. What it
//! learns about a board holds for every move that leads there.

use bitgym_gym::Episode;

use super::autograd::column;
use super::gae::Sequel;
use super::graph::Context;
use super::rollout::{Rollout, mostly_best};
use super::stage::Stage;
use super::trainer::Trainer;
use super::{Learner, share};
use crate::{Result, Settings};

pub(super) struct Afterstate;

impl Learner for Afterstate {
    fn learn(&mut self, trainer: &mut Trainer<'_>, stage: &mut Stage) -> Result<Vec<Episode>> {
        let (settings, epsilon) = (trainer.settings, trainer.epsilon());
        let episodes = stage.play(trainer, |merits, rng| mostly_best(merits, epsilon, rng))?;
        let rollouts = stage.rollouts();
        let mut targets = Vec::from_iter(rollouts.iter().map(|rollout| targets(rollout, settings)));
        if targets.iter().all(Vec::is_empty) {
            return Ok(episodes);
        }
        let scale = trainer.rescale(targets.iter().flatten().map(|&(_, target)| target));
        let (minibatches, stop) = (settings.num_minibatches.min(rollouts[0].len()), trainer.stop);
        for _ in 0..settings.update_epochs {
            targets.iter_mut().for_each(|own| trainer.rng.shuffle(own));
            for minibatch in 0..minibatches {
                trainer.descend(|worker, network, gradient| {
                    let part =
                        &targets[worker][share(targets[worker].len(), minibatch, minibatches)];
                    let pieces = part.chunks(gradient.piece(&network.model));
                    for piece in pieces.take_while(|_| !stop.is_set()) {
                        let sights =
                            piece.iter().map(|&(step, _)| rollouts[worker].inputs.get(step));
                        gradient.add(&network.model, sights, Context::default(), |values| {
                            let errors = values.view(-1)
                                - column(piece.iter().map(|(_, target)| target / scale));
                            vec![("losses/value_loss", 1.0, errors.square() * 0.5)]
                        });
                    }
                })?;
            }
        }
        Ok(episodes)
    }
}

/// Steps, each with what its afterstate turned out to be worth: the return of the state that
/// followed. Where the time limit ended an episode, that is not known.
fn targets(rollout: &Rollout, settings: &Settings) -> Vec<(usize, f32)> {
    let (returns, lambda) = (rollout.returns(settings), settings.gae_lambda as f32);
    let target = |step: usize| {
        let (next, value) = (step + rollout.width, rollout.values[step + rollout.width]);
        match rollout.sequels[step] {
            Sequel::Continued => {
                Some(returns.get(next).map_or(value, |got| value + lambda * (got - value)))
            }
            Sequel::Terminated => Some(0.0),
            Sequel::Truncated(_) => None,
        }
    };
    (0..rollout.len()).filter_map(|step| Some((step, target(step)?))).collect()
}
