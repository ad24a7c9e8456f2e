//! `bitgym eval`

use anyhow::Result;
use bitgym::agents::{Evaluation, Summary};
use serde_json::json;

use super::agent::Agent;
use super::recording::{Pace, Tape};
use crate::cli::Eval;
use crate::output::{Exit, Output, count, counter, merged, shown};

pub(super) fn run(args: Eval, out: &Output) -> Result<Exit> {
    let game = args.levels.apply(args.env.game_with(&[("split", "test")])?)?;
    // Pars can take a while to find, so everything that can be refused comes first.
    let (agent, about) = Agent::searching(&args.agent, &game.clone().build()?, &args.search)?;
    let tape = args.recording.open(Pace::AtEnd)?;
    let task = game.find_pars(&Evaluation::solver_budget())?.build()?;

    let bar = counter("episodes", args.episodes);
    let mut evaluation = Evaluation::new(&task, args.episodes)
        .seed(args.seed)
        .threads(args.threads.unwrap_or_else(super::cores))
        .on_episode(move |_| bar.inc(1));
    if let Some(Tape { writer, .. }) = &tape {
        evaluation = evaluation.recorder(writer.recorder(args.recording.label(about)));
    }
    let summary = evaluation.run(agent)?;
    tape.map(Tape::finish).transpose()?;

    let given: Vec<_> = args.levels.places.iter().map(|place| place.to_string_lossy()).collect();
    let played = json!({"env": task.spec().id, "options": task.options(), "agent": args.agent.to_string_lossy(), "beam": args.search.beam, "given_levels": given});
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
