//! The clock of a run, and its metrics.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bitgym_gym::{Episode, Spec};
use serde_json::json;

use crate::archive::write_atomically;
use crate::run::folder::{CURVE, EVENTS, Folder, Journal, METRICS};
use crate::run::{Clock, tensorboard};
use crate::{Curves, Progress, Result, Settings, Summary};

/// The most episodes that count as recent.
const RECENT: usize = 2000;

pub(super) struct Log<'a> {
    folder: &'a Folder,
    settings: &'a Settings,
    spec: &'a Spec,
    metrics: Journal,
    events: Journal,
    /// The time spent before `began`, if the run was resumed.
    earlier: Duration,
    began: Instant,
    saved_at: Instant,
    pub saved_steps: u64,
    recent: VecDeque<Episode>,
}

impl<'a> Log<'a> {
    pub(super) fn new(
        folder: &'a Folder,
        settings: &'a Settings,
        spec: &'a Spec,
        clock: Clock,
    ) -> Result<Self> {
        let mut events = folder.journal(EVENTS, clock.events_bytes)?;
        if events.len() == 0 {
            events.append(&tensorboard::heading())?;
        }
        Ok(Self {
            folder,
            settings,
            spec,
            metrics: folder.journal(METRICS, clock.metrics_bytes)?,
            events,
            earlier: clock.elapsed,
            began: Instant::now(),
            saved_at: Instant::now(),
            saved_steps: 0,
            recent: VecDeque::new(),
        })
    }

    pub(super) fn clock(&self) -> Clock {
        let elapsed = self.earlier.saturating_add(self.began.elapsed());
        Clock { elapsed, metrics_bytes: self.metrics.len(), events_bytes: self.events.len() }
    }

    pub(super) fn is_save_due(&self) -> bool {
        self.saved_at.elapsed().as_secs_f64() >= self.settings.checkpoint_seconds
    }

    /// Notes that a checkpoint is written, and draws the curve up to it.
    pub(super) fn mark_saved(&mut self, steps: u64) -> Result<()> {
        let curves = Curves::new(self.spec.id).with_run(self.settings.algo, self.folder.path())?;
        write_atomically(&self.folder.file(CURVE), curves.to_svg().as_bytes())?;
        (self.saved_at, self.saved_steps) = (Instant::now(), steps);
        Ok(())
    }

    pub(super) fn progress(&self, steps: u64, stage: usize) -> Progress {
        let elapsed = self.clock().elapsed;
        let seconds = elapsed.as_secs_f64().max(1e-9);
        let fraction = match (self.settings.steps, self.settings.minutes) {
            (Some(budget), _) => steps as f64 / budget as f64,
            (None, minutes) => minutes.map_or(1.0, |minutes| seconds / (60.0 * minutes)),
        };
        let time_left = Duration::try_from_secs_f64(seconds * (1.0 - fraction) / fraction);
        Progress {
            steps,
            steps_per_second: steps as f64 / seconds,
            fraction: fraction.min(1.0),
            elapsed,
            time_left: time_left.unwrap_or_default(),
            difficulty: self.settings.curriculum.get(stage).cloned(),
            recent: Summary::of(self.spec, self.recent.iter().copied()),
        }
    }

    /// Logs a rollout on one stage of the curriculum, after which another is `reached`.
    pub(super) fn write(
        &mut self,
        steps: u64,
        stage: usize,
        reached: usize,
        episodes: &[Episode],
        figures: &[(&'static str, f64)],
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
        figures.iter().for_each(|&(name, value)| row[name] = value.into());
        self.metrics.append(format!("{row}\n").as_bytes())?;
        let scalars = row.as_object().into_iter().flatten().filter(|(name, _)| name.contains('/'));
        let scalars =
            scalars.filter_map(|(name, value)| Some((name.as_str(), value.as_f64()? as f32)));
        self.events.append(&tensorboard::scalars(steps, scalars))?;
        Ok(progress)
    }
}
