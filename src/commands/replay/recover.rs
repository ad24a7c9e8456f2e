//! `bitgym replay recover`

use std::fs::File;
use std::io::{self, BufWriter};

use anyhow::{Result, bail};
use bitgym::replay::{Error, Reader, Recovery, recover};
use serde_json::{Value, json};

use super::{amount, writing};
use crate::cli::Recover;
use crate::files::{Draft, check_for_recording, check_not_input};
use crate::output::{Exit, Output, count, merged, shown};

pub(super) fn run(args: &Recover, out: &Output) -> Result<Exit> {
    let path = args.out.clone().unwrap_or_else(|| {
        let mut name = args.file.with_extension("").into_os_string();
        name.push("-recovered.bgr");
        name.into()
    });
    check_not_input(&path, [&args.file])?;
    if let Err(error @ Error::Open { .. }) = Reader::open(&args.file) {
        bail!(error);
    }
    // A dry run first, so that a file that is no replay does not cost what is at --out.
    let dry = recover(File::open(&args.file)?, io::sink())?;
    if dry.saved.episodes == 0 {
        out.result(&line(&dry), format_args!("{}: no segment of it is whole", shown(&args.file)))?;
        return Ok(Exit::No);
    }
    check_for_recording(&path, args.overwrite)?;
    let (draft, file) = Draft::new(&path)?;
    let recovery =
        recover(File::open(&args.file)?, BufWriter::new(file)).map_err(writing(&path))?;
    draft.keep()?;

    let losses = [
        (recovery.missing > 0, format!("; {} missing", count(recovery.missing, "episode"))),
        (
            recovery.skipped_bytes > 0,
            format!("; {} skipped", count(recovery.skipped_bytes, "byte")),
        ),
        (!recovery.closed, "; the file had no end, so more may have followed".into()),
    ];
    let losses =
        String::from_iter(losses.into_iter().filter_map(|(is, words)| is.then_some(words)));
    let words = format!(
        "{}: saved {}{losses}",
        shown(&path),
        amount(recovery.saved.episodes, recovery.saved.steps)
    );
    out.result(&merged(json!({"path": path.to_string_lossy()}), line(&recovery)), words)?;
    Ok(Exit::Yes)
}

fn line(recovery: &Recovery) -> Value {
    merged(json!({"episodes": recovery.saved.episodes, "steps": recovery.saved.steps}), recovery)
}
