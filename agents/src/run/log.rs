//! A run's clock, and its metrics as JSON Lines, TensorBoard events and a learning curve.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bitgym_gym::{Episode, Spec};
use serde_json::json;

use super::folder::{AppendLog, CURVE, METRICS, RunFolder};
use super::info::RunClock;
use super::tensorboard;
use crate::{Curves, Progress, Result, Settings, Summary};

/// The most episodes that count as recent.
const RECENT: usize = 2000;

pub(super) struct MetricsLog<'a> {
    folder: &'a RunFolder,
    settings: &'a Settings,
    spec: &'a Spec,
    /// The metrics file and the event file. They are opened with the first checkpoint, since the
    /// folder may hold another run until then.
    logs: Option<[AppendLog; 2]>,
    /// The clock at `began`, which is zero unless the run was resumed.
    earlier: RunClock,
    began: Instant,
    saved_at: Instant,
    pub saved_steps: u64,
    recent: VecDeque<Episode>,
    learner: String,
    curves: Curves,
}

impl<'a> MetricsLog<'a> {
    pub(super) fn new(
        folder: &'a RunFolder,
        settings: &'a Settings,
        spec: &'a Spec,
        clock: RunClock,
        learner: String,
    ) -> Self {
        Self {
            folder,
            settings,
            spec,
            logs: None,
            earlier: clock,
            began: Instant::now(),
            saved_at: Instant::now(),
            saved_steps: 0,
            recent: VecDeque::new(),
            learner,
            curves: Curves::new(spec.id),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.logs.is_some()
    }

    pub(super) fn clock(&self) -> RunClock {
        RunClock {
            elapsed: self.earlier.elapsed.saturating_add(self.began.elapsed()),
            metrics_bytes: self.logs.as_ref().map_or(self.earlier.metrics_bytes, |[it, _]| it.len),
        }
    }

    pub(super) fn is_save_due(&self) -> bool {
        self.saved_at.elapsed().as_secs_f64() >= self.settings.checkpoint_seconds
    }

    /// Notes that a checkpoint was written, and redraws the curve. The first call opens the logs,
    /// and drops whatever they say of `first_step` and later.
    pub(super) fn mark_saved(&mut self, steps: u64, first_step: u64) -> Result<()> {
        (self.saved_at, self.saved_steps) = (Instant::now(), steps);
        if self.logs.is_none() {
            let mut events = self.folder.new_events()?;
            events.append(&tensorboard::heading(first_step))?;
            let metrics = self.folder.append_log(METRICS, self.earlier.metrics_bytes)?;
            self.logs = Some([metrics, events]);
            self.curves = Curves::new(self.spec.id).with_run(&self.learner, self.folder.path())?;
        }
        self.folder.commit(&[(CURVE.into(), self.curves.to_svg().into_bytes())], false)
    }

    pub(super) fn progress(&self, steps: u64, stage: usize) -> Progress {
        let elapsed = self.clock().elapsed;
        let seconds = elapsed.as_secs_f64().max(1e-9);
        let fraction = self.settings.spent(steps, seconds);
        let time_left = Duration::try_from_secs_f64(seconds * (1.0 - fraction) / fraction);
        Progress {
            steps,
            steps_per_second: steps as f64 / seconds,
            fraction: fraction.min(1.0),
            elapsed,
            time_left: time_left.unwrap_or_default(),
            difficulty: self.settings.curriculum.get(stage).cloned(),
            recent: Summary::of(self.spec, self.recent.iter().copied()),
            metrics: serde_json::Value::Null,
        }
    }

    /// Logs an iteration on `stage`, after which the curriculum stands at `reached`.
    pub(super) fn write(
        &mut self,
        steps: u64,
        stage: usize,
        reached: usize,
        episodes: &[Episode],
        scalars: &[(&'static str, f64)],
    ) -> Result<Progress> {
        self.recent.extend(episodes);
        let is_promoted = stage < reached && !episodes.is_empty();
        self.recent.drain(..self.recent.len().saturating_sub(if is_promoted { 0 } else { RECENT }));
        let progress = self.progress(steps, reached);
        let episodes = Summary::of(self.spec, episodes.iter().copied());
        let episodes = episodes.as_ref();
        let mut row = json!({
            "global_step": steps,
            "seconds": progress.elapsed.as_millis() as f64 / 1000.0,
            "charts/SPS": progress.steps_per_second as u64,
            "charts/stage": stage,
            "charts/episodes": episodes.map_or(0, |e| e.episodes),
            "charts/episodic_return": episodes.map(|e| e.mean_return),
            "charts/episodic_length": episodes.map(|e| e.mean_length),
            "charts/win_rate": episodes.and_then(|e| e.win_rate),
        });
        scalars.iter().for_each(|&(name, value)| row[name] = value.into());
        self.curves.push(&self.learner, &row);
        let [metrics, events] = self.logs.as_mut().expect("a run is saved before it logs");
        metrics.append(format!("{row}\n").as_bytes())?;
        let scalars = row.as_object().into_iter().flatten().filter(|(name, _)| name.contains('/'));
        let scalars =
            scalars.filter_map(|(name, value)| Some((name.as_str(), value.as_f64()? as f32)));
        events.append(&tensorboard::scalars(steps, scalars))?;
        Ok(Progress { metrics: row, ..progress })
    }
}
