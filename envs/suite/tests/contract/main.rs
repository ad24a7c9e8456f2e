//! The environment contract, checked on every registered game.

mod advance;
mod allocation;
mod autoreset;
mod changing;
mod determinism;
mod errors;
mod files;
mod forms;
mod golden;
mod levels;
mod observations;
mod own_memory;
mod simulator;
mod snapshots;
mod splits;

use bitgym_gym::ndarray::{Array1, Array3, ArrayView1, ArrayView3, Axis};
use bitgym_gym::{Action, Autoreset, Env, Episode, Observations, OptionKind, Rng, Task};
use bitgym_gym::{TaskBuilder, VecEnv};

const MODES: [Autoreset; 3] = [Autoreset::SameStep, Autoreset::NextStep, Autoreset::Disabled];

/// Options that every game has, and that the tests vary by themselves.
const COMMON_OPTIONS: [&str; 3] = ["obs", "unit_scale", "split"];

fn game(name: &str) -> TaskBuilder {
    bitgym_suite::registry().task(name).unwrap()
}

/// Each game with its default options.
fn games() -> Vec<TaskBuilder> {
    bitgym_suite::registry().specs().map(|spec| game(spec.id)).collect()
}

fn task_with(game: &TaskBuilder, option: &str, value: impl ToString) -> Task {
    game.clone().option(option, value).build().unwrap()
}

/// Each game with its defaults, and with every other value of each of its own choices and switches.
/// Each has a name such as `Lava-v0.difficulty=hard`.
fn variants() -> Vec<(String, TaskBuilder)> {
    let mut all = Vec::new();
    for game in games() {
        let id = game.spec().id;
        all.push((id.to_owned(), game.clone()));
        for option in
            game.spec().options.iter().filter(|option| !COMMON_OPTIONS.contains(&option.name))
        {
            let values = match option.kind {
                OptionKind::Choice(words) => words,
                OptionKind::Switch => &["true", "false"],
                _ => &[],
            };
            for value in values.iter().filter(|&&value| Some(value) != option.default) {
                let name = format!("{id}.{}={value}", option.name);
                all.push((name, game.clone().option(option.name, value)));
            }
        }
    }
    all
}

/// Every variant, with a time limit so short that random play sees truncation as well as other
/// endings.
fn short_games() -> impl Iterator<Item = TaskBuilder> {
    variants().into_iter().map(|(_, game)| game.option("max_steps", 16))
}

fn short_tasks() -> impl Iterator<Item = Task> {
    short_games().map(|game| game.build().unwrap())
}

/// Random actions. One in ten ignores the mask, and so may be illegal.
fn random_actions(batch: &dyn VecEnv, rng: &mut Rng) -> Vec<Action> {
    let mut actions = vec![0; batch.num_envs()];
    batch.sample_legal(rng, &mut actions).unwrap();
    for action in &mut actions {
        if rng.percent(10) {
            *action = rng.below(batch.task().spaces().actions) as Action;
        }
    }
    actions
}

/// One environment's planes and features.
type Obs = (Array3<u8>, Array1<f32>);

fn to_obs(planes: ArrayView3<'_, u8>, features: ArrayView1<'_, f32>) -> Obs {
    (planes.to_owned(), features.to_owned())
}

fn row(obs: &Observations<'_>, slot: usize) -> Obs {
    to_obs(obs.planes.index_axis(Axis(0), slot), obs.features.row(slot))
}

fn observe(env: &mut dyn Env) -> (Obs, Vec<bool>) {
    let obs = env.observe();
    (to_obs(obs.planes, obs.features), obs.mask.to_vec())
}

/// An owned copy of everything that a step returns for one slot.
#[derive(Debug, PartialEq)]
struct SlotStep {
    obs: Obs,
    mask: Vec<bool>,
    reward: f32,
    terminated: bool,
    truncated: bool,
    illegal: bool,
    final_obs: Option<Obs>,
    ended: Option<Episode>,
}

/// The latest result of each slot.
fn slot_steps(batch: &dyn VecEnv) -> Vec<SlotStep> {
    let step = batch.current();
    let slot = |i: usize| SlotStep {
        obs: row(&step.obs, i),
        mask: step.masks.row(i).to_vec(),
        reward: step.rewards[i],
        terminated: step.terminated[i],
        truncated: step.truncated[i],
        illegal: step.illegal[i],
        final_obs: (step.terminated[i] || step.truncated[i]).then(|| row(&step.final_obs, i)),
        ended: step.episodes().find(|(slot, _)| *slot == i).map(|(_, episode)| *episode),
    };
    (0..batch.num_envs()).map(slot).collect()
}

/// Plays `steps` steps of seeded random actions, and returns the result of each.
fn run(batch: &mut dyn VecEnv, seed: u64, steps: usize) -> Vec<Vec<SlotStep>> {
    let mut rng = Rng::new(seed);
    let step = |_| {
        batch.step(&random_actions(batch, &mut rng)).unwrap();
        slot_steps(batch)
    };
    (0..steps).map(step).collect()
}
