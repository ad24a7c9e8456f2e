//! `bitgym generate`

use anyhow::{Result, bail};
use bitgym::gym::{first_fresh_seed, proven_levels};
use serde_json::json;

use crate::cli::GenerateArgs;
use crate::files;
use crate::output::{Exit, Output, counter, printable_path};

pub(super) fn run(args: GenerateArgs, out: &Output) -> Result<Exit> {
    let game = args.env.game()?;
    game.refuse_non_generator_options(&[])?;
    let (generator, split) = game.generator()?;
    let format = game.spec().format(args.format.as_deref())?;

    let first_seed = first_fresh_seed(args.seed);
    let bar = counter("levels", args.count);
    for proven in proven_levels(generator.as_ref(), split, first_seed).take(args.count as usize) {
        let path = args.out.join(format!("{}.{format}", proven.level.name()));
        let text = game.definition().write_level(&proven.level, format)?;
        if std::fs::read(&path).is_ok_and(|there| there != text.as_bytes()) {
            bail!(
                "{} exists already with other content; move it or use another folder",
                printable_path(&path)
            );
        }
        files::write(&path, text.as_bytes())?;
        let line = json!({
            "path": path.to_string_lossy(),
            "level": proven.level.name(),
            "par": proven.level.par(),
            "par_kind": game.spec().par_kind,
            "split": split.to_string(),
        });
        let par = proven.level.par().map_or("no par".into(), |par| format!("par {par}"));
        bar.suspend(|| out.result(&line, format_args!("{}: {par}", printable_path(&path))))?;
        bar.inc(1);
    }
    Ok(Exit::Yes)
}
