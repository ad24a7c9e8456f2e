//! `bitgym replay export`

mod labeller;
mod targets;

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use bitgym::Env;
use bitgym::gym::AtomicFile;
use bitgym::replay::{EpisodeTable, Error, Shards, Writer};
use serde_json::json;

use self::labeller::SolverLabeller;
use self::targets::ExportPaths;
use super::inputs::{in_file, output_path, sibling_path, write_error};
use super::recordings::Recordings;
use crate::cli::ExportArgs;
use crate::commands::setup::cores;
use crate::files::{self, check_free, check_not_input};
use crate::output::{Exit, Output, count, episodes_and_steps, note, printable_path, progress};

/// The extra columns in an export of several files, which say where each episode came from.
const SOURCE_COLUMNS: [&str; 2] = ["file", "file_episode"];

pub(super) fn run(args: &ExportArgs, out: &Output) -> Result<Exit> {
    let (recordings, registry) = (Recordings::open(&args.files)?, bitgym::registry());
    let path = output_path(&args.files, &args.out, |file| sibling_path(file, "-export/"))?;
    let targets = ExportPaths::new(&path)?;
    check_flags(args, &targets)?;
    let old = targets.existing();
    for old in &old {
        check_not_input(old, &args.files)?;
        check_free(old, args.overwrite)?;
    }
    let selection = args.choice.selection(&args.files, args.choice.episode.map(|_| 1))?;
    let mut episodes = recordings.select(&selection)?.peekable();
    if episodes.peek().is_none() {
        return Err(recordings.no_match(&selection));
    }

    let (pending, failed, name) =
        (RefCell::new(Vec::new()), write_error(&path), printable_path(&path));
    let create = |path: &Path| {
        check_free(path, args.overwrite)?;
        let (atomic, file) = files::create(path)?;
        pending.borrow_mut().push((path.to_owned(), atomic));
        anyhow::Ok(file)
    };
    let columns = if recordings.are_several() { &SOURCE_COLUMNS[..] } else { &[] };
    let mut tables = Vec::new();
    if let Some(path) = &targets.csv {
        tables.push(EpisodeTable::csv(create(path)?, columns).map_err(&failed)?);
    }
    if let Some(path) = &targets.json_lines {
        tables.push(EpisodeTable::json_lines(create(path)?));
    }
    let writer = targets.replays.as_deref().map(create).transpose()?;
    let writer = writer.map(Writer::new).transpose().map_err(&failed)?;
    let threads = args.threads.map_or_else(cores, usize::from);
    let mut labeller =
        args.labels.then(|| SolverLabeller::new(args.states, threads)).transpose()?;
    let mut shards = targets.arrays.as_ref().map(|_| {
        let shard =
            |number| create(&targets.shard(number)).map_err(|e| io::Error::other(format!("{e:#}")));
        let size = args.shard_size.map(|bytes| bytes as usize);
        let label = labeller.as_mut().map(|labeller| |envs: &[Box<dyn Env>]| labeller.label(envs));
        size.into_iter().fold(Shards::new(shard), Shards::max_bytes).labeller(label)
    });

    let (bar, mut steps) = (progress("{human_pos} episodes", 0), 0);
    let mut copied = Ok(());
    for mut episode in episodes {
        let (file, number) = (recordings.path(episode.file), episode.replay.number);
        if recordings.are_several() {
            // Arrays and tables are joined on the episode number, so episodes are renumbered across
            // files. Each is verified first, so that an error gives its number in its own file.
            copied = shards.iter().try_for_each(|_| recordings.verify(&episode, &registry));
            if copied.is_err() {
                break;
            }
            episode.replay.number = bar.position();
        }
        let replay = &mut episode.replay;
        if let Some(obs) = &args.obs {
            Arc::make_mut(&mut replay.setup).options.insert("obs".into(), obs.clone());
        }
        let source = [json!(file.to_string_lossy()), json!(number)];
        let source = Vec::from_iter(columns.iter().copied().zip(source));
        let added = (shards.iter_mut().try_for_each(|shards| shards.add(replay, &registry)))
            .and_then(|()| tables.iter_mut().try_for_each(|table| table.add(replay, &source)))
            .and_then(|()| writer.iter().try_for_each(|writer| writer.copy(replay)));
        match added {
            Ok(()) => steps += replay.actions.len() as u64,
            Err(error @ (Error::Write(_) | Error::Export(_))) => return Err(failed(error)),
            Err(error) => {
                copied = Err(in_file(error.into(), file));
                break;
            }
        }
        bar.inc(1);
    }
    // The episodes before a truncation or a bad episode are exported, unless that would replace an
    // earlier export.
    let copied = match copied.and_then(|()| recordings.check_whole()) {
        Err(error) if !old.is_empty() => bail!("{error:#}\nThe export at {name} is unchanged."),
        copied => copied,
    };
    let shards = shards.map(Shards::finish).transpose().map_err(&failed)?.unwrap_or(0);
    let episodes = bar.position();
    drop(bar);
    tables.into_iter().try_for_each(EpisodeTable::finish).map_err(&failed)?;
    writer.map(Writer::finish).transpose().map_err(&failed)?;
    let (new, pending): (Vec<_>, Vec<_>) = pending.take().into_iter().unzip();
    let stale = Vec::from_iter(old.into_iter().filter(|old| !new.contains(old)));
    AtomicFile::commit_all(pending, &stale)?;

    let names =
        Vec::from_iter((0..shards).map(|i| targets.shard(i).to_string_lossy().into_owned()));
    let mut line = json!({"path": path.to_string_lossy(), "episodes": episodes, "steps": steps, "shards": names, "whole": copied.is_ok()});
    if let Some(SolverLabeller { unknown, .. }) = labeller {
        line["unknown_labels"] = unknown.into();
        if unknown > 0 {
            let unknown = count(unknown, "step");
            note(format_args!("The solver has no label for {unknown}; more --states may help."));
        }
    }
    let shards = match shards {
        0 | 1 => String::new(),
        many => format!(", in {many} shards up to {}", printable_path(&targets.shard(many - 1))),
    };
    out.result(&line, format_args!("{name}: {}{shards}", episodes_and_steps(episodes, steps)))?;
    copied.map(|()| Exit::Yes)
}

/// Rejects a flag that would have no effect on this kind of export.
fn check_flags(args: &ExportArgs, targets: &ExportPaths) -> Result<()> {
    for (flag, needs_arrays) in [
        ("--labels", args.labels),
        ("--shard-size", args.shard_size.is_some()),
        ("--obs", args.obs.is_some() && targets.replays.is_none()),
    ] {
        ensure!(
            !needs_arrays || targets.arrays.is_some(),
            "{flag} is for arrays; give --out a .npz or a folder"
        );
    }
    Ok(())
}
