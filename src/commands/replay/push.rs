//! `bitgym replay push`

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bitgym::replay::{Client, Error};
use serde_json::json;
use tempfile::NamedTempFile;

use super::inputs::{check_distinct, check_episode, in_file, open};
use super::results::FileResults;
use crate::cli::PushArgs;
use crate::commands::background_push::{PushThread, describe_push, warn_unranked};
use crate::output::{Exit, Output, episodes_and_steps, merged, note, printable_path};
use crate::signals;

pub(super) fn run(args: &PushArgs, out: &Output) -> Result<Exit> {
    check_distinct(&args.files)?;
    check_episode(&args.files, args.episode)?;
    let (client, mut results) = (args.token.client(&args.to)?, FileResults::new(&args.files, out));
    let mut unranked = Vec::new();
    signals::on_signal()?;
    for file in &args.files {
        let part = args.episode.map(|number| one_episode(file, number)).transpose()?;
        let source = part.as_ref().map_or(file.as_path(), NamedTempFile::path);
        let Some((client, end)) = push(&client, source)? else {
            let again = "The same command sends the rest, and what comes twice is stored once.";
            note(format_args!("Stopped before {} was pushed whole. {again}", printable_path(file)));
            return Ok(Exit::Stopped);
        };
        if end.is_ok() || client.pushed().episodes > 0 {
            let line = json!({"url": client.url(), "whole": end.is_ok()});
            let mut line = merged(line, client.pushed());
            line["unranked"] = json!(client.unranked());
            results.add(file, line, describe_push(&client))?;
            warn_unranked(&client);
            unranked.extend_from_slice(client.unranked());
        }
        match end {
            Ok(()) => {}
            // The episodes failed the service's verification.
            Err(error @ Error::Refused { status: 422, .. }) => results.fail(file, error, Exit::No),
            // The remaining files would fail in the same way.
            Err(
                error @ (Error::Unreachable(_)
                | Error::Undelivered { .. }
                | Error::Refused { status: 401 | 403, .. }),
            ) => {
                results.fail(file, error, Exit::BadInput);
                break;
            }
            Err(error) => results.fail(file, error, Exit::BadInput),
        }
    }
    let mut total = json!({"url": client.url(), "whole": results.all_succeeded()});
    for field in ["episodes", "steps", "stored", "ranked"] {
        total[field] = results.sum(field).into();
    }
    total["unranked"] = json!(unranked);
    let pushed = episodes_and_steps(results.sum("episodes"), results.sum("steps"));
    results.finish(total, format_args!("pushed {pushed} to {}", client.url()))
}

/// `None` if a signal has stopped it.
fn push(client: &Client, file: &Path) -> Result<Option<(Client, Result<(), Error>)>> {
    if signals::is_stopped() {
        return Ok(None);
    }
    let file = file.to_owned();
    PushThread::start(client.clone(), |client| client.push(file))?.wait()
}

fn one_episode(file: &Path, number: u64) -> Result<NamedTempFile> {
    let bytes = open(file)?.episode(number).and_then(|replay| replay.to_bytes());
    let mut part = NamedTempFile::new()?;
    part.write_all(&bytes.map_err(|error| in_file(error.into(), file))?)?;
    Ok(part)
}
