//! The [`VecEnv`] of every game.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::block::Block;
use super::buffers::Buffers;
use super::crew::Crew;
use super::kernel::{Part, Stepping};
use super::memory::check_memory;
use super::sample::Sample;
use super::sharing::{Divisible, Pace};
use super::single::Single;
use super::slot::Slot;
use super::{Core, foresight};
use crate::{
    Action, Autoreset, Env, Episode, Error, Recorder, Result, Rng, Snapshot, Solver, Start,
};
use crate::{Afterstates, LANES, Lanes, Step, Task, Trajectory, VecEnv, VecOptions};

/// The threads of a batch, with what it knows of its two jobs.
struct Workforce {
    crew: Crew,
    stepping: Pace,
    sampling: Pace,
}

pub(super) struct Batch<G: Solver, L> {
    task: Task,
    core: Arc<Core<G>>,
    count: usize,
    blocks: Vec<Block<G, L>>,
    out: Buffers,
    autoreset: Autoreset,
    /// None for one thread. It is locked to sample, which takes no `&mut`.
    workforce: Option<Mutex<Workforce>>,
    steps: u64,
    recorder: Option<Box<dyn Recorder>>,
    /// The actions of each slot's episode. Empty without a recorder.
    logs: Vec<Vec<Action>>,
}

impl<G: Solver, L: Lanes<G>> Batch<G, L> {
    pub(super) fn new(task: Task, core: Arc<Core<G>>, options: VecOptions) -> Result<Self> {
        let VecOptions { num_envs, seed, autoreset, threads } = options;
        check_memory(num_envs, 2 * core.spaces.bytes_per_step() + size_of::<Slot<G>>())?;
        let begin = |slot: usize| {
            let seed = seed.wrapping_add(slot as u64);
            Slot::begin(&core, seed, core.pick(seed))
        };
        let block =
            |first: usize| Block::new(&Vec::from_iter((first..num_envs).take(LANES).map(begin)));
        let blocks: Vec<Block<G, L>> = (0..num_envs).step_by(LANES).map(block).collect();
        let episodes = vec![blocks[0].episode(&core, 0); num_envs];
        let helpers = threads.min(blocks.len()) - 1;
        let crew = (helpers > 0).then(|| Crew::new(helpers)).transpose()?;
        let mut batch = Self {
            out: Buffers::new(&core.spaces, episodes, autoreset == Autoreset::SameStep),
            workforce: crew.map(|crew| {
                Mutex::new(Workforce { crew, stepping: Pace::default(), sampling: Pace::default() })
            }),
            steps: 0,
            recorder: None,
            logs: Vec::new(),
            task,
            core,
            count: num_envs,
            blocks,
            autoreset,
        };
        batch.refresh_all();
        Ok(batch)
    }

    fn part(&mut self) -> Part<'_, G, L> {
        Part { core: &self.core, blocks: &mut self.blocks, out: self.out.rows() }
    }

    fn refresh_all(&mut self) {
        self.logs.iter_mut().for_each(Vec::clear);
        self.part().for_each(|mut piece| piece.refresh(u64::MAX));
    }

    fn refresh(&mut self, slot: usize) {
        self.logs.get_mut(slot).map(Vec::clear);
        if let Some(mut piece) = self.part().nth(slot / LANES) {
            piece.refresh(1 << (slot % LANES));
        }
    }

    fn check_length(&self, what: &'static str, got: usize) -> Result<()> {
        let expected = self.count;
        if got == expected { Ok(()) } else { Err(Error::Length { what, got, expected }) }
    }

    fn check_slot(&self, slot: usize) -> Result<()> {
        match self.count - 1 {
            last if slot <= last => Ok(()),
            last => Err(Error::Invalid(format!("no slot {slot}: slots are 0 to {last}"))),
        }
    }

    fn get(&self, slot: usize) -> Slot<G> {
        self.blocks[slot / LANES].get(slot % LANES)
    }

    fn put(&mut self, slot: usize, content: &Slot<G>) {
        self.blocks[slot / LANES].set(slot % LANES, content);
    }

    fn restart(&mut self, slot: usize, start: Start) {
        let tag = self.blocks[slot / LANES].tags[slot % LANES];
        self.put(slot, &Slot::after(&self.core, tag, start));
    }

    fn play(&mut self, actions: &[Action]) {
        let part = Part { core: &self.core, blocks: &mut self.blocks, out: self.out.rows() };
        let job = Stepping { part, actions, autoreset: self.autoreset };
        match self.workforce.as_mut().and_then(|workforce| workforce.get_mut().ok()) {
            Some(Workforce { crew, stepping, .. }) => stepping.run(crew, job),
            None => job.run(),
        }
    }

    /// Hands the episodes that just ended to the recorder.
    fn record(&mut self) -> Result<()> {
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        let mut result = Ok(());
        for (slot, &episode) in self.out.view().episodes() {
            let (actions, state_hash) = (&self.logs[slot], self.out.hashes[slot]);
            if result.is_ok() && actions.len() == episode.length as usize {
                let trajectory =
                    Trajectory { episode, actions, state_hash, batch_steps: self.steps };
                result = recorder.record(&self.task, &trajectory).map_err(Error::Recording);
            }
            self.logs[slot].clear();
        }
        result
    }
}

impl<G: Solver, L: Lanes<G>> VecEnv for Batch<G, L> {
    fn task(&self) -> &Task {
        &self.task
    }

    fn num_envs(&self) -> usize {
        self.count
    }

    fn autoreset(&self) -> Autoreset {
        self.autoreset
    }

    fn reset(&mut self, seed: u64) -> Step<'_> {
        (0..self.count).for_each(|i| self.restart(i, Start::seed(seed.wrapping_add(i as u64))));
        self.refresh_all();
        self.current()
    }

    fn reset_each(&mut self, starts: &[Start]) -> Result<Step<'_>> {
        self.check_length("starts", starts.len())?;
        starts.iter().try_for_each(|&start| self.core.check_start(start))?;
        starts.iter().enumerate().for_each(|(slot, &start)| self.restart(slot, start));
        self.refresh_all();
        Ok(self.current())
    }

    fn reset_slot(&mut self, slot: usize, start: Start) -> Result<()> {
        self.check_slot(slot)?;
        self.core.check_start(start)?;
        self.restart(slot, start);
        self.refresh(slot);
        Ok(())
    }

    fn step(&mut self, actions: &[Action]) -> Result<Step<'_>> {
        self.check_length("actions", actions.len())?;
        // A fold with no early exit is vectorised; the search for the culprit is not.
        if actions.iter().fold(false, |bad, &action| bad | (action >= G::ACTIONS as Action)) {
            let mut each = actions.iter().enumerate();
            each.try_for_each(|(slot, &action)| Core::<G>::check_action(action, Some(slot)))?;
        }
        let statuses = self.blocks.iter().flat_map(|block| &block.statuses);
        for ((log, status), &action) in self.logs.iter_mut().zip(statuses).zip(actions) {
            if !status.is_over() {
                log.push(action);
            }
        }
        self.play(actions);
        self.steps += actions.len() as u64;
        self.record()?;
        Ok(self.current())
    }

    fn current(&self) -> Step<'_> {
        self.out.view()
    }

    fn sample_legal(&self, rng: &mut Rng, actions: &mut [Action]) -> Result<()> {
        self.check_length("places for actions", actions.len())?;
        let (masks, isa) = (&self.out.legal, self.core.settings.isa);
        let job = Sample::<G> { masks, actions, rng: *rng, isa, game: PhantomData };
        match self.workforce.as_ref().and_then(|workforce| workforce.try_lock().ok()).as_deref_mut()
        {
            Some(Workforce { crew, sampling, .. }) => sampling.run(crew, job),
            None => job.run(),
        }
        *rng = rng.skipping(self.count);
        Ok(())
    }

    fn afterstates(&self, out: &mut Afterstates) -> Result<()> {
        foresight::list(&self.core, &self.blocks, &self.out.legal, out)
    }

    fn episode(&self, slot: usize) -> Result<Episode> {
        self.check_slot(slot)?;
        Ok(self.blocks[slot / LANES].episode(&self.core, slot % LANES))
    }

    fn env(&self, slot: usize) -> Result<Box<dyn Env>> {
        self.check_slot(slot)?;
        Ok(Box::new(Single::<G, L>::new(self.task.clone(), self.core.clone(), self.get(slot))))
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::new(
            &self.task,
            (0..self.count).map(|slot| self.get(slot).encode(&self.core)).collect(),
        )
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let saved = snapshot.slots_for(&self.task, self.count)?;
        let slots = saved.iter().map(|bytes| Slot::decode(&self.core, bytes));
        self.blocks = slots.collect::<Result<Vec<_>>>()?.chunks(LANES).map(Block::new).collect();
        self.refresh_all();
        Ok(())
    }

    fn restore_slot(&mut self, slot: usize, snapshot: &Snapshot) -> Result<()> {
        self.check_slot(slot)?;
        self.put(slot, &Slot::decode(&self.core, &snapshot.slots_for(&self.task, 1)?[0])?);
        self.refresh(slot);
        Ok(())
    }

    fn set_recorder(&mut self, recorder: Option<Box<dyn Recorder>>) -> Option<Box<dyn Recorder>> {
        let slots = if recorder.is_some() { self.count } else { 0 };
        (self.logs, self.out.hashes) = (vec![Vec::new(); slots], vec![0; slots]);
        std::mem::replace(&mut self.recorder, recorder)
    }
}
