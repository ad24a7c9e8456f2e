//! `bitgym replay`, and what its commands share.

mod export;
mod info;
mod push;
mod recover;
mod render;
mod verify;

use std::path::Path;

use anyhow::{Result, anyhow};
use bitgym::Status;
use bitgym::replay::{Error, Order, Reader, Selection};

use crate::cli::{Choice, Outcome, Replay, Sort};
use crate::files::cannot_write;
use crate::output::{Exit, Output, count, shown};

pub(super) fn run(command: Replay, out: &Output) -> Result<Exit> {
    let (file, result) = match &command {
        Replay::Info(args) => (&args.file, info::run(args, out)),
        Replay::Verify(args) => (&args.file, verify::run(args, out)),
        Replay::Render(args) => (&args.file, render::run(args, out)),
        Replay::Export(args) => (&args.file, export::run(args, out)),
        Replay::Push(args) => (&args.file, push::run(args, out)),
        Replay::Recover(args) => (&args.file, recover::run(args, out)),
    };
    result.map_err(|error| in_file(error, file))
}

pub(crate) fn open(path: &Path) -> Result<Reader> {
    Reader::open(path).map_err(|error| in_file(error.into(), path))
}

/// Names the file in an error about its content, and says what can be done about it.
pub(crate) fn in_file(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let advice = match error.downcast_ref() {
        None | Some(Error::Open { .. } | Error::Exists(_) | Error::Export(_) | Error::Write(_)) => {
            return error;
        }
        Some(Error::Cut { episodes: 1.., .. } | Error::Damaged { .. }) => {
            "; `bitgym replay recover` saves what is whole"
        }
        Some(_) => "",
    };
    anyhow!("{}: {error}{advice}", shown(path))
}

/// Names `path` in an error about writing it.
fn writing(path: &Path) -> impl Fn(Error) -> anyhow::Error {
    move |error| match error {
        Error::Write(cause) | Error::Export(cause) => anyhow!("{}: {cause}", cannot_write(path)),
        error => error.into(),
    }
}

pub(super) fn amount(episodes: u64, steps: u64) -> String {
    format!("{}, {}", count(episodes, "episode"), count(steps, "step"))
}

impl Choice {
    /// `limit` holds if --count does not say.
    pub(crate) fn selection(&self, limit: Option<u64>) -> Selection {
        let mut selection = Selection::default();
        (selection.first, selection.limit) = (self.episode.unwrap_or(0), self.count.or(limit));
        selection.statuses = Vec::from_iter(self.status.iter().map(|outcome| match outcome {
            Outcome::Won => Status::Won,
            Outcome::Lost => Status::Lost,
            Outcome::Truncated => Status::Truncated,
            Outcome::Unfinished => Status::Playing,
        }));
        (selection.game, selection.level) = (self.game.clone(), self.on_level.clone());
        (selection.player, selection.run) = (self.player.clone(), self.run.clone());
        selection.tags = self.tags.clone();
        selection.order = self.sort.map_or(Order::File, |sort| match sort {
            Sort::Best => Order::Best,
            Sort::Worst => Order::Worst,
            Sort::OverPar => Order::OverPar,
            Sort::Longest => Order::Longest,
            Sort::Shortest => Order::Shortest,
            Sort::Latest => Order::Latest,
        });
        selection
    }
}
