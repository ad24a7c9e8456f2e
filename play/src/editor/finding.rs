//! What is wrong with a draft and where, or what the solver has found.

use std::fmt::Display;

use bitgym_gym::{Brush, Cell, ParKind, Verdict};
use serde::Serialize;

use super::Editor;
use crate::job::SolverAnswer;

/// Why a draft is no level, or cannot be won.
pub(super) enum Fault {
    Missing(&'static str),
    TooMany(&'static str, usize, Vec<Cell>),
    /// The game's own words, and the cells that it has marked.
    Other(String, Vec<Cell>),
}

impl Fault {
    pub(super) fn in_count(brush: &Brush, cells: Vec<Cell>) -> Option<Self> {
        match cells.len() {
            count if count < *brush.count.start() => Some(Self::Missing(brush.name)),
            count if count > *brush.count.end() => {
                Some(Self::TooMany(brush.name, *brush.count.end(), cells))
            }
            _ => None,
        }
    }
}

/// What a draft is shown with.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    /// `searching`, `winnable`, `unknown` or `wrong`.
    pub kind: &'static str,
    pub text: String,
    /// The cells that are at fault.
    pub cells: Vec<[usize; 2]>,
}

/// The cells that a message names, as in `the exit at (7, 1)`.
fn cells_in(text: &str) -> impl Iterator<Item = Cell> {
    text.split('(').filter_map(|rest| {
        let (x, y) = rest.split_once(')')?.0.split_once(", ")?;
        Some(Cell::new(x.parse().ok()?, y.parse().ok()?))
    })
}

impl Editor {
    pub(crate) fn finding(&self) -> Finding {
        let language = self.player.language();
        let because = |key, why: &str| {
            let parts = Vec::from_iter(why.split("; ").map(|part| self.translate(part)));
            language.format(key, &[("why", &parts.join("; "))])
        };
        let (kind, text, cells) = match (&self.level, &self.answer) {
            (Err(Fault::Missing(thing)), _) => {
                ("wrong", language.format("missing", &[("thing", &self.translate(thing))]), vec![])
            }
            (Err(Fault::TooMany(thing, most, cells)), _) => {
                let values: &[(_, &dyn Display)] =
                    &[("thing", &self.translate(thing)), ("most", most)];
                ("wrong", language.format("too_many", values), cells.clone())
            }
            (Err(Fault::Other(why, marked)), _) => {
                let cells = marked.iter().copied().chain(cells_in(why));
                ("wrong", because("not_playable", why), cells.collect())
            }
            _ if self.search.is_some() => ("searching", language.text("thinking").into(), vec![]),
            (_, Some(SolverAnswer { verdict: Verdict::Solved, par, .. })) => {
                let key = match self.game.spec().par_kind {
                    _ if par.is_none() => "winnable",
                    Some(ParKind::LowerBound) => "winnable_bound",
                    Some(ParKind::BestKnown) => "winnable_known",
                    _ => "winnable_exact",
                };
                ("winnable", language.format(key, &[("par", &par.unwrap_or(0))]), vec![])
            }
            (_, Some(SolverAnswer { verdict: Verdict::Unsolvable, reason, .. })) => {
                let why = reason.as_deref().unwrap_or("no line of play wins");
                ("wrong", because("unwinnable", why), cells_in(why).collect())
            }
            _ => ("unknown", language.text("not_known").into(), vec![]),
        };
        Finding { kind, text, cells: cells.into_iter().map(|cell| [cell.x, cell.y]).collect() }
    }
}
