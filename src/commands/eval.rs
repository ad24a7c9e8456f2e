//! `bitgym eval`

use anyhow::Result;
use bitgym::agents::{Evaluation, Summary};
use serde_json::json;

use super::recording::{Pace, Tape};
use crate::cli::Eval;
use crate::output::{Exit, Output, count, counter, merged, printable_path};

pub(super) fn run(args: Eval, out: &Output) -> Result<Exit> {
    let (game, places) = (args.env.game()?, &args.levels.places);
    // Given levels have a split of their own, which follows from their content.
    let has_own_split = !places.is_empty() && game.spec().par_kind.is_some();
    let game = if has_own_split { game } else { args.env.game_with(&[("split", "test")])? };
    let game = args.levels.apply(game)?;
    // Pars can take a while to find, so everything that can be refused comes first.
    let agent = args.search.agent(&args.agent, &game.clone().build()?)?;
    let threads = args.threads.unwrap_or_else(super::cores);
    Evaluation::check_threads(threads)?;
    args.recording.check(places.iter().chain([&args.agent]))?;
    let about = args.recording.label(args.search.about(&agent, &args.agent))?;
    let task = game.find_pars(&Evaluation::solver_budget())?.build()?;

    let (tape, bar) = (args.recording.open(Pace::AtEnd)?, counter("episodes", args.episodes));
    let mut evaluation = Evaluation::new(&task, args.episodes)
        .seed(args.seed)
        .threads(threads)
        .on_episode(move |_| bar.inc(1));
    if let Some(Tape { writer, .. }) = &tape {
        evaluation = evaluation.recorder(writer.recorder(about));
    }
    let summary = evaluation.run(agent)?;
    tape.map(Tape::finish).transpose()?;

    let split = task.levels_split()?.map_or("mixed".into(), |split| split.to_string());
    let played = json!({
        "env": task.spec().id, "options": task.options(), "split": split,
        "agent": args.agent.to_string_lossy(), "beam": args.search.beam,
        "epsilon": args.search.epsilon,
        "given_levels": Vec::from_iter(places.iter().map(|place| place.to_string_lossy())),
    });
    let levels = match task.pool() {
        Some((generator, _)) => format!("{} {split} levels", generator.name()),
        None if places.is_empty() => format!("{split} split"),
        None => format!("{} ({split} split)", count(task.num_levels() as u64, "given level")),
    };
    let words = format!(
        "{} on {}, {levels}{}: {}",
        printable_path(&args.agent),
        task.spec().id,
        args.search.in_words(),
        in_words(&summary)
    );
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
