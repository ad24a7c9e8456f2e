//! Verification: re-simulating recorded episodes and comparing the results.

use std::sync::Arc;

use bitgym_gym::{Action, Budget, Env, Level, Playback, Registry, Start};

use crate::format::Segment;
use crate::{Assists, Class, Difference, Ending, Error, Replay, Result, Setup};

impl Replay {
    /// An environment at the start of the episode. Stepping it with the
    /// [`actions`](Self::actions) plays the episode again.
    pub fn start(&self, registry: &Registry) -> Result<Box<dyn Env>> {
        let started = build_env(registry, &self.setup, vec![self.level.clone()])
            .and_then(|mut env| env.reset(Start::seed(self.seed)).map(|()| env));
        started.map_err(|cause| Error::Unplayable { episode: self.number, cause })
    }

    /// Plays the episode again, and checks that it ends as recorded.
    pub fn verify(&self, registry: &Registry) -> Result<()> {
        play(self.start(registry)?.as_mut(), self.number, &self.actions, &self.ending)
    }

    /// Verifies the episode, and returns its frames for the web player.
    pub fn playback(&self, registry: &Registry) -> Result<Playback> {
        self.verify(registry)?;
        let about = serde_json::to_value(self.info()).unwrap_or_default();
        Ok(Playback::new(self.start(registry)?.as_mut(), &self.actions, &self.replies, about))
    }

    /// The episode that the game's solver plays on the same level and seed, without seeing future
    /// random events. Each plan may use `budget`. The solver stops when it finds no plan or after
    /// `max_steps`, and in a game that cannot be won, after as many steps as this episode has.
    pub fn by_solver(
        &self,
        registry: &Registry,
        budget: &Budget,
        max_steps: usize,
    ) -> Result<Self> {
        self.by_solver_after(0, registry, budget, max_steps)
    }

    /// As [`by_solver`](Self::by_solver), where the solver takes over after so many of this episode's
    /// steps, and plays at most `max_steps` of its own.
    pub(crate) fn by_solver_after(
        &self,
        steps: usize,
        registry: &Registry,
        budget: &Budget,
        max_steps: usize,
    ) -> Result<Self> {
        let mut env = self.start(registry)?;
        let mut actions = Vec::from_iter(self.actions.iter().copied().take(steps));
        let unplayable = |cause| Error::Unplayable { episode: self.number, cause };
        env.step_all(&actions).map_err(unplayable)?;
        let most = if env.task().spec().winnable { usize::MAX } else { self.actions.len() };
        let max_steps = max_steps.min(most - actions.len());
        actions.extend(env.play_solver(budget, max_steps).map_err(unplayable)?);
        let (player, class) = ("solver".into(), Some(Class::Search));
        let Setup { env: game, options, .. } = Setup::clone(&self.setup);
        let (run, run_id, tags, training) = Default::default();
        let setup = Setup { env: game, options, player, class, run, run_id, tags, training };
        Ok(Self {
            setup: Arc::new(setup),
            actions,
            replies: Vec::new(),
            ending: Ending::new(&env.episode(), env.state_hash()),
            help: Assists::default(),
            training_step: None,
            ..self.clone()
        })
    }
}

/// Builds the environment that `setup` describes, on levels that were read from a file.
fn build_env(
    registry: &Registry,
    setup: &Setup,
    levels: Vec<Level>,
) -> bitgym_gym::Result<Box<dyn Env>> {
    // These options selected from the original pool, so they must not filter the file's levels.
    let options =
        setup.options.iter().filter(|(name, _)| !Setup::NARROWING.contains(&name.as_str()));
    Ok(registry.task(&setup.env)?.options(options).levels(levels).build()?.env(0))
}

/// Plays `actions` from the start of an episode, and compares the result with `recorded`.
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

fn first_difference(env: &mut dyn Env, actions: &[Action], stored: &Ending) -> Option<Difference> {
    let steps = actions.len();
    for (step, &action) in (1..).zip(actions) {
        let Ok(transition) = env.step(action) else {
            return Some(Difference::Action { step, action });
        };
        if transition.status.is_over() && step < steps {
            return Some(Difference::EndsEarly { step, steps, status: transition.status });
        }
    }
    let played = Ending::new(&env.episode(), env.state_hash());
    if played.status != stored.status {
        Some(Difference::Status { recorded: stored.status, played: played.status })
    } else if played.score != stored.score {
        Some(Difference::Score { recorded: stored.score, played: played.score })
    } else if played.total_reward.to_bits() != stored.total_reward.to_bits() {
        Some(Difference::Return { recorded: stored.total_reward, played: played.total_reward })
    } else if played.state_hash != stored.state_hash {
        Some(Difference::State { recorded: stored.state_hash, played: played.state_hash })
    } else {
        None
    }
}

/// Verifies the episodes of a segment in order. `first` is the number of its first episode.
pub(crate) fn segment(registry: &Registry, segment: &Segment, first: u64) -> Result<()> {
    // Building a task costs far more than a short episode, so all levels of a setup share one task.
    let mut levels = vec![Vec::new(); segment.setups.len()];
    let mut level_indices = Vec::with_capacity(segment.levels.len());
    for (setup, level) in &segment.levels {
        level_indices.push((*setup, levels[*setup].len()));
        levels[*setup].push(level.clone());
    }
    let setups = segment.setups.iter().zip(levels);
    let mut envs: Vec<_> =
        setups.map(|(setup, levels)| build_env(registry, setup, levels).ok()).collect();

    for (episode, row) in (first..).zip(&segment.rows) {
        let (setup, level) = level_indices[row.level];
        let Some(env) = &mut envs[setup] else {
            // The registry rejected this setup or one of its levels. Verifying each episode alone
            // finds the first one that is affected.
            segment.replay(row, episode).verify(registry)?;
            continue;
        };
        env.reset(Start::seed(row.seed).on_level(level))
            .map_err(|cause| Error::Unplayable { episode, cause })?;
        play(env.as_mut(), episode, segment.actions(row), &row.ending)?;
    }
    Ok(())
}
