//! `bitgym solve` and `bitgym check`, which run the same search and report it differently.

use std::path::Path;

use anyhow::Result;
use bitgym::{Budget, Env, Solution, TaskBuilder, Verdict};
use serde_json::{Value, json};

use crate::cli::{Search, Solve};
use crate::output::{Exit, Output, count, merged, shown};

pub(super) fn solve(args: Solve, out: &Output) -> Result<Exit> {
    search_each(&args.search, out, json!({"result": null, "actions": []}), |env, solution| {
        let spec = env.task().spec();
        let names: Vec<_> =
            solution.actions.iter().map(|&action| spec.action_name(action)).collect();
        let mut words = verdict(solution);
        if spec.action_names.is_empty() && solution.verdict == Verdict::Solved {
            words += &explained(env, solution)?;
        } else if args.boards && solution.verdict == Verdict::Solved {
            words += &boards(env, solution, &names)?;
        } else if !names.is_empty() {
            words = format!("{words}: {}", names.join(" "));
        }
        Ok((json!({"actions": solution.actions}), words))
    })
}

pub(super) fn check(args: Search, out: &Output) -> Result<Exit> {
    search_each(&args, out, json!({"ok": false}), |env, solution| {
        let (ok, size) = (solution.verdict == Verdict::Solved, env.task().level(0)?.size());
        let words = format!("{}{size}, {}", if ok { "ok: " } else { "" }, verdict(solution));
        Ok((json!({"ok": ok, "width": size.width, "height": size.height}), words))
    })
}

/// Searches each level, and has `report` add its own fields and words. A file that cannot be read
/// gets the fields of `unread`, and does not stop the others.
fn search_each(
    args: &Search,
    out: &Output,
    unread: Value,
    report: impl Fn(Box<dyn Env>, &Solution) -> Result<(Value, String)>,
) -> Result<Exit> {
    let game = args.env.game()?;
    // A fault in the options is no fault of any file.
    game.check_options()?;
    let (budget, mut exit) = (Budget::default().time(args.seconds).memory(args.memory), Exit::Yes);
    for place in &args.places {
        // If a folder cannot be listed, reading it as a level fails for the same reason.
        for file in game.level_files(place).unwrap_or_else(|_| vec![place.clone()]) {
            let name = json!({"file": file.to_string_lossy()});
            let env = match open(&game, &file) {
                Ok(env) => env,
                Err(error) => {
                    let line = merged(merged(name, &unread), json!({"error": error.to_string()}));
                    exit = out.failure(&line, error)?;
                    continue;
                }
            };
            let (solution, par_kind) = (env.solve(&budget, 0), game.spec().par_kind);
            let found = json!({
                "result": solution.verdict,
                "par": solution.par().filter(|_| par_kind.is_some()),
                "par_kind": par_kind,
                "states": solution.states,
                "reason": solution.reason,
            });
            let (own, words) = report(env, &solution)?;
            let line = [own, found, json!(solution.details)].into_iter().fold(name, merged);
            out.result(&line, format_args!("{}: {words}", shown(&file)))?;
            exit = exit.max(match solution.verdict {
                Verdict::Solved => Exit::Yes,
                Verdict::Unsolvable => Exit::No,
                Verdict::Unknown => Exit::Unknown,
            });
        }
    }
    Ok(exit)
}

fn open(game: &TaskBuilder, file: &Path) -> bitgym::Result<Box<dyn Env>> {
    let game = game.clone().option("max_steps", bitgym::gym::Spec::MAX_STEPS);
    Ok(game.levels_from(file)?.build()?.env(0))
}

fn verdict(solution: &Solution) -> String {
    let details =
        solution.details.iter().map(|(name, value)| format!("{} {value}", name.replace('_', " ")));
    let details: Vec<_> = details.chain([count(solution.states, "state")]).collect();
    let (reason, details) = (solution.reason.as_deref().unwrap_or_default(), details.join(", "));
    match solution.verdict {
        Verdict::Solved => {
            format!("solved in {} ({details})", count(solution.actions.len() as u64, "move"))
        }
        Verdict::Unsolvable => format!("unsolvable: {reason} ({details})"),
        Verdict::Unknown => format!("unknown: {reason} ({details}); --seconds and --memory set it"),
    }
}

fn boards(mut env: Box<dyn Env>, solution: &Solution, names: &[String]) -> Result<String> {
    let mut text = format!("\n\n{}", env.scene().to_text());
    for (i, (&action, name)) in solution.actions.iter().zip(names).enumerate() {
        env.step(action)?;
        text += &format!("\n{}. {name}\n{}", i + 1, env.scene().to_text());
    }
    Ok(text)
}

/// For a game whose actions have no names: the start as it was read, and each move.
fn explained(mut env: Box<dyn Env>, solution: &Solution) -> Result<String> {
    let mut text = format!("\n\n{}\n", env.scene().to_text().trim_end());
    for (i, &action) in solution.actions.iter().enumerate() {
        let words = env.explain(action).unwrap_or_else(|| format!("action {action}\n"));
        text += &format!("\n{}. {words}", i + 1);
        env.step(action)?;
    }
    Ok(text)
}
