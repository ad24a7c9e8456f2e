//! Finding the run that a path belongs to, and the run's name for recordings.

use std::path::Path;

use bitgym::agents::{Network, RunInfo};

/// The run in the folder `path`, or the run whose folder holds `path` as a checkpoint of `network`.
pub(super) fn find<'a>(path: &'a Path, network: &Network) -> Option<(&'a Path, RunInfo)> {
    let folder = if path.is_file() { path.parent()? } else { path };
    let info = RunInfo::load(folder).ok()?;
    let options = info.options.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    options.eq(network.options()).then_some((folder, info))
}

/// The name of a run's folder or of a checkpoint: its path below a folder `runs`, or else below the
/// current folder, or else its last two parts. Recordings get shared, so it is never the whole path.
pub(super) fn name(path: &Path) -> String {
    let real = |path: &Path| {
        let path = Path::new(".").join(path);
        path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
    };
    let home = std::env::home_dir().map(|home| real(&home));
    name_from(&real(path), &real(Path::new("")), home.as_deref())
}

fn name_from(path: &Path, here: &Path, home: Option<&Path>) -> String {
    let above = || path.ancestors().skip(1);
    let start = (above().find(|folder| folder.ends_with("runs")))
        .or_else(|| above().find(|&folder| folder == here && folder.parent().is_some()))
        .or_else(|| path.parent().filter(|&folder| Some(folder) == home))
        .or_else(|| above().take(2).last());
    let below = start.and_then(|start| path.strip_prefix(start).ok()).unwrap_or(path);
    Vec::from_iter(below.iter().map(|part| part.to_string_lossy())).join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_runs_apart_and_leaves_out_the_home_folder() {
        for (path, name) in [
            ("/u/ann/lab/runs/first", "first"),
            ("/u/ann/lab/runs/ppo/seed0", "ppo/seed0"),
            ("/data/runs/sweep/dqn/seed0", "sweep/dqn/seed0"),
            ("/u/ann/lab/ppo/seed0", "ppo/seed0"),
            ("/u/ann/other/ppo/seed0", "ppo/seed0"),
            ("/u/ann/first", "first"),
            ("/first", "first"),
        ] {
            let home = Some(Path::new("/u/ann"));
            assert_eq!(name_from(Path::new(path), Path::new("/u/ann/lab"), home), name);
        }
    }
}
