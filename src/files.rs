//! Writing the commands' output files, and the checks that keep them from destroying other files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bitgym::gym::AtomicFile;
use bitgym::replay::{Error, LockedFile, Reader};
use etcetera::BaseStrategy;

use crate::output::printable_path;
use crate::signals;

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

/// Starts an [`AtomicFile`] that a signal cleans up, creating its folder if necessary.
pub(crate) fn create(path: &Path) -> Result<(AtomicFile, File)> {
    make_parent(path)?;
    check_unlocked(path)?;
    signals::clean_up_on_signal().with_context(|| cannot_write(path))?;
    Ok(AtomicFile::create(path)?)
}

/// Writes a whole file atomically.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    let (atomic, mut file) = create(path)?;
    file.write_all(content).with_context(|| cannot_write(path))?;
    drop(file);
    Ok(atomic.commit()?)
}

/// Fails if a recording is being written at `path`.
fn check_unlocked(path: &Path) -> Result<()> {
    let is_busy = path.is_file() && LockedFile::is_locked(path);
    ensure!(!is_busy, "{}: another recording is being written there", cannot_write(path));
    Ok(())
}

/// Fails if `path` exists and `overwrite` is not set. An empty file, such as `mktemp` leaves, may
/// always be replaced.
pub(crate) fn check_free(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(!path.is_dir(), "{}: it is a folder", cannot_write(path));
    let is_free = overwrite || !path.metadata().is_ok_and(|file| file.len() > 0);
    ensure!(is_free, "{} exists already; pass --overwrite to replace it", printable_path(path));
    Ok(())
}

/// Like [`check_free`], but even `overwrite` only replaces a recording.
pub(crate) fn check_for_recording(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(
        !has_content(path) || is_recording(path),
        "{} exists already and is not a recording; choose another name",
        printable_path(path)
    );
    check_free(path, overwrite)?;
    check_unlocked(path)
}

/// Fails if writing `output` would destroy one of the command's `inputs`, also through a link.
///
/// An input folder, of a run or of levels, protects the files in it, except for recordings and
/// plots. Inputs that do not exist are skipped.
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
        && extension(&file) != "svg"
        && (file.starts_with(&folder) || entries.any(|entry| is_same_file(&entry.path(), &file)))
}

/// Only regular files are compared, since that opens them, and opening a pipe can wait for ever.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

/// Judged by the extension, or else by the first bytes.
fn is_recording(file: &Path) -> bool {
    extension(file) == "bgr" || !matches!(Reader::open(file), Err(Error::NotAReplay))
}

/// The extension of a path, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
