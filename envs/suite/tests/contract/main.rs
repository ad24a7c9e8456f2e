//! The environment contract, checked on every registered game.

mod allocation;
mod autoreset;
mod determinism;
mod files;
mod golden;
mod levels;
mod observations;
mod refusals;
mod snapshots;
mod splits;

use bitgym_gym::ndarray::{Array1, Array3, ArrayView1, ArrayView3, Axis};
use bitgym_gym::{Action, Autoreset, Env, Episode, Observations, OptionKind, Rng, Task};
use bitgym_gym::{TaskBuilder, VecEnv};

const MODES: [Autoreset; 3] = [Autoreset::SameStep, Autoreset::NextStep, Autoreset::Disabled];

/// Options that every game has, and that the tests vary by themselves.
const COMMON: [&str; 2] = ["obs", "split"];

/// Each game with its default options.
fn games() -> Vec<TaskBuilder> {
    let registry = bitgym_suite::registry();
    registry.specs().map(|spec| registry.task(spec.id).unwrap()).collect()
}

/// Each game with its defaults, and with each other value of each of its own choices and switches.
/// They come with a name such as `Lava-v0.difficulty=hard`.
fn variants() -> Vec<(String, TaskBuilder)> {
    let mut all = Vec::new();
    for game in games() {
        let id = game.spec().id;
        all.push((id.to_owned(), game.clone()));
        for option in game.spec().options.iter().filter(|option| !COMMON.contains(&option.name)) {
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

/// Every variant, with a time limit so short that random play meets it as well as other endings.
fn short() -> impl Iterator<Item = TaskBuilder> {
    variants().into_iter().map(|(_, game)| game.option("max_steps", 16))
}

fn short_tasks() -> impl Iterator<Item = Task> {
    short().map(|game| game.build().unwrap())
}

/// Mostly legal actions, and now and then any.
fn actions(batch: &dyn VecEnv, rng: &mut Rng) -> Vec<Action> {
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
type Seen = (Array3<u8>, Array1<f32>);

fn seen(planes: ArrayView3<'_, u8>, features: ArrayView1<'_, f32>) -> Seen {
    (planes.to_owned(), features.to_owned())
}

fn row(obs: &Observations<'_>, slot: usize) -> Seen {
    seen(obs.planes.index_axis(Axis(0), slot), obs.features.row(slot))
}

fn look(env: &mut dyn Env) -> (Seen, Vec<bool>) {
    let obs = env.observe();
    (seen(obs.planes, obs.features), obs.mask.to_vec())
}

/// All that a step says about one slot.
#[derive(Debug, PartialEq)]
struct Told {
    obs: Seen,
    mask: Vec<bool>,
    reward: f32,
    terminated: bool,
    truncated: bool,
    illegal: bool,
    final_obs: Option<Seen>,
    ended: Option<Episode>,
}

fn told(batch: &dyn VecEnv) -> Vec<Told> {
    let step = batch.current();
    let slot = |i: usize| Told {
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

/// What `steps` steps of seeded random play say.
fn run(batch: &mut dyn VecEnv, seed: u64, steps: usize) -> Vec<Vec<Told>> {
    let mut rng = Rng::new(seed);
    let step = |_| {
        batch.step(&actions(batch, &mut rng)).unwrap();
        told(batch)
    };
    (0..steps).map(step).collect()
}
