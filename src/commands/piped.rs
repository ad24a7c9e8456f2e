//! `train --piped`, by which `bitgym.train` in Python drives a run.
//!
//! The first line of stdin has the levels. Any further byte, or the end of stdin, stops the run.
//! That works on every system, and also when Python has been killed.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use bitgym::Level;
use bitgym::agents::Progress;
use serde::Deserialize;
use serde_json::json;

use crate::output::Output;

/// A level's name, par and data.
type LevelRow = (String, Option<u32>, Vec<u8>);

#[derive(Deserialize)]
struct Request {
    levels: Vec<LevelRow>,
    validation_levels: Vec<LevelRow>,
}

/// Reads the training levels and the validation levels.
pub(super) fn read_levels() -> Result<(Vec<Level>, Vec<Level>)> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Request { levels, validation_levels } = serde_json::from_str(&line)?;
    let level = |(name, par, data): LevelRow| -> Result<Level> {
        Ok(Level::from_data(data)?.with_name(name).with_par(par))
    };
    let all = |rows: Vec<LevelRow>| rows.into_iter().map(level).collect::<Result<_>>();
    Ok((all(levels)?, all(validation_levels)?))
}

pub(super) fn stop_on_input(stop: &'static AtomicBool) -> io::Result<()> {
    let wait = move || {
        _ = io::stdin().read(&mut [0]);
        stop.store(true, Ordering::SeqCst);
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// `status` is the progress in words.
pub(super) fn send_progress(now: &Progress, status: &str) {
    _ = Output::json(&json!({"fraction": now.fraction, "status": status, "metrics": now.metrics}));
}
