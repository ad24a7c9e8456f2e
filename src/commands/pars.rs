//! `bitgym pars`

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bitgym::gym::Spec;
use bitgym::{Budget, Level, Start, Task, Verdict};
use rayon::prelude::*;
use serde_json::json;

use super::setup::cores;
use crate::cli::ParsArgs;
use crate::output::{Exit, Output, count, counter, note, printable_path};
use crate::signals;

/// The levels that are solved between two looks at the clock, and how often the cache is written.
const CHUNK: usize = 1000;
const SAVE_INTERVAL: Duration = Duration::from_secs(60);

pub(super) fn run(args: ParsArgs, out: &Output) -> Result<Exit> {
    let game = args.levels.apply(args.env.game()?)?;
    ensure!(game.spec().par_kind.is_some(), "{} has no levels with a par", game.spec().id);
    ensure!(args.levels.is_given(), "name the levels, with --level or --dataset");
    let (task, mut cache) = (game.clone().build()?, game.par_cache()?);
    let threads = args.threads.map_or_else(cores, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let stop = &*Box::leak(Box::new(signals::on_signal()?));
    let budget =
        Budget::default().time(args.seconds).memory(args.memory / threads as u64).cancel_on(stop);
    let endless = task.to_builder().option("max_steps", Spec::MAX_STEPS).build()?;

    let (bar, mut saved_at) = (counter("levels", task.num_levels() as u64), Instant::now());
    let (mut new, mut pars, mut unknown, mut solved) = (Vec::new(), Vec::new(), 0, 0);
    for first in (0..task.num_levels()).step_by(CHUNK) {
        let find = |index| -> Result<_> {
            let level = task.level(index)?;
            let found = match cache.get(&level) {
                Some(par) => Some((level.with_par(par), false)),
                None => solve(&endless, index, level, &budget)?.map(|level| (level, true)),
            };
            bar.inc(1);
            Ok(found)
        };
        let indices = (first..task.num_levels().min(first + CHUNK)).into_par_iter();
        for found in pool.install(|| indices.map(find).collect::<Result<Vec<_>>>())? {
            unknown += u64::from(found.is_none());
            let Some((level, is_new)) = found else { continue };
            if level.par().is_none_or(|par| par > task.max_steps()) && !out.json {
                let par = level.par().map_or("cannot be won".into(), |par| {
                    format!("has par {par}, above the time limit")
                });
                bar.suspend(|| {
                    note(format_args!("{} {par}", bitgym::gym::text::printable(level.name())))
                });
            }
            pars.push(level.par());
            solved += u64::from(is_new);
            new.extend(is_new.then_some(level));
        }
        let is_stopped = stop.load(std::sync::atomic::Ordering::Relaxed);
        if is_stopped || first + CHUNK >= task.num_levels() || saved_at.elapsed() > SAVE_INTERVAL {
            let place = cache.path().map(printable_path).unwrap_or_default();
            cache
                .store(&std::mem::take(&mut new))
                .with_context(|| format!("cannot write {place}"))?;
            saved_at = Instant::now();
        }
        if is_stopped {
            return Ok(Exit::Stopped);
        }
    }
    bar.finish_and_clear();

    let known = Vec::from_iter(pars.iter().flatten().copied());
    let unsolvable = pars.len() - known.len();
    let over_limit = known.iter().filter(|&&par| par > task.max_steps()).count();
    let mean = (!known.is_empty())
        .then(|| known.iter().map(|&par| f64::from(par)).sum::<f64>() / known.len() as f64);
    let words = format!(
        "{}{} with a par{}, of which {over_limit} above the time limit of {}; {unsolvable} with no win, {unknown} with no known par; {solved} newly solved",
        task.dataset().map_or(String::new(), |_| format!("split={}: ", task.split())),
        count(known.len() as u64, "level"),
        mean.map_or(String::new(), |mean| format!(" (mean {mean:.1})")),
        task.max_steps(),
    );
    let line = json!({"levels": task.num_levels(), "with_par": known.len(), "mean_par": mean,
        "over_limit": over_limit, "unsolvable": unsolvable, "unknown": unknown, "solved_now": solved});
    out.result(&line, words)?;
    Ok(if unknown > 0 {
        Exit::Unknown
    } else if unsolvable > 0 {
        Exit::No
    } else {
        Exit::Yes
    })
}

/// The level with its par, or with none if it cannot be won. `None` means that its par is not known.
fn solve(task: &Task, index: usize, level: Level, budget: &Budget) -> Result<Option<Level>> {
    let mut env = task.env(0);
    env.reset(Start::seed(0).on_level(index))?;
    let solution = env.solve(budget, 0);
    let is_settled = solution.par().is_some() || solution.verdict == Verdict::Unsolvable;
    Ok(is_settled.then(|| level.with_par(solution.par())))
}
