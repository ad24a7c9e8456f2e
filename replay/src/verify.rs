//! Playing recorded episodes again.

use bitgym_gym::{Action, Env, Level, Registry, Start, Status};

use crate::format::Segment;
use crate::{Ending, Error, Result, Setup};

/// How an episode that was played again differs from its record.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Difference {
    /// An action that the game does not have. Steps count from 1.
    #[error("step {step} has action {action}, which is out of range")]
    Action { step: usize, action: Action },
    /// The episode is over with actions left.
    #[error("it is {status} at step {step} of the {steps} recorded")]
    EndsEarly { step: usize, steps: usize, status: Status },
    /// Another outcome.
    #[error("its status is {played}, recorded as {recorded}")]
    Status { recorded: Status, played: Status },
    /// Another score.
    #[error("its score is {}, recorded as {}", points(.played), points(.recorded))]
    Score { recorded: Option<i64>, played: Option<i64> },
    /// Another sum of rewards.
    #[error("its return is {played:?}, recorded as {recorded:?}")]
    Return { recorded: f64, played: f64 },
    /// Another final state.
    #[error("its final state has the hash {played:016x}, recorded as {recorded:016x}")]
    State { recorded: u64, played: u64 },
}

fn points(score: &Option<i64>) -> String {
    score.map_or("none".into(), |score| score.to_string())
}

/// An environment as `setup` describes it, on levels from the file.
pub(crate) fn env(
    registry: &Registry,
    setup: &Setup,
    levels: Vec<Level>,
) -> bitgym_gym::Result<Box<dyn Env>> {
    // These chose among the levels of the recorded task. They must not bound those of a file.
    let options =
        setup.options.iter().filter(|(name, _)| !Setup::NARROWING.contains(&name.as_str()));
    Ok(registry.task(&setup.env)?.options(options).levels(levels).build()?.env(0))
}

/// Plays `actions` from the start of an episode, and checks where that leads.
pub(crate) fn play(
    env: &mut dyn Env,
    episode: u64,
    actions: &[Action],
    recorded: &Ending,
) -> Result<()> {
    match first_difference(env, actions, recorded) {
        Some(difference) => Err(Error::Differs { episode, difference }),
        None => Ok(()),
    }
}

fn first_difference(env: &mut dyn Env, actions: &[Action], was: &Ending) -> Option<Difference> {
    let steps = actions.len();
    for (step, &action) in (1..).zip(actions) {
        let Ok(transition) = env.step(action) else {
            return Some(Difference::Action { step, action });
        };
        if transition.status.is_over() && step < steps {
            return Some(Difference::EndsEarly { step, steps, status: transition.status });
        }
    }
    let now = Ending::new(&env.episode(), env.state_hash());
    if now.status != was.status {
        Some(Difference::Status { recorded: was.status, played: now.status })
    } else if now.score != was.score {
        Some(Difference::Score { recorded: was.score, played: now.score })
    } else if now.total_reward.to_bits() != was.total_reward.to_bits() {
        Some(Difference::Return { recorded: was.total_reward, played: now.total_reward })
    } else if now.state_hash != was.state_hash {
        Some(Difference::State { recorded: was.state_hash, played: now.state_hash })
    } else {
        None
    }
}

/// Verifies the episodes of a segment in order. `first` is the number of its first one.
pub(crate) fn segment(registry: &Registry, segment: &Segment, first: u64) -> Result<()> {
    // Building a task costs far more than a short episode, so each setup gets one for all its levels.
    let mut levels = vec![Vec::new(); segment.setups.len()];
    let mut places = Vec::with_capacity(segment.levels.len());
    for (setup, level) in &segment.levels {
        places.push((*setup, levels[*setup].len()));
        levels[*setup].push(level.clone());
    }
    let setups = segment.setups.iter().zip(levels);
    let mut envs: Vec<_> =
        setups.map(|(setup, levels)| env(registry, setup, levels).ok()).collect();

    for (episode, row) in (first..).zip(&segment.rows) {
        let (setup, level) = places[row.level];
        let Some(env) = &mut envs[setup] else {
            // Something of this setup is refused. Going singly finds the first episode that has it.
            segment.replay(row, episode).verify(registry)?;
            continue;
        };
        env.reset(Start::seed(row.seed).on_level(level))
            .map_err(|cause| Error::Unplayable { episode, cause })?;
        play(env.as_mut(), episode, segment.actions(row), &row.ending)?;
    }
    Ok(())
}
