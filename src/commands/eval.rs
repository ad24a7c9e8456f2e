//! `bitgym eval`

use std::num::NonZero;
use std::path::Path;

use anyhow::{Result, bail};
use bitgym::agents::{Evaluation, Network, NetworkPolicy, Summary};
use bitgym::replay::{About, Writer};
use bitgym::{Budget, RandomPolicy, SolverPolicy, Task};
use serde_json::json;

use crate::cli::Eval;
use crate::output::{Exit, Output, count, counter, merged, shown};

/// What the solver may spend on one plan or par. In states, so that every machine scores alike.
const STATES: u64 = 200_000_000;

enum Agent {
    Random,
    Solver,
    Network(NetworkPolicy),
}

pub(super) fn run(args: Eval, out: &Output) -> Result<Exit> {
    let (game, budget) =
        (args.env.game_with(&[("split", "test")])?, Budget::default().states(STATES));
    let game = args.levels.apply(game)?;
    // Pars can take a while to find, so everything that can be refused comes first.
    let (agent, about) = find_agent(&args.agent, &game.clone().build()?)?;
    let threads = args.threads.or(std::thread::available_parallelism().ok().map(NonZero::get));
    let writer = args.recording.open()?;
    let task = game.find_pars(&budget)?.build()?;

    let bar = counter("episodes", args.episodes);
    let mut evaluation = Evaluation::new(&task, args.episodes)
        .seed(args.seed)
        .threads(threads.unwrap_or(1))
        .on_episode(move |_| bar.inc(1));
    if let Some(writer) = &writer {
        evaluation = evaluation.recorder(writer.recorder(about));
    }
    let summary = match agent {
        Agent::Random => evaluation.run(RandomPolicy::default()),
        Agent::Solver => evaluation.run(SolverPolicy::new(budget)),
        Agent::Network(policy) => evaluation.run(policy),
    }?;
    writer.map(Writer::finish).transpose()?;

    let given: Vec<_> = args.levels.places.iter().map(|place| place.to_string_lossy()).collect();
    let played = json!({"env": task.spec().id, "options": task.options(), "agent": args.agent.to_string_lossy(), "given_levels": given});
    let levels = match task.pool() {
        Some((generator, _)) => format!("{} {} levels", generator.name(), task.split()),
        None if args.levels.places.is_empty() => format!("{} split", task.split()),
        None => count(task.num_levels() as u64, "given level"),
    };
    let words =
        format!("{} on {}, {levels}: {}", shown(&args.agent), task.spec().id, in_words(&summary));
    out.result(&merged(played, &summary), words)?;
    Ok(Exit::Yes)
}

fn find_agent(name: &Path, task: &Task) -> Result<(Agent, About)> {
    let word = name.to_string_lossy().to_lowercase();
    match word.as_str() {
        "random" => Ok((Agent::Random, About::new("random"))),
        "solver" => Ok((Agent::Solver, About::new("solver"))),
        _ if name.exists() => {
            let network = Network::load(name)?;
            let about = About::new("ppo").run(super::run_name(name)).trained_for(network.steps());
            Ok((Agent::Network(network.policy(task)?), about))
        }
        "pretrained" => {
            bail!("no pretrained agent ships for {}; `bitgym train` makes one", task.spec().id)
        }
        _ => {
            let near = bitgym::gym::nearest(&word, ["random", "solver"]);
            let advice = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            bail!("the agent `{}` is not random, solver or a training run{advice}", shown(name))
        }
    }
}

fn in_words(summary: &Summary) -> String {
    let parts = [
        Some(count(summary.episodes, "episode")),
        summary.win_rate.map(|rate| format!("{:.1}% won", 100.0 * rate)),
        Some(format!("mean return {:.3}", summary.mean_return)),
        Some(format!("mean length {:.1}", summary.mean_length)),
        summary.mean_score.map(|score| format!("mean score {score:.0}")),
        summary.mean_excess.map(|excess| format!("wins {excess:.2} moves over par")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
