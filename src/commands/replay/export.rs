//! `bitgym replay export`

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use bitgym::replay::{Error, Reader, Shards, Table, Writer};
use serde_json::json;

use super::{amount, writing};
use crate::cli::Export;
use crate::files::{Draft, check_free, check_not_input, ending};
use crate::output::{Exit, Output, progress, shown};

/// The files that an export writes.
#[derive(Default)]
struct Targets {
    /// The first shard. The others have their number added to `stem`.
    arrays: Option<PathBuf>,
    stem: PathBuf,
    csv: Option<PathBuf>,
    json_lines: Option<PathBuf>,
    replays: Option<PathBuf>,
}

impl Targets {
    fn new(out: &Path) -> Result<Self> {
        let (file, mut targets) = (Some(out.to_owned()), Self::default());
        let is_folder = out.is_dir() || out.as_os_str().to_string_lossy().ends_with('/');
        match if is_folder { String::new() } else { ending(out) }.as_str() {
            "npz" => (targets.arrays, targets.stem) = (file, out.with_extension("")),
            "csv" => targets.csv = file,
            "jsonl" | "ndjson" => targets.json_lines = file,
            "bgr" => targets.replays = file,
            "" => {
                targets.stem = out.join("shard");
                targets.arrays = Some(targets.numbered(0));
                targets.csv = Some(out.join("episodes.csv"));
                targets.json_lines = Some(out.join("episodes.jsonl"));
            }
            _ => bail!(
                "cannot tell the format of {}: end its name with .npz, .csv, .jsonl or .bgr, or with / for a folder",
                shown(out)
            ),
        }
        Ok(targets)
    }

    fn numbered(&self, number: usize) -> PathBuf {
        let mut name = self.stem.clone().into_os_string();
        name.push(format!("-{number:05}.npz"));
        name.into()
    }

    fn shard(&self, number: usize) -> PathBuf {
        self.arrays.clone().filter(|_| number == 0).unwrap_or_else(|| self.numbered(number))
    }

    /// Those of an earlier export. Its later shards would pass for part of the new one.
    fn existing(&self) -> Vec<PathBuf> {
        let later = (1..)
            .map(|number| self.shard(number))
            .take_while(|p| self.arrays.is_some() && p.exists());
        let own = [&self.arrays, &self.csv, &self.json_lines, &self.replays]
            .into_iter()
            .flatten()
            .cloned();
        own.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0)).chain(later).collect()
    }
}

pub(super) fn run(args: &Export, out: &Output) -> Result<Exit> {
    let (mut reader, registry) = (Reader::open(&args.file)?, bitgym::registry());
    let path = args.out.clone().unwrap_or_else(|| beside(&args.file));
    let (targets, selection) =
        (Targets::new(&path)?, args.choice.selection(args.choice.episode.map(|_| 1)));
    let mut replays = reader.select(&selection);
    let Some(first) = replays.next().transpose()? else {
        bail!("{}: no episode matches", shown(&args.file))
    };
    let old = targets.existing();
    for old in &old {
        check_not_input(old, [&args.file])?;
        check_free(old, args.overwrite)?;
    }
    let (drafts, failed) = (RefCell::new(Vec::new()), writing(&path));
    let create = |path: &Path| {
        let (draft, file) = Draft::new(path)?;
        drafts.borrow_mut().push((path.to_owned(), draft));
        anyhow::Ok(file)
    };
    let open = |path: &Option<PathBuf>| path.as_deref().map(create).transpose();
    let tables = [
        open(&targets.csv)?.map(Table::csv).transpose().map_err(&failed)?,
        open(&targets.json_lines)?.map(Table::json_lines),
    ];
    let (mut tables, writer) = (
        Vec::from_iter(tables.into_iter().flatten()),
        open(&targets.replays)?.map(Writer::new).transpose().map_err(&failed)?,
    );
    let shard =
        |number| create(&targets.shard(number)).map_err(|e| io::Error::other(format!("{e:#}")));
    let mut shards =
        targets.arrays.as_ref().map(|_| Shards::new(shard).most_bytes(args.shard_size as usize));

    let (bar, mut steps) = (progress("{human_pos} episodes", 0), 0);
    let copied = [Ok(first)].into_iter().chain(replays).try_for_each(|replay| {
        let mut replay = replay?;
        if let Some(obs) = &args.obs {
            Arc::make_mut(&mut replay.setup).options.insert("obs".into(), obs.clone());
        }
        shards.as_mut().map_or(Ok(()), |shards| shards.add(&replay, &registry))?;
        tables.iter_mut().try_for_each(|table| table.add(&replay))?;
        steps += replay.actions.len() as u64;
        bar.inc(1);
        writer.as_ref().map_or(Ok(()), |writer| writer.copy(&replay))
    });
    // What came before a cut or a bad episode is written out all the same.
    let copied = match copied {
        Err(error @ (Error::Write(_) | Error::Export(_))) => return Err(failed(error)),
        copied => copied,
    };
    let (episodes, shards) =
        (bar.position(), shards.map(Shards::finish).transpose().map_err(&failed)?);
    drop(bar);
    tables.into_iter().try_for_each(Table::finish).map_err(&failed)?;
    writer.map(Writer::finish).transpose().map_err(&failed)?;
    let (new, drafts): (Vec<_>, Vec<_>) = drafts.take().into_iter().unzip();
    Draft::keep_all(drafts, &Vec::from_iter(old.into_iter().filter(|old| !new.contains(old))))?;

    let files = Vec::from_iter(
        (0..shards.unwrap_or(0)).map(|i| targets.shard(i).to_string_lossy().into_owned()),
    );
    let line = json!({"path": path.to_string_lossy(), "episodes": episodes, "steps": steps, "shards": files, "whole": copied.is_ok()});
    let shards = match files.len() {
        0 | 1 => String::new(),
        many => format!(", in {many} shards up to {}", shown(&targets.shard(many - 1))),
    };
    out.result(&line, format_args!("{}: {}{shards}", shown(&path), amount(episodes, steps)))?;
    Ok(copied.map(|()| Exit::Yes)?)
}

fn beside(file: &Path) -> PathBuf {
    let mut name = file.with_extension("").into_os_string();
    name.push("-export/");
    name.into()
}
