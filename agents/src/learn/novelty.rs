//! A count-based exploration bonus, which is paid only while rewards are rare.
//!
//! On some levels one random episode in half a million is a win. Paying `1 / √n` for a state-action
//! pair that occurs `n` times in the rollout spreads the agent over all the states that it can
//! reach, the goal included. Counts start afresh in each rollout, so a checkpoint needs none.

use std::collections::HashMap;

use super::rollout::Rollout;

/// The bonus falls to 0 as the fraction of steps with a positive reward rises to this.
const DENSE_REWARDS: f32 = 0.002;

/// Adds the bonus to the rewards, and returns the bonus of a pair that occurred only once.
pub(super) fn add_bonus(rollouts: &mut [&mut Rollout], coefficient: f32) -> f32 {
    let rewards = || rollouts.iter().flat_map(|rollout| &rollout.rewards);
    let rewarded = rewards().filter(|&&reward| reward > 0.0).count() as f32;
    let weight =
        coefficient * (1.0 - rewarded / (DENSE_REWARDS * rewards().count() as f32)).max(0.0);
    if weight == 0.0 {
        return 0.0;
    }
    let each = rollouts.iter().flat_map(|r| (0..r.len()).map(|step| hash_state_action(r, step)));
    let (moves, mut counts) = (Vec::from_iter(each), HashMap::<u64, f32>::new());
    moves.iter().for_each(|&hash| *counts.entry(hash).or_default() += 1.0);
    let rewards = rollouts.iter_mut().flat_map(|rollout| &mut rollout.rewards);
    rewards.zip(&moves).for_each(|(reward, hash)| *reward += weight / counts[hash].sqrt());
    weight
}

fn hash_state_action(rollout: &Rollout, step: usize) -> u64 {
    rollout.obs.get(step).inputs.iter().fold(rollout.actions[step].into(), |hash: u64, input| {
        let word = u64::from(input.index) << 32 | u64::from(input.value.to_bits());
        (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::sparse::{Geometry, SparseInput, SparseObs};

    /// A step for each pair of a state and an action.
    fn rollout(moves: &[(u32, u16)], reward: f32) -> Rollout {
        let mut rollout = Rollout::default();
        for &(index, action) in moves {
            let inputs = &[SparseInput { index, value: 1.0 }];
            rollout.obs.push(SparseObs { inputs, geometry: Geometry::default() });
            rollout.actions.push(action);
            rollout.rewards.push(reward);
        }
        rollout
    }

    #[test]
    fn a_move_is_paid_by_its_rarity_across_all_threads() {
        let mut a = rollout(&[(0, 0), (0, 0), (0, 1)], 0.0);
        let mut b = rollout(&[(0, 0), (1, 0), (0, 0)], 0.0);
        add_bonus(&mut [&mut a, &mut b], 2.0);
        assert_eq!([a.rewards, b.rewards], [[1.0, 1.0, 2.0], [1.0, 2.0, 1.0]]);
    }

    #[test]
    fn a_game_with_dense_rewards_gets_no_bonus() {
        let mut paid = rollout(&[(0, 0), (1, 1)], 1.0);
        add_bonus(&mut [&mut paid], 2.0);
        assert_eq!(paid.rewards, [1.0, 1.0]);
    }
}
