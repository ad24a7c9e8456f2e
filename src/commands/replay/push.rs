//! `bitgym replay push`

use std::io::Write;

use anyhow::Result;
use bitgym::replay::{Client, Error, Reader};
use serde_json::json;

use crate::cli::Push;
use crate::commands::courier::in_words;
use crate::output::{Exit, Output, merged, note, shown};

pub(super) fn run(args: &Push, out: &Output) -> Result<Exit> {
    let mut client = Client::new(&args.to, args.token.read()?)?;
    let end = match args.episode {
        None => client.push(&args.file),
        Some(number) => {
            let mut part = tempfile::NamedTempFile::new()?;
            part.write_all(&Reader::open(&args.file)?.episode(number)?.to_bytes()?)?;
            client.push(part.path())
        }
    };
    if end.is_ok() || client.pushed().episodes > 0 {
        let line = merged(json!({"url": client.url(), "whole": end.is_ok()}), client.pushed());
        out.result(&line, format_args!("{}: {}", shown(&args.file), in_words(&client)))?;
    }
    match end {
        // The service has played the episodes, and found against them.
        Err(error @ Error::Refused { status: 422, .. }) => {
            note(format_args!("error: {error}"));
            Ok(Exit::No)
        }
        end => Ok(end.map(|()| Exit::Yes)?),
    }
}
