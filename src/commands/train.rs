//! `bitgym train`

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bitgym::agents::{Error, Existing, Hooks, Progress, Run, Settings, Summary};
use bitgym::gym::OptionSpec;
use bitgym::replay::{About, Class};
use bitgym::{Status, Task};
use serde_json::json;

use super::recording::{Pace, Tape};
use super::{replay, run_name};
use crate::cli::Train;
use crate::output::{Exit, Output, count, merged, note, progress, rounded, shown};

/// Where stderr is no terminal, such as a log file, progress is a line this often.
const BETWEEN_LOG_LINES: Duration = Duration::from_secs(10);

pub(super) fn run(args: Train, out: &Output) -> Result<Exit> {
    // clap sees to it that there is a run to resume, or else a game and a folder.
    let folder = args.resume.clone().or(args.out.clone()).unwrap_or_default();
    let run = if args.resume.is_some() { resume(&args, &folder) } else { create(&args, &folder) }?;
    run.check_ready()?;

    let stop = super::on_signal()?;
    if let Some(path) = args.recording.record.as_ref().filter(|path| run.writes(path)) {
        bail!("{} is one of the run's own files; record under another name", shown(path));
    }
    if let Some(path) = &args.recording.record {
        ensure!(
            args.resume.is_none() || !path.metadata().is_ok_and(|file| file.len() > 0),
            "{} exists already; record this part of the run under another name",
            shown(path)
        );
    }
    let tape = args.recording.open(Pace::Live)?;
    let mut hooks = Hooks::new().stop_when(&stop).on_progress(progress_line());
    if let Some(Tape { writer, .. }) = &tape {
        let about =
            About::new(run.settings().algo.name()).class(Class::Network).run(run_name(&folder));
        let about = args.recording.label(about.training_from(run.steps()));
        hooks = hooks.recorder(writer.sampler(about, args.sample));
    }
    let (id, path) = (run.task().spec().id, shown(&folder));
    note(format_args!("Training on {} in {path}. Ctrl-C saves and stops.", run.task()));
    let (again, before) = (eval_flags(&args, run.task()), run.steps());
    let report = run.train(hooks)?;
    tape.map(Tape::finish).transpose()?;

    let (steps, rate) = (rounded(report.steps as f64), rounded(report.steps_per_second));
    let done = format!(
        "{steps} steps in {:.0} s ({rate} a second){}",
        report.seconds,
        lately(&report.recent)
    );
    let words = if report.stopped {
        format!("Stopped after {done}.\nSaved; go on with: bitgym train --resume {path}")
    } else if report.steps == before {
        format!("It had finished after {done}.\nGo on by raising --steps or --minutes.")
    } else {
        format!("Trained for {done}.\nScore it with: bitgym eval {id} --agent {path}{again}")
    };
    out.result(&merged(json!({"env": id, "out": folder.to_string_lossy()}), &report), words)?;
    Ok(Exit::Yes)
}

/// The flags with which `eval` plays what was trained on.
fn eval_flags(args: &Train, task: &Task) -> String {
    let is_own = |option: &&OptionSpec| match option.name {
        "num_levels" | "shard" => false,
        // Unless they are given, these follow from the levels.
        "max_steps" | "size" => args.options.sets(option.name),
        name => task.options().get(name) != option.default,
    };
    let own = task.spec().options.iter().filter(is_own);
    let own = own.filter_map(|option| {
        Some(format!(" -o {}={}", option.name, task.options().get(option.name)?))
    });
    own.chain(args.levels.places.iter().map(|place| format!(" --level {}", shown(place)))).collect()
}

fn create(args: &Train, folder: &Path) -> Result<Run> {
    let game = bitgym::registry().task(args.env.as_deref().unwrap_or_default())?;
    let game = args.levels.apply(game.options(args.options.pairs.iter().cloned()))?;
    let settings = Settings::assemble(args.config.as_deref(), &pairs(args))?;
    ensure!(
        settings.curriculum.is_empty() || !args.options.sets("difficulty"),
        "a curriculum sets the difficulty itself; leave out `-o difficulty`"
    );
    let existing = if args.recording.overwrite { Existing::Overwrite } else { Existing::Refuse };
    let mut run = match Run::create(folder, game, settings, existing) {
        Err(Error::RunExists(_)) => bail!(
            "{0} already holds a run; go on with it (--resume {0}), replace it (--overwrite) or \
             choose another folder",
            shown(folder)
        ),
        run => run?,
    };
    if let Some(from) = &args.from {
        run.start_from(&super::agent::network(from, run.task())?)?;
    }
    args.demos.iter().try_for_each(|file| demonstrate(&mut run, file))?;
    Ok(run)
}

/// Gives the run the file's episodes of its game, but for those that were not won and could be.
fn demonstrate(run: &mut Run, file: &Path) -> Result<()> {
    let (registry, spec) = (bitgym::registry(), run.task().spec().clone());
    let (mut all, mut taken) = (0, 0);
    for replay in replay::open(file)?.episodes() {
        let replay = replay.map_err(|error| replay::in_file(error.into(), file))?;
        if replay.setup.env == spec.id && (!spec.winnable || replay.ending.status == Status::Won) {
            let place = || format!("{}, episode {all}", shown(file));
            replay.verify(&registry).with_context(place)?;
            run.demonstrate(replay.start(&registry)?.as_ref(), &replay.actions)
                .with_context(place)?;
            taken += 1;
        }
        all += 1;
    }
    let kind = if spec.winnable { "won episode" } else { "episode" };
    ensure!(taken > 0, "{} has no {kind} of {}", shown(file), spec.id);
    note(format_args!("Imitating {} of {}, of {all} in all.", count(taken, kind), shown(file)));
    Ok(())
}

/// The settings that flags give.
fn pairs(args: &Train) -> Vec<(String, String)> {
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

fn resume(args: &Train, folder: &Path) -> Result<Run> {
    let registry = bitgym::registry();
    let run = Run::resume(folder, &registry)?;
    if let Some(name) = &args.env {
        let (wanted, found) = (registry.task(name)?.spec().id, run.task().spec().id);
        ensure!(wanted == found, "the run in {} plays {found}, not {wanted}", shown(folder));
    }
    if args.steps.is_some_and(|steps| steps <= run.steps()) {
        bail!(
            "--steps counts the whole run, and {} has had {} already",
            shown(folder),
            run.steps()
        );
    }
    let spent = run.elapsed()?.as_secs_f64() / 60.0;
    if args.minutes.is_some_and(|minutes| minutes <= spent) {
        bail!("--minutes counts the whole run, and {} has had {spent:.2} already", shown(folder));
    }
    let settings = run.settings().clone().with_pairs(&pairs(args))?;
    Ok(run.with_settings(settings)?)
}

fn lately(recent: &Option<Summary>) -> String {
    recent.as_ref().map_or(String::new(), |recent| match recent.win_rate {
        Some(rate) => format!(", win rate {:.1}%", 100.0 * rate),
        None => format!(", mean return {:.2}", recent.mean_return),
    })
}

fn progress_line() -> impl FnMut(&Progress) {
    let (bar, mut logged) = (progress("{bar:16} {msg}", 1000), None::<Instant>);
    move |now| {
        let (steps, rate) = (rounded(now.steps as f64), rounded(now.steps_per_second));
        let left = now.time_left.as_secs();
        let (lately, minutes, seconds) = (lately(&now.recent), left / 60, left % 60);
        let stage = now.difficulty.as_ref().map_or(String::new(), |name| format!(" on {name}"));
        let line =
            format!("{steps} steps, {rate} steps/s{lately}{stage}, {minutes}:{seconds:02} left");
        if !bar.is_hidden() {
            bar.set_position((1000.0 * now.fraction) as u64);
            bar.set_message(line);
        } else if logged.is_none_or(|last| last.elapsed() >= BETWEEN_LOG_LINES) {
            logged = Some(Instant::now());
            note(line);
        }
    }
}
