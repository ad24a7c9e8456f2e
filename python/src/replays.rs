//! Reading replay files.

use std::io::Cursor;
use std::path::PathBuf;

use bitgym_gym::{Action, Error, Status};
use bitgym_replay::{Order, Renderer, Selection};
use bitgym_suite::registry;
use pyo3::prelude::*;

use crate::convert::{LevelRow, json, level_row};
use crate::errors::Result;
use crate::picture::{Pixels, pixels};
use crate::work::apart;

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

    fn brief(&self) -> String {
        json(self.0.brief())
    }

    fn level(&self) -> LevelRow {
        level_row(&self.0.level)
    }

    fn actions(&self) -> Vec<Action> {
        self.0.actions.clone()
    }

    fn verify(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.0.verify(&registry()))?)
    }

    fn frame<'py>(&self, py: Python<'py>, step: usize) -> Result<Pixels<'py>> {
        pixels(py, &py.detach(|| Renderer::new().frame(&self.0, step, &registry()))?)
    }
}

/// The keywords of Python's `Replays.select`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Wishes {
    status: Vec<String>,
    game: Option<String>,
    level: Option<String>,
    player: Option<String>,
    run: Option<String>,
    tags: Vec<String>,
    order: String,
    limit: Option<u64>,
}

const STATUSES: [(&str, Status); 4] = [
    ("won", Status::Won),
    ("lost", Status::Lost),
    ("truncated", Status::Truncated),
    ("playing", Status::Playing),
];

const ORDERS: [(&str, Order); 7] = [
    ("file", Order::File),
    ("best", Order::Best),
    ("worst", Order::Worst),
    ("over_par", Order::OverPar),
    ("longest", Order::Longest),
    ("shortest", Order::Shortest),
    ("latest", Order::Latest),
];

fn named<T: Copy>(what: &str, name: &str, known: &[(&str, T)]) -> Result<T> {
    let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    Ok(found.ok_or_else(|| Error::unknown(what, name, known.iter().map(|(name, _)| name)))?.1)
}

impl Wishes {
    fn into_selection(self) -> Result<Selection> {
        let statuses = self.status.iter().map(|name| named("status", name, &STATUSES));
        let mut wanted = Selection::default();
        wanted.statuses = statuses.collect::<Result<_>>()?;
        wanted.order = named("order", &self.order, &ORDERS)?;
        (wanted.game, wanted.level, wanted.player) = (self.game, self.level, self.player);
        (wanted.run, wanted.tags, wanted.limit) = (self.run, self.tags, self.limit);
        Ok(wanted)
    }
}

#[pyclass]
pub(crate) struct Reader {
    path: PathBuf,
    file: bitgym_replay::Reader,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(path: PathBuf) -> Result<Self> {
        Ok(Self { file: bitgym_replay::Reader::open(&path)?, path })
    }

    fn episode(&mut self, number: u64) -> Result<Replay> {
        Ok(Replay(self.file.episode(number)?))
    }

    /// The summary of what can be read, and the trouble after that, if any.
    fn summary(&mut self, py: Python<'_>) -> (String, Option<String>) {
        let (summary, end) = py.detach(|| self.file.summary_so_far());
        (json(summary), end.err().map(|error| error.to_string()))
    }

    fn select(&mut self, py: Python<'_>, wishes: Wishes) -> Result<Vec<Replay>> {
        let selection = wishes.into_selection()?;
        py.detach(|| self.file.select(&selection).map(|replay| Ok(Replay(replay?))).collect())
    }

    fn verify(&self, py: Python<'_>, threads: usize) -> Result<String> {
        let mut file = bitgym_replay::Reader::open(&self.path)?;
        apart(py, 1, move || Ok(json(file.verify_on(threads, &registry())?)))
    }
}
