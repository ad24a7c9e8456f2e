//! `bitgym replay verify`

use anyhow::Result;
use bitgym::replay::Reader;
use serde_json::json;

use super::amount;
use crate::cli::Verify;
use crate::commands::cores;
use crate::output::{Exit, Output, shown};

pub(super) fn run(args: &Verify, out: &Output) -> Result<Exit> {
    let (registry, threads) = (bitgym::registry(), args.threads.map_or_else(cores, usize::from));
    let verdict = Reader::open(&args.file).and_then(|mut reader| match args.episode {
        Some(number) => {
            let replay = reader.episode(number)?;
            replay.verify(&registry).map(|()| (1, replay.actions.len() as u64))
        }
        None => reader.verify_on(threads, &registry).map(|tally| (tally.episodes, tally.steps)),
    });
    let file = shown(&args.file);
    match verdict {
        Ok((episodes, steps)) => {
            let line = json!({"ok": true, "episodes": episodes, "steps": steps});
            out.result(&line, format_args!("{file}: verified {}", amount(episodes, steps)))?;
            Ok(Exit::Yes)
        }
        Err(error) if error.is_failed_verification() => {
            let line =
                json!({"ok": false, "episodes": null, "steps": null, "reason": error.to_string()});
            out.result(&line, format_args!("{file}: verification failed: {error}"))?;
            Ok(Exit::No)
        }
        Err(error) => Err(error.into()),
    }
}
