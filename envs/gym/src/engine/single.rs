//! The [`Env`] of every game.

use std::sync::Arc;

use ndarray::Axis;
use serde_json::Value;

use super::block::Block;
use super::buffers::Buffers;
use super::changes::task_of;
use super::context::TaskContext;
use super::simulator::SlotSimulator;
use super::slot::Slot;
use super::step::BlockRange;
use crate::scene::Scene;
use crate::{Action, Budget, Env, Episode, Observation, Result, Snapshot, Solution, Solver, Start};
use crate::{Lanes, NO_ACTION, PRIVATE_LEVELS, Simulator, Status, Task, Transition, Verdict};

pub(super) struct SingleEnv<G: Solver, L> {
    task: Task,
    ctx: Arc<TaskContext<G>>,
    slot: Slot<G>,
    /// The output buffers. They are allocated by the first observation, so that copying an
    /// environment for a search stays cheap.
    out: Option<Box<(Block<G, L>, Buffers)>>,
}

impl<G: Solver, L> SingleEnv<G, L> {
    pub(super) fn new(task: Task, ctx: Arc<TaskContext<G>>, slot: Slot<G>) -> Self {
        Self { task, ctx, slot, out: None }
    }

    fn level(&self) -> &G::Level {
        self.slot.level.get(&self.ctx)
    }

    /// The state with a new random seed, so that a search cannot see the real future.
    fn reseeded(&self, seed: u64) -> G::State {
        let mut state = self.slot.state;
        self.ctx.game.reseed(&mut state, seed);
        state
    }
}

impl<G: Solver, L: Lanes<G>> Env for SingleEnv<G, L> {
    fn task(&self) -> &Task {
        &self.task
    }

    fn reset(&mut self, start: Start) -> Result<()> {
        // Unlike a batch, it never frees a level, so it may also start on a private one.
        let is_private =
            |index| index >= PRIVATE_LEVELS && self.ctx.config.levels.get(index).is_ok();
        if !start.level.is_some_and(is_private) {
            self.ctx.check_start(start)?;
        }
        self.slot = Slot::after(&self.ctx, self.slot.id, start);
        Ok(())
    }

    fn step(&mut self, action: Action) -> Result<Transition> {
        if action == NO_ACTION {
            return Ok(self.slot.skip(&self.ctx));
        }
        TaskContext::<G>::check_action(action, None)?;
        Ok(self.slot.step(&self.ctx, action, &mut ()))
    }

    fn step_with_events(&mut self, action: Action) -> Result<(Transition, Vec<Value>)> {
        if action == NO_ACTION {
            return Ok((self.slot.skip(&self.ctx), Vec::new()));
        }
        TaskContext::<G>::check_action(action, None)?;
        let mut events = Vec::new();
        let transition = self.slot.step(&self.ctx, action, &mut events);
        let as_json = |event| serde_json::to_value(event).unwrap_or_default();
        Ok((transition, events.into_iter().map(as_json).collect()))
    }

    fn observe(&mut self) -> Observation<'_> {
        let Self { ctx, slot, out, .. } = self;
        let buffers = || Buffers::new(&ctx.spaces, vec![slot.episode(ctx)], false);
        let make = || Box::new((Block::new(ctx, std::slice::from_ref(slot)), buffers()));
        let (block, out) = &mut **out.get_or_insert_with(make);
        block.set(0, slot);
        let range = BlockRange { ctx, blocks: std::slice::from_mut(block), out: out.rows() };
        range.for_each(|mut block| block.refresh(1));
        let step = out.view();
        Observation {
            planes: step.obs.planes.index_axis_move(Axis(0), 0),
            features: step.obs.features.index_axis_move(Axis(0), 0),
            mask: step.masks.index_axis_move(Axis(0), 0),
        }
    }

    fn legal_actions(&self) -> Vec<Action> {
        self.slot.legal_actions(&self.ctx)
    }

    fn episode(&self) -> Episode {
        self.slot.episode(&self.ctx)
    }

    fn scene(&self) -> Scene {
        self.ctx.game.scene(self.level(), &self.slot.state)
    }

    fn explain(&self, action: Action) -> Option<String> {
        self.ctx.game.explain(self.level(), &self.slot.state, action)
    }

    fn describe(&self) -> Value {
        self.ctx.game.describe(self.level(), &self.slot.state)
    }

    fn state_hash(&self) -> u64 {
        self.slot.state_hash(&self.ctx)
    }

    fn solve(&self, budget: &Budget, seed: u64) -> Solution {
        match self.slot.status {
            Status::Won => Solution::new(Verdict::Solved, Vec::new(), 0),
            // In a game that cannot be won, the solver still values a position with no move.
            Status::Lost if self.task.spec().winnable => {
                Solution::new(Verdict::Unsolvable, Vec::new(), 0).because("the game is over")
            }
            _ => self.ctx.game.solve(self.level(), &self.reseeded(seed), budget),
        }
    }

    fn plan(&self, budget: &Budget, seed: u64) -> Vec<Action> {
        if self.slot.status.is_over() {
            return Vec::new();
        }
        self.ctx.game.plan(self.level(), &self.reseeded(seed), budget)
    }

    fn snapshot(&self) -> Snapshot {
        self.task.snapshot(vec![self.slot.encode(&self.ctx)])
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let mut ctx = self.ctx.for_snapshot(snapshot)?;
        self.slot = Slot::decode(&mut ctx, &self.task.saved_slots(snapshot, 1)?[0], 0)?;
        if !Arc::ptr_eq(&ctx, &self.ctx) {
            (self.task, self.ctx) = (task_of::<G, L>(&self.task, &ctx), ctx);
        }
        Ok(())
    }

    fn duplicate(&self) -> Box<dyn Env> {
        Box::new(Self::new(self.task.clone(), self.ctx.clone(), self.slot.clone()))
    }

    fn imagine(&self, seed: u64) -> Box<dyn Env> {
        // The episode's seed goes too, since the real future can be worked out from it.
        let id = self.slot.id.with_seed(seed);
        let slot = Slot { state: self.reseeded(seed), id, ..self.slot.clone() };
        Box::new(Self::new(self.task.clone(), self.ctx.clone(), slot))
    }

    fn simulator(&self, seed: u64) -> Result<Box<dyn Simulator>> {
        Ok(Box::new(SlotSimulator::<G, L>::new(self.ctx.clone(), [(self.slot.clone(), seed)])))
    }
}
