//! Scoring the network as it trains, on held-out levels and on its own.

use bitgym_gym::{Action, Policy, Split, Task, VecEnv};
use serde::{Deserialize, Serialize};

use super::Figures;
use super::stop::Stop;
use crate::archive::Archive;
use crate::run::Plan;
use crate::{Evaluation, Network, NetworkPolicy, Result, Settings};

/// Without `eval_every`: the most evaluations in a run, and the steps of training that must pass
/// for each step that the last one played.
const MOST: f64 = 20.0;
const TRAINING_STEPS_PER_STEP: u64 = 5;
/// What an episode is taken to cost until one has been played.
const SHORT_EPISODE: u64 = 10;

const TRAIN: [&str; 3] = ["eval/train_win_rate", "eval/train_return", "eval/train_length"];
const VALIDATION: [&str; 3] =
    ["eval/validation_win_rate", "eval/validation_return", "eval/validation_length"];

pub(super) struct Validation<'a> {
    settings: &'a Settings,
    /// For each stage: the task that is learned from, and the held-out one if there is one.
    tasks: Vec<(Task, Option<Task>)>,
    has_given_levels: bool,
    last: Last,
}

/// When the last evaluation was, and the steps that it played.
#[derive(Default, Serialize, Deserialize)]
struct Last {
    steps: u64,
    fraction: f64,
    cost: u64,
}

impl<'a> Validation<'a> {
    pub(super) fn new(plan: &'a Plan) -> Result<Self> {
        let demonstrated = plan.demonstrated()?;
        let stage = |task: &Task| {
            let held_out =
                if plan.validation.is_some() { plan.validation.clone() } else { held_out(task)? };
            Ok((demonstrated.as_ref().unwrap_or(task).clone(), held_out))
        };
        let tasks = plan.tasks.iter().map(stage).collect::<Result<_>>()?;
        let last = Last { cost: SHORT_EPISODE * plan.settings.eval_episodes, ..Last::default() };
        Ok(Self {
            settings: &plan.settings,
            has_given_levels: plan.validation.is_some(),
            tasks,
            last,
        })
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        archive.put_section("validation", &self.last);
    }

    pub(super) fn restore(&mut self, archive: &Archive) -> Result<()> {
        archive.optional_section("validation")?.into_iter().for_each(|last| self.last = last);
        Ok(())
    }

    fn is_due(&self, steps: u64, fraction: f64) -> bool {
        let (Settings { eval_episodes, eval_every, .. }, last) = (self.settings, &self.last);
        match eval_every {
            _ if *eval_episodes == 0 => false,
            0 if fraction >= 1.0 => self.has_given_levels || steps >= SHORT_EPISODE * eval_episodes,
            0 => {
                (MOST * fraction).floor() != (MOST * last.fraction).floor()
                    && steps.saturating_sub(last.steps) / TRAINING_STEPS_PER_STEP >= last.cost
            }
            every => fraction >= 1.0 || steps / every > last.steps / every,
        }
    }

    /// The figures of the network's best actions on a stage, if an evaluation is due and is not
    /// stopped. Every evaluation of every run plays the same episodes.
    pub(super) fn figures(
        &mut self,
        network: &Network,
        (stage, fraction): (usize, f64),
        stop: Stop,
    ) -> Result<Figures> {
        let (mut figures, mut cost, steps) = (Figures::new(), 0, network.steps());
        if !self.is_due(steps, fraction) {
            return Ok(figures);
        }
        let (own, held_out) = &self.tasks[stage];
        for (task, names) in [(Some(own), TRAIN), (held_out.as_ref(), VALIDATION)] {
            let Some(task) = task else { continue };
            let levels = task.spec().par_kind.map_or(u64::MAX, |_| task.num_levels() as u64);
            let summary = Evaluation::new(task, self.settings.eval_episodes.min(levels))
                .threads(self.settings.threads)
                .on_episode(|episode| cost += u64::from(episode.length))
                .run(Stoppable(network.policy(task)?, stop));
            let summary = match summary {
                Err(_) if stop.is_set() => return Ok(Figures::new()),
                summary => summary?,
            };
            let values = [summary.win_rate, Some(summary.mean_return), Some(summary.mean_length)];
            figures.extend(names.into_iter().zip(values).filter_map(|(name, v)| Some((name, v?))));
        }
        self.last = Last { steps, fraction, cost };
        Ok(figures)
    }
}

/// The validation split of a task's whole pool, or of its chance in a game without levels.
fn held_out(task: &Task) -> Result<Option<Task>> {
    let game = task.to_builder().option("split", Split::Validation);
    let game = match task.pool() {
        Some((generator, _)) if generator.pool(Split::Validation).is_some() => {
            game.option("num_levels", u32::MAX).option("shard", "0/1")
        }
        None if task.spec().par_kind.is_none() => game,
        _ => return Ok(None),
    };
    Ok(Some(game.build()?))
}

#[derive(Clone)]
struct Stoppable(NetworkPolicy, Stop);

impl Policy for Stoppable {
    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> bitgym_gym::Result<()> {
        self.1.check()?;
        self.0.act(env, actions)
    }
}
