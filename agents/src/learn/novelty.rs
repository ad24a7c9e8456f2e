//! A count-based exploration bonus, which is paid only while rewards are rare.
//!
//! On some levels one random episode in half a million is a win. Paying `1 / √n` for a state-action
//! pair that occurs `n` times in the rollout spreads the agent over all the states that it can
//! reach, the goal included. Counts start afresh in each rollout, so a checkpoint needs none.
//!
//! The mean bonus is subtracted. Where nearly every state is new, the agent would otherwise be paid
//! for merely staying alive, and learn to avoid the goal. The afterstate learner keeps the mean: it
//! knows that a lost position is worth 0, and would prefer that to a familiar one.

use std::collections::HashMap;

/// The bonus falls to 0 as the fraction of steps with a positive reward rises to this.
const DENSE_REWARDS: f32 = 0.002;

/// Adds the bonus to each actor's rewards, and returns its weight.
/// `hashes` gives a hash of the state and the action of each of those steps in turn.
pub(super) fn add_bonus<I: Iterator<Item = u64>>(
    rewards: &mut [&mut [f32]],
    hashes: impl FnOnce() -> I,
    coefficient: f32,
    is_centred: bool,
) -> f32 {
    let all = || rewards.iter().flat_map(|rewards| rewards.iter());
    let rewarded = all().filter(|&&reward| reward > 0.0).count() as f32;
    let weight = coefficient * (1.0 - rewarded / (DENSE_REWARDS * all().count() as f32)).max(0.0);
    if weight == 0.0 {
        return 0.0;
    }
    let (hashes, mut counts) = (Vec::from_iter(hashes()), HashMap::<u64, f32>::new());
    hashes.iter().for_each(|&hash| *counts.entry(hash).or_default() += 1.0);
    let bonuses = Vec::from_iter(hashes.iter().map(|hash| weight / counts[hash].sqrt()));
    let mean = bonuses.iter().map(|&bonus| f64::from(bonus)).sum::<f64>() / bonuses.len() as f64;
    let mean = if is_centred { mean as f32 } else { 0.0 };
    let rewards = rewards.iter_mut().flat_map(|rewards| rewards.iter_mut());
    rewards.zip(bonuses).for_each(|(reward, bonus)| *reward += bonus - mean);
    weight
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_is_paid_by_its_rarity_across_all_threads() {
        let [mut a, mut b] = [[0.0; 3]; 2];
        add_bonus(&mut [&mut a, &mut b], || [7, 7, 8, 7, 9, 7].into_iter(), 6.0, true);
        assert_eq!([a, b], [[-1.0, -1.0, 2.0], [-1.0, 2.0, -1.0]]);
    }

    #[test]
    fn a_game_with_dense_rewards_gets_no_bonus() {
        let mut paid = [1.0, 1.0];
        add_bonus(&mut [&mut paid], || 0..2, 2.0, true);
        assert_eq!(paid, [1.0, 1.0]);
    }
}
