//! The loop around a learner, which keeps the budget, the metrics and the checkpoints.

use bitgym_gym::Episode;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::curriculum::Curriculum;
use super::log::Log;
use super::stop::Stop;
use super::trainer::Trainer;
use super::validation::Validation;
use super::{Learner, afterstate, dqn, imitation, ppo};
use crate::archive::Archive;
use crate::run::folder::{self, CHECKPOINT, DEMONSTRATIONS, Folder, INFO, RESUME, SETTINGS};
use crate::run::{Clock, Plan};
use crate::{Algo, Error, Hooks, Progress, Report, Result, Run, RunInfo};

/// A run that has taken no gradient step after this many steps is not going to.
const PATIENCE: u64 = 2000;

struct Training<'a> {
    plan: &'a Plan,
    folder: &'a Folder,
    threads: ThreadPool,
    learner: Box<dyn Learner + 'a>,
    trainer: Trainer<'a>,
    curriculum: Curriculum,
    validation: Validation<'a>,
    log: Log<'a>,
    /// Whether the folder still holds nothing of this run.
    is_new: bool,
}

pub(crate) fn train(run: Run, mut hooks: Hooks<'_>) -> Result<Report> {
    let Run { folder, mut plan, network } = run;
    let (folder, saved) = folder.claim(&plan.settings)?;
    if let Some(saved) = &saved {
        plan.history.note_change(network.steps(), &saved.section("settings")?, &plan.settings);
    }
    let (plan, stop) = (&plan, Stop(hooks.stop));
    let (settings, task) = (&plan.settings, plan.task());
    let clock = saved.as_ref().map_or(Ok(Clock::default()), |saved| saved.section("clock"))?;
    let mut training = Training {
        plan,
        folder: &folder,
        // libtorch's own threads spin, and crawl as soon as anything else wants a core. These sleep.
        threads: ThreadPoolBuilder::new()
            .num_threads(settings.threads)
            .thread_name(|_| "bitgym-train".into())
            .start_handler(|_| tch::set_num_threads(1))
            .build()
            .map_err(Error::no_thread)?,
        learner: match settings.algo {
            Algo::Ppo | Algo::RecurrentPpo => Box::new(ppo::Ppo),
            Algo::Dqn => Box::new(dqn::Dqn::new(&network)),
            Algo::Imitation => Box::new(imitation::Imitation::new(&plan.demonstrations)),
            Algo::Afterstate => Box::new(afterstate::Afterstate),
        },
        curriculum: Curriculum::new(&plan.tasks, settings, &network, hooks.recorder.take())?,
        validation: Validation::new(plan)?,
        trainer: Trainer::new(task, settings, network, stop)?,
        log: Log::new(&folder, settings, task.spec(), clock),
        is_new: saved.is_none(),
    };
    saved.map(|saved| training.restore(&saved)).transpose()?;
    // An old run is only replaced once this one has learned from a rollout.
    if !training.is_new || folder.file_at_stake(settings).is_none() {
        training.save(false)?;
    }

    let mut progress = training.log.progress(training.steps(), training.curriculum.reached());
    while progress.fraction < 1.0 && !stop.is_set() {
        progress = match training.iterate(progress.fraction) {
            Ok(progress) => progress,
            Err(_) if stop.is_set() => break,
            Err(error @ Error::Diverged { .. }) => return Err(error),
            Err(error) if training.is_new || training.steps() == 0 => return Err(error),
            Err(error) => {
                // On a full disk this fails too, and the last checkpoint is the one to name.
                _ = training.save(false);
                let saved = training.log.saved_steps;
                return Err(Error::Interrupted { cause: error.into(), saved });
            }
        };
        hooks.on_progress.iter_mut().for_each(|on_progress| on_progress(&progress));
    }
    if !training.is_new {
        training.save(false)?;
    }
    let Progress { steps, steps_per_second, fraction, elapsed, recent, .. } = progress;
    let (seconds, stopped) = (elapsed.as_secs_f64(), fraction < 1.0);
    Ok(Report { steps, steps_per_second, seconds, stopped, saved: !training.is_new, recent })
}

impl Training<'_> {
    fn steps(&self) -> u64 {
        self.trainer.network.steps()
    }

    /// Learns from one rollout, evaluates, logs and saves. `spent` is the share of the budget gone.
    fn iterate(&mut self, spent: f64) -> Result<Progress> {
        let (settings, before) = (&self.plan.settings, self.steps());
        let (stage, episodes) = self.learn_or_undo(spent)?;
        let (steps, saved) = (self.steps(), self.log.saved_steps);
        let mut figures = self.trainer.finish().ok_or(Error::Diverged { steps, saved })?;

        let reached = self.curriculum.reached();
        let fraction = self.log.progress(steps, reached).fraction;
        let (network, stop) = (&self.trainer.network, self.trainer.stop);
        figures.extend(self.validation.figures(network, (reached, fraction), stop)?);
        // Reviews of an earlier difficulty would blur the curve of the current one.
        let episodes = if stage == reached { episodes } else { Vec::new() };
        self.curriculum.note(&episodes, settings.promote_at);

        let was_new = self.is_new;
        if was_new {
            self.save(false)?;
        }
        let progress =
            self.log.write(steps, stage, self.curriculum.reached(), &episodes, &figures)?;
        let keeps =
            steps.checked_div(settings.keep_every) > before.checked_div(settings.keep_every);
        if was_new || keeps || self.log.is_save_due() {
            self.save(keeps)?;
        }
        Ok(progress)
    }

    /// Returns the stage that was played, and the episodes that ended. A rollout that is stopped or
    /// fails is undone, so that what is saved next resumes as if it had never begun.
    fn learn_or_undo(&mut self, spent: f64) -> Result<(usize, Vec<Episode>)> {
        let Self { threads, learner, trainer, log, .. } = self;
        let (index, stage) = self.curriculum.pick(trainer.begin(spent));
        let (weights, mut environments) = (trainer.weights(), Archive::new(Default::default()));
        stage.save(index, &mut environments);
        learner.buffer().into_iter().for_each(|buffer| buffer.mark());

        let learned = threads.install(|| learner.learn(trainer, stage)).and_then(|episodes| {
            let steps = trainer.network.steps();
            let is_hopeless = steps >= PATIENCE || log.progress(steps, index).fraction >= 1.0;
            match trainer.has_learned() || !is_hopeless {
                true => Ok((index, episodes)),
                false => Err(nothing_learned(trainer.settings.algo, steps)),
            }
        });
        if learned.is_err() {
            trainer.set_weights(weights);
            stage.restore(index, &environments)?;
            learner.buffer().into_iter().for_each(|buffer| buffer.undo());
        }
        learned
    }

    fn restore(&mut self, saved: &Archive) -> Result<()> {
        self.curriculum.restore(saved)?;
        self.validation.restore(saved)?;
        self.trainer.restore(saved)?;
        self.learner.restore(saved, &self.trainer.network)
    }

    /// Writes a checkpoint, and with `keeps` also a copy that later ones do not replace.
    fn save(&mut self, keeps: bool) -> Result<()> {
        let (Self { plan, folder, .. }, network) = (&*self, &self.trainer.network);
        let (mut resume, mut checkpoint) =
            (Archive::to_resume(folder.file(RESUME)), Archive::new(folder.file(CHECKPOINT)));
        plan.save(folder, &mut resume)?;
        resume.put_section("clock", &self.log.clock());
        self.curriculum.save(&mut resume);
        self.validation.save(&mut resume);
        self.trainer.save(&mut resume);
        self.learner.save(&mut resume);
        network.write(&mut checkpoint);
        let info = serde_json::to_value(RunInfo::of(&resume, network)?).expect("it is plain data");

        // The order is that in which they take their names. The run can be resumed once `RESUME`
        // has, and each file is whole by itself, so a crash between two does no harm.
        let mut files = Vec::new();
        if !self.log.is_open() && !folder.has_settings(&plan.settings) {
            files.push((SETTINGS.into(), plan.settings.to_toml().into_bytes()));
        }
        if self.is_new && !plan.demonstrations.is_empty() {
            let path = folder.file(DEMONSTRATIONS);
            files.push((DEMONSTRATIONS.into(), plan.demonstrations.to_archive(path).into_bytes()?));
        }
        let checkpoint = checkpoint.into_bytes()?;
        files.push((RESUME.into(), resume.into_bytes()?));
        files.extend(keeps.then(|| (folder::kept_checkpoint(self.steps()), checkpoint.clone())));
        files.push((CHECKPOINT.into(), checkpoint));
        files.push((INFO.into(), format!("{info:#}\n").into_bytes()));
        folder.commit(&files, self.is_new)?;

        let first_step = if self.is_new { 0 } else { self.steps() + 1 };
        self.is_new = false;
        self.log.mark_saved(self.steps(), first_step)
    }
}

fn nothing_learned(algo: Algo, steps: u64) -> Error {
    let cause = match algo {
        Algo::Imitation => {
            "the solver found no plan within `solver_states`, and no demonstration had a legal \
             action. `bitgym solve` says whether a level can be won"
        }
        _ => "the time limit ended every episode at its first step",
    };
    Error::Invalid(format!("nothing could be learned from {steps} steps: {cause}"))
}
