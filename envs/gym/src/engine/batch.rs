//! The [`VecEnv`] of every game.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::afterstates;
use super::block::Block;
use super::buffers::Buffers;
use super::changes::task_of;
use super::context::TaskContext;
use super::memory::check_memory;
use super::sample::SampleJob;
use super::scheduler::{BlockJob, Scheduler};
use super::simulator::SlotSimulator;
use super::single::SingleEnv;
use super::slot::{EpisodeId, Slot};
use super::step::{BlockRange, StepJob};
use super::thread_pool::ThreadPool;
use crate::{
    Action, Advance, Afterstates, Autoreset, Env, Episode, Error, LANES, Lanes, Recorder, Result,
};
use crate::{Level, Rng, Simulator, Snapshot, Solver, Start, Step, Task, Trajectory};
use crate::{VecEnv, VecOptions};

/// A batch's thread pool, with a scheduler for each kind of job, since their durations differ.
struct Threads {
    pool: ThreadPool,
    stepping: Scheduler,
    sampling: Scheduler,
}

pub(super) struct BatchEnv<G: Solver, L> {
    pub task: Task,
    /// The task that it was made from, before any change to its levels.
    pub first_task: Task,
    pub ctx: Arc<TaskContext<G>>,
    pub num_envs: usize,
    blocks: Vec<Block<G, L>>,
    out: Buffers,
    /// Whether the latest step's observations went elsewhere than to `out`, or were not drawn.
    is_stale: bool,
    autoreset: Autoreset,
    /// `None` with a single thread. It needs a mutex because `sample_legal` takes `&self`.
    threads: Option<Mutex<Threads>>,
    /// The steps taken so far, summed over the slots.
    steps: u64,
    recorder: Option<Box<dyn Recorder>>,
    /// The actions so far in each slot's episode. Empty without a recorder.
    action_logs: Vec<Vec<Action>>,
}

impl<G: Solver, L: Lanes<G>> BatchEnv<G, L> {
    pub(super) fn new(task: Task, ctx: Arc<TaskContext<G>>, options: VecOptions) -> Result<Self> {
        let VecOptions { num_envs, seed, autoreset, threads } = options;
        check_memory(num_envs, 2 * ctx.spaces.bytes_per_step() + size_of::<Slot<G>>())?;
        let begin = |slot: usize| {
            let seed = seed.wrapping_add(slot as u64);
            Slot::begin(&ctx, seed, ctx.pick_level(seed))
        };
        let block = |first: usize| {
            Block::new(&ctx, &Vec::from_iter((first..num_envs).take(LANES).map(begin)))
        };
        let blocks: Vec<Block<G, L>> = (0..num_envs).step_by(LANES).map(block).collect();
        let episodes = vec![blocks[0].episode(&ctx, 0); num_envs];
        let workers = threads.min(blocks.len()) - 1;
        let pool = (workers > 0).then(|| ThreadPool::new(workers)).transpose()?;
        let (stepping, sampling) = Default::default();
        let mut batch = Self {
            out: Buffers::new(&ctx.spaces, episodes, autoreset == Autoreset::SameStep),
            threads: pool.map(|pool| Mutex::new(Threads { pool, stepping, sampling })),
            is_stale: false,
            steps: 0,
            recorder: None,
            action_logs: Vec::new(),
            first_task: task.clone(),
            task,
            ctx,
            num_envs,
            blocks,
            autoreset,
        };
        batch.refresh_all();
        Ok(batch)
    }

    fn range(&mut self) -> BlockRange<'_, G, L> {
        BlockRange { ctx: &self.ctx, blocks: &mut self.blocks, out: self.out.rows() }
    }

    /// Rewrites the output of every slot after a reset or a restore.
    fn refresh_all(&mut self) {
        self.is_stale = false;
        self.action_logs.iter_mut().for_each(Vec::clear);
        self.range().for_each(|mut block| block.refresh(u64::MAX));
    }

    fn refresh(&mut self, slot: usize) {
        self.action_logs.get_mut(slot).map(Vec::clear);
        if let Some(mut block) = self.range().nth(slot / LANES) {
            block.refresh(1 << (slot % LANES));
        }
    }

    fn check_length(&self, what: &'static str, got: usize) -> Result<()> {
        let expected = self.num_envs;
        if got == expected { Ok(()) } else { Err(Error::Length { what, got, expected }) }
    }

    fn check_slot(&self, slot: usize) -> Result<()> {
        match self.num_envs - 1 {
            last if slot <= last => Ok(()),
            last => Err(Error::Invalid(format!("no slot {slot}: slots are 0 to {last}"))),
        }
    }

    pub(super) fn id(&self, slot: usize) -> EpisodeId {
        self.blocks[slot / LANES].ids[slot % LANES]
    }

    pub(super) fn get(&self, slot: usize) -> Slot<G> {
        self.blocks[slot / LANES].get(slot % LANES)
    }

    pub(super) fn set(&mut self, slot: usize, content: &Slot<G>) {
        self.blocks[slot / LANES].set(slot % LANES, content);
    }

    fn restart(&mut self, slot: usize, start: Start) {
        self.set(slot, &Slot::after(&self.ctx, self.id(slot), start));
    }

    fn adopt(&mut self, ctx: Arc<TaskContext<G>>) {
        if !Arc::ptr_eq(&ctx, &self.ctx) {
            (self.task, self.ctx) = (task_of::<G, L>(&self.task, &ctx), ctx);
        }
    }

    /// The observations go to the planes and features of `target`, if there is one.
    fn run_step(
        &mut self,
        actions: &[Action],
        target: Option<(&mut [u8], &mut [f32])>,
        observes: bool,
    ) -> Result<()> {
        self.check_length("actions", actions.len())?;
        // A fold with no early exit vectorises. Look for the bad action only if there is one.
        if actions.iter().fold(false, |bad, &action| bad | (action >= G::ACTIONS as Action)) {
            let mut each = actions.iter().enumerate();
            each.try_for_each(|(slot, &action)| {
                TaskContext::<G>::check_action(action, Some(slot))
            })?;
        }
        let statuses = self.blocks.iter().flat_map(|block| &block.statuses);
        for ((log, status), &action) in self.action_logs.iter_mut().zip(statuses).zip(actions) {
            if !status.is_over() {
                log.push(action);
            }
        }
        let mut out = self.out.rows();
        self.is_stale = target.is_some() || !observes;
        if let Some(target) = target {
            (out.obs.planes, out.obs.features) = target;
        }
        let range = BlockRange { ctx: &self.ctx, blocks: &mut self.blocks, out };
        let job = StepJob { range, actions, autoreset: self.autoreset, observes };
        match self.threads.as_mut().and_then(|threads| threads.get_mut().ok()) {
            Some(Threads { pool, stepping, .. }) => stepping.run(pool, job),
            None => job.run(),
        }
        self.steps += actions.len() as u64;
        self.record()
    }

    /// Passes the episodes that just ended to the recorder, except those whose log lacks their
    /// start.
    fn record(&mut self) -> Result<()> {
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        let mut result = Ok(());
        for (slot, &episode) in self.out.view().episodes() {
            let (actions, state_hash) = (&self.action_logs[slot], self.out.hashes[slot]);
            if result.is_ok() && actions.len() == episode.length as usize {
                let trajectory = Trajectory::new(episode, actions, state_hash, self.steps);
                result = recorder.record(&self.task, &trajectory).map_err(Error::Recording);
            }
            self.action_logs[slot].clear();
        }
        result
    }
}

impl<G: Solver, L: Lanes<G>> VecEnv for BatchEnv<G, L> {
    fn task(&self) -> &Task {
        &self.task
    }

    fn num_envs(&self) -> usize {
        self.num_envs
    }

    fn autoreset(&self) -> Autoreset {
        self.autoreset
    }

    fn reset(&mut self, seed: u64) -> Step<'_> {
        (0..self.num_envs).for_each(|i| self.restart(i, Start::seed(seed.wrapping_add(i as u64))));
        self.refresh_all();
        self.current()
    }

    fn reset_each(&mut self, starts: &[Start]) -> Result<Step<'_>> {
        self.check_length("starts", starts.len())?;
        starts.iter().try_for_each(|&start| self.ctx.check_start(start))?;
        starts.iter().enumerate().for_each(|(slot, &start)| self.restart(slot, start));
        self.refresh_all();
        Ok(self.current())
    }

    fn reset_slot(&mut self, slot: usize, start: Start) -> Result<()> {
        self.check_slot(slot)?;
        self.ctx.check_start(start)?;
        self.restart(slot, start);
        self.refresh(slot);
        Ok(())
    }

    fn step(&mut self, actions: &[Action]) -> Result<Step<'_>> {
        self.run_step(actions, None, true)?;
        Ok(self.current())
    }

    fn advance(&mut self, actions: &[Action]) -> Result<Advance<'_>> {
        self.run_step(actions, None, false)?;
        Ok(self.current().into())
    }

    fn step_into(
        &mut self,
        actions: &[Action],
        planes: &mut [u8],
        features: &mut [f32],
    ) -> Result<()> {
        self.current().obs.check_room(planes, features)?;
        self.run_step(actions, Some((planes, features)), true)
    }

    fn observe(&mut self) -> Step<'_> {
        if std::mem::take(&mut self.is_stale) {
            self.range().for_each(|mut block| block.observe_all());
        }
        self.current()
    }

    fn current(&self) -> Step<'_> {
        self.out.view()
    }

    fn sample_legal(&self, rng: &mut Rng, actions: &mut [Action]) -> Result<()> {
        self.check_length("places for actions", actions.len())?;
        let (masks, isa) = (&self.out.legal, self.ctx.config.isa);
        let job = SampleJob::<G> { masks, actions, rng: *rng, isa, game: PhantomData };
        match self.threads.as_ref().and_then(|threads| threads.try_lock().ok()).as_deref_mut() {
            Some(Threads { pool, sampling, .. }) => sampling.run(pool, job),
            None => job.run(),
        }
        *rng = rng.skipping(self.num_envs);
        Ok(())
    }

    fn afterstates(&self, out: &mut Afterstates) -> Result<()> {
        afterstates::list(&self.ctx, &self.blocks, &self.out.legal, out)
    }

    fn episode(&self, slot: usize) -> Result<Episode> {
        self.check_slot(slot)?;
        Ok(self.blocks[slot / LANES].episode(&self.ctx, slot % LANES))
    }

    fn env(&self, slot: usize) -> Result<Box<dyn Env>> {
        self.check_slot(slot)?;
        Ok(Box::new(SingleEnv::<G, L>::new(self.task.clone(), self.ctx.clone(), self.get(slot))))
    }

    fn simulator(&self, seed: u64) -> Result<Box<dyn Simulator>> {
        let roots = (0..self.num_envs).map(|slot| (self.get(slot), Rng::derive(seed, slot as u64)));
        Ok(Box::new(SlotSimulator::<G, L>::new(self.ctx.clone(), roots)))
    }

    fn snapshot(&self) -> Snapshot {
        self.task
            .snapshot((0..self.num_envs).map(|slot| self.get(slot).encode(&self.ctx)).collect())
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let saved = self.task.saved_slots(snapshot, self.num_envs)?;
        let mut ctx = self.ctx.for_snapshot(snapshot)?;
        let slots =
            saved.iter().enumerate().map(|(slot, bytes)| Slot::decode(&mut ctx, bytes, slot));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        self.blocks = slots.chunks(LANES).map(|slots| Block::new(&ctx, slots)).collect();
        self.adopt(ctx);
        self.refresh_all();
        Ok(())
    }

    fn restore_slot(&mut self, slot: usize, snapshot: &Snapshot) -> Result<()> {
        self.check_slot(slot)?;
        let mut ctx = self.ctx.clone();
        self.set(slot, &Slot::decode(&mut ctx, &self.task.saved_slots(snapshot, 1)?[0], slot)?);
        self.adopt(ctx);
        self.refresh(slot);
        Ok(())
    }

    fn reset_slot_to(&mut self, slot: usize, level: &Level, start: Start) -> Result<()> {
        self.check_slot(slot)?;
        self.make_private(slot, level, |ctx, old, index| {
            Slot::after(ctx, old.id, start.on_level(index))
        })?;
        self.refresh(slot);
        Ok(())
    }

    fn add_levels(&mut self, levels: &[Level]) -> Result<Range<usize>> {
        self.add(levels)
    }

    fn replace_levels(&mut self, levels: &[(usize, Level)]) -> Result<()> {
        self.replace(levels)
    }

    fn set_level_weights(&mut self, weights: Option<&[f32]>) -> Result<()> {
        self.reweigh(weights)
    }

    fn set_recorder(&mut self, recorder: Option<Box<dyn Recorder>>) -> Option<Box<dyn Recorder>> {
        let slots = if recorder.is_some() { self.num_envs } else { 0 };
        (self.action_logs, self.out.hashes) = (vec![Vec::new(); slots], vec![0; slots]);
        std::mem::replace(&mut self.recorder, recorder)
    }
}
