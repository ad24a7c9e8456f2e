//! `bitgym replay render`

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bitgym::Budget;
use bitgym::replay::{Error, Reader, Renderer, Replay};
use serde_json::json;

use super::amount;
use crate::cli::Render;
use crate::files::{self, check_not_input, ending};
use crate::output::{Exit, Output, note, shown};

/// How many episodes a grid has, unless --count says.
const GRID: u64 = 16;
/// What the solver may spend on a plan, and how far it plays on after the episode beside it.
const SOLVER_STATES: u64 = 20_000_000;
const SOLVER_LEAD: usize = 3000;

pub(super) fn run(args: &Render, out: &Output) -> Result<Exit> {
    let path = args.out.clone().unwrap_or_else(|| {
        args.file.with_extension(if args.sheet.is_some() || args.step.is_some() {
            "png"
        } else {
            "gif"
        })
    });
    let format = ending(&path);
    ensure!(
        ["gif", "apng", "png", "html", "htm"].contains(&format.as_str()),
        "cannot tell the format of {}: end its name with .gif, .apng, .png or .html",
        shown(&path)
    );
    let is_still = args.step.is_some() || args.sheet.is_some();
    ensure!(format == "png" || !is_still, "--step and --sheet pick the frames of a .png");
    check_not_input(&path, [&args.file])?;

    let (registry, mut replays) = (bitgym::registry(), choose(args)?);
    let (episodes, steps) =
        (replays.len() as u64, replays.iter().map(|r| r.actions.len() as u64).sum());
    if args.solver {
        let budget = Budget::default().states(SOLVER_STATES);
        let pair = |replay: Replay| {
            let solver =
                replay.by_solver(&registry, &budget, replay.actions.len() + SOLVER_LEAD)?;
            Ok([replay, solver])
        };
        replays = replays.into_iter().map(pair).collect::<Result<Vec<_>, Error>>()?.concat();
    }
    let together = if args.grid { replays.len() } else { 1 + usize::from(args.solver) };
    let renderer =
        args.cell.into_iter().fold(Renderer::new().together(together), Renderer::cell_size);
    let time = args.fps.map(|fps| Duration::from_secs(1) / u32::from(fps));
    let renderer = time.into_iter().fold(renderer, Renderer::step_time);
    let picture = match (format.as_str(), args.sheet, args.step, &replays[..]) {
        ("gif", ..) => renderer.gif(&replays, &registry)?,
        ("apng", ..) => renderer.apng(&replays, &registry)?,
        ("png", Some(frames), ..) => {
            renderer.sheet(&replays[0], frames.into(), &registry)?.to_png()
        }
        ("png", _, Some(step), [only]) => renderer.frame(only, step, &registry)?.to_png(),
        ("png", _, step, _) => {
            renderer.grid(&replays, step.unwrap_or(usize::MAX), &registry)?.to_png()
        }
        _ => renderer.html(&replays, &registry)?.into_bytes(),
    };
    files::write(&path, &picture)?;
    let line = json!({"path": path.to_string_lossy(), "episodes": episodes, "steps": steps});
    out.result(&line, format_args!("{}: {}", shown(&path), amount(episodes, steps)))?;
    Ok(Exit::Yes)
}

fn choose(args: &Render) -> Result<Vec<Replay>> {
    let selection = args.choice.selection(Some(if args.grid { GRID } else { 1 }));
    let most = Renderer::MAX_EPISODES as u64 / (1 + u64::from(args.solver));
    ensure!(selection.limit <= Some(most), "a picture has room for --count {most} at most");
    let (mut reader, mut replays) = (Reader::open(&args.file)?, Vec::new());
    for replay in reader.select(&selection) {
        match replay {
            // A file that is still being written reads as cut.
            Err(cut @ Error::Cut { .. }) if !replays.is_empty() => {
                note(format_args!("warning: {}: {cut}", shown(&args.file)));
            }
            replay => replays.push(replay?),
        }
    }
    if replays.is_empty() {
        bail!("{}: no episode matches", shown(&args.file));
    }
    Ok(replays)
}
