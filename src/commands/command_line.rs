//! Reconstructing the options and the `eval` command for a run, as a user would type them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use bitgym::Level;
use bitgym::agents::RunInfo;

/// These options follow from the levels, unless they are given.
const DERIVED: [&str; 2] = ["max_steps", "size"];

/// A run's options, without those whose values follow from the other options and its `levels`.
pub(super) fn chosen_options(
    info: &RunInfo,
    levels: Option<Vec<Level>>,
) -> Result<BTreeMap<String, String>> {
    let others = info.options.iter().filter(|(name, _)| !DERIVED.contains(&name.as_str()));
    let game = bitgym::registry().task(&info.env)?.options(others);
    let plain = levels.into_iter().fold(game, |game, levels| game.levels(levels)).build()?;
    let mut options = info.options.clone();
    options.retain(|name, value| {
        !DERIVED.contains(&name.as_str()) || plain.options().get(name) != Some(value)
    });
    Ok(options)
}

/// The `eval` command that scores the run in `folder` with the rules and levels that it trained on.
#[cfg(feature = "torch")]
pub(super) fn eval_command(folder: &Path) -> Result<String> {
    let info = RunInfo::load(folder)?;
    let levels = info.levels.as_ref().map(|_| RunInfo::given_levels(folder)).transpose()?;
    let options = chosen_options(&info, levels.flatten())?;
    let mut command = format!("bitgym eval {} --agent {}", info.env, quoted(folder));
    for option in &bitgym::registry().task(&info.env)?.spec().options {
        let value = options.get(option.name).filter(|value| Some(value.as_str()) != option.default);
        if let Some(value) = value.filter(|_| !["num_levels", "shard"].contains(&option.name)) {
            command += &format!(" -o {}={value}", option.name);
        }
    }
    if let Some(dataset) = &info.history.dataset {
        let (tier, path) = (dataset.tiers.last().cloned().unwrap_or_default(), &dataset.path);
        command +=
            &format!(" --dataset {} -o difficulty={}", quoted(relative(path)), quoted(&tier));
        let game = bitgym::registry().task(&info.env)?.option("difficulty", tier).dataset(path);
        if game.and_then(|game| game.has_split(bitgym::gym::Split::Test)).is_ok_and(|has| !has) {
            command += " -o split=validation";
        }
    }
    let levels = info.history.level_sources.iter().map(|source| quoted(relative(source)));
    Ok(levels.fold(command, |command, source| format!("{command} --level {source}")))
}

/// A path as one word of a shell command.
#[cfg(feature = "torch")]
pub(super) fn quoted(path: impl AsRef<Path>) -> String {
    let text = crate::output::printable_path(path.as_ref());
    shlex::try_quote(&text).map_or_else(|_| text.clone(), String::from)
}

/// A path as seen from the current folder, if it lies within that.
pub(super) fn relative(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let within = Path::new(path).strip_prefix(here).ok();
    within.map_or(path.into(), |within| match within.to_string_lossy() {
        text if text.is_empty() => ".".into(),
        text => text.into_owned(),
    })
}
