//! The [`Env`] of every game.

use std::sync::Arc;

use ndarray::Axis;
use serde_json::Value;

use super::Core;
use super::block::Block;
use super::buffers::Buffers;
use super::kernel::Part;
use super::slot::Slot;
use crate::scene::Scene;
use crate::{Action, Budget, Env, Episode, Observation, Result, Snapshot, Solution, Solver, Start};
use crate::{Lanes, Status, Task, Transition, Verdict};

pub(super) struct Single<G: Solver, L> {
    task: Task,
    core: Arc<Core<G>>,
    slot: Slot<G>,
    /// Made on the first observation, so that copies for searching and verifying stay cheap.
    out: Option<Box<(Block<G, L>, Buffers)>>,
}

impl<G: Solver, L> Single<G, L> {
    pub(super) fn new(task: Task, core: Arc<Core<G>>, slot: Slot<G>) -> Self {
        Self { task, core, slot, out: None }
    }

    fn level(&self) -> &G::Level {
        self.slot.level.get(&self.core)
    }

    /// The state as a search may see it.
    fn reseeded(&self, seed: u64) -> G::State {
        let mut state = self.slot.state;
        self.core.game.reseed(&mut state, seed);
        state
    }
}

impl<G: Solver, L: Lanes<G>> Env for Single<G, L> {
    fn task(&self) -> &Task {
        &self.task
    }

    fn reset(&mut self, start: Start) -> Result<()> {
        self.core.check_start(start)?;
        self.slot = Slot::after(&self.core, self.slot.tag, start);
        Ok(())
    }

    fn step(&mut self, action: Action) -> Result<Transition> {
        Core::<G>::check_action(action, None)?;
        Ok(self.slot.step(&self.core, action, &mut ()))
    }

    fn step_with_events(&mut self, action: Action) -> Result<(Transition, Vec<Value>)> {
        Core::<G>::check_action(action, None)?;
        let mut events = Vec::new();
        let transition = self.slot.step(&self.core, action, &mut events);
        let as_json = |event| serde_json::to_value(event).unwrap_or_default();
        Ok((transition, events.into_iter().map(as_json).collect()))
    }

    fn observe(&mut self) -> Observation<'_> {
        let Self { core, slot, out, .. } = self;
        let buffers = || Buffers::new(&core.spaces, vec![slot.episode(core)], false);
        let make = || Box::new((Block::new(std::slice::from_ref(slot)), buffers()));
        let (block, out) = &mut **out.get_or_insert_with(make);
        block.set(0, slot);
        let part = Part { core, blocks: std::slice::from_mut(block), out: out.rows() };
        part.for_each(|mut piece| piece.refresh(1));
        let step = out.view();
        Observation {
            planes: step.obs.planes.index_axis_move(Axis(0), 0),
            features: step.obs.features.index_axis_move(Axis(0), 0),
            mask: step.masks.index_axis_move(Axis(0), 0),
        }
    }

    fn legal_actions(&self) -> Vec<Action> {
        self.slot.legal_actions(&self.core)
    }

    fn episode(&self) -> Episode {
        self.slot.episode(&self.core)
    }

    fn scene(&self) -> Scene {
        self.core.game.scene(self.level(), &self.slot.state)
    }

    fn explain(&self, action: Action) -> Option<String> {
        self.core.game.explain(self.level(), &self.slot.state, action)
    }

    fn describe(&self) -> Value {
        self.core.game.describe(self.level(), &self.slot.state)
    }

    fn state_hash(&self) -> u64 {
        self.slot.state_hash(&self.core)
    }

    fn solve(&self, budget: &Budget, seed: u64) -> Solution {
        match self.slot.status {
            Status::Won => Solution::new(Verdict::Solved, Vec::new(), 0),
            // In a game with no win, a position with no move still has a value.
            Status::Lost if self.task.spec().winnable => {
                Solution::new(Verdict::Unsolvable, Vec::new(), 0).because("the game is over")
            }
            _ => self.core.game.solve(self.level(), &self.reseeded(seed), budget),
        }
    }

    fn plan(&self, budget: &Budget, seed: u64) -> Vec<Action> {
        if self.slot.status.is_over() {
            return Vec::new();
        }
        self.core.game.plan(self.level(), &self.reseeded(seed), budget)
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::new(&self.task, vec![self.slot.encode(&self.core)])
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.slot = Slot::decode(&self.core, &snapshot.slots_for(&self.task, 1)?[0])?;
        Ok(())
    }

    fn duplicate(&self) -> Box<dyn Env> {
        Box::new(Self::new(self.task.clone(), self.core.clone(), self.slot.clone()))
    }

    fn imagine(&self, seed: u64) -> Box<dyn Env> {
        let slot = Slot { state: self.reseeded(seed), ..self.slot.clone() };
        Box::new(Self::new(self.task.clone(), self.core.clone(), slot))
    }
}
