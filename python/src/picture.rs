//! Pictures of environments and of recorded episodes.

use std::time::Duration;

use bitgym_gym::scene::Scene;
use bitgym_gym::{Env, Error, Size};
use bitgym_replay::{Image, Renderer};
use bitgym_suite::registry;
use pyo3::prelude::*;

use crate::errors::{Result, invalid};
use crate::replays::Replay;
use crate::work::{cancel_flag, interruptible};

/// The board, as large as the task's largest, since the frames of a video must be of one size.
pub(crate) fn board(env: &dyn Env) -> Image {
    let mut scene = env.scene();
    let largest = env.task().options().parse::<Size>("size");
    scene.size = Size::around(largest.into_iter().chain([scene.size]));
    Renderer::new().scene(&scene)
}

pub(crate) fn text(scene: &Scene) -> String {
    let readouts = scene.readouts.iter().map(|(name, value)| format!("{name} {value}"));
    let lines = [Vec::from_iter(readouts).join("  ")].into_iter().chain(scene.message.clone());
    lines.filter(|line| !line.is_empty()).fold(scene.to_text(), |text, line| text + &line + "\n")
}

/// The bytes of a file in `format`.
#[pyfunction]
pub(crate) fn render(
    py: Python<'_>,
    replays: Vec<PyRef<'_, Replay>>,
    format: String,
    together: usize,
    cell_size: Option<u32>,
    step_seconds: Option<f64>,
) -> Result<Vec<u8>> {
    let replays = Vec::from_iter(replays.iter().map(|replay| replay.0.clone()));
    let mut renderer = Renderer::new().together(together).cancel_on(cancel_flag());
    if let Some(pixels) = cell_size {
        renderer = renderer.cell_size(pixels);
    }
    if let Some(seconds) = step_seconds {
        renderer = renderer.step_time(Duration::try_from_secs_f64(seconds).map_err(invalid)?);
    }
    interruptible(py, 1, move || {
        Ok(match format.as_str() {
            "gif" => renderer.gif(&replays, &registry())?,
            "apng" => renderer.apng(&replays, &registry())?,
            "png" => renderer.grid(&replays, usize::MAX, &registry())?.to_png(),
            "html" => renderer.html(&replays, &registry())?.into_bytes(),
            _ => Err(Error::unknown("picture format", &format, ["gif", "apng", "png", "html"]))?,
        })
    })
}
