//! Up to 64 slots, stored as one array for each field so that loops over them vectorise.

use std::hint::select_unpredictable;

use super::context::TaskContext;
use super::slot::{EpisodeId, LevelRef, Slot};
use crate::{Action, Episode, Game, LANES, Lanes, Outcomes, Status, Transition, lanes_where};

pub(super) struct Block<G: Game, L> {
    /// The number of lanes in use. The others hold a finished episode, which no step touches.
    pub count: usize,
    pub lanes: L,
    pub levels: [LevelRef<G>; LANES],
    pub ids: [EpisodeId; LANES],
    pub statuses: [Status; LANES],
    lengths: [u32; LANES],
    totals: [f64; LANES],
}

/// The [`Transition`] of each lane, and the sets of lanes that were over before and after the step.
pub(super) struct Transitions {
    pub rewards: [f32; LANES],
    pub terminated: [bool; LANES],
    pub truncated: [bool; LANES],
    pub illegal: [bool; LANES],
    pub was_over: u64,
    pub over: u64,
}

impl<G: Game, L: Lanes<G>> Block<G, L> {
    /// A block of 1 to 64 slots.
    pub(super) fn new(ctx: &TaskContext<G>, slots: &[Slot<G>]) -> Self {
        // The lanes that are not in use need a level that is never freed.
        let (first, count) = (Slot::on(ctx, ctx.first_level(0), 0, 0), slots.len());
        let mut block = Self {
            count,
            lanes: L::new(&first.state, count),
            levels: [first.level; LANES],
            ids: [first.id; LANES],
            statuses: [Status::Lost; LANES],
            lengths: [0; LANES],
            totals: [0.0; LANES],
        };
        slots.iter().enumerate().for_each(|(lane, slot)| block.set(lane, slot));
        block
    }

    /// The set of the lanes in use.
    pub(super) fn all(&self) -> u64 {
        u64::MAX >> (LANES - self.count)
    }

    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> Slot<G> {
        Slot {
            state: self.lanes.with(lane, |state| *state),
            level: self.levels[lane],
            id: self.ids[lane],
            status: self.statuses[lane],
            length: self.lengths[lane],
            total_reward: self.totals[lane],
        }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, lane: usize, slot: &Slot<G>) {
        self.lanes.set(lane, &slot.state);
        (self.levels[lane], self.ids[lane]) = (slot.level, slot.id);
        (self.statuses[lane], self.lengths[lane]) = (slot.status, slot.length);
        self.totals[lane] = slot.total_reward;
    }

    #[inline(always)]
    pub(super) fn episode(&self, ctx: &TaskContext<G>, lane: usize) -> Episode {
        let score = self.lanes.score(&ctx.game, lane);
        self.ids[lane].episode(self.statuses[lane], self.lengths[lane], self.totals[lane], score)
    }

    /// [`Slot::step`] in every lane. The loops have no branch, so that they are vectorised.
    #[inline(always)]
    pub(super) fn step(&mut self, ctx: &TaskContext<G>, actions: &[Action; LANES]) -> Transitions {
        let (mut playing, mut outcomes) = ([false; LANES], Outcomes::new());
        for (playing, status) in playing.iter_mut().zip(&self.statuses) {
            *playing = !status.is_over();
        }
        let levels = &self.levels;
        self.lanes.step(&ctx.game, |lane| levels[lane].get(ctx), actions, &playing, &mut outcomes);

        let (mut rewards, time_limit) = ([0.0; LANES], ctx.time_limit());
        let [mut terminated, mut truncated, mut illegal, mut over] = [[false; LANES]; 4];
        for lane in 0..LANES {
            self.lengths[lane] += u32::from(playing[lane]);
            let Transition { reward, status, .. } =
                time_limit.apply(outcomes.get(lane), self.lengths[lane]);
            rewards[lane] = select_unpredictable(playing[lane], reward, 0.0);
            self.statuses[lane] = select_unpredictable(playing[lane], status, self.statuses[lane]);
            self.totals[lane] += f64::from(rewards[lane]);
        }
        for (lane, status) in self.statuses.iter().enumerate() {
            (terminated[lane], over[lane]) = (status.is_terminated(), status.is_over());
            truncated[lane] = *status == Status::Truncated;
            illegal[lane] = playing[lane] & !outcomes.legal[lane];
        }
        let (was_over, over) = (lanes_where(|lane| !playing[lane]), lanes_where(|lane| over[lane]));
        let (was_over, over) = (was_over & self.all(), over & self.all());
        Transitions { rewards, terminated, truncated, illegal, was_over, over }
    }
}
