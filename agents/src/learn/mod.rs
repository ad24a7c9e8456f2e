//! Training: the loop around a learner, which keeps the budget, the metrics and the checkpoints.
//!
//! A learner is one file: [`ppo`], [`dqn`], [`imitation`] or [`afterstate`]. It plays on a
//! [`Stage`], and moves the network through a [`Trainer`].

mod adam;
mod afterstate;
mod autograd;
mod buffer;
mod curriculum;
pub(crate) mod device;
mod dqn;
mod gae;
mod graph;
mod imitation;
mod log;
mod muon;
mod novelty;
mod ppo;
mod rollout;
mod stage;
mod teacher;
mod trainer;

use std::ops::Range;
use std::sync::atomic::Ordering;

use bitgym_gym::Episode;
use rayon::ThreadPoolBuilder;

use self::curriculum::Curriculum;
use self::log::Log;
use self::stage::Stage;
use self::trainer::Trainer;
use crate::archive::{Archive, write_atomically};
use crate::run::folder::{CHECKPOINT, DEMONSTRATIONS, RESUME, SETTINGS};
use crate::run::{Clock, describe};
use crate::{Algo, Error, Hooks, Network, Progress, Report, Result, Run, Settings};

/// Figures for the metrics, by name.
type Figures = Vec<(&'static str, f64)>;

trait Learner: Send {
    /// Plays a rollout and learns from it. Returns the episodes that ended.
    fn learn(&mut self, trainer: &mut Trainer<'_>, stage: &mut Stage) -> Result<Vec<Episode>>;

    /// Stores whatever it keeps from one rollout to the next.
    fn save(&self, _: &mut Archive) {}

    fn restore(&mut self, _: &Archive, _: &Network) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn train(run: Run, mut hooks: Hooks<'_>) -> Result<Report> {
    let Run { folder, tasks, settings, network, demonstrations } = run;
    // libtorch's own threads spin, and crawl as soon as anything else wants a core. These sleep.
    let threads = ThreadPoolBuilder::new()
        .num_threads(settings.threads)
        .thread_name(|_| "bitgym-train".into())
        .start_handler(|_| tch::set_num_threads(1))
        .build()
        .map_err(Error::no_thread)?;
    let mut learner: Box<dyn Learner> = match settings.algo {
        Algo::Ppo | Algo::RecurrentPpo => Box::new(ppo::Ppo),
        Algo::Dqn => Box::new(dqn::Dqn::new(&network)),
        Algo::Imitation => Box::new(imitation::Imitation::new(&demonstrations)),
        Algo::Afterstate => Box::new(afterstate::Afterstate),
    };
    let mut curriculum = Curriculum::new(&tasks, &settings, &network)?;
    let task = &tasks[tasks.len() - 1];
    let mut trainer = Trainer::new(task, &settings, network)?;
    let (folder, saved) = folder.claim()?;
    let clock = match &saved {
        Some(saved) => {
            curriculum.restore(saved)?;
            trainer.restore(saved)?;
            learner.restore(saved, &trainer.network)?;
            saved.section("clock")?
        }
        None => {
            folder.clear()?;
            demonstrations.write(folder.file(DEMONSTRATIONS))?;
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
    hooks.recorder.take().into_iter().for_each(|recorder| curriculum.record(recorder));

    // Each of the two files is whole by itself, so a crash between them does no harm.
    let save = |log: &mut Log<'_>,
                trainer: &Trainer<'_>,
                curriculum: &Curriculum,
                learner: &dyn Learner| {
        let [mut resume, mut checkpoint] =
            [RESUME, CHECKPOINT].map(|name| Archive::new(folder.file(name)));
        describe(&tasks, &settings, &mut resume)?;
        resume.put_section("has_demonstrations", &!demonstrations.is_empty());
        resume.put_section("clock", &log.clock());
        curriculum.save(&mut resume);
        trainer.save(&mut resume);
        learner.save(&mut resume);
        resume.write()?;
        trainer.network.write(&mut checkpoint);
        checkpoint.write()?;
        log.mark_saved(trainer.network.steps())
    };
    let mut log = Log::new(&folder, &settings, task.spec(), clock)?;
    save(&mut log, &trainer, &curriculum, learner.as_ref())?;
    let mut progress = log.progress(trainer.network.steps(), curriculum.reached());
    let stopped = || hooks.stop.is_some_and(|flag| flag.load(Ordering::Relaxed));
    while progress.fraction < 1.0 && !stopped() {
        let (index, stage) = curriculum.pick(trainer.begin(progress.fraction));
        let episodes = threads.install(|| learner.learn(&mut trainer, stage))?;
        let steps = trainer.network.steps();
        let figures = trainer.finish().ok_or(Error::Diverged { steps, saved: log.saved_steps })?;
        // Reviews of an earlier difficulty would blur the curve of the current one.
        let episodes = if index == curriculum.reached() { episodes } else { Vec::new() };
        curriculum.note(&episodes, settings.promote_at);
        progress = log.write(steps, index, curriculum.reached(), &episodes, &figures)?;
        if log.is_save_due() {
            save(&mut log, &trainer, &curriculum, learner.as_ref())?;
        }
        if let Some(on_progress) = &mut hooks.on_progress {
            on_progress(&progress);
        }
    }
    save(&mut log, &trainer, &curriculum, learner.as_ref())?;
    let Progress { steps, steps_per_second, fraction, elapsed, recent, .. } = progress;
    let (seconds, stopped) = (elapsed.as_secs_f64(), fraction < 1.0);
    Ok(Report { steps, steps_per_second, seconds, stopped, recent })
}

/// The `index`-th of `parts` nearly equal parts of `0..len`.
fn share(len: usize, index: usize, parts: usize) -> Range<usize> {
    len * index / parts..len * (index + 1) / parts
}
