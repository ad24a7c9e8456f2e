//! Training: the loop around a learner, which keeps the budget, the metrics and the checkpoints.

mod adam;
mod autograd;
mod gae;
mod novelty;
mod ppo;
mod rollout;

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bitgym_gym::{Episode, Snapshot, VecEnv, VecOptions};
use rayon::ThreadPoolBuilder;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::ppo::Ppo;
use crate::archive::{Archive, write_atomically};
use crate::run::folder::{CHECKPOINT, Folder, Metrics, RESUME, SETTINGS};
use crate::run::{Stream, describe};
use crate::{Error, Hooks, Progress, Report, Result, Run, Settings, Summary};

/// The most episodes that count as recent.
const RECENT: usize = 2000;

/// What a learner reports about one rollout.
struct Lesson {
    /// The episodes that ended in it.
    episodes: Vec<Episode>,
    /// Figures for the metrics, or `None` if the loss was not finite.
    figures: Option<Vec<(&'static str, f64)>>,
}

/// The `clock` section of the file to resume from.
#[derive(Default, Serialize, Deserialize)]
struct Clock {
    elapsed: Duration,
    metrics_bytes: u64,
}

pub(crate) fn train(run: Run, mut hooks: Hooks<'_>) -> Result<Report> {
    let Run { folder, task, settings, network, saved } = run;
    // libtorch's own threads spin, and crawl as soon as anything else wants a core. These sleep.
    let threads = ThreadPoolBuilder::new()
        .num_threads(settings.threads)
        .thread_name(|_| "bitgym-train".into())
        .start_handler(|_| tch::set_num_threads(1))
        .build()
        .map_err(Error::no_thread)?;
    let options = VecOptions::new(settings.num_envs).seed(Stream::Episodes.seed(&settings));
    let mut env = task.vec_env(options)?;
    let mut learner = Ppo::new(&task, &settings, network)?;
    let clock = match &saved {
        Some(saved) => {
            env.restore(&Snapshot::from_bytes(saved.bytes("environments")?)?)?;
            learner.restore(saved)?;
            saved.section("clock")?
        }
        None => {
            folder.clear()?;
            Clock::default()
        }
    };
    // A file that already says this may hold its owner's comments.
    if Settings::load(folder.file(SETTINGS)).ok().as_ref() != Some(&settings) {
        let levels = if task.pool().is_some() { "" } else { ", on no pool" };
        let text = format!("# {task}{levels}\n{}", settings.to_toml());
        write_atomically(&folder.file(SETTINGS), text.as_bytes())?;
    }
    drop(saved);
    env.set_recorder(hooks.recorder.take());

    let mut log = Log::new(&folder, &settings, clock)?;
    log.save(&learner, env.as_ref())?;
    let mut progress = log.progress(&learner, env.as_ref());
    let stopped = || hooks.stop.is_some_and(|flag| flag.load(Ordering::Relaxed));
    while progress.fraction < 1.0 && !stopped() {
        let lesson = threads.install(|| learner.learn(env.as_mut(), progress.fraction))?;
        let Some(figures) = lesson.figures else {
            let steps = learner.network().steps();
            return Err(Error::Diverged { steps, saved: log.saved_steps });
        };
        log.recent.extend(&lesson.episodes);
        log.recent.drain(..log.recent.len().saturating_sub(RECENT));
        progress = log.progress(&learner, env.as_ref());
        log.write(&progress, Summary::of(task.spec(), lesson.episodes), &figures)?;
        if log.saved_at.elapsed().as_secs_f64() >= settings.checkpoint_seconds {
            log.save(&learner, env.as_ref())?;
        }
        if let Some(on_progress) = &mut hooks.on_progress {
            on_progress(&progress);
        }
    }
    log.save(&learner, env.as_ref())?;
    let Progress { steps, steps_per_second, fraction, elapsed, recent, .. } = progress;
    let (seconds, stopped) = (elapsed.as_secs_f64(), fraction < 1.0);
    Ok(Report { steps, steps_per_second, seconds, stopped, recent })
}

/// The clock of a run, and what it writes.
struct Log<'a> {
    folder: &'a Folder,
    settings: &'a Settings,
    metrics: Metrics,
    /// The time spent before `began`, if the run was resumed.
    earlier: Duration,
    began: Instant,
    saved_at: Instant,
    saved_steps: u64,
    recent: VecDeque<Episode>,
}

impl<'a> Log<'a> {
    fn new(folder: &'a Folder, settings: &'a Settings, clock: Clock) -> Result<Self> {
        Ok(Self {
            folder,
            settings,
            metrics: folder.metrics(clock.metrics_bytes)?,
            earlier: clock.elapsed,
            began: Instant::now(),
            saved_at: Instant::now(),
            saved_steps: 0,
            recent: VecDeque::new(),
        })
    }

    fn elapsed(&self) -> Duration {
        self.earlier.saturating_add(self.began.elapsed())
    }

    fn progress(&self, learner: &Ppo<'_>, env: &dyn VecEnv) -> Progress {
        let (steps, elapsed) = (learner.network().steps(), self.elapsed());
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
            recent: Summary::of(env.task().spec(), self.recent.iter().copied()),
        }
    }

    fn write(
        &mut self,
        progress: &Progress,
        episodes: Option<Summary>,
        figures: &[(&'static str, f64)],
    ) -> Result<()> {
        let episodes = episodes.as_ref();
        let mut row = json!({
            "global_step": progress.steps,
            "seconds": progress.elapsed.as_millis() as f64 / 1000.0,
            "charts/SPS": progress.steps_per_second as u64,
            "charts/episodes": episodes.map_or(0, |e| e.episodes),
            "charts/episodic_return": episodes.map(|e| e.mean_return),
            "charts/episodic_length": episodes.map(|e| e.mean_length),
            "charts/win_rate": episodes.and_then(|e| e.win_rate),
        });
        figures.iter().for_each(|&(name, value)| row[name] = value.into());
        self.metrics.append(&row)
    }

    /// Each of the two files is whole by itself, so a crash between them does no harm.
    fn save(&mut self, learner: &Ppo<'_>, env: &dyn VecEnv) -> Result<()> {
        let mut resume = Archive::new(self.folder.file(RESUME));
        learner.network().write(&mut resume);
        learner.save(&mut resume);
        describe(env.task(), self.settings, &mut resume)?;
        let clock = Clock { elapsed: self.elapsed(), metrics_bytes: self.metrics.len() };
        resume.put_section("clock", &clock);
        resume.put_bytes("environments", env.snapshot().to_bytes());
        resume.write()?;

        let mut checkpoint = Archive::new(self.folder.file(CHECKPOINT));
        learner.network().write(&mut checkpoint);
        checkpoint.write()?;
        (self.saved_at, self.saved_steps) = (Instant::now(), learner.network().steps());
        Ok(())
    }
}
