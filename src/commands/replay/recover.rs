//! `bitgym replay recover`

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use anyhow::Result;
use bitgym::replay::{Error, Reader, Recovery, recover_all};
use serde_json::{Value, json};

use super::inputs::{check_distinct, in_file, output_path, sibling_path, write_error};
use crate::cli::RecoverArgs;
use crate::files::{self, check_for_recording, check_not_input};
use crate::output::{Exit, Output, count, episodes_and_steps, merged, printable_path};

pub(super) fn run(args: &RecoverArgs, out: &Output) -> Result<Exit> {
    check_distinct(&args.files)?;
    let path = output_path(&args.files, &args.out, |file| sibling_path(file, "-recovered.bgr"))?;
    check_not_input(&path, &args.files)?;
    // A dry run comes first, so that the file at --out is not replaced when nothing can be
    // recovered.
    let dry =
        |file: &Path| recover_all([open(file)], io::sink()).map_err(|e| in_file(e.into(), file));
    let mut each = args.files.iter().map(|file| dry(file)).collect::<Result<Vec<_>>>()?.concat();
    let has_episodes = each.iter().any(|recovery| recovery.saved.episodes > 0);
    if has_episodes {
        check_for_recording(&path, args.overwrite)?;
        let (atomic, file) = files::create(&path)?;
        each = recover_all(args.files.iter().map(|file| open(file)), BufWriter::new(file))
            .map_err(write_error(&path))?;
        atomic.commit()?;
    }

    let total = sum(&each);
    let mut line = line(&total);
    if args.files.len() > 1 {
        let mut files = Vec::new();
        for (file, recovery) in args.files.iter().zip(&each) {
            out.heading(format_args!("{}: {}", printable_path(file), format_recovery(recovery)))?;
            files.push(merged(json!({"file": file.to_string_lossy()}), self::line(recovery)));
        }
        line["files"] = files.into();
    }
    if !has_episodes {
        let words = match &args.files[..] {
            [only] => format!("{}: no segment of it is whole", printable_path(only)),
            _ => "No segment of any file is whole.".into(),
        };
        out.result(&line, words)?;
        return Ok(Exit::No);
    }
    let line = merged(json!({"path": path.to_string_lossy()}), line);
    out.result(&line, format_args!("{}: {}", printable_path(&path), format_recovery(&total)))?;
    Ok(Exit::Yes)
}

/// Opens a file even if its preamble is damaged. `Reader::open` only supplies the usual error for a
/// file that cannot be opened at all.
fn open(path: &Path) -> Result<File, Error> {
    match Reader::open(path) {
        Err(error @ Error::Open { .. }) => Err(error),
        _ => File::open(path).map_err(Error::Read),
    }
}

fn sum(each: &[Recovery]) -> Recovery {
    let mut total = Recovery::default();
    for recovery in each {
        total.saved += recovery.saved;
        total.missing = total.missing.saturating_add(recovery.missing);
        total.skipped_bytes += recovery.skipped_bytes;
    }
    total.closed = each.iter().all(|recovery| recovery.closed);
    total
}

fn line(recovery: &Recovery) -> Value {
    merged(json!({"episodes": recovery.saved.episodes, "steps": recovery.saved.steps}), recovery)
}

fn format_recovery(recovery: &Recovery) -> String {
    let losses = [
        (recovery.missing > 0, format!("; {} missing", count(recovery.missing, "episode"))),
        (
            recovery.skipped_bytes > 0,
            format!("; {} skipped", count(recovery.skipped_bytes, "byte")),
        ),
        (!recovery.closed, "; a recording had no end, so more may have followed".into()),
    ];
    let losses =
        String::from_iter(losses.into_iter().filter_map(|(is, words)| is.then_some(words)));
    format!("saved {}{losses}", episodes_and_steps(recovery.saved.episodes, recovery.saved.steps))
}
