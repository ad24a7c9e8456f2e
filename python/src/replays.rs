//! Reading replay files.

use std::borrow::Borrow;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bitgym_gym::{Action, Budget, Diagnosis, Error};
use bitgym_replay::{Renderer, Selection, SortOrder, Summary};
use bitgym_suite::registry;
use pyo3::prelude::*;
use serde_json::json;

use crate::convert::{LevelRow, Pixels, json, level_row, pixels};
use crate::errors::Result;
use crate::work::{cancel_flag, check_cancelled, interruptible};

#[pyclass(frozen)]
pub(crate) struct Replay(pub bitgym_replay::Replay);

#[pymethods]
impl Replay {
    /// Reads what `to_bytes` wrote, as the episode with this number.
    #[new]
    fn new(file: &[u8], number: u64) -> Result<Self> {
        let mut replay = bitgym_replay::Reader::new(Cursor::new(file))?.episode(0)?;
        replay.number = number;
        Ok(Self(replay))
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.0.to_bytes()?)
    }

    fn info(&self) -> String {
        json(self.0.info())
    }

    fn level(&self) -> LevelRow {
        level_row(&self.0.level)
    }

    fn actions(&self) -> Vec<Action> {
        self.0.actions.clone()
    }

    fn replies(&self) -> Vec<(u32, &str)> {
        self.0.replies.iter().map(|reply| (reply.step, reply.text.as_str())).collect()
    }

    fn verify(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.0.verify(&registry()))?)
    }

    /// Why the episode was not won, as JSON.
    fn diagnose(&self, py: Python<'_>, solver_states: u64) -> Result<Option<String>> {
        let budget = Budget::default().states(solver_states).cancel_on(cancel_flag());
        interruptible(py, 1, || {
            let start = self.0.start(&registry())?;
            let found = Diagnosis::of(start.as_ref(), &self.0.actions, &budget)?;
            Ok(found.map(|found @ Diagnosis { cause, mistake, .. }| {
                json(json!({
                    "cause": cause,
                    "step": mistake.map(|it| it.step),
                    "action": mistake.map(|it| it.action),
                    "solver_action": mistake.and_then(|it| it.solver_action),
                    "text": found.describe(start.task().spec()),
                }))
            }))
        })
    }

    fn frame<'py>(&self, py: Python<'py>, step: usize) -> Result<Pixels<'py>> {
        pixels(py, &py.detach(|| Renderer::new().frame(&self.0, step, &registry()))?)
    }
}

/// The keywords of Python's `Replays.select`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SelectArgs {
    status: Vec<String>,
    game: Option<String>,
    level: Option<String>,
    player: Option<String>,
    run: Option<String>,
    tags: Vec<String>,
    order: String,
    limit: Option<u64>,
}

fn named<T: Copy>(what: &str, name: &str, known: &[(&str, T)]) -> Result<T> {
    let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    Ok(found.ok_or_else(|| Error::unknown(what, name, known.iter().map(|(name, _)| name)))?.1)
}

impl SelectArgs {
    fn into_selection(self) -> Result<Selection> {
        let statuses =
            self.status.iter().map(|name| named("status", name, &Selection::STATUS_NAMES));
        let mut wanted = Selection::default();
        wanted.statuses = statuses.collect::<Result<_>>()?;
        wanted.order = named("order", &self.order, &SortOrder::NAMES)?;
        (wanted.game, wanted.level, wanted.player) = (self.game, self.level, self.player);
        (wanted.run, wanted.tags, wanted.limit) = (self.run, self.tags, self.limit);
        Ok(wanted)
    }
}

/// A file whose reads fail once the work is cancelled, which ends any pass over it.
struct Cancellable(File);

impl Read for Cancellable {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        check_cancelled().map_err(io::Error::other)?;
        self.0.read(bytes)
    }
}

impl Seek for Cancellable {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.0.seek(place)
    }
}

fn open(path: &Path) -> Result<bitgym_replay::Reader<Cancellable>> {
    // This names the file in its errors.
    bitgym_replay::Reader::open(path)?;
    let file = File::open(path).map_err(PyErr::from)?;
    Ok(bitgym_replay::Reader::new(Cancellable(file))?)
}

#[pyclass]
pub(crate) struct Reader {
    path: PathBuf,
    file: bitgym_replay::Reader<Cancellable>,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(path: PathBuf) -> Result<Self> {
        Ok(Self { file: open(&path)?, path })
    }

    fn episode(&mut self, number: u64) -> Result<Replay> {
        Ok(Replay(self.file.episode(number)?))
    }

    fn select(&mut self, py: Python<'_>, args: SelectArgs) -> Result<Vec<Replay>> {
        let selection = args.into_selection()?;
        interruptible(py, 1, || {
            self.file.select(&selection).map(|replay| Ok(Replay(replay?))).collect()
        })
    }

    fn verify(&self, py: Python<'_>, threads: usize) -> Result<String> {
        let mut file = open(&self.path)?;
        interruptible(py, 1, move || Ok(json(file.verify_on(threads, &registry())?)))
    }
}

/// The summary of the files up to the first error, each file's number of episodes, and that error.
#[pyfunction]
pub(crate) fn summarize(
    py: Python<'_>,
    mut readers: Vec<PyRefMut<'_, Reader>>,
) -> Result<(String, Vec<u64>, Option<String>)> {
    let files = Vec::from_iter(readers.iter_mut().map(|reader| &mut reader.file));
    interruptible(py, 1, || {
        let (mut summary, mut counts) = (Summary::default(), Vec::new());
        let end = files.into_iter().try_for_each(|file| {
            let (before, end) = (summary.totals.episodes, file.add_to(&mut summary));
            counts.push(summary.totals.episodes - before);
            end
        });
        Ok((json(summary), counts, end.err().map(|error| error.to_string())))
    })
}

struct Indexed<'a>(usize, &'a bitgym_replay::Replay);

impl Borrow<bitgym_replay::Replay> for Indexed<'_> {
    fn borrow(&self) -> &bitgym_replay::Replay {
        self.1
    }
}

/// The indices of the episodes that come first in the requested order, up to the limit.
#[pyfunction]
pub(crate) fn first_of(replays: Vec<PyRef<'_, Replay>>, args: SelectArgs) -> Result<Vec<usize>> {
    let selection = args.into_selection()?;
    if selection.order == SortOrder::File {
        return Ok((0..replays.len()).take(selection.limit.unwrap_or(u64::MAX) as usize).collect());
    }
    let indexed = replays.iter().enumerate().map(|(index, replay)| Indexed(index, &replay.0));
    Ok(selection.sorted(indexed)?.into_iter().map(|Indexed(index, _)| index).collect())
}
