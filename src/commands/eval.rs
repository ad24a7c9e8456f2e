//! `bitgym eval`

use std::path::Path;

use anyhow::{Result, ensure};
use bitgym::agents::{Evaluation, Failures, Play, Summary};
use bitgym::gym::Cause;
use bitgym::gym::text::printable;
use bitgym::{Task, TaskBuilder};
use serde_json::{Value, json};

use super::model::ServedModel;
use super::recording::{ActiveRecording, PushMode};
use super::setup::cores;
use crate::cli::EvalArgs;
use crate::files;
use crate::output::{Exit, Output, count, counter, merged, note, printable_path};

pub(super) fn run(args: EvalArgs, out: &Output) -> Result<Exit> {
    let game = args.env.game()?;
    // The split of a level from `--level` follows from its content, so it is not set here.
    let has_own_split = !args.levels.paths.is_empty() && game.spec().par_kind.is_some();
    let game = if has_own_split { game } else { args.env.game_with(&[("split", "test")])? };
    let game = args.levels.apply(game)?;
    match &args.agent {
        Some(agent) => by_agent(&args, agent, game, out),
        None => by_model(&args, args.model.model.as_deref().unwrap_or_default(), game, out),
    }
}

fn by_agent(args: &EvalArgs, name: &Path, game: TaskBuilder, out: &Output) -> Result<Exit> {
    // Finding pars can be slow, so all input is validated first.
    let agent = args.search.agent(name, &game.clone().build()?)?;
    let threads = args.threads.unwrap_or_else(cores);
    Evaluation::check_threads(threads)?;
    args.recording.check(args.levels.paths.iter().map(AsRef::as_ref).chain([name]))?;
    let about = args.recording.label(args.search.about(&agent, name))?;
    let task = game.find_pars(&Evaluation::solver_budget())?.build()?;

    let evaluation = evaluation(args, &task)?.threads(threads);
    let (recording, bar) =
        (args.recording.open(PushMode::AtEnd)?, counter("episodes", args.episodes));
    let mut evaluation = evaluation.on_episode(move |_| bar.inc(1));
    if let Some(ActiveRecording { writer, .. }) = &recording {
        evaluation = evaluation.recorder(writer.recorder(about));
    }
    let summary = evaluation.run(agent)?;
    recording.map(ActiveRecording::finish).transpose()?;

    let (json, words) = results(args, &name.to_string_lossy(), &task, &summary)?;
    out.result(&json, words)?;
    Ok(Exit::Yes)
}

fn by_model(args: &EvalArgs, name: &str, game: TaskBuilder, out: &Output) -> Result<Exit> {
    let model = ServedModel::new(name, &args.model, &game.clone().build()?)?;
    let (paths, log) = (&args.levels.paths, args.model.replies.clone().unwrap_or_default());
    files::check_not_input(&log, paths)?;
    args.recording.check(paths.iter().chain([&log]))?;
    ensure!(
        args.recording.record.as_ref() != Some(&log),
        "--record and --replies need a file each"
    );
    let about = args.recording.label(model.about())?;
    let task = game.find_pars(&Evaluation::solver_budget())?.build()?;

    let evaluation = evaluation(args, &task)?;
    let played = model.play(&task, args.seed, args.episodes)?;
    let failed = args.episodes - played.episodes.len() as u64;
    if let Some(failure) = &played.failure {
        let is_recorded = args.recording.record.is_some() && failed < args.episodes;
        note(format_args!(
            "error: {failure}\n{} of {} could not be finished, and are not scored. The same command \
             goes on from {}{}.",
            failed,
            count(args.episodes, "episode"),
            printable_path(&log),
            if is_recorded { ", and needs --overwrite to record again" } else { "" },
        ));
    }
    if played.episodes.is_empty() {
        return Ok(Exit::Unknown);
    }
    if let Some(recording) = args.recording.open(PushMode::AtEnd)? {
        let record =
            |env: &bitgym::text::TextEnv| recording.writer.record(&task, &env.trajectory(), &about);
        played.episodes.values().try_for_each(record)?;
        recording.finish()?;
    }

    let plays = played.episodes.iter().map(|(&number, env)| {
        (number, Play { actions: env.trajectory().actions.into(), expansions: None })
    });
    let summary = evaluation.score_some(&Vec::from_iter(plays))?;
    let (json, words) = results(args, name, &task, &summary)?;
    let rewards = played.episodes.values().map(|env| env.score().reward);
    let reward = rewards.sum::<f64>() / summary.episodes as f64;
    let more = merged(json!({"mean_reward": reward, "failed": failed}), &played.usage);
    let words = format!("{words}, mean reward {reward:.3}\n{}", played.usage.describe());
    out.result(&merged(merged(json, model.settings()), more), words)?;
    Ok(if failed == 0 { Exit::Yes } else { Exit::Unknown })
}

fn evaluation<'a>(args: &EvalArgs, task: &'a Task) -> Result<Evaluation<'a>> {
    let evaluation = Evaluation::new(task, args.episodes).seed(args.seed);
    Ok(args.diagnosis.budget().into_iter().try_fold(evaluation, Evaluation::diagnose)?)
}

/// What was played and how it went, as JSON and in words.
fn results(
    args: &EvalArgs,
    agent: &str,
    task: &Task,
    summary: &Summary,
) -> Result<(Value, String)> {
    let paths = &args.levels.paths;
    let split = task.levels_split()?.map_or("mixed".into(), |split| split.to_string());
    let played = json!({
        "env": task.spec().id, "options": task.options(), "split": split,
        "agent": agent, "beam": args.search.beam,
        "states": args.search.states, "epsilon": args.search.epsilon,
        "dataset": task.dataset().map(|(set, tier)| json!({"path": set.path().to_string_lossy(), "tier": tier})),
        "given_levels": Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())),
    });
    let levels = match task.pool() {
        Some((generator, _)) => format!("{} {split} levels", generator.name()),
        None if let Some((_, tier)) = task.dataset() => {
            format!("{split} levels of the tier `{}`", printable(tier))
        }
        None if paths.is_empty() => format!("{split} split"),
        None => format!("{} ({split} split)", count(task.num_levels() as u64, "given level")),
    };
    let words = format!(
        "{} on {}, {levels}{}: {}{}",
        printable(agent),
        task.spec().id,
        args.search.as_suffix(),
        format_summary(summary),
        summary.failures.as_ref().map(format_failures).unwrap_or_default()
    );
    Ok((merged(played, summary), words))
}

fn format_failures(failures: &Failures) -> String {
    let share = |cause: Cause| {
        let share =
            failures.share(cause).filter(|&share| share > 0.0 || cause == Cause::Unknown)?;
        Some(format!("{} {:.1}%", cause.name(), 100.0 * share))
    };
    match failures.episodes.len() as u64 {
        0 => String::new(),
        lost => format!(
            "\n{} not won: {}",
            count(lost, "episode"),
            Vec::from_iter(Cause::ALL.into_iter().filter_map(share)).join(", ")
        ),
    }
}

fn format_summary(summary: &Summary) -> String {
    let parts = [
        Some(count(summary.episodes, "episode")),
        summary.win_rate.map(|rate| format!("{:.1}% won", 100.0 * rate)),
        Some(format!("mean return {:.3}", summary.mean_return)),
        Some(format!("mean length {:.1}", summary.mean_length)),
        summary.mean_score.map(|score| format!("mean score {score:.0}")),
        summary.mean_excess.map(|excess| {
            let side = if excess < 0.0 { "under" } else { "over" };
            format!("wins {:.2} moves {side} par", excess.abs())
        }),
        summary.mean_expansions.map(|mean| format!("{mean:.0} states expanded on average")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
