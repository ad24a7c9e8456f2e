//! Collecting rollouts, with one [`Actor`] on each thread.

use bitgym_gym::{Episode, Error, Recorder, Rng, Snapshot, Task, Trajectory, VecOptions};
use rayon::prelude::*;
use tch::Tensor;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::actor::{Actor, ActorRollout, Recorded, RecordingQueue, StepEnd};
use super::afterstate_scorer::AfterstateScorer;
use super::data_parallel::Replica;
use super::level_replay::LevelReplay;
use super::link::Link;
use super::module::Outputs;
use super::rollout::Rollout;
use super::trainer::Trainer;
use super::{novelty, split_range};
use crate::archive::Archive;
use crate::sampler::Sampler;
use crate::settings::SeedStream;
use crate::{Algo, Result, Settings};

/// The environments of a run. It reports and records the episodes that are played in them.
pub struct Collector {
    /// The task and the actors of each stage of the curriculum.
    stages: Vec<(Task, Vec<Actor>)>,
    /// The stage that is played now.
    pub(crate) stage: usize,
    /// The episodes that have ended in this iteration.
    episodes: Vec<Episode>,
    recorder: Option<Box<dyn Recorder>>,
    /// The steps since the run was started or resumed.
    played: u64,
    /// `None` if levels are sampled uniformly.
    replay: Option<LevelReplay>,
}

impl Collector {
    /// What is played now.
    pub fn task(&self) -> &Task {
        &self.stages[self.stage].0
    }

    /// Plays `num_steps` steps in each environment, or fewer at the end of the budget. Actions are
    /// sampled with the probabilities that `policy` gives, as [`Outputs::probs`] does. It fails if
    /// the run is told to stop.
    pub fn collect(
        &mut self,
        trainer: &mut Trainer<'_>,
        policy: impl Fn(&Outputs) -> Tensor + Sync,
    ) -> Result<Rollout> {
        let (settings, stop) = (trainer.settings, trainer.stop);
        let parts = self.play(trainer, |actor, network, num_steps| {
            let afterstates =
                (settings.algo == Algo::Afterstate).then(|| AfterstateScorer::new(settings.gamma));
            actor.collect(network, num_steps, afterstates, &policy, stop)
        })?;
        let bonus = self.add_novelty_bonus(settings);
        trainer.log("charts/novelty_bonus", bonus.into());

        let join = |field: fn(&ActorRollout) -> &Tensor| {
            Tensor::cat(&Vec::from_iter(parts.iter().map(field)), 1)
        };
        let (values, probs) = (join(|part| &part.values), join(|part| &part.probs));
        let num_steps = probs.size()[0];
        let [rewards, terminated, truncated] =
            self.upload_outcomes(num_steps as usize, &trainer.link);
        let next_values = values.narrow(0, 1, num_steps) * (1.0 - &terminated - &truncated);
        let states: Option<Vec<_>> = parts.iter().map(|part| part.states.as_ref()).collect();
        let rollout = Rollout {
            actions: join(|part| &part.actions),
            log_probs: probs.log(),
            rewards,
            terminated,
            truncated,
            values: values.narrow(0, 0, num_steps),
            next_values: next_values + join(|part| &part.final_values),
            format: self.actors()[0].format.clone(),
            rows: join(|part| &part.obs),
            states: states.map(|states| Tensor::cat(&states, 1)),
        };
        self.replay.iter_mut().for_each(|it| it.add_values(&rollout, settings, &trainer.link));
        Ok(rollout)
    }

    pub(super) fn actors(&self) -> &[Actor] {
        &self.stages[self.stage].1
    }

    pub(super) fn num_stages(&self) -> usize {
        self.stages.len()
    }

    /// Has each actor play a rollout on its own thread, and reports the episodes. `play` gets the
    /// actor, its replica of the network and the steps for each environment.
    pub(super) fn play<T: Send>(
        &mut self,
        trainer: &mut Trainer<'_>,
        play: impl Fn(&mut Actor, &mut Replica, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (settings, (task, actors)) = (trainer.settings, &mut self.stages[self.stage]);
        let (num_envs, steps) = (settings.num_envs as u64, &mut trainer.metadata.steps);
        let left = settings.steps.map_or(u64::MAX, |budget| budget.saturating_sub(*steps).max(1));
        let num_steps = left.div_ceil(num_envs).min(settings.num_steps as u64);
        *steps += num_steps * num_envs;
        actors.iter_mut().for_each(|actor| actor.rng = Rng::new(trainer.rng.next_u64()));
        let threads = actors.par_iter_mut().zip(&mut trainer.network.replicas);
        let results = threads.map(|(actor, network)| play(actor, network, num_steps as usize));
        let results = results.collect::<Result<Vec<_>>>()?;

        // Sorting by time puts the episodes in the order that a single batch would report them in.
        let (mut episodes, mut recorded) = (Vec::new(), Vec::new());
        for Actor { steps, recording, played, slots, env, .. } in actors {
            episodes.extend(
                steps.episodes.drain(..).map(|(time, slot, it)| (time, slots.start + slot, it)),
            );
            let own = recording.iter().flat_map(RecordingQueue::take);
            // Only an actor's own task has the levels that a sampler has put in.
            let source =
                |it: &Recorded| (it.episode.level >= task.num_levels()).then(|| env.task().clone());
            recorded.extend(
                own.map(|it| ((it.batch_steps - *played) / slots.len() as u64, source(&it), it)),
            );
            *played += num_steps * slots.len() as u64;
        }
        episodes.sort_by_key(|&(time, env, _)| (time, env));
        recorded.sort_by_key(|(time, ..)| *time);
        self.replay.iter_mut().for_each(|replay| replay.add_episodes(&episodes));
        self.episodes.extend(episodes.into_iter().map(|(.., episode)| episode));
        if let Some(recorder) = &mut self.recorder {
            for (time, own, Recorded { episode, actions, state_hash, .. }) in recorded {
                let batch_steps = self.played + time * num_envs;
                let trajectory = Trajectory::new(episode, &actions, state_hash, batch_steps);
                recorder
                    .record(own.as_ref().unwrap_or(task), &trajectory)
                    .map_err(Error::Recording)?;
            }
        }
        self.played += num_steps * num_envs;
        Ok(results)
    }

    fn add_novelty_bonus(&mut self, settings: &Settings) -> f32 {
        let parts =
            self.stages[self.stage].1.iter_mut().map(|Actor { steps, obs, format, .. }| {
                // Whether a step is the first of its episode is no part of the state.
                let rows = obs.chunks(format.row_len).map(|row| &row[..format.is_first_byte]);
                let hashes =
                    rows.zip(&steps.actions).map(|(row, &it)| xxh3_64_with_seed(row, it.into()));
                (&mut steps.rewards[..], hashes)
            });
        let (mut rewards, hashes): (Vec<_>, Vec<_>) = parts.unzip();
        let (coefficient, is_centred) =
            (settings.novelty_coef as f32, settings.algo != Algo::Afterstate);
        novelty::add_bonus(&mut rewards, || hashes.into_iter().flatten(), coefficient, is_centred)
    }

    /// The rewards of the latest rollout, and where it terminated and truncated episodes.
    fn upload_outcomes(&self, num_steps: usize, link: &Link) -> [Tensor; 3] {
        let [mut rewards, mut terminated, mut truncated] = [(); 3].map(|()| Vec::<f32>::new());
        for time in 0..num_steps {
            for Actor { slots, steps, .. } in self.actors() {
                let own = time * slots.len()..(time + 1) * slots.len();
                rewards.extend(&steps.rewards[own.clone()]);
                let ends = steps.ends[own].iter();
                terminated.extend(ends.clone().map(|end| f32::from(*end == StepEnd::Terminated)));
                truncated.extend(ends.map(|end| f32::from(matches!(end, StepEnd::Truncated(_)))));
            }
        }
        let all =
            link.upload(&[rewards, terminated, truncated].concat()).view([3, num_steps as i64, -1]);
        [0, 1, 2].map(|index| all.get(index))
    }
}

/// What the training loop needs.
impl Collector {
    /// `records_all` is false for a learner that chooses the episodes to record by itself.
    pub(crate) fn new(
        tasks: &[Task],
        trainer: &Trainer<'_>,
        recorder: Option<Box<dyn Recorder>>,
        records_all: bool,
        sampler: Option<Sampler>,
    ) -> Result<Self> {
        let (settings, count) = (trainer.settings, Trainer::threads(trainer.settings));
        let stage = |(index, task): (u64, &Task)| {
            let packed = task.to_builder().option("obs", "packed").build()?;
            let seed = Rng::derive(SeedStream::Episodes.seed(settings), index);
            let actor = |index| {
                let slots = split_range(settings.num_envs, index, count);
                let options =
                    VecOptions::new(slots.len()).seed(seed.wrapping_add(slots.start as u64));
                let (mut env, recording) =
                    (packed.vec_env(options)?, recorder.is_some().then(RecordingQueue::default));
                env.set_recorder(
                    recording.clone().filter(|_| records_all).map(|it| Box::new(it) as _),
                );
                let mut actor = Actor::new(slots, env, trainer.blueprint.state_size, &trainer.link);
                actor.recording = recording;
                Ok(actor)
            };
            Ok((task.clone(), (0..count).map(actor).collect::<Result<_>>()?))
        };
        let stages = (0..).zip(tasks).map(stage).collect::<Result<_>>()?;
        let replay = sampler.map(|sampler| LevelReplay::new(sampler, settings.num_envs));
        Ok(Self { stages, stage: 0, episodes: Vec::new(), recorder, played: 0, replay })
    }

    /// Ends an iteration, and returns its episodes.
    pub(crate) fn finish(&mut self, trainer: &mut Trainer<'_>) -> Result<Vec<Episode>> {
        let actors = &mut self.stages[self.stage].1;
        if let Some(replay) = &mut self.replay {
            replay.update(actors, &mut trainer.rng)?;
            replay.sampler.metrics().into_iter().for_each(|(name, value)| trainer.log(name, value));
        }
        actors.iter_mut().for_each(|actor| actor.saved = None);
        Ok(std::mem::take(&mut self.episodes))
    }

    /// Puts the environments back as they were when the iteration began.
    pub(crate) fn undo(&mut self) -> Result<()> {
        self.replay.iter_mut().for_each(LevelReplay::undo);
        for actor in &mut self.stages[self.stage].1 {
            let Some((snapshot, state)) = actor.saved.take() else { continue };
            actor.env.restore(&snapshot)?;
            actor.state = state;
        }
        Ok(())
    }

    pub(crate) fn save(&self, archive: &mut Archive, link: &Link) {
        self.replay.iter().for_each(|replay| replay.save(archive));
        for (index, (_, actors)) in self.stages.iter().enumerate() {
            let states = actors.iter().flat_map(|actor| &actor.state);
            let states = Vec::from_iter(states.flat_map(|state| link.download::<f32>(state)));
            archive.put_floats(&format!("stages.{index}.memory"), &[states.len()], &states);
            let snapshots = actors.iter().map(|actor| actor.env.snapshot());
            let all = snapshots.reduce(|all, own| all.join(own).expect("they are of one task"));
            let all = all.expect("a stage has an actor").to_bytes();
            archive.put_bytes(&format!("stages.{index}.environments"), all);
        }
    }

    pub(crate) fn restore(&mut self, archive: &Archive, trainer: &Trainer<'_>) -> Result<()> {
        let (num_envs, size) = (trainer.settings.num_envs, trainer.blueprint.state_size);
        for (index, (_, actors)) in self.stages.iter_mut().enumerate() {
            let all =
                Snapshot::from_bytes(archive.bytes(&format!("stages.{index}.environments"))?)?;
            let states = archive.floats(&format!("stages.{index}.memory"), &[num_envs * size])?;
            for Actor { slots, env, state, .. } in actors {
                let own = all.slots(slots.clone()).filter(|_| all.num_envs() == num_envs);
                env.restore(&own.ok_or_else(|| archive.damaged("it has other environments"))?)?;
                if let Some(state) = state {
                    *state = trainer
                        .link
                        .upload(&states[slots.start * size..slots.end * size])
                        .view_as(state);
                }
            }
        }
        self.replay.iter_mut().try_for_each(|replay| replay.restore(archive, &self.stages[0].1))
    }
}
