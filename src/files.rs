//! Where commands put files, and how they keep from losing what is there.

mod draft;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bitgym::replay::{Error, Reader, lock};
use etcetera::BaseStrategy;

pub(crate) use self::draft::Draft;
use crate::output::printable_path;

/// A folder of bitgym's within the user's data folder.
pub(crate) fn data_folder(name: &str) -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("cannot find your data folder")?;
    Ok(folders.data_dir().join("bitgym").join(name))
}

pub(crate) fn make_parent(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", printable_path(folder)))
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", printable_path(path))
}

/// Writes a whole file, as a [`Draft`].
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    let (draft, mut file) = Draft::new(path)?;
    file.write_all(content).with_context(|| cannot_write(path))?;
    // On Windows, not every file system can rename a file that is open.
    drop(file);
    draft.keep()
}

/// Refuses the place of a recording that is under way, which holds a lock.
fn check_idle(path: &Path) -> Result<()> {
    let is_busy = path.is_file() && lock::is_taken(path);
    ensure!(!is_busy, "{}: another recording is being written there", cannot_write(path));
    Ok(())
}

/// Refuses to replace a file unasked. An empty one, such as `mktemp` leaves, has nothing to lose.
pub(crate) fn check_free(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(!path.is_dir(), "{}: it is a folder", cannot_write(path));
    let is_free = overwrite || !path.metadata().is_ok_and(|file| file.len() > 0);
    ensure!(is_free, "{} exists already; pass --overwrite to replace it", printable_path(path));
    Ok(())
}

/// As [`check_free`], and even `overwrite` does not replace what is plainly no recording.
pub(crate) fn check_for_recording(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(
        !has_content(path) || is_recording(path),
        "{} exists already and is not a recording; choose another name",
        printable_path(path)
    );
    check_free(path, overwrite)?;
    check_idle(path)
}

/// Refuses an output that would destroy one of a command's `inputs`, under whatever name.
///
/// An input that is a folder, of a run or of levels, stands for the files in it. Recordings and
/// plots may be kept there too, and are no part of it. An input that does not exist is passed over.
pub(crate) fn check_not_input(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    for input in inputs {
        let (input, name) = (input.as_ref(), printable_path(output));
        if is_same_file(input, output) {
            let alias = if input == output {
                String::new()
            } else {
                format!(" as {}", printable_path(input))
            };
            bail!("{name} is read by this command{alias}; write to another file");
        }
        if input.is_dir() && is_part_of(input, output) {
            bail!(
                "{name} belongs to {}, which this command reads; write to another file",
                printable_path(input)
            );
        }
    }
    Ok(())
}

fn is_part_of(folder: &Path, file: &Path) -> bool {
    let (Ok(folder), Ok(file)) = (folder.canonicalize(), file.canonicalize()) else { return false };
    let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    has_content(&file)
        && !is_recording(&file)
        && ending(&file) != "svg"
        && (file.starts_with(&folder) || entries.any(|entry| is_same_file(&entry.path(), &file)))
}

/// Only regular files are compared, since that opens them, and opening a pipe can wait for ever.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

/// By its name, or else by its first bytes.
fn is_recording(file: &Path) -> bool {
    ending(file) == "bgr" || !matches!(Reader::open(file), Err(Error::NotAReplay))
}

/// The ending of a name, in lower case.
pub(crate) fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
