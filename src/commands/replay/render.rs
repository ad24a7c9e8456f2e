//! `bitgym replay render`

use std::time::Duration;

use anyhow::{Result, ensure};
use bitgym::replay::{Error, Renderer, Replay};
use bitgym::{Budget, Registry};
use serde_json::json;

use super::inputs::output_path;
use super::recordings::Recordings;
use crate::cli::RenderArgs;
use crate::files::{self, check_not_input, extension};
use crate::output::{Exit, Output, episodes_and_steps, printable_path};

/// How many episodes a grid has, unless --count says.
const DEFAULT_GRID: u64 = 16;
/// The solver's budget for one plan, and how many steps it may play beyond the episode beside it.
const SOLVER_STATES: u64 = 20_000_000;
const SOLVER_EXTRA_STEPS: usize = 3000;

pub(super) fn run(args: &RenderArgs, out: &Output) -> Result<Exit> {
    let is_still = args.step.is_some() || args.sheet.is_some();
    let default = if is_still { "png" } else { "gif" };
    let path = output_path(&args.files, &args.out, |file| file.with_extension(default))?;
    let format = extension(&path);
    ensure!(
        ["gif", "apng", "png", "html", "htm"].contains(&format.as_str()),
        "cannot tell the format of {}: end its name with .gif, .apng, .png or .html",
        printable_path(&path)
    );
    ensure!(format == "png" || !is_still, "--step and --sheet pick the frames of a .png");
    let (is_animation, is_page) = (format == "gif" || format == "apng", format.starts_with("htm"));
    ensure!(args.fps.is_none() || is_animation, "--fps sets the pace of a .gif or an .apng");
    ensure!(args.cell.is_none() || !is_page, "--cell is for pictures; a page fits its window");
    check_not_input(&path, &args.files)?;

    let registry = bitgym::registry();
    let mut replays = choose(args, &registry)?;
    let (episodes, steps) =
        (replays.len() as u64, replays.iter().map(|r| r.actions.len() as u64).sum());
    if args.solver {
        let budget = Budget::default().states(SOLVER_STATES);
        let pair = |replay: Replay| {
            let solver =
                replay.by_solver(&registry, &budget, replay.actions.len() + SOLVER_EXTRA_STEPS)?;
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
    let words = format!("{}: {}", printable_path(&path), episodes_and_steps(episodes, steps));
    out.result(&line, words)?;
    Ok(Exit::Yes)
}

/// The episodes to draw, verified.
fn choose(args: &RenderArgs, registry: &Registry) -> Result<Vec<Replay>> {
    let selection =
        args.choice.selection(&args.files, Some(if args.grid { DEFAULT_GRID } else { 1 }))?;
    let max = Renderer::MAX_EPISODES as u64 / (1 + u64::from(args.solver));
    ensure!(selection.limit <= Some(max), "a picture has room for --count {max} at most");
    let recordings = Recordings::open(&args.files)?;
    let episodes = Vec::from_iter(recordings.select(&selection)?);
    if episodes.is_empty() {
        return Err(recordings.no_match(&selection));
    }
    recordings.allow_truncation();
    recordings.check_whole()?;
    episodes.iter().try_for_each(|episode| recordings.verify(episode, registry))?;
    Ok(episodes.into_iter().map(|episode| episode.replay).collect())
}
