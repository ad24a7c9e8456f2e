//! `bitgym replay verify`

use anyhow::Result;
use bitgym::replay::Reader;
use serde_json::json;

use super::inputs::{check_distinct, check_episode};
use super::results::FileResults;
use crate::cli::VerifyArgs;
use crate::commands::setup::cores;
use crate::output::{Exit, Output, count, episodes_and_steps};

pub(super) fn run(args: &VerifyArgs, out: &Output) -> Result<Exit> {
    check_distinct(&args.files)?;
    check_episode(&args.files, args.episode)?;
    let (registry, threads) = (bitgym::registry(), args.threads.map_or_else(cores, usize::from));
    let (mut results, mut failed) = (FileResults::new(&args.files, out), args.files.len() as u64);
    for file in &args.files {
        let verdict = Reader::open(file).and_then(|mut reader| match args.episode {
            Some(number) => {
                let replay = reader.episode(number)?;
                replay.verify(&registry).map(|()| (1, replay.actions.len() as u64))
            }
            None => {
                reader.verify_on(threads, &registry).map(|totals| (totals.episodes, totals.steps))
            }
        });
        match verdict {
            Ok((episodes, steps)) => {
                let line = json!({"ok": true, "episodes": episodes, "steps": steps});
                let words = format!("verified {}", episodes_and_steps(episodes, steps));
                results.add(file, line, words)?;
                failed -= 1;
            }
            Err(error) if error.is_failed_verification() => {
                let reason = error.to_string();
                let line = json!({"ok": false, "episodes": null, "steps": null, "reason": reason});
                results.add(file, line, format_args!("verification failed: {reason}"))?;
                results.raise_exit(Exit::No);
            }
            Err(error) => results.fail(file, error, Exit::BadInput),
        }
    }
    let (episodes, steps) = (results.sum("episodes"), results.sum("steps"));
    let total = json!({"ok": failed == 0, "episodes": episodes, "steps": steps});
    let failed = if failed > 0 { format!("; {} failed", count(failed, "file")) } else { "".into() };
    results.finish(total, format_args!("verified {}{failed}", episodes_and_steps(episodes, steps)))
}
