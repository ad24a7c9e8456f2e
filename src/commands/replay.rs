//! `bitgym replay`

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bitgym::gym::text::printable;
use bitgym::replay::{Error, Reader, Renderer, Replay, Tally};
use serde_json::{Value, json};

use super::write_file;
use crate::cli::{self, Render, ReplayFile};
use crate::output::{Exit, Output, count, merged, shown};

pub(super) fn run(command: cli::Replay, out: &Output) -> Result<Exit> {
    match command {
        cli::Replay::Info(args) => info(&args, out),
        cli::Replay::Verify(args) => verify(&args, out),
        cli::Replay::Render(args) => render(&args, out),
    }
}

/// Runs `read` on a replay file, and names the file in any error that does not already.
fn with_file<T>(path: &Path, read: impl FnOnce(&mut Reader) -> Result<T, Error>) -> Result<T> {
    match Reader::open(path).and_then(|mut reader| read(&mut reader)) {
        Err(error @ Error::Open { .. }) => Err(error.into()),
        result => result.with_context(|| shown(path)),
    }
}

fn info(args: &ReplayFile, out: &Output) -> Result<Exit> {
    let (line, words) = match args.episode {
        Some(number) => describe(&with_file(&args.file, |reader| reader.episode(number))?),
        None => {
            let summary = with_file(&args.file, Reader::summary)?;
            let whole = format!("{}, {}", in_words(&summary.tally), count(summary.bytes, "byte"));
            let groups =
                summary.groups.iter().map(|g| format!("\n  {}: {}", g.setup, in_words(&g.tally)));
            (json!(summary), groups.fold(whole, |all, group| all + &group))
        }
    };
    out.result(&line, format_args!("{}: {words}", shown(&args.file)))?;
    Ok(Exit::Yes)
}

fn describe(replay: &Replay) -> (Value, String) {
    let Replay { number, setup, level, seed, actions, ending, .. } = replay;
    let line = json!({
        "episodes": 1,
        "steps": actions.len(),
        "episode": number,
        "level": level.name(),
        "par": level.par(),
        // As text, since many JSON readers round numbers above 2^53.
        "episode_seed": seed.to_string(),
        "status": ending.status,
        "return": ending.total_reward,
        "score": ending.score,
        "training_step": replay.training_step,
        "actions": actions,
    });
    let par = level.par().map(|par| format!(" (par {par})")).unwrap_or_default();
    let (name, steps) = (printable(level.name()), count(actions.len() as u64, "step"));
    let list: Vec<_> = actions.iter().map(ToString::to_string).collect();
    let words = format!(
        "episode {number}, {setup}\n  level {name}{par}, episode seed {seed}: {} after {steps}\n  actions {}",
        ending.status,
        list.join(",")
    );
    (merged(line, setup.as_ref()), words)
}

fn in_words(tally: &Tally) -> String {
    let Tally { won, lost, truncated, unfinished, .. } = *tally;
    let ends = [(won, "won"), (lost, "lost"), (truncated, "truncated"), (unfinished, "unfinished")];
    let ends: String =
        ends.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!(", {n} {how}")).collect();
    format!("{}, {}{ends}", count(tally.episodes, "episode"), count(tally.steps, "step"))
}

fn verify(args: &ReplayFile, out: &Output) -> Result<Exit> {
    let registry = bitgym::registry();
    let verdict = with_file(&args.file, |reader| match args.episode {
        Some(number) => {
            let replay = reader.episode(number)?;
            replay.verify(&registry).map(|()| (1, replay.actions.len() as u64))
        }
        None => reader.verify(&registry).map(|tally| (tally.episodes, tally.steps)),
    });
    match verdict {
        Ok((episodes, steps)) => {
            let words =
                format!("verified {}, {}", count(episodes, "episode"), count(steps, "step"));
            let line = json!({"ok": true, "episodes": episodes, "steps": steps});
            out.result(&line, format_args!("{}: {words}", shown(&args.file)))?;
            Ok(Exit::Yes)
        }
        Err(error) if error.downcast_ref().is_some_and(Error::is_failed_verification) => {
            let reason = error.root_cause().to_string();
            let line = json!({"ok": false, "episodes": null, "steps": null, "reason": reason});
            out.result(&line, format_args!("{error}: verification failed: {reason}"))?;
            Ok(Exit::No)
        }
        Err(error) => Err(error),
    }
}

fn render(args: &Render, out: &Output) -> Result<Exit> {
    let (file, first) = (&args.source.file, args.source.episode.unwrap_or(0));
    let path = args.out.clone().unwrap_or_else(|| file.with_extension("gif"));
    let animated = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("gif") => true,
        Some("png") => false,
        _ => bail!("cannot tell the format of {}: end its name with .gif or .png", shown(&path)),
    };
    ensure!(
        !animated || args.step.is_none(),
        "--step picks the frame of a PNG; a GIF has them all"
    );
    ensure!(animated || args.count == 1, "--count is for a GIF; a PNG shows one frame");
    let is_source =
        path.canonicalize().is_ok_and(|path| file.canonicalize().is_ok_and(|f| f == path));
    ensure!(!is_source, "{} is the replay file itself; give another --out", shown(&path));

    let (registry, renderer) = (bitgym::registry(), Renderer::new());
    let (replays, picture) = with_file(file, |reader| {
        let mut replays = vec![reader.episode(first)?];
        for number in first + 1..first + args.count {
            match reader.episode(number) {
                Err(Error::NoEpisode { .. }) => break,
                replay => replays.push(replay?),
            }
        }
        let picture = if animated {
            renderer.gif(&replays, &registry)?
        } else {
            let step = args.step.unwrap_or(replays[0].actions.len());
            renderer.frame(&replays[0], step, &registry)?.to_png()
        };
        Ok((replays, picture))
    })?;
    write_file(&path, &picture)?;

    let steps: usize = replays.iter().map(|replay| replay.actions.len()).sum();
    let line = json!({"path": path.to_string_lossy(), "episodes": replays.len(), "steps": steps});
    let (episodes, steps) = (count(replays.len() as u64, "episode"), count(steps as u64, "step"));
    out.result(&line, format_args!("{}: {episodes}, {steps}", shown(&path)))?;
    Ok(Exit::Yes)
}
