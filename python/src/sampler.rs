//! A level sampler that follows the steps of a batch.

use bitgym_agents::{Sampler, Settings, ValueSums};
use bitgym_gym::{Episode, Rng, Task, VecEnv};

use crate::errors::{Result, invalid};

/// What has happened to a slot since the last update.
enum Event {
    /// It has played the step with this index in `[step, slot]` flattened.
    Stepped(usize),
    Ended(usize, Episode),
    Reset(usize),
}

pub(crate) struct BatchSampler {
    sampler: Sampler,
    /// The batch's levels, as the last update left them.
    num_levels: usize,
    steps: usize,
    events: Vec<Event>,
    /// The sums of each slot's episode, as of the last update.
    open: Vec<ValueSums>,
}

impl BatchSampler {
    /// `task` is the one that the batch was made from.
    pub(crate) fn new(
        task: &Task,
        envs: &dyn VecEnv,
        settings: &[(String, String)],
        saved: Option<&[u8]>,
    ) -> Result<Self> {
        let settings = Settings::sampling(task, settings)?;
        let mut sampler = Sampler::new(task, &settings, None)?
            .ok_or_else(|| invalid("a batch samples uniformly by itself, with no sampler"))?;
        saved.into_iter().try_for_each(|saved| sampler.restore(saved, envs.task()))?;
        let num_levels = if saved.is_some() { envs.task() } else { task }.num_levels();
        let open = vec![ValueSums::default(); envs.num_envs()];
        let new = Self { sampler, num_levels, steps: 0, events: Vec::new(), open };
        new.check_levels(envs).map(|()| new)
    }

    fn check_levels(&self, envs: &dyn VecEnv) -> Result<()> {
        match envs.task().num_levels() == self.num_levels {
            true => Ok(()),
            false => Err(invalid(
                "levels were added to the batch, which a sampler cannot follow; give them as `level=`",
            )),
        }
    }

    pub(crate) fn value_score(&self) -> Option<&'static str> {
        self.sampler.value_score().map(|score| score.name())
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        self.sampler.to_bytes()
    }

    pub(crate) fn after_reset(&mut self, slot: usize) {
        self.events.push(Event::Reset(slot));
    }

    pub(crate) fn after_step(&mut self, envs: &dyn VecEnv) -> Result<()> {
        let first = self.steps * envs.num_envs();
        if self.value_score().is_some() {
            // A slot that has waited or was reset has played no step.
            for slot in 0..envs.num_envs() {
                let Episode { status, length, .. } = envs.episode(slot)?;
                let has_played = length > 0 && !status.is_over();
                self.events.extend(has_played.then_some(Event::Stepped(first + slot)));
            }
        }
        for (slot, &episode) in envs.current().episodes() {
            self.events.extend([Event::Stepped(first + slot), Event::Ended(slot, episode)]);
        }
        self.steps += 1;
        Ok(())
    }

    /// `estimates` are the values or the advantages of all steps since the last update.
    pub(crate) fn update(
        &mut self,
        envs: &mut dyn VecEnv,
        estimates: Option<&[f32]>,
        seed: u64,
    ) -> Result<[(&'static str, f64); 3]> {
        self.check_levels(envs)?;
        let (steps, slots) = (self.steps, envs.num_envs());
        if let Some(given) = estimates.map(<[_]>::len).filter(|&given| given != steps * slots) {
            let given = given / slots;
            return Err(invalid(format!(
                "got {given} rows, and the batch has taken {steps} steps since the last update"
            )));
        }
        let mut ended = Vec::new();
        for event in self.events.drain(..) {
            match event {
                Event::Stepped(index) => {
                    let (sums, estimate) =
                        (&mut self.open[index % slots], estimates.map_or(0.0, |all| all[index]));
                    sums.values += estimate;
                    sums.positive_advantages += estimate.max(0.0);
                }
                Event::Ended(slot, episode) => {
                    ended.push((episode, std::mem::take(&mut self.open[slot])));
                }
                Event::Reset(slot) => self.open[slot] = ValueSums::default(),
            }
        }
        self.steps = 0;
        self.sampler.update(envs.task(), &ended, &mut Rng::new(seed))?.apply(envs)?;
        self.num_levels = envs.task().num_levels();
        Ok(self.sampler.metrics())
    }
}
