//! `bitgym train`

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bitgym::Status;
use bitgym::agents::{Error, Hooks, IfExists, Network, Progress, Report, Run, Settings, Summary};
use bitgym::replay::{About, Class};
use serde_json::json;

use super::command_line::{self, quoted};
use super::recording::{ActiveRecording, PushMode};
use super::replay::inputs::{in_file, open};
use super::setup::chooses_levels;
use super::{piped, run_folder};
use crate::cli::{LevelFlags, TrainArgs};
use crate::output::{Exit, Output, count, merged, note, printable_path, progress, rounded};
use crate::signals;

/// How often progress is logged when stderr is not a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(super) fn run(mut args: TrainArgs, out: &Output) -> Result<Exit> {
    let paths = args.validation_level.clone();
    let mut validation = LevelFlags { paths, dataset: None, piped_levels: Vec::new() };
    if out.piped {
        (args.levels.piped_levels, validation.piped_levels) = piped::read_levels()?;
    }
    // clap guarantees either `--resume`, or a game and `--out`.
    let folder = args.resume.clone().or(args.out.clone()).unwrap_or_default();
    let mut run = if args.resume.is_some() {
        resume(&args, &folder)
    } else {
        create(&args, &validation, &folder)
    }?;
    args.recording.run.iter().for_each(|name| run.set_name(name));
    setting_overrides(&args).iter().try_for_each(|(name, _)| run.check_uses(name))?;
    run.check_ready()?;
    check_files(&args, &run)?;
    let about = About::new(run.settings().algo.name())
        .class(Class::Network)
        .run(run.name().map_or_else(|| run_folder::name(&folder), String::from))
        .run_id(run.id());
    let about = args.recording.label(about.training_from(run.steps()))?;

    let stop = Box::leak(Box::new(signals::on_signal()?));
    if out.piped {
        piped::stop_on_input(stop)?;
    }
    let recording = args.recording.open(PushMode::Live)?;
    let mut hooks = Hooks::new().stop_when(stop).on_progress(progress_line(out.piped));
    if let Some(ActiveRecording { writer, .. }) = &recording {
        hooks = hooks.recorder(writer.sampler(about, args.sample.unwrap_or(1.0)));
    }
    let (task, name) = (run.task(), printable_path(&folder));
    note(format_args!("Training on {task} in {name}. Ctrl-C saves and stops."));
    let played = json!({"env": run.task().spec().id, "options": run.task().options(),
        "split": "train", "run_id": run.id(), "out": folder.to_string_lossy()});
    let before = run.steps();
    let report = match run.train(hooks) {
        Err(error @ Error::Interrupted { .. }) => {
            bail!("{error}\nGo on with: bitgym train --resume {}", quoted(&folder))
        }
        report => report?,
    };
    let finished = recording.filter(|_| report.saved).map(ActiveRecording::finish).transpose();
    // The result is printed even if the recording failed, since the run is saved. Printing may
    // itself fail: after SIGHUP there is no terminal.
    let printed = out.result(&merged(played, &report), format_report(&report, before, &folder)?);
    finished?;
    match report.stopped {
        true => Ok(Exit::Stopped),
        false => Ok(printed.map(|()| Exit::Yes)?),
    }
}

fn format_report(report: &Report, steps_before: u64, folder: &Path) -> Result<String> {
    let (steps, rate) = (rounded(report.steps as f64), rounded(report.steps_per_second));
    let recent_performance = recent_performance(&report.recent);
    let done =
        format!("{steps} steps in {:.0} s ({rate} a second){recent_performance}", report.seconds);
    let (name, argument) = (printable_path(folder), quoted(folder));
    Ok(if !report.saved {
        format!("Stopped before anything was learned. The run in {name} is unchanged.")
    } else if report.stopped {
        format!("Stopped after {done}.\nSaved; go on with: bitgym train --resume {argument}")
    } else if report.steps == steps_before {
        format!("It had finished after {done}.\nGo on by raising --steps or --minutes.")
    } else {
        format!("Trained for {done}.\nScore it with: {}", command_line::eval_command(folder)?)
    })
}

/// Rejects outputs that would overwrite an input, and flags that would have no effect.
fn check_files(args: &TrainArgs, run: &Run) -> Result<()> {
    let recording = &args.recording;
    ensure!(
        args.sample.is_none() || recording.is_on(),
        "--sample chooses among the recorded episodes; add --record or --push"
    );
    ensure!(
        args.resume.is_none() || !recording.overwrite,
        "--resume replaces nothing, so it takes no --overwrite"
    );
    let from =
        args.from.iter().flat_map(|from| [from.clone(), from.join("checkpoint.safetensors")]);
    let files = args.demos.iter().chain(&args.levels.paths).chain(&args.validation_level);
    let inputs = Vec::from_iter(files.cloned().chain(from));
    // A run does not rewrite its settings file if the content would be the same.
    let config = args.config.iter().filter(|it| !run.settings().are_those_of(it));
    if let Some(input) = inputs.iter().chain(config).find(|it| it.exists() && run.writes(it)) {
        bail!(
            "{} is read by this run, which would replace it; choose another --out",
            printable_path(input)
        );
    }
    if let Some(path) = &recording.record {
        let name = printable_path(path);
        ensure!(
            !run.writes(path),
            "{name} is one of the run's own files; record under another name"
        );
        ensure!(
            args.resume.is_none() || !path.metadata().is_ok_and(|file| file.len() > 0),
            "{name} exists already; record this part of the run under another name"
        );
    }
    recording.check(inputs.iter().chain(&args.config))
}

fn create(args: &TrainArgs, validation: &LevelFlags, folder: &Path) -> Result<Run> {
    let game = bitgym::registry().task(args.env.as_deref().unwrap_or_default())?;
    let from = args.from.as_ref().map(|from| Network::find(from, game.spec().id)).transpose()?;
    let train_game = args.levels.apply(game.clone().options(args.options.pairs.iter().cloned()))?;
    let task = train_game.clone().build()?;
    let settings = Settings::from_file_and_overrides(
        &task,
        args.config.as_deref(),
        &setting_overrides(args),
        from.as_ref(),
    )?;
    ensure!(
        settings.curriculum.last().is_none_or(|last| {
            !args.options.sets("difficulty") || task.options().get("difficulty") == Some(last)
        }),
        "a curriculum sets the difficulty itself; leave out `-o difficulty`"
    );
    let existing = if args.recording.overwrite { IfExists::Overwrite } else { IfExists::Refuse };
    let mut run = match Run::create(folder, train_game.clone(), settings, existing) {
        Err(Error::RunExists(_)) => bail!(
            "{} already holds a run; go on with it (--resume {}), replace it (--overwrite) or \
             choose another folder",
            printable_path(folder),
            quoted(folder)
        ),
        Err(Error::FileExists(file)) => {
            bail!(
                "{} exists already; replace it (--overwrite) or choose another folder",
                printable_path(&file)
            )
        }
        run => run?,
    };
    run.set_level_sources(args.levels.paths.iter().map(source).collect());
    if let Some((network, path)) = from.as_ref().zip(args.from.as_ref()) {
        run.start_from(network)?;
        run_folder::find(path, network).into_iter().for_each(|(_, it)| run.set_origin(&it));
    }
    if validation.is_given() {
        let options = train_game.check_options()?;
        let rules = options.iter().filter(|(name, _)| !chooses_levels(game.spec(), name));
        let game = game.clone().options(rules).option("split", "validation");
        run.validate_on(validation.apply(game)?.build()?)?;
    }
    args.demos.iter().try_for_each(|file| demonstrate(&mut run, file))?;
    Ok(run)
}

/// Makes a `--level` path absolute, so that the run can be resumed from another folder.
fn source(path: &PathBuf) -> String {
    let file = std::path::absolute(path).ok().filter(|file| file.exists());
    file.as_ref().unwrap_or(path).to_string_lossy().into_owned()
}

/// Adds the file's episodes of the run's game as demonstrations. In a game that can be won, only
/// the wins are used.
fn demonstrate(run: &mut Run, file: &Path) -> Result<()> {
    let (registry, spec) = (bitgym::registry(), run.task().spec().clone());
    let (name, mut all, mut taken) = (printable_path(file), 0, 0);
    for replay in open(file)?.episodes() {
        let replay = replay.map_err(|error| in_file(error.into(), file))?;
        if replay.setup.env == spec.id && (!spec.winnable || replay.ending.status == Status::Won) {
            let context = || format!("{name}, episode {all}");
            replay.verify(&registry).with_context(context)?;
            run.demonstrate(replay.start(&registry)?.as_ref(), &replay.actions)
                .with_context(context)?;
            taken += 1;
        }
        all += 1;
    }
    let kind = if spec.winnable { "won episode" } else { "episode" };
    ensure!(taken > 0, "{name} has no {kind} of {}", spec.id);
    note(format_args!("Imitating {} of {name}, of {all} in all.", count(taken, kind)));
    Ok(())
}

/// The settings from `--set` and from the flags that abbreviate one.
fn setting_overrides(args: &TrainArgs) -> Vec<(String, String)> {
    let flags = [
        ("algo", args.algo.clone()),
        ("device", args.device.clone()),
        ("seed", args.seed.map(|seed| seed.to_string())),
        ("steps", args.steps.map(|steps| steps.to_string())),
        ("minutes", args.minutes.map(|minutes| format!("{minutes:?}").to_lowercase())),
    ];
    let flags = flags.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    args.settings.iter().cloned().chain(flags).collect()
}

fn resume(args: &TrainArgs, folder: &Path) -> Result<Run> {
    let (registry, folder_name) = (bitgym::registry(), printable_path(folder));
    let run = Run::resume(folder, &registry)?;
    if let Some(name) = &args.env {
        let (wanted, found) = (registry.task(name)?.spec().id, run.task().spec().id);
        ensure!(wanted == found, "the run in {folder_name} plays {found}, not {wanted}");
    }
    if args.steps.is_some_and(|steps| steps <= run.steps()) {
        bail!("--steps counts the whole run, and {folder_name} has had {} already", run.steps());
    }
    let spent = run.elapsed()?.as_secs_f64() / 60.0;
    if args.minutes.is_some_and(|minutes| minutes <= spent) {
        bail!("--minutes counts the whole run, and {folder_name} has had {spent:.2} already");
    }
    let settings = run.settings().clone().with_overrides(&setting_overrides(args))?;
    Ok(run.with_settings(settings)?)
}

fn recent_performance(recent: &Option<Summary>) -> String {
    recent.as_ref().map_or(String::new(), |recent| match recent.win_rate {
        Some(rate) => format!(", win rate {:.1}%", 100.0 * rate),
        None => format!(", mean return {:.2}", recent.mean_return),
    })
}

fn progress_line(is_piped: bool) -> impl FnMut(&Progress) {
    let (bar, mut logged) = (progress("{bar:16} {msg}", 1000), None::<Instant>);
    move |now| {
        let (steps, rate) = (rounded(now.steps as f64), rounded(now.steps_per_second));
        let left = now.time_left.as_secs();
        let (recent_performance, minutes, seconds) =
            (recent_performance(&now.recent), left / 60, left % 60);
        let stage = now.difficulty.as_ref().map_or(String::new(), |name| format!(" on {name}"));
        let line = format!(
            "{steps} steps, {rate} steps/s{recent_performance}{stage}, {minutes}:{seconds:02} left"
        );
        if is_piped {
            piped::send_progress(now, &line);
        } else if !bar.is_hidden() {
            bar.set_position((1000.0 * now.fraction) as u64);
            bar.set_message(line);
        } else if logged.is_none_or(|last| last.elapsed() >= LOG_INTERVAL) {
            logged = Some(Instant::now());
            note(line);
        }
    }
}
