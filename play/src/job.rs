//! Work that must not hold up the screen. A job is plain data, so that a web worker can run it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use bitgym_gym::{Action, Assessment, Autoreset, Env, Level, Playback, Result, Start, VecOptions};
use bitgym_gym::{Budget, Registry, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::link::from_base64;
use crate::platform::{BotKind, Platform};

/// The moves that one job of a bot decides. The next job starts with a new bot.
const MOVES_PER_JOB: usize = 256;
/// A bot gives up when it comes to a state this often, since its time limit is far off.
const MOST_VISITS: u8 = 3;
/// The states that the check for a dead end may search. It follows every move, so it is short.
const DEAD_END_STATES: u64 = 500_000;

/// All that it takes to play an episode again, up to its latest move.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EpisodeLog {
    game: String,
    options: Vec<(String, String)>,
    level: (String, Option<u32>, Vec<u8>),
    seed: u64,
    pub actions: Vec<Action>,
}

impl EpisodeLog {
    /// `actions` have led to where `env` stands.
    pub(crate) fn of(env: &dyn Env, actions: &[Action]) -> Result<Self> {
        let (task, episode) = (env.task(), env.episode());
        let options = task.options().iter().filter(|it| !["num_levels", "shard"].contains(&it.0));
        let level = task.level(episode.level)?;
        Ok(Self {
            game: task.spec().id.into(),
            options: options.map(|(name, value)| (name.into(), value.into())).collect(),
            level: (level.name().into(), level.par(), level.data().into()),
            seed: episode.seed,
            actions: actions.into(),
        })
    }

    fn start(&self, registry: &Registry) -> Result<Box<dyn Env>> {
        let (name, par, data) = self.level.clone();
        let level = Level::from_data(data)?.with_name(name).with_par(par);
        let game = registry.task(&self.game)?.options(self.options.iter().cloned());
        let mut env = game.levels(vec![level]).build()?.env(0);
        env.reset(Start::seed(self.seed)).map(|()| env)
    }

    fn end(&self, registry: &Registry) -> Result<Box<dyn Env>> {
        let mut env = self.start(registry)?;
        env.step_all(&self.actions).map(|()| env)
    }

    /// The frames of `actions`, with the caption that a recorded episode would have.
    fn playback(&self, registry: &Registry, player: &str, actions: &[Action]) -> Result<Playback> {
        let mut env = self.start(registry)?;
        env.step_all(actions)?;
        let episode = env.episode();
        let about = json!({
            "episode": 0, "env": self.game, "level": self.level.0, "player": player,
            "status": episode.status, "par": episode.par, "excess": episode.excess(),
            "steps": episode.length,
        });
        Ok(Playback::new(self.start(registry)?.as_mut(), actions, &[], about))
    }
}

/// A search, a bot's moves or an episode's frames, to be worked out in the background.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job(pub(crate) Work);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    /// Answers with a [`SolverAnswer`].
    Solve(EpisodeLog),
    /// The same, with a short search.
    FindDeadEnd(EpisodeLog),
    /// Answers with a [`BotMove`] for each move.
    Play(EpisodeLog, BotKind),
    /// Answers with the `playbacks` of the episode, unless it has no moves, and of the solver's.
    Compare(EpisodeLog),
    /// Answers with the `playbacks` of one episode of a replay file, and the file's `episodes`.
    Watch { base64: String, episode: u64 },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SolverAnswer {
    pub verdict: Verdict,
    pub actions: Vec<Action>,
    pub par: Option<u32>,
    pub reason: Option<String>,
    pub details: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct BotMove {
    pub action: Action,
    /// What a network made of the state before the move.
    pub assessment: Option<Assessment>,
    /// Whether the episode ends with it, or the bot gives up.
    pub is_last: bool,
}

impl Job {
    /// Does the work and hands each answer to `send`. It ends soon after `cancel` is set.
    pub fn run(
        self,
        platform: &dyn Platform,
        cancel: &'static AtomicBool,
        send: &dyn Fn(Result<Value, String>),
    ) {
        let (registry, budget) = (platform.registry(), platform.search_budget().cancel_on(cancel));
        let answer = match self.0 {
            _ if cancel.load(Ordering::Relaxed) => return,
            Work::Solve(log) => solve(&log, registry, &budget),
            Work::FindDeadEnd(log) => solve(&log, registry, &budget.states(DEAD_END_STATES)),
            Work::Play(log, kind) => match play(&log, platform, kind, cancel, send) {
                Ok(()) => return,
                Err(error) => Err(error),
            },
            Work::Compare(log) => compare(&log, registry, &budget),
            Work::Watch { base64, episode } => from_base64(&base64)
                .and_then(|file| platform.read_replay(file, episode))
                .map(|(playback, episodes)| json!({"playbacks": [playback], "episodes": episodes})),
        };
        send(answer.map_err(|error| error.to_string()));
    }
}

fn solve(log: &EpisodeLog, registry: &Registry, budget: &Budget) -> Result<Value> {
    let it = log.end(registry)?.solve(budget, 0);
    let (par, verdict, actions, reason) = (it.par(), it.verdict, it.actions, it.reason);
    Ok(json!(SolverAnswer { verdict, actions, par, reason, details: it.details }))
}

fn play(
    log: &EpisodeLog,
    platform: &dyn Platform,
    kind: BotKind,
    cancel: &AtomicBool,
    send: &dyn Fn(Result<Value, String>),
) -> Result<()> {
    let env = log.end(platform.registry())?;
    let mut batch = env.task().vec_env(VecOptions::new(1).autoreset(Autoreset::Disabled))?;
    batch.restore(&env.snapshot())?;
    let (mut bot, mut visits) = (platform.bot(env.task(), kind)?, HashMap::new());
    bot.begin(0, log.actions.len() as u64);
    for _ in (0..MOVES_PER_JOB).take_while(|_| !cancel.load(Ordering::Relaxed)) {
        let mut action = [0];
        bot.act(batch.as_ref(), &mut action)?;
        batch.step(&action)?;
        let visits = visits.entry(batch.env(0)?.state_hash()).or_insert(0);
        *visits += 1;
        let is_last = batch.episode(0)?.status.is_over() || *visits == MOST_VISITS;
        send(Ok(json!(BotMove { action: action[0], assessment: bot.assessment(0), is_last })));
        if is_last {
            break;
        }
    }
    Ok(())
}

fn compare(log: &EpisodeLog, registry: &Registry, budget: &Budget) -> Result<Value> {
    /// A game that cannot be won is shown for as long as the person played, or else for this long.
    const SAMPLE: usize = 45;
    let (mut env, own) = (log.start(registry)?, &log.actions);
    let steps = match own.len() {
        _ if env.task().spec().winnable => usize::MAX,
        0 => SAMPLE,
        steps => steps,
    };
    let solvers = log.playback(registry, "solver", &env.play_solver(budget, steps)?)?;
    let own = (!own.is_empty()).then(|| log.playback(registry, "you", own)).transpose()?;
    Ok(json!({"playbacks": Vec::from_iter(own.into_iter().chain([solvers]))}))
}
