//! One episode in progress: seeding, the time limit and statistics around the rules.

use std::cell::RefCell;
use std::hint::select_unpredictable;
use std::ptr::NonNull;

use super::Core;
use crate::codec::digest;
use crate::{Action, Decoder, Encoder, Episode, Error, Game, Result, Rng, Sink, Split, Start};
use crate::{Outcome, Status, Transition};

/// The uses of an episode's seed, as indices for [`Rng::derive`].
const NEXT_EPISODE: u64 = 0;
const LEVEL: u64 = 1;
const CHANCE: u64 = 2;
const VALIDATION_CHANCE: u64 = 3;

/// A level that has been built. It is only ever kept beside an `Arc` of the [`Core`] that holds it.
///
/// Going through the level's index would touch the pool in every step, even in a game that reads
/// nothing there.
pub(super) struct LevelRef<G: Game>(NonNull<G::Level>);

// SAFETY: it acts as a shared reference to a level, and levels are `Sync`.
unsafe impl<G: Game> Send for LevelRef<G> {}
// SAFETY: as above.
unsafe impl<G: Game> Sync for LevelRef<G> {}

impl<G: Game> Copy for LevelRef<G> {}

impl<G: Game> Clone for LevelRef<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Game> LevelRef<G> {
    #[inline(always)]
    pub(super) fn get(self, _: &Core<G>) -> &G::Level {
        // SAFETY: the pointer came from this core's `built`, whose entries never move or change.
        unsafe { self.0.as_ref() }
    }
}

/// Which episode a slot plays.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    seed: u64,
    level: u32,
    /// A copy of the level's, since the pool is seldom in the cache when the episode ends.
    par: Option<u32>,
}

impl Tag {
    /// Each episode's seed is a hash of the one before, so any of them fixes all that follow.
    #[inline(always)]
    pub(super) fn next_seed(self) -> u64 {
        Rng::derive(self.seed, NEXT_EPISODE)
    }

    /// The episode after this one, whose par is still to be looked up.
    #[inline(always)]
    pub(super) fn next<G: Game>(self, core: &Core<G>) -> Self {
        let seed = self.next_seed();
        Self { seed, level: core.pick(seed) as u32, par: None }
    }

    #[inline(always)]
    pub(super) fn level(self) -> usize {
        self.level as usize
    }

    #[inline(always)]
    pub(super) fn episode(
        self,
        status: Status,
        length: u32,
        total: f64,
        score: Option<i64>,
    ) -> Episode {
        let Self { seed, level, par } = self;
        Episode { seed, level: level as usize, par, status, length, total_reward: total, score }
    }
}

/// The time limit, and the cost of the steps toward it.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    max_steps: u32,
    step_cost: f32,
}

impl Limit {
    /// The step that has made an episode `length` long.
    #[inline(always)]
    pub(super) fn apply(self, outcome: Outcome, length: u32) -> Transition {
        let left = self.max_steps.wrapping_sub(length) as i32;
        let out_of_time = (left == 0) & !outcome.status.is_over();
        let charged = 1 + select_unpredictable(outcome.status == Status::Lost, left, 0);
        Transition {
            reward: outcome.reward - self.step_cost * charged as f32,
            status: select_unpredictable(out_of_time, Status::Truncated, outcome.status),
            illegal: !outcome.legal,
        }
    }
}

/// All about one environment.
pub(super) struct Slot<G: Game> {
    pub state: G::State,
    pub level: LevelRef<G>,
    pub tag: Tag,
    pub status: Status,
    pub length: u32,
    pub total_reward: f64,
}

impl<G: Game> Clone for Slot<G> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<G: Game> Core<G> {
    /// The level that an episode's seed picks.
    #[inline(always)]
    pub(super) fn pick(&self, seed: u64) -> usize {
        ((u128::from(Rng::derive(seed, LEVEL)) * self.built.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    pub(super) fn limit(&self) -> Limit {
        Limit { max_steps: self.settings.max_steps, step_cost: self.game.step_cost() }
    }

    pub(super) fn check_action(action: Action, slot: Option<usize>) -> Result<()> {
        match usize::from(action) {
            action if action < G::ACTIONS => Ok(()),
            action => Err(Error::Action { slot, action, actions: G::ACTIONS }),
        }
    }

    pub(super) fn check_start(&self, start: Start) -> Result<()> {
        start.level.map_or(Ok(()), |index| self.settings.levels.check_index(index))
    }
}

impl<G: Game> Slot<G> {
    #[inline(always)]
    pub(super) fn begin(core: &Core<G>, seed: u64, level_index: usize) -> Self {
        let built = core.level(level_index);
        // The lowest bit keeps held-out chance from training, also in a game that has no levels.
        let split = core.settings.split;
        let stream = if split == Split::Validation { VALIDATION_CHANCE } else { CHANCE };
        let chance = Rng::derive(seed, stream) << 1 | u64::from(split != Split::Train);
        let state = core.game.start(&built.level, chance);
        Self {
            state,
            level: LevelRef(NonNull::from(&built.level)),
            tag: Tag { seed, level: level_index as u32, par: built.par },
            status: core.game.start_status(&state),
            length: 0,
            total_reward: 0.0,
        }
    }

    #[inline(always)]
    pub(super) fn of(core: &Core<G>, tag: Tag) -> Self {
        Self::begin(core, tag.seed, tag.level())
    }

    /// The episode that `start` asks for after that of `tag`. It has passed [`Core::check_start`].
    pub(super) fn after(core: &Core<G>, tag: Tag, start: Start) -> Self {
        let seed = start.seed.unwrap_or_else(|| tag.next_seed());
        Self::begin(core, seed, start.level.unwrap_or_else(|| core.pick(seed)))
    }

    /// Plays an action that is in range, unless the episode is over.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        core: &Core<G>,
        action: Action,
        events: &mut impl Sink<G::Event>,
    ) -> Transition {
        if self.status.is_over() {
            return Transition { reward: 0.0, status: self.status, illegal: false };
        }
        let outcome = core.game.step(self.level.get(core), &mut self.state, action, events);
        self.length += 1;
        let transition = core.limit().apply(outcome, self.length);
        self.status = transition.status;
        self.total_reward += f64::from(transition.reward);
        transition
    }

    pub(super) fn legal_actions(&self, core: &Core<G>) -> Vec<Action> {
        let mut mask = vec![u64::MAX; Core::<G>::WORDS];
        if !self.status.is_over() {
            core.game.legal(self.level.get(core), &self.state, &mut mask);
        }
        (0..G::ACTIONS).filter(|a| mask[a / 64] >> (a % 64) & 1 != 0).map(|a| a as Action).collect()
    }

    pub(super) fn episode(&self, core: &Core<G>) -> Episode {
        self.tag.episode(self.status, self.length, self.total_reward, core.game.score(&self.state))
    }

    pub(super) fn state_hash(&self, core: &Core<G>) -> u64 {
        thread_local!(static SCRATCH: RefCell<Encoder> = RefCell::default());
        SCRATCH.with_borrow_mut(|out| {
            out.clear();
            core.game.encode(self.level.get(core), &self.state, out);
            digest(out.bytes())
        })
    }

    pub(super) fn encode(&self, core: &Core<G>) -> Vec<u8> {
        let mut out = Encoder::default();
        out.word(self.tag.seed);
        out.number(self.tag.level.into());
        out.number(core.level(self.tag.level as usize).digest.into());
        out.number(self.status as u64);
        out.number(self.length.into());
        out.word(self.total_reward.to_bits());
        core.game.encode(self.level.get(core), &self.state, &mut out);
        out.into_bytes()
    }

    pub(super) fn decode(core: &Core<G>, bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(bytes);
        let (seed, index, digest) = (input.word()?, input.number()? as usize, input.number()?);
        if index >= core.built.len() || u64::from(core.level(index).digest) != digest {
            return Err(Error::Invalid("the snapshot was taken on other levels".into()));
        }
        let status = Status::ALL[input.number_to(Status::ALL.len() - 1)?];
        let longest = core.settings.max_steps - u32::from(!status.is_over());
        let length = input.number_to(longest as usize)? as u32;
        let total_reward = f64::from_bits(input.word()?);
        let start = Self::begin(core, seed, index);
        let state = core.game.decode(start.level.get(core), &mut input)?;
        input.finish()?;
        let slot = Self { state, status, length, total_reward, ..start };
        if slot.legal_actions(core).is_empty() {
            return Err(Error::Damaged("a game that goes on has no legal action".into()));
        }
        Ok(slot)
    }
}
