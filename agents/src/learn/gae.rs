//! Generalised advantage estimation.

/// Whether and how a step ended its episode.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum StepEnd {
    Continued,
    /// The rules ended it, so the value of what follows is 0.
    Terminated,
    /// The time limit ended it, in a state with this value. The agent does not observe the time,
    /// so the return is bootstrapped from that value.
    Truncated(f32),
}

/// The advantage of each step of a rollout.
///
/// The slices are `[time, env]`, flattened. `values` has one row more than the others, for the
/// states in which the rollout stopped.
pub(super) fn advantages(
    rewards: &[f32],
    ends: &[StepEnd],
    values: &[f32],
    gamma: f32,
    lambda: f32,
) -> Vec<f32> {
    let envs = values.len() - rewards.len();
    let mut advantages = vec![0.0; values.len()];
    for step in (0..rewards.len()).rev() {
        // After an episode's end, the next row belongs to another episode.
        let future = match ends[step] {
            StepEnd::Continued => values[step + envs] + lambda * advantages[step + envs],
            StepEnd::Terminated => 0.0,
            StepEnd::Truncated(value) => value,
        };
        advantages[step] = rewards[step] + gamma * future - values[step];
    }
    advantages.truncate(rewards.len());
    advantages
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;

    use super::StepEnd::*;
    use super::*;

    #[test]
    fn only_a_truncated_episode_keeps_the_value_of_its_last_state() {
        let advantage = |end| advantages(&[1.0], &[end], &[2.0, 100.0], 0.5, 1.0)[0];
        assert_eq!([Terminated, Truncated(8.0), Continued].map(advantage), [-1.0, 3.0, 49.0]);
    }

    /// The definition: a weighted mean of the n-step returns, the longest taking the rest.
    fn lambda_return(steps: &[(f32, StepEnd, f32)], gamma: f32, lambda: f32) -> f32 {
        let (mut total, mut reward_sum) = (0.0, 0.0);
        for (n, &(reward, end, next_value)) in (0..).zip(steps) {
            reward_sum += gamma.powi(n) * reward;
            let rest = match end {
                Continued => next_value,
                Terminated => 0.0,
                Truncated(value) => value,
            };
            let estimate = reward_sum + gamma.powi(n + 1) * rest;
            if end != Continued || n as usize + 1 == steps.len() {
                return total + lambda.powi(n) * estimate;
            }
            total += (1.0 - lambda) * lambda.powi(n) * estimate;
        }
        unreachable!("the last step returns")
    }

    #[test]
    fn it_equals_the_definition_on_random_rollouts() {
        let mut rng = Rng::new(1);
        for _ in 0..200 {
            let (envs, times) = (rng.range(1..=4), rng.range(1..=12));
            let (gamma, lambda) = (rng.unit(), rng.unit());
            let rewards: Vec<_> = (0..envs * times).map(|_| rng.unit() - 0.5).collect();
            let values: Vec<_> = (0..envs * (times + 1)).map(|_| rng.unit()).collect();
            let mut end = |_| [Terminated, Truncated(rng.unit()), Continued][rng.below(8).min(2)];
            let ends: Vec<_> = (0..envs * times).map(&mut end).collect();

            let found = advantages(&rewards, &ends, &values, gamma, lambda);
            assert_eq!(found.len(), rewards.len());
            for (step, found) in found.into_iter().enumerate() {
                let later = (step..rewards.len()).step_by(envs);
                let later: Vec<_> =
                    later.map(|i| (rewards[i], ends[i], values[i + envs])).collect();
                let expected = lambda_return(&later, gamma, lambda) - values[step];
                assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
            }
        }
    }
}
