//! The [`VecEnv`] of every game.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::buffers::{BLOCK, Buffers};
use super::crew::Crew;
use super::kernel::Part;
use super::single::Single;
use super::slot::Slot;
use super::{Core, sample};
use crate::{
    Action, Autoreset, Env, Episode, Error, Recorder, Result, Rng, Snapshot, Solver, Start,
};
use crate::{Step, Task, Transcript, VecEnv, VecOptions};

/// Waking a thread takes tens of microseconds, so a step shorter than this is not shared out.
const WORTH_SHARING: Duration = Duration::from_micros(100);

/// Each thread's share is cut into this many pieces, so that a slow one can be helped.
const PIECES_A_THREAD: usize = 8;

pub(super) struct Batch<G: Solver> {
    task: Task,
    core: Arc<Core<G>>,
    slots: Vec<Slot<G>>,
    out: Buffers,
    autoreset: Autoreset,
    crew: Crew,
    /// About how long the last step would have taken on one thread.
    work: Duration,
    steps: u64,
    recorder: Option<Box<dyn Recorder>>,
    /// The actions of each slot's episode. Empty without a recorder.
    logs: Vec<Vec<Action>>,
}

impl<G: Solver> Batch<G> {
    pub(super) fn new(task: Task, core: Arc<Core<G>>, options: VecOptions) -> Result<Self> {
        let VecOptions { num_envs, seed, autoreset, threads } = options;
        let seeds = (0..num_envs as u64).map(|i| seed.wrapping_add(i));
        let slots: Vec<_> = seeds.map(|seed| Slot::begin(&core, seed, core.pick(seed))).collect();
        let episodes = slots.iter().map(|slot| slot.episode(&core)).collect();
        let mut batch = Self {
            out: Buffers::new(&core.spaces, episodes, autoreset == Autoreset::SameStep),
            crew: Crew::new(threads.min(num_envs.div_ceil(BLOCK)) - 1)?,
            work: WORTH_SHARING,
            steps: 0,
            recorder: None,
            logs: Vec::new(),
            task,
            core,
            slots,
            autoreset,
        };
        batch.refresh_all();
        Ok(batch)
    }

    fn part(&mut self) -> Part<'_, G> {
        Part { core: &self.core, slots: &mut self.slots, out: self.out.rows() }
    }

    fn refresh_all(&mut self) {
        self.logs.iter_mut().for_each(Vec::clear);
        let mut rest = self.part();
        while let Some(mut block) = rest.take(BLOCK) {
            block.refresh(u64::MAX >> (BLOCK - block.slots.len()));
        }
    }

    fn refresh(&mut self, slot: usize) {
        self.logs.get_mut(slot).map(Vec::clear);
        let mut rest = self.part();
        rest.take(slot / BLOCK * BLOCK);
        rest.refresh(1 << (slot % BLOCK));
    }

    fn check_length(&self, what: &'static str, got: usize) -> Result<()> {
        let expected = self.slots.len();
        if got == expected { Ok(()) } else { Err(Error::Length { what, got, expected }) }
    }

    fn slot(&self, slot: usize) -> Result<&Slot<G>> {
        let last = self.slots.len() - 1;
        let missing = || Error::Invalid(format!("no slot {slot}: slots are 0 to {last}"));
        self.slots.get(slot).ok_or_else(missing)
    }

    fn play(&mut self, actions: &[Action]) {
        let (autoreset, threads) = (self.autoreset, self.crew.size());
        let all = Part { core: &self.core, slots: &mut self.slots, out: self.out.rows() };
        if threads == 1 {
            return all.step(actions, autoreset);
        }
        let began = Instant::now();
        if self.work < WORTH_SHARING {
            all.step(actions, autoreset);
            self.work = began.elapsed();
            return;
        }
        let piece = (actions.len() / (threads * PIECES_A_THREAD)).max(1).next_multiple_of(BLOCK);
        let queue = Mutex::new((all, actions.chunks(piece)));
        let next = || {
            let (rest, actions) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
            rest.take(piece).zip(actions.next())
        };
        // One thread's time on its pieces, scaled up to all of them, leaves out any waiting.
        let pace = Mutex::new(Duration::MAX);
        self.crew.run(&|| {
            let (began, mut done) = (Instant::now(), 0);
            while let Some((part, actions)) = next() {
                part.step(actions, autoreset);
                done += actions.len();
            }
            if done > 0 {
                let whole = began.elapsed().mul_f64(actions.len() as f64 / done as f64);
                let mut pace = pace.lock().unwrap_or_else(PoisonError::into_inner);
                *pace = whole.min(*pace);
            }
        });
        self.work = pace.into_inner().unwrap_or_else(PoisonError::into_inner);
    }

    /// Hands the episodes that just ended to the recorder.
    fn record(&mut self) -> Result<()> {
        let Some(recorder) = &mut self.recorder else { return Ok(()) };
        let mut result = Ok(());
        for (slot, &episode) in self.out.view().episodes() {
            let (actions, state_hash) = (&self.logs[slot], self.out.hashes[slot]);
            if result.is_ok() && actions.len() == episode.length as usize {
                let transcript =
                    Transcript { episode, actions, state_hash, batch_steps: self.steps };
                result = recorder.record(&self.task, &transcript).map_err(Error::Recording);
            }
            self.logs[slot].clear();
        }
        result
    }
}

impl<G: Solver> VecEnv for Batch<G> {
    fn task(&self) -> &Task {
        &self.task
    }

    fn num_envs(&self) -> usize {
        self.slots.len()
    }

    fn autoreset(&self) -> Autoreset {
        self.autoreset
    }

    fn reset(&mut self, seed: u64) -> Step<'_> {
        for (i, slot) in self.slots.iter_mut().enumerate() {
            slot.restart(&self.core, Start::seed(seed.wrapping_add(i as u64)));
        }
        self.refresh_all();
        self.current()
    }

    fn reset_each(&mut self, starts: &[Start]) -> Result<Step<'_>> {
        self.check_length("starts", starts.len())?;
        starts.iter().try_for_each(|&start| self.core.check_start(start))?;
        for (slot, &start) in self.slots.iter_mut().zip(starts) {
            slot.restart(&self.core, start);
        }
        self.refresh_all();
        Ok(self.current())
    }

    fn reset_slot(&mut self, slot: usize, start: Start) -> Result<()> {
        self.slot(slot)?;
        self.core.check_start(start)?;
        self.slots[slot].restart(&self.core, start);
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
        for ((log, slot), &action) in self.logs.iter_mut().zip(&self.slots).zip(actions) {
            if !slot.status.is_over() {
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
        let (legal, mut local) = (&self.out.legal, *rng);
        *rng = self.core.settings.isa.run(
            #[inline(always)]
            move || {
                for (action, mask) in actions.iter_mut().zip(legal.chunks_exact(Core::<G>::WORDS)) {
                    *action = sample::draw(mask, G::ACTIONS, &mut local);
                }
                local
            },
        );
        Ok(())
    }

    fn episode(&self, slot: usize) -> Result<Episode> {
        Ok(self.slot(slot)?.episode(&self.core))
    }

    fn env(&self, slot: usize) -> Result<Box<dyn Env>> {
        Ok(Box::new(Single::new(self.task.clone(), self.core.clone(), *self.slot(slot)?)))
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::new(&self.task, self.slots.iter().map(|slot| slot.encode(&self.core)).collect())
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let saved = snapshot.slots_for(&self.task, self.slots.len())?;
        self.slots =
            saved.iter().map(|bytes| Slot::decode(&self.core, bytes)).collect::<Result<_>>()?;
        self.refresh_all();
        Ok(())
    }

    fn restore_slot(&mut self, slot: usize, snapshot: &Snapshot) -> Result<()> {
        self.slot(slot)?;
        self.slots[slot] = Slot::decode(&self.core, &snapshot.slots_for(&self.task, 1)?[0])?;
        self.refresh(slot);
        Ok(())
    }

    fn set_recorder(&mut self, recorder: Option<Box<dyn Recorder>>) -> Option<Box<dyn Recorder>> {
        let slots = if recorder.is_some() { self.slots.len() } else { 0 };
        (self.logs, self.out.hashes) = (vec![Vec::new(); slots], vec![0; slots]);
        std::mem::replace(&mut self.recorder, recorder)
    }
}
