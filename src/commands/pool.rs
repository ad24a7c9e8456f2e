//! `bitgym pool`

use std::path::Path;

use anyhow::{Result, bail};
use bitgym::gym::{prove_seed, proven_levels};
use rayon::prelude::*;
use serde_json::json;

use crate::cli::{EnvFlags, PoolCommand};
use crate::files;
use crate::output::{Exit, Output, count, counter, printable_path};

pub(super) fn run(command: PoolCommand, out: &Output) -> Result<Exit> {
    match command {
        PoolCommand::Verify(env) => verify(&env, out),
        PoolCommand::Build { env, count, out: path } => build(&env, count, &path, out),
    }
}

fn verify(env: &EnvFlags, out: &Output) -> Result<Exit> {
    let game = env.game()?;
    game.refuse_non_generator_options(&["num_levels", "shard"])?;
    let task = game.build()?;
    let Some((generator, pool)) = task.pool() else { bail!("{} has no levels", task.spec().id) };
    let (entries, split) = (pool.entries(), task.split());
    let bar = counter("levels", entries.len() as u64);
    let prove = |&(seed, par): &(u64, u32)| {
        bar.inc(1);
        prove_seed(generator, split, seed)
            .filter(|again| again.par == par)
            .map(|again| again.content)
    };
    let contents: Vec<_> = entries.par_iter().map(prove).collect();
    drop(bar);
    let mut seen = bitgym::gym::Pool::reserved(generator, split);
    let faulty = entries.iter().zip(contents).filter(|(_, c)| !c.is_some_and(|c| seen.insert(c)));
    let faulty: Vec<_> =
        faulty.map(|((seed, _), _)| format!("{}-{seed}", generator.name())).collect();

    let name = format!("{}-{split}", generator.name());
    let words = match faulty.first() {
        None => format!("{name}: {} proven at par", count(entries.len() as u64, "level")),
        Some(first) => {
            format!("{name}: {} failed, first {first}", count(faulty.len() as u64, "level"))
        }
    };
    let line =
        json!({"pool": name, "ok": faulty.is_empty(), "levels": entries.len(), "failed": faulty});
    out.result(&line, words)?;
    Ok(if faulty.is_empty() { Exit::Yes } else { Exit::No })
}

fn build(env: &EnvFlags, levels: u64, path: &Path, out: &Output) -> Result<Exit> {
    let game = env.game()?;
    game.refuse_non_generator_options(&[])?;
    let (generator, split) = game.generator()?;
    if path.metadata().is_ok_and(|there| there.len() > 0) && !is_a_pool(path) {
        bail!("{} exists already, and is not a pool file", printable_path(path));
    }
    let proven = proven_levels(generator.as_ref(), split, 0).take(levels as usize);
    let entries = counter("levels", levels).wrap_iter(proven).map(|level| (level.seed, level.par));
    let bytes = bitgym::gym::Pool::new(entries.collect()).to_bytes();
    files::write(path, &bytes)?;
    let line = json!({"path": path.to_string_lossy(), "levels": levels, "bytes": bytes.len()});
    out.result(&line, format_args!("{}: {}", printable_path(path), count(levels, "level")))?;
    Ok(Exit::Yes)
}

fn is_a_pool(path: &Path) -> bool {
    // No pool is this large, and reading some other huge file could exhaust the memory.
    path.metadata().is_ok_and(|there| there.len() < 256 << 20)
        && std::fs::read(path).is_ok_and(|there| bitgym::gym::Pool::from_bytes(&there).is_ok())
}
